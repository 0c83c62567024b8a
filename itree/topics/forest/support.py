"""How often each topic and edge recurs in other forests of the same documents: a posterior's draws, or chains."""

from collections.abc import Sequence
from itertools import combinations
from typing import NamedTuple, Self

import numpy as np
from scipy import sparse
from sklearn.metrics import adjusted_mutual_info_score

from itree.metrics.recurrence import SAME_GROUP, Groups, as_groups, kappas
from itree.topics.forest.topic_forest import TopicForest

_MOST_PAIRS = 28


class Placing(NamedTuple):
    """A forest's parents, with −1 for a root, and the main topic of each of some documents."""

    parents: np.ndarray
    topics: np.ndarray

    @classmethod
    def of(cls, forest: TopicForest, topics: np.ndarray) -> Self:
        return cls(np.array([-1 if parent is None else parent for parent in forest.parents]), topics)

    def subtrees(self) -> Groups:
        topics = len(self.parents)
        lineage, below, above = np.zeros((topics, topics)), np.arange(topics), np.arange(topics)
        while len(below):
            lineage[below, above] = 1
            below, above = below[self.parents[above] >= 0], self.parents[above][self.parents[above] >= 0]
        return as_groups(self.topics, topics) @ sparse.csr_array(lineage)


def pairs_of(chains: int) -> list[tuple[int, int]]:
    """All, or with many chains each one and the next."""
    every = list(combinations(range(chains), 2))
    return every if len(every) <= _MOST_PAIRS else [(each, (each + 1) % chains) for each in range(chains)]


def agreements(chains: Sequence[np.ndarray]) -> np.ndarray:
    """Each chain's mean adjusted mutual information with the others, by their documents' main topics."""
    pairs = np.array(pairs_of(len(chains)))
    scores = [adjusted_mutual_info_score(chains[first], chains[second]) for first, second in pairs]
    return np.bincount(pairs.ravel(), np.repeat(scores, 2)) / np.bincount(pairs.ravel())


def support(shown: Placing, draws: Sequence[Placing]) -> tuple[np.ndarray, np.ndarray]:
    """For each topic, the share of the draws that have it; and that have it under the same parent, or as a root."""
    own, parents, found = shown.subtrees(), shown.parents, []
    has_all = own.sum(0) == own.shape[0]  # which every draw has, though κ cannot tell
    for draw in draws:
        likeness = kappas(own, draw.subtrees())
        match, recurs = likeness.argmax(1), likeness.max(1) >= SAME_GROUP
        is_root = (parents < 0) | has_all[parents]
        above = np.where(draw.parents[match] >= 0, likeness[parents, draw.parents[match]], 0)
        tops = [-1, *np.flatnonzero(draw.parents < 0)] if (draw.parents < 0).sum() == 1 else [-1]
        has_edge = np.where(is_root, np.isin(draw.parents[match], tops), above >= SAME_GROUP)
        found.append([recurs | has_all, (recurs & has_edge) | has_all])
    topics, edges = np.mean(found, axis=0).round(3)
    return topics, edges
