"""Reads a forest out of C and the topics' mass."""

import numpy as np

from itree.forest import walk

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

    place = {stick: index for index, stick in enumerate(active.tolist())}

    def active_ancestor(stick: int) -> int | None:
        while attended[stick] != stick:
            stick = attended[stick]
            if stick in place:
                return place[stick]
        return None

    parents = [active_ancestor(stick) for stick in active]
    below = mass[active].astype(float)
    for topic in reversed(list(walk(parents))):
        if (parent := parents[topic]) is not None:
            below[parent] += below[topic]
    order = list(walk(parents, np.argsort(-below, kind="stable").tolist()))
    return active[order], [None if parents[topic] is None else order.index(parents[topic] or 0) for topic in order]
