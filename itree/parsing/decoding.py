"""From each word's candidates to one analysis, and from candidate heads to a tree."""

from itertools import pairwise
from typing import NamedTuple, Self

import numpy as np
from scipy.special import softmax

from itree._chart import best_projective_tree
from itree.classes.contexts import NOBODY, Relatives, descends
from itree.classes.lexicon import ranges
from itree.parsing.words import Words

CANDIDATES = 6  # analyses of a word, and heads


class Choices(NamedTuple):
    """The same number of candidates for each word, the likeliest first. A word with too few repeats its first."""

    values: np.ndarray  # (words, candidates)
    scores: np.ndarray  # log probabilities, up to a term a word; −∞ for a repeat

    @classmethod
    def best(cls, scores: np.ndarray, count: int) -> Self:
        """The best columns of each row."""
        left, rows = scores.copy(), np.arange(len(scores))
        columns, kept = np.empty((len(scores), count), int), np.empty((len(scores), count), scores.dtype)
        for place in range(count):  # for so few, this is several times as fast as a partition
            best = columns[:, place] = left.argmax(1)
            kept[:, place], left[rows, best] = left[rows, best], -np.inf
        return cls(np.where(kept > -np.inf, columns, columns[:, :1]), kept)

    def probabilities(self) -> np.ndarray:
        return softmax(self.scores, axis=1)

    def of(self, rows: np.ndarray | slice) -> "Choices":
        return Choices(self.values[rows], self.scores[rows])

    def chosen(self) -> np.ndarray:
        return self.values[np.arange(len(self.values)), self.scores.argmax(1)]

    def probability_of(self, matching: np.ndarray) -> np.ndarray:
        """Of the candidates that are marked."""
        return (self.probabilities() * matching).sum(1)


def all_pairs(words: Words) -> tuple[np.ndarray, np.ndarray]:
    """Each word of a sentence as each one's head, and the child. The root stands in the child's own place."""
    child, head = ranges(*words.bounds())
    return np.where(head == child, NOBODY, head), child


def best_tree(scores: np.ndarray) -> np.ndarray:
    """The heads of the tree with one root whose arcs' scores sum highest. `scores[m, h]` has head h of word m + 1."""
    table = np.vstack([np.zeros(len(scores) + 1), scores])
    np.fill_diagonal(table[1:, 1:], -np.inf)
    if ((heads := _arborescence(table)[1:]) == 0).sum() == 1:
        return heads
    table[1:, 0] -= len(scores) * np.ptp(scores) + 1  # so that a second root never pays
    return _arborescence(table)[1:]


def _arborescence(table: np.ndarray) -> np.ndarray:
    """Chu and Liu's and Edmonds's method: each node takes its best head, and any cycle is contracted to one node."""
    contractions = []
    while len(cycle := _cycle(heads := table.argmax(1))):
        rest = np.setdiff1d(np.arange(len(table)), cycle)
        entering = table[np.ix_(cycle, rest)] - table[cycle, heads[cycle], None]
        leaving = table[np.ix_(rest, cycle)]
        contractions.append((heads, rest, cycle[entering.argmax(0)], cycle[leaving.argmax(1)]))
        table = np.block([[table[np.ix_(rest, rest)], leaving.max(1, keepdims=True)], [entering.max(0), -np.inf]])
    for outer, rest, entered, left in reversed(contractions):
        outer[rest] = np.where(heads[:-1] == len(rest), left, np.append(rest, 0)[heads[:-1]])
        outer[entered[heads[-1]]] = rest[heads[-1]]
        heads = outer
    return heads


def _cycle(heads: np.ndarray) -> np.ndarray:
    """The nodes of one, if there is any. Node 0 is its own head, and does not count."""
    far = heads
    for _ in range(len(heads).bit_length()):
        far = far[far]
    cycle = [far.max()] if far.any() else []
    while cycle and heads[cycle[-1]] != cycle[0]:
        cycle.append(heads[cycle[-1]])
    return np.array(cycle, int)


def best_trees(words: Words, heads: Choices, margin: float, kept: np.ndarray | None = None) -> np.ndarray:
    """For each sentence, the tree with the most expected correct heads.

    An arc that the best projective tree lacks must add `margin` to those. A word whose `kept` is not −1 has that head.
    """
    probabilities, trees = heads.probabilities(), []
    for start, stop in pairwise(words.starts()):
        scores, own = np.zeros((stop - start, stop - start + 1)), np.arange(stop - start)
        np.add.at(scores, (own[:, None], heads.values[start:stop]), probabilities[start:stop])
        if kept is not None:
            given = np.flatnonzero(kept[start:stop] >= 0)
            scores[given, kept[start + given]] = len(own) * (len(own) + 2)  # more than all else together
        tree = best_projective_tree(np.ascontiguousarray(np.roll(scores, -1, 1).T))
        scores[own, tree] += min(margin, len(own))
        trees.append(tree if (scores.argmax(1) == tree).all() else best_tree(scores))
    return np.concatenate(trees) if kept is None else np.where(kept < 0, np.concatenate(trees), kept)


def crossing(words: Words, heads: np.ndarray) -> np.ndarray:
    """Whether each word's arc is non-projective: some word between its ends does not descend from its head."""
    head, own = Relatives.within(words.first, heads).head, np.arange(len(words))
    arc, between = ranges(np.minimum(head, own) + 1, np.where(head == NOBODY, 0, np.maximum(head, own)))
    return np.bincount(arc, ~descends(head, between, head[arc]), len(words)) > 0


def lifted(words: Words, heads: np.ndarray) -> np.ndarray:
    """Projective trees: each sentence's shortest crossing arc moves up to its head's head, until none is left."""
    heads, start = heads.copy(), words.bounds()[0]
    while len(rows := np.flatnonzero(crossing(words, heads))):
        rows = rows[np.lexsort((np.abs(rows - start[rows] + 1 - heads[rows]), start[rows]))]
        shortest = rows[np.diff(start[rows], prepend=-1) > 0]
        heads[shortest] = heads[start[shortest] + heads[shortest] - 1]
    return heads
