"""How far a document lies from those that a run has: the evidence for "none of these"."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
from scipy import sparse
from sklearn.preprocessing import normalize

from itree.data.corpus import sample_of
from itree.data.documents import distinct_documents, is_empty
from itree.data.embeddings import check_dimensions
from itree.store.files import Arrays
from itree.store.ranges import HUGE, Range, check_ranges
from itree.topics.start.directions import inverse_document_frequency, tf_idf
from itree.topics.start.sample import Sample

MOST_KEPT = 10_000
_NEAREST, _PROBES, _BLOCK = 3, 1000, 500
_WORD_WEIGHT = 0.4  # of the tf-idf's cosine, beside that of the embeddings
_LEAST_KNOWN = 0.2  # of a document's words; with fewer it may be in another language, so only its embedding counts


@dataclass(frozen=True)
class Neighbours:
    """Some of a run's documents, no two with the same words."""

    counts: Any
    embeddings: np.ndarray  # with no columns if the run has none
    unknown: np.ndarray  # each document's words that the vocabulary lacks

    @classmethod
    def of(cls, counts: Any, embeddings: Any, unknown: np.ndarray, most: int = MOST_KEPT) -> Self:
        rows = np.flatnonzero(~is_empty(counts))
        rows = rows[sample_of(len(rows), most)]
        rows = rows[np.sort(np.unique(distinct_documents(counts[rows]), return_index=True)[1])]
        embedded = np.zeros((len(rows), 0)) if embeddings is None else normalize(embeddings[rows])
        return cls(counts[rows], embedded.astype(np.float16), unknown[rows])

    def __len__(self) -> int:
        return len(self.unknown)

    def sample(self, words: int) -> Sample:
        """Over a vocabulary that may have grown."""
        counts = sparse.csr_array((self.counts.data, self.counts.indices, self.counts.indptr), (len(self), words))
        return Sample(counts, self.embeddings.astype(np.float32) if self.embeddings.size else None)

    def arrays(self) -> Arrays:
        own = {"embeddings": self.embeddings, "unknown": self.unknown}
        return own | {name: getattr(self.counts, name) for name in ("data", "indices", "indptr")}

    @classmethod
    def from_arrays(cls, arrays: Arrays, words: int) -> Self:
        shape = len(arrays["unknown"]), words
        counts = sparse.csr_array((arrays["data"], arrays["indices"], arrays["indptr"]), shape)
        counts.check_format(full_check=True)
        check_ranges(
            arrays,
            {
                "data": Range((None,), 0, HUGE),
                "unknown": Range((None,), 0, HUGE),
                "embeddings": Range((shape[0], None), -1.01, 1.01),
            },
        )
        return cls(counts, arrays["embeddings"], arrays["unknown"])

    @cached_property
    def least_length(self) -> float:
        """Of a document that can be compared with these."""
        return float(np.percentile(self.counts.sum(1) + self.unknown, 2))

    @cached_property
    def _idf(self) -> np.ndarray:
        return inverse_document_frequency(self.counts)

    def _places(self, counts: Any, embeddings: np.ndarray | None, unknown: np.ndarray) -> tuple[Any, np.ndarray]:
        """An unknown word is one that no other document shares."""
        known = counts.sum(1)
        words = sparse.diags_array(np.sqrt(known / (known + unknown).clip(min=1))) @ tf_idf(counts, self._idf)
        if embeddings is None or not self.embeddings.size:
            return words.astype(np.float32), np.zeros((len(known), 0), np.float32)
        check_dimensions(embeddings, self.embeddings.shape[1])
        return words.astype(np.float32), normalize(embeddings.astype(np.float32))

    @cached_property
    def _own(self) -> tuple[Any, np.ndarray]:
        words, embedded = self._places(self.counts, self.embeddings, self.unknown)
        return words.T.tocsr(), embedded.T

    def _nearness(self, words: Any, embedded: np.ndarray, skip: int) -> np.ndarray:
        """Each document's mean likeness to its nearest few, after the first `skip`."""
        found, nearest = [np.zeros(0)], min(_NEAREST + skip, len(self))
        for start in range(0, len(embedded), _BLOCK):
            rows = slice(start, start + _BLOCK)
            likeness = _WORD_WEIGHT * (words[rows] @ self._own[0]).toarray() + embedded[rows] @ self._own[1]
            top = np.sort(np.partition(likeness, -nearest, axis=1)[:, -nearest:], axis=1)
            found.append(top[:, : max(nearest - skip, 1)].mean(1))
        return np.concatenate(found)

    @cached_property
    def _usual(self) -> tuple[np.ndarray, np.ndarray]:
        """The nearness of the run's own documents, each without itself: with their words, and without."""
        rows = sample_of(len(self), _PROBES)
        words, embedded = self._places(self.counts[rows], self.embeddings[rows], self.unknown[rows])
        return np.sort(self._nearness(words, embedded, skip=1)), np.sort(self._nearness(0 * words, embedded, skip=1))

    def misfits(self, counts: Any, embeddings: np.ndarray | None, unknown: np.ndarray) -> np.ndarray:
        """The share of the run's documents that lie nearer to others than each of these does."""
        words, embedded = self._places(counts, embeddings, unknown)
        is_foreign = (counts.sum(1) <= _LEAST_KNOWN * (counts.sum(1) + unknown)) & embedded.any(1)
        nearness = self._nearness(sparse.diags_array(1.0 * ~is_foreign, dtype=np.float32) @ words, embedded, skip=0)
        both, alone = (np.interp(nearness, [0, *each], np.linspace(1, 0, len(each) + 1)) for each in self._usual)
        return np.where(is_foreign, alone, both)
