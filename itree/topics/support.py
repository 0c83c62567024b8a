"""How many chains found each topic and each edge, as on a phylogenetic tree."""

from collections.abc import Sequence

import numpy as np

from itree.metrics.matching import match_topics
from itree.topics.forest import TopicForest


def support(forest: TopicForest, chains: Sequence[TopicForest]) -> tuple[np.ndarray, np.ndarray]:
    """For each topic, the shares of `chains` that have a match for it, and that also give that match its parent.

    A root's edge is found where its match is a root.
    """
    found = np.zeros((2, len(forest)))
    for other in chains:
        matching = match_topics(forest.topic_word, other.topic_word)
        twin = dict(zip(matching.first.tolist(), matching.second.tolist(), strict=True))
        for topic, theirs in twin.items():
            parent = forest.parents[topic]
            found[:, topic] += 1, other.parents[theirs] == (None if parent is None else twin.get(parent, -1))
    return found[0] / len(chains), found[1] / len(chains)
