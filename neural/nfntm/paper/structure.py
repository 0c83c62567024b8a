"""Reads a forest out of C and the topics' mass."""

import numpy as np

from itree.topics.forest.topic_forest import arrange


def read_forest(adjacency: np.ndarray, mass: np.ndarray, active: np.ndarray) -> tuple[np.ndarray, list[int | None]]:
    """The `active` nodes in the order that numbers them as topics, and each topic's parent.

    A node's parent is the node that it attends to most, or that one's nearest active ancestor. h(C) only pushes
    towards a forest, so any cycle that is left is opened at its heaviest node.
    """
    attended = adjacency.argmax(1)
    for first in np.argsort(-mass, kind="stable"):
        node = attended[first]
        for _ in attended:
            if node in (first, attended[node]):
                break
            node = attended[node]
        if node == first:
            attended[first] = first
    return arrange([None if parent == node else parent for node, parent in enumerate(attended.tolist())], mass, active)
