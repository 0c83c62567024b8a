"""The nested HDP: its state, one exact sweep, and its log joint.

Every node has a stick β over its children, and every document a DP(α, β) there. A token walks down from node 0, whose
own words are the background, and stops at each node with a Beta-distributed probability of the document's.
"""

from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np

from itree.training.cluster import Cluster
from itree.training.shards import LocalShard, RemoteShards
from itree_samplers.hdp import sample_concentration, sample_stick
from itree_samplers.kernels.tallies import count_pairs, log_words, sample_tables
from itree_samplers.topics.nested import passes
from itree_samplers.topics.nested.node_weights import LEAST_BETA
from itree_samplers.topics.nested.nodes import NODE, Nodes, Priors, by_level, reach, take_nodes, with_empty_nodes
from itree_samplers.topics.nested.terms import Tally
from itree_samplers.topics.nested.visits import Usage, Visits
from itree_samplers.topics.settings import Settings
from itree_samplers.topics.tokens import Tokens


class Seeded(NamedTuple):
    """A codebook, as documents whose tokens' nodes are observed. Each has all its tokens at one node."""

    word: np.ndarray
    start: np.ndarray
    node: np.ndarray  # of each document
    category: np.ndarray

    def at(self, number: np.ndarray) -> "Seeded":
        """After the nodes were given these numbers."""
        return self._replace(node=number[self.node])

    def tokens(self, vocabulary_size: int) -> tuple[Tokens, np.ndarray]:
        return Tokens(self.word, self.start, vocabulary_size), np.repeat(self.node, np.diff(self.start)).astype(NODE)


@dataclass
class State:
    z: np.ndarray  # each token's node
    nodes: Nodes
    depth: int
    alpha: float
    gamma: float
    seeded: Seeded | None = None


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
    return State(z.astype(NODE), Nodes(parent.astype(np.int32), level, share[parent], share, stop), depth, alpha, gamma)


def word_counts(tokens: Tokens, state: State) -> np.ndarray:
    words = count_pairs(tokens.word, state.z, tokens.vocabulary_size, len(state.nodes.parent))
    for tally in _seed_tallies(state, tokens.vocabulary_size):
        words += tally.words
    return words


def _seed_tallies(state: State, vocabulary_size: int) -> list[Tally]:
    if state.seeded is None:
        return []
    return [passes.count(*state.seeded.tokens(vocabulary_size), state.nodes, priors(state, Settings()))]


def usage(tokens: Tokens, state: State, settings: Settings) -> Usage:
    tally = passes.count(tokens, state.z, state.nodes, priors(state, settings))
    return Usage.of(passes.add_tallies([tally, *_seed_tallies(state, tokens.vocabulary_size)]))


@dataclass(frozen=True)
class Placement:
    """Where the passes run. None of it changes the result."""

    threads: int = 1
    shards: int = 1
    cluster: Cluster | None = None


class Sweeper:
    """A state from sweep to sweep. The tokens' nodes stay with their documents, and only counts come back."""

    def __init__(self, tokens: Tokens, settings: Settings, placement: Placement = Placement()) -> None:
        self.tokens, self.settings, self._threads = tokens, settings, placement.threads
        self._pieces = tokens.pieces(placement.shards if placement.cluster else 1)
        self._shards = (
            RemoteShards(placement.cluster, passes.redraw, self._pieces)
            if placement.cluster
            else LocalShard(passes.redraw, tokens)
        )
        # About the tables of the documents' restaurants at node 0. A node that is lighter than one seldom has a token.
        self._tables = max(float(np.log1p(np.diff(tokens.start)).sum()), settings.least_tables)

    def load(self, state: State, words: np.ndarray | None = None) -> Self:
        """`words` are the counts by word and node, if they are not those of `state.z`."""
        self._shards.put(np.split(state.z, np.cumsum([len(piece.word) for piece in self._pieces[:-1]], dtype=int)))
        self._words = word_counts(self.tokens, state) if words is None else words
        self.weights = replace(state, z=state.z[:0].copy())
        self._column = np.arange(len(state.nodes.parent))  # each node's number in the shards, and in `_words`
        return self

    def state(self) -> State:
        number = np.zeros(self._words.shape[1], NODE)
        number[self._column] = np.arange(len(self._column))
        parts = self._shards.get()
        return replace(self.weights, z=number[parts[0] if len(parts) == 1 else np.concatenate(parts)])

    def words(self) -> np.ndarray:
        return np.ascontiguousarray(self._words[:, self._column])

    def sweep(self, rng: np.random.Generator) -> Self:
        """Redraw φ and the tokens; then the table counts, the concentrations and the sticks, with φ summed out."""
        plan = self._plan(rng)
        planned = _renumbered(self.weights, plan.nodes, plan.number[self._column])
        seeds = _seed_tallies(planned, self.tokens.vocabulary_size)
        tally = passes.add_tallies([*self._shards.step(plan, self._threads), *seeds])
        found = Usage.of(tally)
        self._words, self._column = tally.words, np.unique(found.through.node)
        nodes, number = take_nodes(plan.nodes, self._column)
        self.usage = Usage(*(visits._replace(node=number[visits.node].astype(int)) for visits in found))
        self.weights = redraw_sticks(_renumbered(planned, nodes, number), self.usage, self.settings, rng)
        return self

    def log_joint(self) -> float:
        return log_words(self._words, self.settings.eta) + log_walks(self.weights, self.usage, self.settings)

    def _plan(self, rng: np.random.Generator) -> passes.Plan:
        """Tokens move among the nodes whose reach passes a random level, empty ones included.

        The level and the reach do not depend on the tokens, so this is Gibbs sampling in the infinite forest.
        """
        least, known = rng.gamma(2) / self._tables, priors(self.weights, self.settings)
        nodes = with_empty_nodes(self.weights.nodes, known, least, rng)
        nodes, place = take_nodes(nodes, by_level(nodes))
        number = np.zeros(self._words.shape[1], NODE)
        number[self._column] = place[: len(self._column)]
        seeds = rng.integers(2**63, size=2).tolist()
        return passes.Plan(nodes, known, reach(nodes) > least, number, self._words, tuple(seeds))


def step(tokens: Tokens, state: State, settings: Settings, rng: np.random.Generator) -> State:
    return Sweeper(tokens, settings).load(state).sweep(rng).state()


def without_empty_nodes(state: State) -> State:
    """Drop the nodes that no walk visits."""
    kept = np.bincount(state.z, minlength=len(state.nodes.parent)) > 0
    if state.seeded:
        kept[state.seeded.node] = True
    for _ in range(state.depth):
        kept[state.nodes.parent[kept]] = True
    nodes, number = take_nodes(state.nodes, np.flatnonzero(kept))
    return _renumbered(state, nodes, number)


def _renumbered(state: State, nodes: Nodes, number: np.ndarray) -> State:
    return replace(state, z=number[state.z], nodes=nodes, seeded=state.seeded.at(number) if state.seeded else None)


def redraw_sticks(state: State, usage: Usage, settings: Settings, rng: np.random.Generator) -> State:
    parent, level, beta, _, stop = state.nodes
    tables = sample_tables(usage.through, state.alpha * beta, rng)
    tables[0] = 0
    if state.depth > 1:
        stopping = sample_tables(usage.stopped, settings.kappa * stop * (level < state.depth), rng)
        going = sample_tables(usage.passed, settings.kappa * (1 - stop), rng)
        # s = m + (1 − m)u for the floor m and a uniform u. Each table that stops owes it to m or to u.
        least = priors(state, settings).least_stop[level]
        owed = rng.binomial(stopping.astype(np.int64), (1 - least / stop).clip(min=0))
        stop = 1 - (1 - least) * rng.beta(1 + going, 1 + owed)
    alpha, gamma = state.alpha, state.gamma
    if settings.alpha is None:
        customers = np.repeat(usage.passed.walks, usage.passed.documents)
        alpha = sample_concentration(alpha, customers, int(tables.sum()), settings.concentration_prior, rng)
    if settings.gamma is None:
        gamma = sample_concentration(
            gamma, np.bincount(parent[1:], tables[1:]), len(parent) - 1, settings.concentration_prior, rng
        )
    beta, unused = np.ones(len(parent)), np.ones(len(parent))
    for each in np.unique(parent[1:]):
        children = 1 + np.flatnonzero(parent[1:] == each)
        stick = np.maximum(sample_stick(tables[children], gamma, rng), LEAST_BETA)
        beta[children], unused[each] = stick[:-1], stick[-1]
    return replace(state, nodes=Nodes(parent, level, beta, unused, stop), alpha=alpha, gamma=gamma)


def log_walks(state: State, usage: Usage, settings: Settings) -> float:
    """log p(z | β, s, α)."""
    level, stopping = state.nodes.level, settings.kappa * state.nodes.stop
    total = usage.through.where(level > 0).log_rising(state.alpha * state.nodes.beta)
    total -= usage.passed.log_rising(state.alpha)
    if state.depth > 1:
        through, stopped, passed = (Visits.where(visits, level < state.depth) for visits in usage)
        total += stopped.log_rising(stopping) + passed.log_rising(settings.kappa - stopping)
        total -= through.log_rising(settings.kappa)
    return total
