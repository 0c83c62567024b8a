"""What counts as a subject: whether a corpus has any, and which of a posterior's leaves are shown as one."""

from typing import Any

import numpy as np
from scipy import sparse

from itree.data.corpus import sample_of
from itree.topics.model.places import inverse_document_frequency, tf_idf
from itree.topics.model.settings import ModelSettings

NO_SUBJECTS = (
    "The documents show no subjects: their words meet no more often than by chance, so there is one topic. "
    "They may be too few, too short, or all about one thing."
)
_TESTED_TOKENS, _TESTED_DOCUMENTS, _MOST_REPEATS = 20_000, (100, 1000), 100
_SHUFFLES, _LEAST_DEVIATION = 20, 3.5
_LEAST_DOCUMENTS = 3
_CANDIDATES = 8  # of the leaves that a blend may mix


def has_subjects(counts: Any) -> bool:
    """Whether documents share two words or more to a greater extent than when all their tokens are shuffled."""
    rows = int(np.clip(_TESTED_TOKENS * counts.shape[0] / counts.sum(), *_TESTED_DOCUMENTS))
    counts = counts[sample_of(counts.shape[0], rows)]
    repeats = np.ceil(counts.data).clip(max=_MOST_REPEATS).astype(int)
    tokens, starts = np.repeat(counts.indices, repeats), np.r_[0, repeats.cumsum()][counts.indptr]
    idf, rng = inverse_document_frequency(counts), np.random.default_rng(0)

    def shared_pairs(words: np.ndarray) -> float:
        """The part of the documents' squared cosines that comes from two different words."""
        documents = sparse.csr_array((np.ones(len(words)), words, starts), counts.shape, copy=True)
        documents.sum_duplicates()
        documents = tf_idf(documents.sign(), idf).astype(float)
        cosines, squares = sparse.triu(documents @ documents.T, 1).data, documents * documents
        by_one_word = ((squares.sum(0) ** 2).sum() - (squares.data**2).sum()) / 2
        return (cosines @ cosines - by_one_word) / (cosines.sum() ** 2 + 1e-12)

    chance = [shared_pairs(rng.permutation(tokens)) for _ in range(_SHUFFLES)]
    return bool(shared_pairs(tokens) > np.mean(chance) + _LEAST_DEVIATION * np.std(chance, ddof=1) + 1e-12)


def are_subjects(
    means: np.ndarray, sizes: np.ndarray, is_observed: np.ndarray, settings: ModelSettings, precision: float
) -> np.ndarray:
    """For each leaf, by its documents' mean place and number.

    A posterior always holds passing leaves of a document or two. And documents that mix the same two subjects gather
    in a leaf, whose place those two explain. The documents of both kinds go to the other leaves.
    """
    kept = sizes >= np.where(is_observed, 1, min(_LEAST_DOCUMENTS, 1 + sizes.sum() // 10))
    kept[sizes.argmax()] = True
    for leaf in np.argsort(sizes, kind="stable"):
        larger = means[kept & (sizes > sizes[leaf])]
        if kept[leaf] and not is_observed[leaf] and len(larger) > 1:
            # The log Bayes factor of a vector of its own against a mixture of two others'.
            gain = precision * sizes[leaf] * _distance_from_blends(means[leaf], larger) / 2
            cost = 1 + np.log1p(sizes[leaf] * precision / settings.effective_dimensions)
            kept[leaf] = gain > settings.effective_dimensions / 2 * cost - 2 * np.log(len(larger))
    return kept


def _distance_from_blends(own: np.ndarray, others: np.ndarray) -> float:
    """The least squared distance from ax + by, for two others x and y, and positive a and b."""
    others = others[np.argsort(-others @ own)[:_CANDIDATES]].astype(float)
    products, along = others @ others.T, others @ own
    squares = products.diagonal()
    weights = (squares * along[:, None] - products * along) / (np.outer(squares, squares) - products**2 + 1e-9)
    explained = weights * along[:, None] + weights.T * along
    return float(own @ own - explained[(weights > 1e-6) & (weights.T > 1e-6)].max(initial=-np.inf))
