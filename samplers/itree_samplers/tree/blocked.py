"""The blocked sweep: draw π and φ, and then each whole tree. Given those the trees are independent, and can be spread.

The infinite tree must keep its classes through it. So the nodes are ranked at random, and the sweep keeps each class's
lowest one. The states that agree in that are one part of a partition, within which this is an exact Gibbs step.
"""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import partial
from itertools import pairwise
from typing import Any, NamedTuple, Self

import numpy as np
from scipy.linalg import solve_triangular

from itree.training.shards import RemoteShards
from itree_samplers.hdp import draw_dirichlet
from itree_samplers.kernels import whole_trees
from itree_samplers.kernels.predictives import add_in_turn
from itree_samplers.placement import Placement
from itree_samplers.tree.emissions.items import Gaussian
from itree_samplers.tree.events import BOUNDARY, Events
from itree_samplers.tree.settings import Settings
from itree_samplers.tree.slots import LANES
from itree_samplers.tree.state import Counts, State

_TINY = 1e-100  # no probability is less, so that a tree's weights stay within the range of a float
_NODES_A_THREAD = 5000  # at least


class Trees(NamedTuple):
    word: np.ndarray  # of each node, like the next two, as in `Events`
    parent: np.ndarray
    side: np.ndarray
    sequence: bool
    order: np.ndarray  # the nodes, tree by tree, and each after its head
    place: np.ndarray  # of each node in that
    starts: np.ndarray  # (trees + 1,)
    longest: int

    @classmethod
    def of(cls, events: Events) -> Self:
        return cls._ordered(events.word, events.parent, events.own_side, events.sequence)

    @classmethod
    def _ordered(cls, word: np.ndarray, parent: np.ndarray, side: np.ndarray, sequence: bool) -> Self:
        is_root = parent == (nodes := len(word))
        top, depth = np.where(is_root, np.arange(nodes), parent), 1 - is_root
        while (top != top[top]).any():
            top, depth = top[top], depth + depth[top]
        order = np.lexsort((depth, top))
        starts = np.append(np.flatnonzero(is_root[order]), nodes)
        place = order.argsort().astype(np.uint32)
        return cls(word, parent, side, sequence, order, place, starts, int(np.diff(starts).max()))

    def spans(self, parts: int) -> list[tuple[int, int]]:
        """Of `order`: at most so many, of whole trees."""
        cuts = self.starts[np.searchsorted(self.starts, np.linspace(0, len(self.order), parts + 1))]
        return list(pairwise(np.unique(cuts)))

    def piece(self, first: int, last: int) -> tuple[Self, np.ndarray, np.ndarray]:
        """A span with numbers of its own, and which nodes and words those stand for."""
        nodes = self.order[first:last]
        words, word = np.unique(self.word[nodes], return_inverse=True)
        parent = np.append(self.place, np.uint32(last))[self.parent[nodes]] - np.uint32(first)
        return self._ordered(word.astype(np.uint32), parent, self.side[nodes], self.sequence), nodes, words


class Drawn(NamedTuple):
    """As in whole_trees.pyx."""

    pi: np.ndarray
    emitted: np.ndarray
    rank: np.ndarray
    least_rank: np.ndarray
    uniform: np.ndarray

    def only(self, nodes: np.ndarray, words: np.ndarray) -> Self:
        return self._replace(emitted=self.emitted[words], rank=self.rank[nodes], uniform=self.uniform[nodes])


class BlockedSweep:
    """All chance is drawn first, so the result is the same for any `placement`."""

    def __init__(self, events: Events, placement: Placement = Placement()) -> None:
        self._events, self._trees, self._shards = events, Trees.of(events), None
        self._threads = min(placement.threads, 1 + len(events.word) // _NODES_A_THREAD)
        if placement.cluster:
            self._pieces = [self._trees.piece(*span) for span in self._trees.spans(placement.shards)]
            self._shards = RemoteShards(placement.cluster, _redraw, [trees for trees, _, _ in self._pieces])

    def __call__(self, state: State, settings: Settings, rng: np.random.Generator) -> tuple[State, Counts]:
        drawn = self._draw(state, settings, rng)
        if self._shards:
            z = state.z.copy()
            self._shards.put(
                [(np.append(z[nodes], z[-1]), drawn.only(nodes, words)) for _, nodes, words in self._pieces]
            )
            for (_, nodes, _), own in zip(self._pieces, self._shards.step(self._threads), strict=True):
                z[nodes] = own[:-1]
        else:
            _, z = _redraw(self._trees, (state.z, drawn), self._threads)
        counts = self._counted(z, len(state.beta))
        cells, contexts = counts.nonzero(), counts.sum(2)
        return replace(state, z=z), Counts(counts[cells], cells[2], contexts[contexts > 0])

    def _counted(self, z: np.ndarray, classes: int) -> np.ndarray:
        spans = pairwise(np.linspace(0, len(self._events.head), self._threads + 1).astype(int))
        return np.sum(_in_threads(partial(whole_trees.count_pairs, self._events, z, classes), list(spans)), 0)

    def _draw(self, state: State, settings: Settings, rng: np.random.Generator) -> Drawn:
        events, z, nodes, classes = self._events, state.z[:-1], len(state.z) - 1, len(state.beta)
        width = -(-classes // LANES) * LANES
        pi, emitted = np.zeros((2, width, width)), np.zeros((events.vocabulary_size, width))
        shapes = self._counted(state.z, classes) + state.alpha * state.beta
        pi[:, :classes, :classes] = draw_dirichlet(shapes, rng).clip(min=_TINY)
        stops = 1 if events.sequence else pi[:, 1:classes, BOUNDARY].prod(0)
        emitted[:, 1:classes] = (_draw_emissions(events, z, classes, settings, rng) * stops).clip(min=_TINY)
        rank, least_rank = np.ones(nodes), np.zeros(width)
        if settings.classes is None:
            rank, least_rank[:] = rng.random(nodes), 1
            np.minimum.at(least_rank, z, rank)
        return Drawn(pi, emitted, rank, least_rank, rng.random(nodes))


def _redraw(trees: Trees, given: tuple[np.ndarray, Drawn], threads: int) -> tuple[None, np.ndarray]:
    """A shard's step, which keeps no state."""
    z, drawn = given[0].copy(), given[1]
    _in_threads(partial(whole_trees.redraw, trees, z, drawn), trees.spans(threads))
    return None, z


def _in_threads(work: Callable[[int, int], Any], spans: list[tuple[int, int]]) -> list[Any]:
    with ThreadPoolExecutor(len(spans)) as pool:
        return list((pool.map if len(spans) > 1 else map)(work, *zip(*spans, strict=True)))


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
