"""Which topics to join, for a forest of fewer levels or fewer leaves. The first of each group keeps its id."""

from collections.abc import Iterable, Sequence
from functools import cache
from itertools import combinations
from typing import Any

import numpy as np

from itree.topics.forest.topic_forest import TopicForest

_NAME_COST = 2.0  # of a join's own cost, for each named topic in it


def down_to_level(forest: TopicForest, level: int) -> list[list[int]]:
    lineage, levels = forest.lineage(), np.array(forest.levels())
    groups = (
        [topic, *np.flatnonzero(lineage[:, topic] & (levels > level))] for topic in np.flatnonzero(levels == level)
    )
    return [list(map(int, group)) for group in groups if len(group) > 1]


def down_to_leaves(forest: TopicForest, count: int) -> list[list[int]]:
    """The tree is cut back: a parent takes in all its leaves, the most alike first.

    Where that would leave too few, two siblings are joined; and two roots, only once no parent is left.
    Likeness is by Ward's cost, on the roots of the words' probabilities.
    """
    words, shares, levels = forest.with_inherited_words().astype(float), forest.weights + 1e-9, forest.levels()
    parents, groups = dict(enumerate(forest.parents)), {topic: [topic] for topic in range(len(forest))}
    is_named = np.array(list(map(bool, forest.names))) & (forest.subtree_weights() > 0)

    @cache
    def cost(*joined: tuple[int, ...]) -> float:
        """For each leaf that goes."""
        sizes = np.array([shares[list(own)].sum() for own in joined])
        roots = np.sqrt([shares[list(own)] @ words[list(own)] for own in joined] / sizes[:, None])
        spread = sizes @ ((roots - np.average(roots, 0, sizes)) ** 2).sum(1)
        return spread * (1 + _NAME_COST * sum(is_named[list(own)].any() for own in joined)) / max(len(joined) - 1, 1)

    def cheapest(options: Iterable[Sequence[int]]) -> Sequence[int]:
        return min(options, key=lambda leaves: cost(*(tuple(groups[leaf]) for leaf in leaves)))

    while (excess := len(leaves := sorted(parents.keys() - parents.values())) - count) > 0:
        families = {parent: [topic for topic in parents if parents[topic] == parent] for parent in parents.values()}
        last = [own for parent, own in families.items() if parent is not None and set(own) <= set(leaves)]
        if whole := [own for own in last if len(own) <= excess + 1]:
            gone = cheapest(whole)
            kept: Any = parents[gone[0]]
        else:
            kept, *gone = cheapest(pair for own in last or [leaves] for pair in combinations(own, 2))
        for topic in gone:
            groups[kept] += groups.pop(topic)
            del parents[topic]

    def rank(topic: int) -> tuple[int, float]:
        return levels[topic], -forest.weights[topic]

    return [sorted(group, key=rank) for group in groups.values() if len(group) > 1]


def joined_names(forest: TopicForest, groups: list[list[int]]) -> dict[int, str]:
    """For the first of each group: the name of its highest member that stands for most of it, or none."""
    below, names = forest.lineage(), {}
    for group in groups:
        shares = forest.weights[group] @ below[np.ix_(group, group)]
        fitting = (
            forest.names[topic]
            for topic, share in zip(group, shares, strict=True)
            if 2 * share >= forest.weights[group].sum()
        )
        names[group[0]] = next(filter(None, fitting), "")
    return {topic: name for topic, name in names.items() if name != (forest.names[topic] or "")}
