"""Which topics, or which word classes, two results have in common."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.optimize import linear_sum_assignment

from itree.data.treebank import number_values

# Below this an assigned pair is no match: the cosine of two topics, or the Dice overlap of two classes.
LEAST_SIMILARITY = 0.5
LEAST_LIKENESS = 0.3  # below this, two are nothing like each other


class Matching(NamedTuple):
    first: np.ndarray
    second: np.ndarray
    similarity: np.ndarray  # of each pair
    share: float  # of both sides' topics or classes that are in a pair
    table: np.ndarray  # the similarity of each of the first to each of the second
    likeness: tuple[np.ndarray, np.ndarray] | None = None  # if it is more than that, as each side sees it

    def counterparts(self) -> tuple[list[int | None], ...]:
        """For each side: each one's match, or else the one that is most like it, if either sees a likeness."""
        forward, backward = self.likeness or (self.table, self.table.T)
        mutual = np.maximum(forward, backward.T)
        sides = (mutual, self.first, self.second), (mutual.T, self.second, self.first)
        found = []
        for table, own, theirs in sides:
            nearest = {row: int(cells.argmax()) for row, cells in enumerate(table) if cells.max() >= LEAST_LIKENESS}
            nearest |= dict(zip(own.tolist(), theirs.tolist(), strict=True))
            found.append([nearest.get(row) for row in range(len(table))])
        return tuple(found)


def _assign(table: np.ndarray) -> Matching:
    similarity = np.where(table >= LEAST_SIMILARITY, table, 0)
    first, second = linear_sum_assignment(similarity, maximize=True)
    kept = similarity[first, second] > 0
    return Matching(
        first[kept], second[kept], similarity[first, second][kept], 2 * int(kept.sum()) / sum(similarity.shape), table
    )


def match_topics(first: np.ndarray, second: np.ndarray) -> Matching:
    """Each has a row a topic, over one vocabulary."""
    a, b = (topics / np.linalg.norm(topics, axis=1, keepdims=True) for topics in (first, second))
    return _assign(a @ b.T)


def shared_ancestry(first: np.ndarray, second: np.ndarray, matching: Matching) -> float | None:
    """Of the ancestor relations between matched topics that either lineage has, the share that both have."""
    sides = ((first, matching.first), (second, matching.second))
    a, b = (lineage[np.ix_(kept, kept)] & ~np.eye(len(kept), dtype=bool) for lineage, kept in sides)
    return float((a & b).sum() / (a | b).sum()) if (a | b).any() else None


def cross_table(first: Sequence[str], second: Sequence[str]) -> tuple[list[str], list[str], np.ndarray]:
    """Each side's sorted labels, and how often each pair of them meets."""
    (rows, row_of), (columns, column_of) = number_values(first), number_values(second)
    table = np.zeros((len(rows), len(columns)))
    np.add.at(table, (row_of, column_of), 1)
    return rows, columns, table


def match_classes(table: np.ndarray) -> Matching:
    matching = _assign(2 * table / (table.sum(1, keepdims=True) + table.sum(0)))
    return matching._replace(likeness=(_nesting(table, matching.table), _nesting(table.T, matching.table.T)))


def _nesting(table: np.ndarray, overlap: np.ndarray) -> np.ndarray:
    """A row's class is also like one that holds most of it, or like the parts that it mostly divides into."""
    own, is_part = table / table.sum(1, keepdims=True), table >= LEAST_SIMILARITY * table.sum(0)
    is_divided = (own * is_part).sum(1, keepdims=True) >= LEAST_SIMILARITY
    is_nested = (own >= LEAST_SIMILARITY) | (is_part & is_divided)
    return np.where(is_nested, np.maximum(overlap, LEAST_LIKENESS + own * (1 - LEAST_LIKENESS)), overlap)
