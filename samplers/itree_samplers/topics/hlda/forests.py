"""A sample's nodes as a forest of topics."""

import numpy as np

from itree.topics.forest.topic_forest import TopicForest, arrange
from itree_samplers.topics.settings import HLDASettings
from itree_samplers.topics.tokens import word_distributions


def large_nodes(mass: np.ndarray, settings: HLDASettings) -> np.ndarray:
    """Those that the forest shows."""
    by_size = np.argsort(mass, kind="stable")
    shares = mass[by_size] / mass[by_size].sum()
    return by_size[(shares.cumsum() > settings.left_out_in_all) | (shares > settings.left_out_each)]


def read_forest(
    word_node: np.ndarray, parent: np.ndarray, vocabulary: list[str], settings: HLDASettings
) -> tuple[TopicForest, np.ndarray]:
    """The forest, and each topic's node. Node 0 is the root."""
    phi, mass = word_distributions(word_node, settings.eta).T.astype(np.float32), word_node.sum(0) + 1e-9
    nodes, parents = arrange([None, *parent[1:].tolist()], mass, large_nodes(mass, settings))
    return TopicForest(phi[nodes], vocabulary, parents, weights=mass[nodes] / mass[nodes].sum()), nodes
