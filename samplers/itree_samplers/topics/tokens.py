"""Documents as the samplers read them."""

from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from itree.data.corpus import row_blocks
from itree.errors import InputError

MAX_TOKENS = 500_000_000
_BLOCK = 1_000_000


class Tokens(NamedTuple):
    """Document d has the words `word[start[d] : start[d + 1]]`, with equal words next to each other."""

    word: np.ndarray
    start: np.ndarray
    vocabulary_size: int
    first_document: int = 0  # its number in the corpus that these are a piece of

    @property
    def document(self) -> np.ndarray:
        return np.repeat(np.arange(len(self.start) - 1, dtype=np.int32), np.diff(self.start))

    def divide(self, parts: int) -> np.ndarray:
        """The documents at which parts of about equal length start, and the last ends."""
        return np.searchsorted(self.start, np.arange(parts + 1) * len(self.word) // parts)

    def pieces(self, parts: int) -> list["Tokens"]:
        word, start, size = self.word, self.start, self.vocabulary_size
        bounds = pairwise(self.divide(parts).tolist())
        return [Tokens(word[start[a] : start[b]], start[a : b + 1] - start[a], size, a) for a, b in bounds]


def token_count(counts: Any) -> int:
    total = 0.0
    for part in np.array_split(counts.data, 1 + counts.nnz // _BLOCK):
        if (part != np.floor(part)).any():
            raise InputError("a count is not a whole number; the samplers take word counts, not weights such as tf-idf")
        total += part.sum(dtype=float)
    if total > MAX_TOKENS:
        raise InputError(f"the documents pass the limit of {MAX_TOKENS:,} words; sample some, or use nfntm")
    return int(total)


def as_tokens(counts: Any) -> Tokens:
    """The documents that are not empty."""
    word, start, done = np.empty(token_count(counts), np.int32), [np.zeros(1, np.int64)], 0
    for block in row_blocks(counts):
        repeats = block.data.astype(np.int64)
        start.append(done + np.append(0, repeats.cumsum())[block.indptr[1:]])
        word[done : start[-1][-1]], done = np.repeat(block.indices, repeats), start[-1][-1]
    return Tokens(word, np.unique(np.concatenate(start)), counts.shape[1])


def word_distributions(word_node: np.ndarray, eta: float) -> np.ndarray:
    """Each node's posterior mean, as a column."""
    return (word_node + eta) / (word_node.sum(0) + len(word_node) * eta)
