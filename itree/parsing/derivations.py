"""The training trees as the parser counts them: head-outward events, whether or not a tree is projective."""

from typing import NamedTuple

import numpy as np

from itree.classes.lists import RIGHT
from itree.classes.tagger import child_lists
from itree.classes.tree_run import TreeRun


class Derivations(NamedTuple):
    """Words are numbered over the whole treebank. The number after the last is the start, or the stop."""

    side: np.ndarray
    head: np.ndarray
    previous: np.ndarray
    outcome: np.ndarray
    roots: np.ndarray


def derivations(run: TreeRun) -> Derivations:
    events: list[int] = []
    boundary, roots, offset = len(run.positions), [], -1
    for sentence in run.sentences:
        top, *lists = child_lists(run.treebank.heads[sentence.start : sentence.stop], sequence=False)
        roots += [offset + word for word in top[RIGHT]]
        for head, sides in enumerate(lists, offset + 1):
            for side, children in sides.items():
                previous = boundary
                for child in children:
                    events += (side, head, previous, offset + child)
                    previous = offset + child
                events += (side, head, previous, boundary)
        offset += len(sentence)
    return Derivations._make([*np.array(events).reshape(-1, 4).T, np.array(roots)])


def witten_bell(counts: np.ndarray, prior: np.ndarray, strength: float) -> np.ndarray:
    """Each row's distribution, leaning on `prior` by `strength` pseudo-counts for each outcome that it has seen."""
    mass = strength * np.maximum(np.minimum(counts, 1).sum(-1, keepdims=True), 1)
    return (counts + mass * prior) / (counts.sum(-1, keepdims=True) + mass)


def count(shape: tuple[int, ...], *indices: np.ndarray, weight: float = 1.0) -> np.ndarray:
    table = np.zeros(shape, np.float32)
    np.add.at(table.reshape(-1), np.ravel_multi_index(indices, shape).ravel(), np.float32(weight))
    return table
