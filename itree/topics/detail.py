"""Which topics to join, for a forest of fewer levels or fewer leaves. The first of each group keeps its id."""

from itertools import combinations

import numpy as np

from itree.topics.forest import TopicForest

_BETWEEN_NAMES = 10.0  # more than any other merge costs, so that two named topics are joined last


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

    def cost(first: int, second: int) -> float:
        distance = ((np.sqrt(words[first]) - np.sqrt(words[second])) ** 2).sum()
        are_named = all(any(forest.names[topic] for topic in groups[each]) for each in (first, second))
        return distance / (1 / shares[first] + 1 / shares[second]) + _BETWEEN_NAMES * are_named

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

    def rank(topic: int) -> tuple[bool, int, float]:
        return not forest.names[topic], levels[topic], -forest.weights[topic]

    return [sorted(group, key=rank) for group in groups.values() if len(group) > 1]
