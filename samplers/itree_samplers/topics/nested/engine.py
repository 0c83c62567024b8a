"""The nested HDP as a `TopicEngine`."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from itree.store.checkpoints import Checkpoint, TraceRow
from itree.store.files import Arrays
from itree.topics.engine import TopicResult, TrainingCounts
from itree.training.seeds import chain_seed
from itree_samplers.engine import Sampler, SamplerState, burn_in_length, check_fit, generator_array, restore_generator
from itree_samplers.metropolis import Acceptance
from itree_samplers.topics.forests import large_nodes, read_forest
from itree_samplers.topics.nested import sampler, search
from itree_samplers.topics.nested.fold_in import nested_weights
from itree_samplers.topics.nested.kernel import Nodes, Priors
from itree_samplers.topics.nested.moves import FLAT_MOVES, MOVES, ForestMoves
from itree_samplers.topics.settings import Settings
from itree_samplers.topics.tokens import as_tokens, kernel_rows, word_distributions


@dataclass(frozen=True)
class NestedEngine(Sampler):
    settings: Settings
    name = "itree-topics"

    def init(self, data: TrainingCounts, seed: int, chain: int) -> SamplerState:
        tokens, rng = as_tokens(data.counts), np.random.default_rng(chain_seed(seed, chain))
        return SamplerState(tokens, search.flat_start(tokens, self.settings, rng), rng, burn_in_length(self.settings))

    def step(self, state: SamplerState, done: int) -> TraceRow:
        tokens, settings = state.data, self.settings
        sample = search.search_step(tokens, state.sample, settings, done, state.burn_in, state.rng)
        acceptance, proposals = (
            Acceptance(),
            settings.proposals if done >= state.burn_in else min(settings.proposals, 1),
        )
        sample = ForestMoves(tokens, settings, state.rng).run(sample, proposals, acceptance)
        state.sample = sample = sampler.step(tokens, sample, settings, state.rng)
        sizes = np.bincount(sample.z, minlength=len(sample.nodes.parent)) + 1e-9
        return {
            "log_joint": sampler.log_joint(tokens, sample, settings),
            "topics": len(sample.nodes.parent) - 1,
            "large_topics": len(large_nodes(sizes, settings, background=len(sizes) > 1)),
            "alpha": sample.alpha,
            "gamma": sample.gamma,
            **acceptance.rates(MOVES if settings.depth > 1 else FLAT_MOVES),
        }

    def arrays(self, state: SamplerState) -> Arrays:
        sample = state.sample
        return sample.nodes._asdict() | {
            "z": sample.z,
            **{name: np.array(getattr(sample, name)) for name in ("depth", "alpha", "gamma")},
            "word_node": sampler.word_counts(state.data, sample),
            "burn_in": np.array(state.burn_in),
            "rng": generator_array(state.rng),
        }

    def restore(self, data: TrainingCounts, seed: int, chain: int, arrays: Arrays) -> SamplerState:
        tokens, sample = as_tokens(data.counts), _stored_sample(arrays)
        check_fit(len(sample.z) == len(tokens.word))
        return SamplerState(tokens, sample, restore_generator(arrays["rng"]), int(arrays["burn_in"]))

    def result(self, data: TrainingCounts, checkpoint: Checkpoint) -> TopicResult:
        word_node, parent = checkpoint.arrays["word_node"], checkpoint.arrays["parent"]
        forest = read_forest(word_node, parent, data.vocabulary, self.settings, background=len(parent) > 1)
        return TopicResult(forest, {"log_joint": checkpoint.trace[-1]["log_joint"]})

    def inference(self, checkpoint: Checkpoint) -> "NestedInference":
        sample = _stored_sample(checkpoint.arrays)
        phi = word_distributions(checkpoint.arrays["word_node"], self.settings.eta)
        return NestedInference(phi, sample.nodes, sampler.priors(sample, self.settings))


class NestedInference(NamedTuple):
    phi: np.ndarray
    nodes: Nodes
    priors: Priors

    def __call__(self, counts: Any, nodes: np.ndarray) -> np.ndarray:
        check_fit(self.phi.shape == (counts.shape[1], len(self.nodes.parent)))
        return nested_weights(*kernel_rows(counts), self.phi, self.nodes, self.priors)[:, nodes]


def _stored_sample(arrays: Arrays) -> sampler.State:
    nodes, z = Nodes(*(arrays[name] for name in Nodes._fields)), arrays["z"]
    check_fit(len({len(array) for array in nodes}) == 1 and 0 <= z.min() <= z.max() < len(nodes.parent))
    check_fit(nodes.parent.max() < len(nodes.parent) and nodes.level.max() <= arrays["depth"])
    return sampler.State(z, nodes, int(arrays["depth"]), float(arrays["alpha"]), float(arrays["gamma"]))
