"""Which topics to join, for a forest of fewer levels or fewer leaves. The first of each group keeps its id."""

from itertools import combinations

import numpy as np

from itree.topics.forest.topic_forest import TopicForest

_NAME_COST = 2.0  # of a merge's own cost, for each named topic in it


def down_to_level(forest: TopicForest, level: int) -> list[list[int]]:
    lineage, levels = forest.lineage(), np.array(forest.levels())
    groups = (
        [topic, *np.flatnonzero(lineage[:, topic] & (levels > level))] for topic in np.flatnonzero(levels == level)
    )
    return [list(map(int, group)) for group in groups if len(group) > 1]


def down_to_leaves(forest: TopicForest, count: int) -> list[list[int]]:
    """Sibling leaves are joined by Ward's method, on the roots of their words' probabilities.

    A parent joins its last child, and so becomes a leaf itself.
    """
    words, shares, levels = forest.with_inherited_words().astype(float), forest.weights + 1e-9, forest.levels()
    parents, groups = dict(enumerate(forest.parents)), {topic: [topic] for topic in range(len(forest))}
    leaves, costs = set(parents) - set(parents.values()), dict[tuple[int, int], float]()
    is_named = np.array(list(map(bool, forest.names))) & (forest.subtree_weights() > 0)

    def cost(first: int, second: int) -> float:
        distance = ((np.sqrt(words[first]) - np.sqrt(words[second])) ** 2).sum()
        names = sum(any(is_named[groups[each]]) for each in (first, second))
        return distance / (1 / shares[first] + 1 / shares[second]) * (1 + _NAME_COST * names)

    def join(kept: int, gone: int) -> None:
        words[kept] = np.average(words[[kept, gone]], axis=0, weights=shares[[kept, gone]])
        shares[kept] += shares[gone]
        groups[kept] += groups.pop(gone)
        del parents[gone]
        leaves.remove(gone)
        leaves.add(kept)
        for pair in [pair for pair in costs if kept in pair or gone in pair]:
            del costs[pair]

    while len(leaves) > count:
        for leaf in sorted(leaves):
            while (parent := parents[leaf]) is not None and list(parents.values()).count(parent) == 1:
                join(parent, leaf)
                leaf = parent
        pairs = (pair for pair in combinations(sorted(leaves), 2) if parents[pair[0]] == parents[pair[1]])
        costs.update({pair: cost(*pair) for pair in pairs if pair not in costs})
        kept, gone = min(costs, key=costs.__getitem__)
        join(kept, gone)
        if (parent := parents[kept]) is not None and list(parents.values()).count(parent) == 1:
            join(parent, kept)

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
