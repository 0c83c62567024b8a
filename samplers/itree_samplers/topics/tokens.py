"""Documents as the samplers read them, and the likelihood of their words."""

from typing import Any, NamedTuple

import numpy as np

from itree.errors import InputError
from itree_samplers.hdp import log_rising
from itree_samplers.jit import kernel

MAX_TOKENS = 500_000_000


class Tokens(NamedTuple):
    """Document d has the words `word[start[d] : start[d + 1]]`, with equal words next to each other."""

    word: np.ndarray
    start: np.ndarray
    vocabulary_size: int

    @property
    def document(self) -> np.ndarray:
        return np.repeat(np.arange(len(self.start) - 1, dtype=np.int32), np.diff(self.start))


def as_tokens(counts: Any) -> Tokens:
    """The documents that are not empty."""
    if (counts.data % 1).any():
        raise InputError("a count is not a whole number; the samplers take word counts, not weights such as tf-idf")
    if counts.data.sum(dtype=float) > MAX_TOKENS:
        raise InputError(f"the documents pass the limit of {MAX_TOKENS:,} words; sample some, or use nfntm")
    repeats = counts.data.astype(np.int64)
    start = np.unique(np.append(0, repeats.cumsum())[counts.indptr])
    return Tokens(np.repeat(counts.indices.astype(np.int32), repeats), start, counts.shape[1])


@kernel
def count_pairs(rows: np.ndarray, columns: np.ndarray, height: int, width: int) -> np.ndarray:
    """n_rc = Σ_i [rows_i = r] [columns_i = c]."""
    counts = np.zeros((height, width), np.int32)
    for i in range(len(rows)):
        counts[rows[i], columns[i]] += 1
    return counts


def log_words(word_node: np.ndarray, eta: float) -> float:
    """log p(words | nodes), with each node's Dirichlet(η) distribution summed out."""
    repeats = np.bincount(word_node[word_node > 0])
    sizes = np.flatnonzero(repeats)
    numerator = np.log(eta + np.arange(len(repeats))).cumsum()[sizes - 1] @ repeats[sizes]
    return float(numerator) - log_rising(len(word_node) * eta, word_node.sum(0))


def word_distributions(word_node: np.ndarray, eta: float) -> np.ndarray:
    """Each node's posterior mean, as a column."""
    return (word_node + eta) / (word_node.sum(0) + len(word_node) * eta)


def kernel_rows(counts: Any) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """A CSR array in the one set of types that the kernels are compiled for."""
    return counts.indptr.astype(np.int64), counts.indices.astype(np.uint32), counts.data.astype(float)
