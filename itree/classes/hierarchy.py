"""A binary hierarchy over a run's classes. It is read off the finished run by greedy merging, and is not sampled."""

import heapq
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple, Self

import numpy as np
from scipy import sparse
from scipy.special import xlogy

from itree.classes.contexts import Neighbours, Relatives, of, spelling_atoms

_MOST_CONTEXTS = 1500
_TOP_GROUPS, _LOWER_GROUPS, _LISTED = 10, 4, 6  # of an outline; a group of so few classes just lists them


class Hierarchy(NamedTuple):
    names: list[str]
    merges: list[tuple[int, int]]  # in order; the merged class goes on under the first number

    @classmethod
    def of(cls, names: list[str], classes: np.ndarray, tags: Mapping[str, str], profiles: "Profiles") -> Self:
        """Subclasses of one tag are joined before any of two."""
        counts, sizes = profiles(classes), np.bincount(classes).astype(float)
        tag_of = np.array([tags[name] for name in names])
        within = [list(_merges(counts, sizes, np.flatnonzero(tag_of == tag))) for tag in np.unique(tag_of)]
        merges = [pair for _, pair in heapq.merge(*within)]
        left = np.setdiff1d(np.arange(len(names)), [gone for _, gone in merges])
        return cls(names, merges + [pair for _, pair in _merges(counts, sizes, left)])

    def outline(self, groups: int = 0) -> list[Any]:
        """The names in nested lists: some ten at the top, or so many `groups`, and a few in each."""

        def divided(members: list[int], most: int) -> list[Any]:
            parts = {k: [k] for k in members}
            for kept, gone in [pair for pair in self.merges if parts.keys() >= set(pair)][: max(len(parts) - most, 0)]:
                parts[kept] += parts.pop(gone)
            return [
                divided(own, len(own) if len(own) <= _LISTED else _LOWER_GROUPS) if own[1:] else self.names[own[0]]
                for own in parts.values()
            ]

        return divided(list(range(len(self.names))), max(groups, _TOP_GROUPS))

    def bit_strings(self, classes: int | None = None) -> dict[str, str]:
        """Each class's path from the top, as far as it goes in the cut that has so many `classes`."""
        bits = [""] * len(self.names)
        for count, (kept, gone) in enumerate(reversed(self.merges), 2):
            apart = classes is None or count <= classes
            bits[kept], bits[gone] = bits[kept] + "0" * apart, bits[kept] + "1" * apart
        return dict(zip(self.names, bits, strict=True))


def _merges(counts: np.ndarray, sizes: np.ndarray, rows: np.ndarray) -> Iterator[tuple[float, tuple[int, int]]]:
    """Joins these rows in place: each time the two whose contexts lose least likelihood (Slonim and Tishby, 1999)."""

    def log_likelihood(own: np.ndarray) -> np.ndarray:
        totals = own.sum(-1)
        return xlogy(own, own).sum(-1) - xlogy(totals, totals)

    def losses(k: int, others: np.ndarray) -> np.ndarray:
        return own[k] + own[others] - log_likelihood(counts[rows[k]] + counts[rows[others]])

    own, loss = log_likelihood(counts[rows]), np.full((len(rows),) * 2, np.inf)
    for k in range(1, len(rows)):
        loss[k, :k] = loss[:k, k] = losses(k, np.arange(k))
    for _ in rows[1:]:
        kept, gone = sorted(map(int, np.unravel_index(loss.argmin(), loss.shape)), key=lambda k: -sizes[rows[k]])
        yield loss[kept, gone], (int(rows[kept]), int(rows[gone]))
        counts[rows[kept]] += counts[rows[gone]]
        sizes[rows[kept]] += sizes[rows[gone]]
        own[kept], loss[gone], loss[:, gone] = log_likelihood(counts[rows[kept]]), np.inf, np.inf
        others = np.flatnonzero(np.isfinite(loss[kept]))
        loss[kept, others] = loss[others, kept] = losses(kept, others)


class Profiles:
    """For each class: its words' shapes, and the classes of their relatives in a tree or neighbours in a sequence."""

    def __init__(self, words: Sequence[str], first: np.ndarray, heads: np.ndarray | None) -> None:
        """`first` marks the words that start a sentence."""
        self._shapes = spelling_atoms(words)["shape"]
        self._others: tuple[np.ndarray, ...] = Neighbours.within(first)[:2]
        if heads is not None:
            tree = Relatives.within(first, heads)
            self._others = tree.head, tree.first_child, tree.last_child, tree.left_sibling, tree.right_sibling

    def __call__(self, classes: np.ndarray) -> np.ndarray:
        contexts = [self._shapes, *(2 * of(classes, at) + (at > np.arange(len(at))) for at in self._others)]
        columns = (np.unique(values, return_inverse=True)[1] for values in contexts)
        tables = [sparse.coo_array((np.ones(len(classes)), (classes, column))) for column in columns]
        counts = sparse.hstack(tables, format="csc")
        return counts[:, np.argsort(-counts.sum(0), kind="stable")[:_MOST_CONTEXTS]].toarray()
