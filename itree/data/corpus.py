"""A collection of documents, as texts or as word counts."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
from scipy import sparse

from itree.errors import InputError

MAX_VOCABULARY = 500_000


@dataclass(repr=False)
class Corpus:
    """Documents as `read_corpus` found them. It has either `texts` or `counts`."""

    ids: list[str]
    texts: list[str] | None = None
    counts: Any = None  # a CSR array, documents by words
    vocabulary: list[str] | None = None  # names the columns of `counts`, or fixes the words kept from `texts`
    labels: list[str] | None = None
    source: str = "the documents"
    _files: list[Path] = field(default_factory=list, init=False, compare=False)  # that it was read from

    def __len__(self) -> int:
        return len(self.ids)

    def __repr__(self) -> str:
        return f"<Corpus of {len(self):,} documents>"


def numbered(count: int) -> list[str]:
    return [str(number) for number in range(1, count + 1)]


def as_words(vocabulary: Iterable[str]) -> list[str]:
    """A mapping, such as scikit-learn's `vocabulary_`, gives each word its column."""
    words = sorted(vocabulary, key=vocabulary.__getitem__) if isinstance(vocabulary, Mapping) else vocabulary
    return [str(word) for word in words]


def as_counts(matrix: Any, source: str) -> Any:
    """A matrix in the one form that the engines take: CSR, float32, sorted, and with no stored zeros."""
    if matrix.ndim != 2 or matrix.dtype.kind not in "biuf":
        raise InputError(f"{source}: not a matrix of numbers; give texts, or counts with a row a document")
    if matrix.shape[1] > MAX_VOCABULARY:
        raise InputError(f"{source}: {matrix.shape[1]:,} words pass the limit of {MAX_VOCABULARY:,}; drop rare ones")
    counts = sparse.csr_array(matrix, dtype=np.float32, copy=True)
    counts.sum_duplicates()
    counts.eliminate_zeros()
    if not np.isfinite(counts.data).all() or (counts.data < 0).any():
        raise InputError(f"{source}: a count is negative or not finite; give word counts")
    return counts


def select_words(counts: Any, words: list[str], wanted: list[str]) -> Any:
    """Counts whose columns are `words`, with the `wanted` columns instead. A word that is missing counts zero."""
    if words == wanted:
        return counts
    column = {word: index for index, word in enumerate(wanted)}
    shared = np.array([(index, column[word]) for index, word in enumerate(words) if word in column], int).reshape(-1, 2)
    chooser = sparse.csr_array((np.ones(len(shared), np.float32), tuple(shared.T)), shape=(len(words), len(wanted)))
    return (counts @ chooser).sorted_indices()
