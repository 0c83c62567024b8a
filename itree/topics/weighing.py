"""From counts to weights on a forest's topics, after any edits and updates; and how well those explain the counts."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy import sparse

from itree.data.documents import is_empty
from itree.topics.engine import Inference
from itree.topics.forest import TopicForest

_COMMON_SHARE = 0.2  # of a document's words, that are explained by their frequency alone
_UNKNOWN_COST = 2.0  # nats
_ROUNDS, _CELLS = 15, 2_000_000


class Weigher:
    """An updated run has several models, its *parts*. Each weighs a document, and EM then divides it between them."""

    def __init__(self, forest: TopicForest, parts: Sequence[Inference]) -> None:
        self.forest, self.parts = forest, parts
        self._word_topic = np.ascontiguousarray(forest.topic_word.T, np.float32)
        self._common = forest.weights @ forest.topic_word + 1e-9
        if forest.background is not None:
            self._common = (self._common + forest.background) / 2

    def __call__(self, counts: Any, embeddings: np.ndarray | None = None) -> tuple[np.ndarray, np.ndarray]:
        """Which documents are empty, and the weights of all. With no embedding, an empty one gets the corpus's."""
        empty = is_empty(counts) & (True if embeddings is None else ~embeddings.any(1))
        each = [self._by_part(part, counts, embeddings, empty) for part in range(len(self.parts))]
        if len(each) == 1:
            return empty, each[0]
        fits, shares = (
            np.array([self._probabilities(counts, weights) for weights in each]),
            np.ones((len(each), len(empty))),
        )
        rows = np.repeat(np.arange(len(empty)), np.diff(counts.indptr))
        for _ in range(_ROUNDS):
            joint = shares[:, rows] * fits
            shares = (
                np.array([np.bincount(rows, counts.data * part / joint.sum(0), len(empty)) for part in joint]) + 1e-9
            )
        weights = np.einsum("pd,pdk->dk", shares / shares.sum(0), each)
        weights[empty] = self.forest.weights
        return empty, weights

    def _by_part(self, part: int, counts: Any, embeddings: np.ndarray | None, empty: np.ndarray) -> np.ndarray:
        nodes, words = self.forest._part(part)
        return self.on_topics(self.parts[part](counts[:, :words], nodes, embeddings), part, empty)

    def on_topics(self, by_node: np.ndarray, part: int, empty: np.ndarray) -> np.ndarray:
        sources = self.forest._sources
        return moved_weights(by_node, sources.topics[sources.parts == part], self.forest, empty)

    def _probabilities(self, counts: Any, weights: np.ndarray) -> np.ndarray:
        """Of each stored count's word, in its document."""
        rows, weights = np.repeat(np.arange(counts.shape[0]), np.diff(counts.indptr)), weights.astype(np.float32)
        pieces = np.array_split(np.arange(counts.nnz), 1 + counts.nnz * len(self.forest) // _CELLS)
        topical = [np.einsum("nk,nk->n", weights[rows[at]], self._word_topic[counts.indices[at]]) for at in pieces]
        return (1 - _COMMON_SHARE) * np.concatenate(topical) + _COMMON_SHARE * self._common[counts.indices]

    def fits(self, counts: Any, weights: np.ndarray, unknown: np.ndarray) -> np.ndarray:
        """The nats a word by which a document's topics beat the corpus's frequencies. An unknown word loses some."""
        gains = counts.data * np.log(self._probabilities(counts, weights) / self._common[counts.indices])
        total = sparse.csr_array((gains, counts.indices, counts.indptr), counts.shape).sum(1)
        return (total - _UNKNOWN_COST * unknown) / (counts.sum(1) + unknown).clip(min=1)


def moved_weights(weights: np.ndarray, target: np.ndarray, forest: TopicForest, empty: np.ndarray) -> np.ndarray:
    """Each column added to its `target` topic, or dropped for −1, and each row scaled to sum to 1."""
    if not np.array_equal(target, np.arange(len(forest))):
        weights = weights @ (target[:, None] == np.arange(len(forest)))
    weights[empty | ~weights.any(1)] = forest.weights
    return weights / weights.sum(1, keepdims=True)


def misfits(fits: np.ndarray, percentiles: Sequence[float]) -> np.ndarray:
    """The share of the training documents that fit better. NaN if the run does not know them."""
    if not percentiles:
        return np.full(len(fits), np.nan)
    return 1 - np.interp(fits, percentiles, np.linspace(0, 1, len(percentiles)))
