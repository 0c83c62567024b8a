"""The blocked sweep: draw π and φ, and then each whole tree. Given those the trees are independent, and go to threads.

The infinite tree must keep its classes through it. So the nodes are ranked at random, and the sweep keeps each class's
lowest one. The states that agree in that are one part of a partition, within which this is an exact Gibbs step.
"""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from itertools import pairwise
from typing import NamedTuple, Self

import numpy as np
from scipy.linalg import solve_triangular

from itree_samplers.hdp import draw_dirichlet
from itree_samplers.kernels import whole_trees
from itree_samplers.kernels.predictives import add_in_turn
from itree_samplers.tree.emissions.items import Gaussian
from itree_samplers.tree.events import BOUNDARY, Events
from itree_samplers.tree.settings import Settings
from itree_samplers.tree.slots import LANES
from itree_samplers.tree.state import Counts, State

_TINY = 1e-100  # no probability is less, so that a tree's weights stay within the range of a float
_NODES_A_THREAD = 5000  # at least


class Trees(NamedTuple):
    order: np.ndarray  # the nodes, tree by tree, and each after its head
    place: np.ndarray  # of each node in that
    starts: np.ndarray  # (trees + 1,)
    longest: int

    @classmethod
    def of(cls, events: Events) -> Self:
        nodes = len(events.word)
        is_root = events.parent == nodes
        top, depth = np.where(is_root, np.arange(nodes), events.parent), 1 - is_root
        while (top != top[top]).any():
            top, depth = top[top], depth + depth[top]
        order = np.lexsort((depth, top))
        starts = np.append(np.flatnonzero(is_root[order]), nodes)
        return cls(order, order.argsort().astype(np.uint32), starts, int(np.diff(starts).max()))


class Drawn(NamedTuple):
    """As in whole_trees.pyx."""

    pi: np.ndarray
    emitted: np.ndarray
    rank: np.ndarray
    least_rank: np.ndarray
    uniform: np.ndarray


def blocked_sweep(
    events: Events, trees: Trees, state: State, settings: Settings, rng: np.random.Generator, threads: int = 1
) -> tuple[State, Counts]:
    """All chance is drawn first, so the result is the same for any number of `threads`."""
    z, nodes, classes = state.z.copy(), len(events.word), len(state.beta)
    width, parts = -(-classes // LANES) * LANES, min(threads, 1 + nodes // _NODES_A_THREAD)
    with ThreadPoolExecutor(parts) as pool:
        spread = pool.map if parts > 1 else map

        def counted() -> np.ndarray:
            ranges = pairwise(np.linspace(0, len(events.head), parts + 1).astype(int))
            return sum(spread(lambda span: whole_trees.count_pairs(events, z, classes, *span), ranges), np.array(0))

        pi, emitted = np.zeros((2, width, width)), np.zeros((events.vocabulary_size, width))
        pi[:, :classes, :classes] = draw_dirichlet(counted() + state.alpha * state.beta, rng).clip(min=_TINY)
        stops = 1 if events.sequence else pi[:, 1:classes, BOUNDARY].prod(0)
        emitted[:, 1:classes] = (_draw_emissions(events, z[:-1], classes, settings, rng) * stops).clip(min=_TINY)
        rank, least_rank = np.ones(nodes), np.zeros(width)
        if settings.classes is None:
            rank, least_rank[:] = rng.random(nodes), 1
            np.minimum.at(least_rank, z[:-1], rank)
        drawn = Drawn(pi, emitted, rank, least_rank, rng.random(nodes))
        cuts = trees.starts[np.searchsorted(trees.starts, np.linspace(0, nodes, parts + 1))]
        list(spread(lambda span: whole_trees.redraw(events, z, trees, drawn, *span), pairwise(cuts)))
        counts = counted()
    cells, contexts = counts.nonzero(), counts.sum(2)
    return replace(state, z=z), Counts(counts[cells], cells[2], contexts[contexts > 0])


def _draw_emissions(
    events: Events, z: np.ndarray, classes: int, settings: Settings, rng: np.random.Generator
) -> np.ndarray:
    """Each word's probability under each class's φ, up to a factor a word."""
    if events.items is None:
        counts = np.bincount(
            z * np.int64(events.vocabulary_size) + events.word, minlength=classes * events.vocabulary_size
        )
        return draw_dirichlet(counts.reshape(classes, -1)[1:] + settings.rho, rng).T
    values, log_p = events.items.values, []
    statistics = add_in_turn(events.items, events.word, z)[0]
    for own in np.pad(statistics, [(0, classes - len(statistics)), (0, 0)])[1:]:
        mean, covariance = Gaussian().draw(own, values.shape[1], rng)
        lower = np.linalg.cholesky(covariance)
        solved = solve_triangular(lower, (values - mean).T, lower=True, check_finite=False)
        log_p.append(-np.log(lower.diagonal()).sum() - (solved * solved).sum(0) / 2)
    return np.exp(np.array(log_p) - np.max(log_p, 0)).T
