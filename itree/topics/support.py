"""What several chains say of each topic and each edge. Topics are compared by the documents that they hold."""

from collections.abc import Sequence
from itertools import combinations
from typing import NamedTuple

import numpy as np
from scipy import sparse
from sklearn.metrics import adjusted_mutual_info_score

from itree.metrics.recurrence import Groups, as_groups, sureness, votes
from itree.topics.forest import TopicForest

_MOST_PAIRS = 28


class Placing(NamedTuple):
    """A forest, and the main topic of each of some documents."""

    forest: TopicForest
    topics: np.ndarray

    def subtrees(self) -> Groups:
        return as_groups(self.topics, len(self.forest)) @ sparse.csr_array(self.forest.lineage().astype(float))

    def parents(self) -> np.ndarray:
        return np.array([-1 if parent is None else parent for parent in self.forest.parents])


def pairs_of(chains: int) -> list[tuple[int, int]]:
    """All, or with many chains each one and the next."""
    every = list(combinations(range(chains), 2))
    return every if len(every) <= _MOST_PAIRS else [(each, (each + 1) % chains) for each in range(chains)]


def agreements(chains: Sequence[Placing]) -> np.ndarray:
    """Each chain's mean adjusted mutual information with the others."""
    pairs = np.array(pairs_of(len(chains)))
    scores = [adjusted_mutual_info_score(chains[first].topics, chains[second].topics) for first, second in pairs]
    return np.bincount(pairs.ravel(), np.repeat(scores, 2)) / np.bincount(pairs.ravel())


def support(shown: Placing, chains: Sequence[Placing]) -> tuple[np.ndarray, np.ndarray]:
    """For each topic: how likely it is to recur, and to do so under the same parent, or again as a root."""
    own, parents, subtrees = shown.subtrees(), shown.parents(), [each.subtrees() for each in chains]
    found = []
    for pair in pairs_of(len(chains)):
        topics, *matches = votes(own, *(subtrees[each] for each in pair))
        edges = np.where(parents < 0, topics, np.minimum(topics, topics[parents]))
        for chain, match in zip(pair, matches, strict=True):
            edges *= chains[chain].parents()[match] == np.where(parents < 0, -1, match[parents])
        found.append([topics, edges])
    topics, edges = np.mean(found, axis=0)
    # When a parent fails to recur, all its edges do. Those that four chains share recur eleven times in twelve.
    return (sureness(len(chains)) * topics).round(3), ((1 - 1 / (3 * len(chains))) * edges).round(3)
