"""The nested HDP: its state, one exact sweep, and its log joint.

Every node has a stick β over its children, and every document a DP(α, β) there. A token walks down from node 0, whose
own words are the background, and stops at each node with a Beta-distributed probability of the document's.
"""

from dataclasses import dataclass, replace

import numpy as np

from itree._tables import sample_table_counts
from itree_samplers.hdp import log_rising, sample_concentration, sample_stick
from itree_samplers.topics.nested.kernel import Nodes, Priors, redraw_tokens, visits
from itree_samplers.topics.nested.node_weights import LEAST_BETA
from itree_samplers.topics.settings import Settings
from itree_samplers.topics.tokens import Tokens, count_pairs, log_words
from itree_samplers.weights import LANES


@dataclass
class State:
    z: np.ndarray  # each token's node
    nodes: Nodes
    depth: int
    alpha: float
    gamma: float


def priors(state: State, settings: Settings) -> Priors:
    least_stop = np.array([settings.least_background, *[settings.least_stop] * (state.depth - 1), 1.0])
    return Priors(float(settings.kappa), least_stop, float(state.alpha), float(state.gamma), float(settings.eta))


def with_parents(z: np.ndarray, parent: np.ndarray, depth: int, alpha: float, gamma: float) -> State:
    """A state whose sticks are even, and whose s is the share that stops. Parents come before their children.

    Depth 1 has no background, which makes it the flat HDP.
    """
    level = np.zeros(len(parent), np.int32)
    for k in range(1, len(parent)):
        level[k] = level[parent[k]] + 1
    share = 1 / (np.bincount(parent[1:], minlength=len(parent)) + 1)
    stopped = np.bincount(z, minlength=len(parent))
    through = stopped.copy()
    for k in range(len(parent) - 1, 0, -1):
        through[parent[k]] += through[k]
    stop = np.where(level < depth, (depth > 1) * (stopped + 1) / (through + 2), 1.0)
    return State(
        z.astype(np.int32), Nodes(parent.astype(np.int32), level, share[parent], share, stop), depth, alpha, gamma
    )


def word_counts(tokens: Tokens, state: State) -> np.ndarray:
    return count_pairs(tokens.word, state.z, tokens.vocabulary_size, len(state.nodes.parent))


def document_visits(tokens: Tokens, state: State) -> np.ndarray:
    most = min(len(state.z) * (state.depth + 1), (len(tokens.start) - 1) * len(state.nodes.parent))
    return visits(tokens.start, state.z, state.nodes.parent, most)


def step(tokens: Tokens, state: State, settings: Settings, rng: np.random.Generator) -> State:
    """Redraw every token, then the table counts, the concentrations and the sticks."""
    z, nodes, done = state.z.copy(), state.nodes, 0
    while done < len(z):
        used = len(nodes.parent)
        room = ((used + used // 4 + state.depth) // LANES + 2) * LANES
        roomy = Nodes(*(np.pad(array, (0, room - used)) for array in nodes))
        word_node = count_pairs(tokens.word, z, tokens.vocabulary_size, room)
        done, used = redraw_tokens(tokens, z, done, word_node, roomy, used, priors(state, settings), rng)
        nodes = Nodes(*(array[:used] for array in roomy))
    return redraw_sticks(tokens, without_empty_nodes(replace(state, z=z, nodes=nodes)), settings, rng)


def without_empty_nodes(state: State) -> State:
    """Drop the nodes that no walk visits. Their β goes back to the parent's stick."""
    parent, level, beta, unused, stop = state.nodes
    kept = np.bincount(state.z, minlength=len(parent)) > 0
    for _ in range(state.depth):
        kept[parent[kept]] = True
    number = (kept.cumsum() - 1).astype(np.int32)
    unused = unused + np.bincount(parent[~kept], beta[~kept], len(parent))
    nodes = Nodes(*(array[kept] for array in (number[parent], level, beta, unused, stop)))
    return replace(state, z=number[state.z], nodes=nodes)


def redraw_sticks(tokens: Tokens, state: State, settings: Settings, rng: np.random.Generator) -> State:
    parent, level, beta, _, stop = state.nodes
    _, node, stopped, passed = document_visits(tokens, state)

    def tables_at(customers: np.ndarray, mass: np.ndarray) -> np.ndarray:
        return np.bincount(node, sample_table_counts(customers.astype(np.int64), mass[node], rng), len(parent))

    tables = tables_at((stopped + passed) * (node > 0), state.alpha * beta)
    if state.depth > 1:
        stopping, going = tables_at(stopped, settings.kappa * stop), tables_at(passed, settings.kappa * (1 - stop))
        # s = m + (1 − m)u for the floor m and a uniform u. Each table that stops owes it to m or to u.
        least = priors(state, settings).least_stop[level]
        owed = rng.binomial(stopping.astype(np.int64), (1 - least / stop).clip(min=0))
        stop = 1 - (1 - least) * rng.beta(1 + going, 1 + owed)
    alpha, gamma = state.alpha, state.gamma
    if settings.alpha is None:
        alpha = sample_concentration(alpha, passed, int(tables.sum()), settings.concentration_prior, rng)
    if settings.gamma is None:
        gamma = sample_concentration(
            gamma, np.bincount(parent[1:], tables[1:]), len(parent) - 1, settings.concentration_prior, rng
        )
    beta, unused = np.ones(len(parent)), np.ones(len(parent))
    for each in np.unique(parent[1:]):
        children = 1 + np.flatnonzero(parent[1:] == each)
        stick = sample_stick(tables[children], gamma, rng).clip(min=LEAST_BETA)
        beta[children], unused[each] = stick[:-1], stick[-1]
    return State(state.z, Nodes(parent, level, beta, unused, stop), state.depth, alpha, gamma)


def log_joint(tokens: Tokens, state: State, settings: Settings) -> float:
    """log p(words, z | β, s, α)."""
    _, node, stopped, passed = document_visits(tokens, state)
    total, through, below = log_words(word_counts(tokens, state), settings.eta), stopped + passed, node > 0
    total += log_rising(state.alpha * state.nodes.beta[node[below]], through[below]) - log_rising(state.alpha, passed)
    if state.depth > 1:
        above = state.nodes.level[node] < state.depth
        stop = settings.kappa * state.nodes.stop[node[above]]
        total += log_rising(stop, stopped[above]) + log_rising(settings.kappa - stop, passed[above])
        total -= log_rising(settings.kappa, through[above])
    return total
