"""The nested HDP's Gibbs step: each token draws the node at which its walk down the forest stops."""

from typing import NamedTuple

import numpy as np

from itree_samplers.jit import allocating, inner, kernel
from itree_samplers.topics.tokens import Tokens
from itree_samplers.weights import LANES, draw


class Nodes(NamedTuple):
    """Node 0 stands above the roots, and a parent comes before its children. There is room for more nodes."""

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


class Walks(NamedTuple):
    """One document's counts by node, and the factors of its next walk that follow from them."""

    stopped: np.ndarray
    passed: np.ndarray
    enter: np.ndarray
    stay: np.ndarray
    onward: np.ndarray
    fresh: np.ndarray
    reach: np.ndarray
    leave: np.ndarray


@allocating
def no_walks(room: int) -> Walks:
    rows = np.zeros((8, room))
    return Walks(rows[0], rows[1], rows[2], rows[3], rows[4], rows[5], rows[6], rows[7])


@inner
def refresh(k: int, walks: Walks, nodes: Nodes, priors: Priors) -> None:
    stopped, passed = walks.stopped[k], walks.passed[k]
    total = stopped + passed + priors.kappa
    walks.enter[k] = stopped + passed + priors.alpha * nodes.beta[k]
    walks.stay[k] = (stopped + priors.kappa * nodes.stop[k]) / total
    walks.onward[k] = (passed + priors.kappa * (1 - nodes.stop[k])) / (total * (passed + priors.alpha))
    walks.fresh[k] = priors.alpha * nodes.unused[k]


@inner
def add_walk(k: int, amount: float, walks: Walks, nodes: Nodes, priors: Priors) -> None:
    walks.stopped[k] += amount
    refresh(k, walks, nodes, priors)
    while k:
        k = nodes.parent[k]
        walks.passed[k] += amount
        refresh(k, walks, nodes, priors)


@inner
def find_reach(walks: Walks, nodes: Nodes, used: int) -> None:
    """reach_k = Π over the edges p → c above k of go_dp (n_dc + αβ_c) / (n_dp + α), counting walks that pass."""
    walks.reach[0], walks.leave[0] = 1.0, walks.onward[0]
    for k in range(1, used):
        walks.reach[k] = walks.leave[np.uint32(nodes.parent[k])] * walks.enter[k]
        walks.leave[k] = walks.reach[k] * walks.onward[k]


@inner
def node_weights(
    weights: np.ndarray, counts: np.ndarray, scale: np.ndarray, walks: Walks, nodes: Nodes, used: int, eta: float
) -> None:
    """p(z = k) ∝ reach_k stop_dk (n_kw + η) / (n_k + Vη). Entry `used` has all new nodes together.

    `counts` is n_kw for the token's word, and `scale` 1 / (n_k + Vη).
    """
    find_reach(walks, nodes, used)
    fresh = 0.0
    for k in range(len(weights)):
        weights[k] = walks.reach[k] * walks.stay[k] * (counts[k] + eta) * scale[k]
        fresh += walks.leave[k] * walks.fresh[k]
    weights[used] = fresh * eta * scale[used]


@allocating
def _grow(weights: np.ndarray, walks: Walks, nodes: Nodes, used: int, priors: Priors, rng: np.random.Generator) -> int:
    """Choose where a walk leaves the known nodes, and add those that it visits. Returns the last."""
    for k in range(len(weights)):
        weights[k] = walks.leave[k] * walks.fresh[k]
    parent = draw(weights, rng.random())
    while True:
        level, fraction = nodes.level[parent] + 1, rng.beta(1.0, priors.gamma)
        nodes.parent[used], nodes.level[used], nodes.unused[used] = parent, level, 1.0
        nodes.beta[used] = fraction * nodes.unused[parent]
        nodes.unused[parent] *= 1 - fraction
        nodes.stop[used] = 1 - rng.random() * (1 - priors.least_stop[level])
        if rng.random() < nodes.stop[used]:
            return used
        parent, used = used, used + 1


@kernel
def redraw_tokens(
    tokens: Tokens,
    z: np.ndarray,
    first: int,
    word_node: np.ndarray,
    nodes: Nodes,
    used: int,
    priors: Priors,
    rng: np.random.Generator,
) -> tuple[int, int]:
    """Redraw tokens from `first` until the end, or until nodes lack room. Returns the next token and `used`."""
    room, smoothing = len(nodes.parent), tokens.vocabulary_size * priors.eta
    walks, weights = no_walks(room), np.zeros(room)
    sizes = word_node.sum(0) + smoothing
    scale = 1 / sizes
    for d in range(np.searchsorted(tokens.start, first, "right") - 1, len(tokens.start) - 1):
        walks.stopped[:], walks.passed[:] = 0, 0
        for i in range(tokens.start[d], tokens.start[d + 1]):
            walks.stopped[z[i]] += 1
        for k in range(used - 1, -1, -1):
            refresh(k, walks, nodes, priors)
            if k:
                walks.passed[nodes.parent[k]] += walks.stopped[k] + walks.passed[k]
        for i in range(max(first, tokens.start[d]), tokens.start[d + 1]):
            if used + len(priors.least_stop) > room:
                return i, used
            counts, k, width = word_node[tokens.word[i]], z[i], (used // LANES + 1) * LANES
            counts[k] -= 1
            sizes[k] -= 1
            scale[k] = 1 / sizes[k]
            add_walk(k, -1.0, walks, nodes, priors)
            node_weights(weights[:width], counts, scale, walks, nodes, used, priors.eta)
            k = draw(weights[:width], rng.random())
            if k == used:
                k = _grow(weights[:width], walks, nodes, used, priors, rng)
                used = k + 1
            z[i] = k
            counts[k] += 1
            sizes[k] += 1
            scale[k] = 1 / sizes[k]
            add_walk(k, 1.0, walks, nodes, priors)
    return len(z), used


@kernel
def visits(start: np.ndarray, z: np.ndarray, parent: np.ndarray, most: int) -> np.ndarray:
    """A column for each node that a document visits: the document, the node, walks stopped and walks passed on."""
    table, stopped, passed = np.empty((4, most), np.int32), np.zeros_like(parent), np.zeros_like(parent)
    found = 0
    for d in range(len(start) - 1):
        for i in range(start[d], start[d + 1]):
            stopped[z[i]] += 1
        for k in range(len(parent) - 1, -1, -1):
            if stopped[k] + passed[k]:
                table[0, found], table[1, found], table[2, found], table[3, found] = d, k, stopped[k], passed[k]
                passed[parent[k]] += stopped[k] + passed[k]
                stopped[k], passed[k], found = 0, 0, found + 1
    return table[:, :found]
