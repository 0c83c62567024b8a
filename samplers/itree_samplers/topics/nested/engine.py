"""The nested HDP as a `TopicEngine`."""

from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np

from itree.data.corpus import sample_rows
from itree.data.documents import is_empty
from itree.store.checkpoints import Checkpoint, TraceRow
from itree.store.files import Arrays
from itree.topics.engine import TopicResult, TrainingCounts
from itree.training.seeds import chain_seed
from itree_samplers.engine import Sampler, SamplerState, burn_in_length, check_fit, generator_array, restore_generator
from itree_samplers.metropolis import Acceptance
from itree_samplers.topics.forests import large_nodes, read_forest
from itree_samplers.topics.nested import sampler, search
from itree_samplers.topics.nested.fold_in import nested_weights
from itree_samplers.topics.nested.moves import FLAT_MOVES, MOVES, ForestMoves
from itree_samplers.topics.nested.nodes import NODE, UNASSIGNED, Nodes, Priors
from itree_samplers.topics.nested.sampler import Placement, State, Sweeper
from itree_samplers.topics.settings import Settings
from itree_samplers.topics.tokens import Tokens, as_tokens, kernel_rows, token_count, word_distributions


@dataclass
class NestedState(SamplerState):
    """`data` are the counts. Until the first step `sample` is a `State`, and then a `Sweeper`."""

    length: int  # the corpus's tokens
    words: np.ndarray | None  # the counts by word and node of a `State`


@dataclass(frozen=True)
class NestedEngine(Sampler):
    settings: Settings
    placement: Placement = field(default_factory=Placement)
    name = "itree-topics"

    def init(self, data: TrainingCounts, seed: int, chain: int) -> NestedState:
        rng, length = np.random.default_rng(chain_seed(seed, chain)), token_count(data.counts)
        tokens = self._searched(data.counts, length)
        filled = ~is_empty(self._sample(data.counts, length))
        embeddings = None if data.embeddings is None else self._sample(data.embeddings, length)[filled]
        sample = search.flat_start(tokens, self.settings, rng, embeddings)
        words = sampler.word_counts(tokens, sample)
        return NestedState(data.counts, sample, rng, burn_in_length(self.settings), length, words)

    def _searched(self, counts: Any, length: int) -> Tokens:
        return as_tokens(self._sample(counts, length))

    def _sample(self, documents: Any, length: int) -> Any:
        return sample_rows(documents, max(documents.shape[0] * self.settings.searched_tokens // length, 2))

    def step(self, state: NestedState, done: int) -> TraceRow:
        sweeper, rng, acceptance = self._sweeper(state, done), state.rng, Acceptance()
        settings = sweeper.settings = search.searched_model(self.settings, done, state.burn_in)
        for change in search.search_steps(settings, done, state.burn_in):
            sweeper.load(change(sweeper.tokens, sweeper.state(), settings, rng))
        if done == state.burn_in:
            sweeper = state.sample = self._widened(state, sweeper)
        rounds = -(-state.length // settings.tokens_a_round)
        if done >= state.burn_in and done % rounds == 0 and state.length <= settings.searched_tokens:
            moves = ForestMoves(sweeper.tokens, settings, rng)
            sweeper.load(moves.run(sweeper.state(), settings.proposals, acceptance))
        weights = sweeper.sweep(rng).weights
        sizes = sweeper.usage.stopped.totals(len(weights.nodes.parent)) + 1e-9
        return {
            "log_joint": sweeper.log_joint(),
            "topics": len(sizes) - 1,
            "large_topics": len(large_nodes(sizes, settings, background=len(sizes) > 1)),
            "alpha": weights.alpha,
            "gamma": weights.gamma,
            **acceptance.rates(MOVES if settings.depth > 1 else FLAT_MOVES),
        }

    def _sweeper(self, state: NestedState, done: int) -> Sweeper:
        """The search stays in this process, as it often needs every token's node."""
        if isinstance(sample := state.sample, State):
            tokens = (
                as_tokens(state.data) if len(sample.z) == state.length else self._searched(state.data, state.length)
            )
            placement = self.placement if done > state.burn_in else Placement(self.placement.threads)
            state.sample = Sweeper(tokens, self.settings, placement).load(sample)
        return state.sample

    def _widened(self, state: NestedState, searched: Sweeper) -> Sweeper:
        """From the search's documents to all. Their first pass gives each token a node in turn."""
        sample, tokens = searched.state(), searched.tokens
        if len(sample.z) < state.length:
            sample, tokens = replace(sample, z=np.full(state.length, UNASSIGNED, NODE)), as_tokens(state.data)
        return Sweeper(tokens, self.settings, self.placement).load(sample, searched.words())

    def arrays(self, state: NestedState) -> Arrays:
        live = isinstance(state.sample, Sweeper)
        sample, words = (state.sample.state(), state.sample.words()) if live else (state.sample, state.words)
        return sample.nodes._asdict() | {
            "z": sample.z,
            **{name: np.array(getattr(sample, name)) for name in ("depth", "alpha", "gamma")},
            "word_node": words,
            "burn_in": np.array(state.burn_in),
            "rng": generator_array(state.rng),
        }

    def restore(self, data: TrainingCounts, seed: int, chain: int, arrays: Arrays) -> NestedState:
        sample, length = _stored_sample(arrays), token_count(data.counts)
        check_fit(len(sample.z) == length or len(sample.z) == len(self._searched(data.counts, length).word))
        rng, burn_in = restore_generator(arrays["rng"]), int(arrays["burn_in"])
        return NestedState(data.counts, sample, rng, burn_in, length, arrays["word_node"])

    def result(self, data: TrainingCounts, checkpoint: Checkpoint) -> TopicResult:
        word_node, parent = checkpoint.arrays["word_node"], checkpoint.arrays["parent"]
        forest, nodes = read_forest(word_node, parent, data.vocabulary, self.settings, background=len(parent) > 1)
        return TopicResult(forest, nodes, {"log_joint": checkpoint.trace[-1]["log_joint"]})

    def inference(self, checkpoint: Checkpoint) -> "NestedInference":
        sample = _stored_sample(checkpoint.arrays)
        phi = word_distributions(checkpoint.arrays["word_node"], self.settings.eta)
        return NestedInference(
            np.ascontiguousarray(phi, np.float32), sample.nodes, sampler.priors(sample, self.settings)
        )


class NestedInference(NamedTuple):
    phi: np.ndarray
    nodes: Nodes
    priors: Priors

    def __call__(self, counts: Any, nodes: np.ndarray, embeddings: object = None) -> np.ndarray:
        check_fit(self.phi.shape == (counts.shape[1], len(self.nodes.parent)))
        return nested_weights(*kernel_rows(counts), self.phi, self.nodes, self.priors)[:, nodes]


def _stored_sample(arrays: Arrays) -> State:
    nodes, z = Nodes(*(arrays[name] for name in Nodes._fields)), arrays["z"]
    check_fit(len({len(array) for array in nodes}) == 1 and 0 <= z.min() <= z.max() < len(nodes.parent))
    check_fit((nodes.parent[1:] < np.arange(1, len(nodes.parent))).all() and nodes.parent.min() == nodes.parent[0] == 0)
    check_fit((nodes.level[1:] == nodes.level[nodes.parent[1:]] + 1).all() and nodes.level.max() <= arrays["depth"])
    return State(
        z.astype(NODE, copy=False), nodes, int(arrays["depth"]), float(arrays["alpha"]), float(arrays["gamma"])
    )
