"""Reads a forest out of C and the topics' mass."""

import numpy as np

from itree.forest import arrange

ACTIVE_MASS = 0.95


def active_topics(mass: np.ndarray) -> np.ndarray:
    """The fewest sticks that hold `ACTIVE_MASS` of the mass, heaviest first."""
    order = np.argsort(-mass, kind="stable")
    return order[: np.searchsorted(mass[order].cumsum(), ACTIVE_MASS * mass.sum()) + 1]


def read_forest(adjacency: np.ndarray, mass: np.ndarray, active: np.ndarray) -> tuple[np.ndarray, list[int | None]]:
    """The `active` sticks in the order that numbers them as topics, and each topic's parent.

    A stick's parent is the stick that it attends to most, or that one's nearest active ancestor. h(C) only pushes
    towards a forest, so any cycle that is left is opened at its heaviest stick.
    """
    attended = adjacency.argmax(1)
    for first in np.argsort(-mass, kind="stable"):
        stick = attended[first]
        for _ in attended:
            if stick in (first, attended[stick]):
                break
            stick = attended[stick]
        if stick == first:
            attended[first] = first
    return arrange(
        [None if parent == stick else parent for stick, parent in enumerate(attended.tolist())], mass, active
    )
