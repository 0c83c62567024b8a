"""Phrases: finding them, and joining their words in a sequence. A phrase is spelled with spaces."""

from collections import Counter
from collections.abc import Iterable
from itertools import pairwise

import numpy as np
from scipy import sparse

from itree.data.tokenizer import Numbering, Tokenizer

_LEAST_NPMI, _LEAST_COUNT = 0.5, 5
_MOST_TOKENS = 20_000_000


def find_phrases(sequences: Iterable[np.ndarray], words: list[str], allowed: np.ndarray) -> dict[str, float]:
    """The pairs of allowed words that follow each other far more often than chance would have it, with their NPMI."""
    pairs, single = sparse.csr_array((len(words),) * 2, dtype=np.int32), np.zeros(len(words))
    for sequence in sequences:
        at = np.flatnonzero(allowed[sequence[:-1]] & allowed[sequence[1:]] & (sequence[:-1] != sequence[1:]))
        pairs += sparse.csr_array((np.ones(len(at), np.int32), (sequence[at], sequence[at + 1])), pairs.shape)
        single += np.bincount(sequence, minlength=len(words))
        if single.sum() > _MOST_TOKENS:
            break
    found, total = pairs.tocoo(), single.sum()
    npmi = np.log(found.data * total / (single[found.row] * single[found.col])) / np.log(total / found.data)
    kept = (found.data >= _LEAST_COUNT) & (npmi >= _LEAST_NPMI)
    cells = zip(found.row[kept], found.col[kept], npmi[kept].round(6).tolist(), strict=True)
    return {f"{words[first]} {words[second]}": strength for first, second, strength in cells}


def unrivalled(strengths: dict[str, float], texts: Iterable[str], tokenizer: Tokenizer) -> list[str]:
    """The pairs that seldom overlap a stronger one, as "saw new" does "new york". A name is the stronger."""
    balance = Counter[str]()
    for text in texts:
        words = [(word, piece.istitle()) for piece in tokenizer.pieces(text) for word in tokenizer.words(piece)]
        pairs = [(f"{first} {second}", a and b) for (first, a), (second, b) in pairwise(words)]
        ranks = [0, *(strengths[pair] + is_name if pair in strengths else 0 for pair, is_name in pairs), 0]
        for (pair, _), before, own, after in zip(pairs, ranks, ranks[1:], ranks[2:], strict=False):
            if own:
                balance[pair] += 1 if before < own >= after else -1
    return [pair for pair in strengths if balance[pair] >= 0]


class Joiner:
    """Replaces the longest phrase that starts at each place, from left to right, by its own number and breaks."""

    def __init__(self, phrases: Iterable[str], numbering: Numbering) -> None:
        edges: dict[int, int] = {}  # of a trie: from a node and a word to the next node
        ends: dict[int, int] = {}
        for phrase in phrases:
            node = 0
            for word in phrase.split():
                node = edges.setdefault(node << 32 | numbering[word], len(edges) + 1)
            ends[node] = numbering[phrase]
        self._keys, self._nodes = np.array(sorted(edges.items()), np.int64).reshape(-1, 2).T.copy()
        self._ends = np.array([ends.get(node, -1) for node in range(len(edges) + 1)])

    def __call__(self, sequence: np.ndarray) -> np.ndarray:
        if not len(self._keys):
            return sequence
        starts, nodes, length = np.arange(len(sequence)), np.zeros(len(sequence), np.int64), 0
        lengths, entries = np.zeros((2, len(sequence)), int)
        while len(starts):  # the sequence ends in a break, which no phrase holds
            keys = nodes << 32 | sequence[starts + length]
            place = np.searchsorted(self._keys, keys).clip(max=len(self._keys) - 1)
            known, length = self._keys[place] == keys, length + 1
            starts, nodes = starts[known], self._nodes[place[known]]
            whole = self._ends[nodes] >= 0
            lengths[starts[whole]], entries[starts[whole]] = length, self._ends[nodes[whole]]
        joined, free = sequence.copy(), 0
        for start in np.flatnonzero(lengths).tolist():
            if start >= free:
                free = start + lengths[start]
                joined[start], joined[start + 1 : free] = entries[start], 0
        return joined
