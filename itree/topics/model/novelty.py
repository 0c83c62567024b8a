"""How likely a document is to open a new leaf.

A place keeps only what the corpus has, and is drawn towards it. So this takes the model's predictive on a document's
whole tf-idf and embedding.
"""

from typing import Any, NamedTuple, Self

import numpy as np
from scipy import sparse
from scipy.special import logsumexp
from sklearn.preprocessing import normalize

from itree.data.corpus import sample_of
from itree.data.documents import distinct_documents
from itree.data.embeddings import check_dimensions
from itree.labels import members, renumbered
from itree.topics.model.places import inverse_document_frequency, tf_idf
from itree.topics.model.sample import Sample
from itree.topics.model.settings import ModelSettings

_PRIOR_DOCUMENTS = 2.0  # that a leaf has at the corpus's mean
_PROBES = 2000
_LEAST_KNOWN = 0.2  # of a document's words; with fewer it may be in another language, so only its embedding counts


class Novelty(NamedTuple):
    """A leaf is a column."""

    idf: np.ndarray
    by_word: np.ndarray  # the leaves' means
    by_embedding: np.ndarray
    sizes: np.ndarray
    usual: np.ndarray  # the percentiles of the run's own documents' log odds: with their words, and without
    least_length: np.ndarray  # of a document that can be compared with those
    known: np.ndarray  # a checksum of each of their counts

    @classmethod
    def of(cls, sample: Sample, unknown: np.ndarray, leaf: np.ndarray) -> Self:
        """Copies count once. Each of the run's own documents is judged as if its leaf lacked it."""
        rows = np.sort(np.unique(distinct_documents(sample.counts), return_index=True)[1])
        idf, leaf = inverse_document_frequency(sample.counts[rows]), renumbered(leaf[rows])
        embeddings = np.zeros((len(leaf), 0)) if sample.embeddings is None else sample.embeddings[rows]
        views, sizes = _views(sample.counts[rows], unknown[rows], embeddings, idf), np.bincount(leaf)
        shares = (members(leaf).toarray() + _PRIOR_DOCUMENTS / len(leaf)) / (sizes + _PRIOR_DOCUMENTS)[:, None]
        means = [(view.T @ shares.T.astype(np.float32)) for view in views]

        probes = sample_of(len(leaf), _PROBES)
        fits = [_fits(view[probes], mean, (leaf[probes], sizes)) for view, mean in zip(views, means, strict=True)]
        others = sizes - (leaf[probes, None] == np.arange(len(sizes)))
        usual = [np.percentile(_log_odds(each, others), range(101)) for each in (fits[0] + fits[1], fits[1])]
        least_length = np.percentile(sample.counts.sum(1) + unknown, 2)
        return cls(
            idf, means[0], means[1], sizes, np.array(usual), np.array(least_length), _checksums(sample.counts[rows])
        )

    def check(self, words: int) -> None:
        """Of arrays that were stored."""
        shapes, leaves = (self.idf.shape, self.by_word.shape, self.by_embedding.shape[1:]), len(self.sizes)
        if shapes != ((words,), (words, leaves), (leaves,)) or self.usual.shape != (2, 101):
            raise ValueError("the arrays do not fit one another")

    def ranks(self, counts: Any, unknown: np.ndarray, embeddings: np.ndarray | None) -> np.ndarray:
        """The share of the run's documents that were less likely to open a new leaf than each of these."""
        if embeddings is None or not len(self.by_embedding):
            embeddings = np.zeros((len(unknown), len(self.by_embedding)))
        check_dimensions(embeddings, len(self.by_embedding))
        words, embedded = _views(counts, unknown, embeddings, self.idf)
        alone = _fits(embedded, self.by_embedding)
        odds = _log_odds(alone + _fits(words, self.by_word), self.sizes), _log_odds(alone, self.sizes)
        with_words, without = (np.interp(*each, np.linspace(0, 1, 101)) for each in zip(odds, self.usual, strict=True))
        is_foreign = (counts.sum(1) <= _LEAST_KNOWN * (counts.sum(1) + unknown)) & embeddings.any(1)
        return np.where(is_foreign, without, with_words)

    def knows(self, counts: Any) -> np.ndarray:
        return np.isin(_checksums(counts), self.known)


def _checksums(counts: Any) -> np.ndarray:
    return (counts.astype(np.int64) @ np.random.default_rng(0).integers(2**40, size=counts.shape[1])).astype(np.uint32)


def _views(counts: Any, unknown: np.ndarray, embeddings: np.ndarray, idf: np.ndarray) -> tuple[Any, np.ndarray]:
    """An unknown word is one that no other document shares."""
    known = counts.sum(1)
    words = sparse.diags_array(np.sqrt(known / (known + unknown).clip(min=1))) @ tf_idf(counts, idf)
    return words.astype(np.float32), (normalize(embeddings) if embeddings.size else embeddings).astype(np.float32)


def _fits(view: Any, means: np.ndarray, own: tuple[np.ndarray, np.ndarray] | None = None) -> np.ndarray:
    """x·μ − ‖μ‖²/2. With `own` leaves and the leaves' sizes, each document is first taken out of its own."""
    along, squares = view @ means, np.tile((means**2).sum(0), (view.shape[0], 1))
    if own:
        cells, length = (np.arange(len(along)), own[0]), (view * view).sum(1)
        size = own[1][own[0]] + _PRIOR_DOCUMENTS
        squares[cells] = (size**2 * squares[cells] - 2 * size * along[cells] + length) / (size - 1) ** 2
        along[cells] = (size * along[cells] - length) / (size - 1)
    return along - squares / 2


def _log_odds(fits: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    """Of a new leaf, whose mean is 0, up to a constant."""
    return -logsumexp(ModelSettings.usual_precision * fits + np.log(sizes + 1e-9), axis=1)
