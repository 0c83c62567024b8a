"""The nested HDP's forest: its nodes, their priors, and the empty ones that a sweep may fill."""

from typing import Any, NamedTuple

import numpy as np

from itree.errors import InputError

NODE = np.uint16  # the type of a token's node
UNASSIGNED = np.iinfo(NODE).max


class Nodes(NamedTuple):
    """Node 0 stands above the roots, and a parent comes before its children."""

    parent: np.ndarray
    level: np.ndarray
    beta: np.ndarray  # in the parent's stick
    unused: np.ndarray  # what is left of the node's own stick
    stop: np.ndarray  # s: the mean over documents of the probability that a walk which gets here stops


class Priors(NamedTuple):
    """A document's probability of stopping at a node is Beta(κs, κ(1 − s)), and s is uniform from `least_stop` to 1."""

    kappa: float
    least_stop: np.ndarray  # by level; 1 at the last
    alpha: float
    gamma: float
    eta: float


def reach(nodes: Nodes) -> np.ndarray:
    """The prior probability that a walk gets to each node."""
    result = np.ones(len(nodes.parent))
    for level in range(1, nodes.level.max() + 1):
        above = nodes.parent[here := nodes.level == level]
        result[here] = result[above] * (1 - nodes.stop[above]) * nodes.beta[here]
    return result


def lineage(nodes: Nodes) -> np.ndarray:
    """Row k is true at node k and at its ancestors."""
    result = np.eye(len(nodes.parent), dtype=bool)
    for node, parent in enumerate(nodes.parent.tolist()):
        result[node] |= result[parent]
    return result


def with_empty_nodes(nodes: Nodes, priors: Priors, least: float, rng: np.random.Generator) -> Nodes:
    """Go on breaking the sticks until every node with a reach of `least` is known. Lighter ones are not kept."""
    onward, born = reach(nodes) * (1 - nodes.stop), list[tuple[float, ...]]()
    open_sticks: list[tuple[Any, ...]] = [
        (k, nodes.level[k], onward[k], nodes.unused[k]) for k in np.flatnonzero(onward * nodes.unused > least)
    ]
    while open_sticks:
        parent, level, passing, unused = open_sticks.pop()
        while passing * unused > least:
            beta = unused * rng.beta(1.0, priors.gamma)
            unused -= beta
            if passing * beta > least:
                stop = 1 - rng.random() * (1 - priors.least_stop[level + 1])
                open_sticks.append((len(onward) + len(born), level + 1, passing * beta * (1 - stop), 1.0))
                born.append((parent, level + 1, beta, 1.0, stop))
    if len(onward) + len(born) >= UNASSIGNED:
        raise InputError(f"the forest has passed the limit of {UNASSIGNED - 1:,} nodes; raise --eta, or lower --gamma")
    columns = np.array(born).reshape(-1, len(nodes)).T
    return Nodes(*(np.append(old, new).astype(old.dtype) for old, new in zip(nodes, columns, strict=True)))


def by_level(nodes: Nodes) -> np.ndarray:
    """An order in which siblings are next to each other, after their parent."""
    place = np.zeros(len(nodes.parent), int)
    for level in range(1, nodes.level.max() + 1):
        here = np.flatnonzero(nodes.level == level)
        place[here[np.argsort(place[nodes.parent[here]], kind="stable")]] = place.max() + 1 + np.arange(len(here))
    return place.argsort()


def take_nodes(nodes: Nodes, kept: np.ndarray) -> tuple[Nodes, np.ndarray]:
    """These nodes in this order, and each old node's new number. The β of the rest go back to their parents' sticks."""
    number, gone = np.zeros(len(nodes.parent), NODE), np.ones(len(nodes.parent), bool)
    number[kept], gone[kept] = np.arange(len(kept)), False
    unused = nodes.unused + np.bincount(nodes.parent[gone], nodes.beta[gone], len(gone))
    nodes = nodes._replace(parent=number[nodes.parent].astype(np.int32), unused=unused)
    return Nodes(*(array[kept] for array in nodes)), number
