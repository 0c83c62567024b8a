"""hLDA as a `TopicEngine`."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from itree.store.checkpoints import Checkpoint, TraceRow
from itree.store.files import Arrays
from itree.topics.engine import TopicResult, TrainingCounts
from itree.training.seeds import chain_seed
from itree_samplers.engine import Sampler, SamplerState, check_fit, generator_array, restore_generator
from itree_samplers.kernels.fold_in import hlda_weights
from itree_samplers.topics.forests import large_nodes, read_forest
from itree_samplers.topics.hlda import sampler
from itree_samplers.topics.settings import Settings
from itree_samplers.topics.tokens import as_tokens, word_distributions


@dataclass(frozen=True)
class HLDAEngine(Sampler):
    settings: Settings
    name, takes_leaves = "itree-topics", False

    def init(self, data: TrainingCounts, seed: int, chain: int) -> SamplerState:
        tokens, rng = as_tokens(data.counts), np.random.default_rng(chain_seed(seed, chain))
        return SamplerState(tokens, sampler.init(tokens, self.settings, rng), rng, burn_in=0)

    def step(self, state: SamplerState, done: int) -> TraceRow:
        state.sample, word_node = sampler.step(state.data, state.sample, self.settings, state.rng)
        return {
            "log_joint": sampler.log_joint(state.data, state.sample, self.settings, word_node),
            "topics": word_node.shape[1],
            "large_topics": len(large_nodes(word_node.sum(0) + 1e-9, self.settings, background=False)),
            "alpha": state.sample.alpha,
            "gamma": state.sample.gamma,
        }

    def token_nodes(self, state: SamplerState) -> np.ndarray:
        return state.sample.paths[state.data.document, state.sample.levels]

    def document_nodes(self, state: SamplerState) -> np.ndarray:
        """The end of each document's path."""
        return state.sample.paths[:, -1]

    def arrays(self, state: SamplerState) -> Arrays:
        names = ("levels", "paths", "parent", "alpha", "gamma")
        own = {"word_node": sampler.word_counts(state.data, state.sample), "rng": generator_array(state.rng)}
        return {name: np.asarray(getattr(state.sample, name)) for name in names} | own

    def restore(self, data: TrainingCounts, seed: int, chain: int, arrays: Arrays) -> SamplerState:
        tokens, depth = as_tokens(data.counts), self.settings.depth
        sample = sampler.State(arrays["levels"], arrays["paths"], float(arrays["alpha"]), float(arrays["gamma"]))
        check_fit(sample.paths.shape == (len(tokens.start) - 1, depth))
        check_fit(len(sample.levels) == len(tokens.word) and sample.levels.max() < depth)
        return SamplerState(tokens, sample, restore_generator(arrays["rng"]), burn_in=0)

    def result(self, data: TrainingCounts, checkpoint: Checkpoint) -> TopicResult:
        word_node, parent = checkpoint.arrays["word_node"], checkpoint.arrays["parent"]
        forest, nodes = read_forest(word_node, parent, data.vocabulary, self.settings, background=False)
        return TopicResult(forest, nodes, {"log_joint": checkpoint.trace[-1]["log_joint"]})

    def inference(self, checkpoint: Checkpoint) -> "HLDAInference":
        arrays = checkpoint.arrays
        paths, documents = np.unique(arrays["paths"], axis=0), np.bincount(arrays["paths"].ravel())
        log_prior = np.log(documents[paths[:, 1:]] / (documents[paths[:, :-1]] + arrays["gamma"])).sum(1)
        phi = word_distributions(arrays["word_node"], self.settings.eta)
        return HLDAInference(phi, paths, log_prior, float(arrays["alpha"]))


class HLDAInference(NamedTuple):
    phi: np.ndarray
    paths: np.ndarray
    log_prior: np.ndarray
    alpha: float

    def __call__(self, counts: Any, nodes: np.ndarray, embeddings: object = None) -> np.ndarray:
        check_fit(self.phi.shape == (counts.shape[1], self.paths.max() + 1))
        return hlda_weights(counts, self.phi, self.paths, self.log_prior, self.alpha)[:, nodes]
