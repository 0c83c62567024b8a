"""How badly a document fits a run, beside the documents that it was trained on."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy import sparse

from itree.topics.forest.topic_forest import TopicForest
from itree.topics.model.novelty import Novelty

BAD_FIT = 0.97  # the misfit above which a document is "none of these"
_COMMON_SHARE = 0.2  # of a document's words, that are explained by their frequency alone
_RAREST = 0.01  # a word's least frequency, as a share of the average one's
_UNKNOWN_COST = 2.0  # nats
_CELLS = 2_000_000


class WordModel:
    def __init__(self, forest: TopicForest) -> None:
        rows = forest.with_inherited_words()
        self._word_topic, self._common = np.ascontiguousarray(rows.T, np.float32), forest.weights @ rows + 1e-9
        if forest.background is not None:
            self._common = (self._common + forest.background) / 2
        # A word of the vocabulary that no training document had would otherwise seem as well explained as any.
        self._common = self._common.clip(min=_RAREST / len(self._common))

    def _probabilities(self, counts: Any, weights: np.ndarray) -> np.ndarray:
        """Of each stored count's word, in its document."""
        rows, weights = np.repeat(np.arange(counts.shape[0]), np.diff(counts.indptr)), weights.astype(np.float32)
        pieces = np.array_split(np.arange(counts.nnz), 1 + counts.nnz * weights.shape[1] // _CELLS)
        topical = [np.einsum("nk,nk->n", weights[rows[at]], self._word_topic[counts.indices[at]]) for at in pieces]
        return (1 - _COMMON_SHARE) * np.concatenate(topical) + _COMMON_SHARE * self._common[counts.indices]

    def fits(self, counts: Any, weights: np.ndarray, unknown: np.ndarray) -> np.ndarray:
        """The nats a word by which a document's topics beat the corpus's frequencies. An unknown word loses some."""
        gains = counts.data * np.log(self._probabilities(counts, weights) / self._common[counts.indices])
        total = sparse.csr_array((gains, counts.indices, counts.indptr), counts.shape).sum(1)
        return (total - _UNKNOWN_COST * unknown) / (counts.sum(1) + unknown).clip(min=1)


class Misfit:
    """The share of the training documents that fit better than a new one. NaN if the run does not know them.

    That is judged by its probability of a new leaf. A run that cannot tell that judges by how well its topics explain
    its words. A document that is shorter than the run's is far from every leaf for that reason, so it gets the better
    of the two. One of the run's own keeps its path.
    """

    def __init__(self, forest: TopicForest, percentiles: Sequence[float], novelty: Novelty | None) -> None:
        self._words, self._percentiles, self._novelty = WordModel(forest), percentiles, novelty

    def __call__(self, counts: Any, unknown: np.ndarray, embeddings: Any, weights: np.ndarray) -> np.ndarray:
        misfits = np.full(len(unknown), np.nan)
        if self._percentiles:
            fits = self._words.fits(counts, weights, unknown)
            misfits = np.interp(fits, self._percentiles, np.linspace(1, 0, len(self._percentiles)))
        if self._novelty is None:
            return misfits
        is_short = counts.sum(1) + unknown < self._novelty.least_length
        misfits = np.fmin(np.where(is_short, misfits, np.nan), self._novelty.ranks(counts, unknown, embeddings))
        return np.where(self._novelty.knows(counts) & (unknown < counts.sum(1)), misfits.clip(max=BAD_FIT), misfits)
