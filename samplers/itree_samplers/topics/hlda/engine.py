"""hLDA as a `TopicEngine`."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from itree.data.documents import is_empty
from itree.store.checkpoints import Checkpoint, TraceRow
from itree.store.files import Arrays
from itree.store.ranges import check_rules
from itree.topics.engine import Found, TrainingCounts
from itree.training.run import Run
from itree.training.seeds import chain_seed
from itree_samplers.engine import Sampler, SamplerState, generator_array, restore_generator
from itree_samplers.kernels.fold_in import hlda_weights
from itree_samplers.posterior import continued
from itree_samplers.stored import check_hlda
from itree_samplers.topics.hlda import sampler
from itree_samplers.topics.hlda.forests import large_nodes, read_forest
from itree_samplers.topics.nested.engine import NestedEngine
from itree_samplers.topics.settings import HLDASettings, NestedSettings
from itree_samplers.topics.tokens import as_tokens, word_distributions


@dataclass(frozen=True)
class HLDAEngine(Sampler):
    settings: HLDASettings
    name, is_default, usual_chains = "itree-topics", False, 1

    def prepared(self, data: TrainingCounts) -> TrainingCounts:
        return data

    def refitting(self, **changes: Any) -> NestedEngine:
        return NestedEngine(NestedSettings(**changes))

    def pooled(self, data: TrainingCounts, checkpoints: list[Checkpoint], seed: int) -> None:
        return None

    def init(self, data: TrainingCounts, seed: int, chain: int) -> SamplerState:
        tokens, rng = as_tokens(data.counts), np.random.default_rng(chain_seed(seed, chain))
        return SamplerState(tokens, sampler.init(tokens, self.settings, rng), rng, burn_in=0)

    def step(self, state: SamplerState, done: int) -> TraceRow:
        state.sample, word_node = sampler.step(state.data, state.sample, self.settings, state.rng)
        return {
            "log_joint": sampler.log_joint(state.data, state.sample, self.settings, word_node),
            "topics": word_node.shape[1],
            "large_topics": len(large_nodes(word_node.sum(0) + 1e-9, self.settings)),
            "alpha": state.sample.alpha,
            "gamma": state.sample.gamma,
        }

    def posterior_chains(
        self, data: TrainingCounts, run: Run, of: str
    ) -> tuple[np.ndarray, list[Iterator[np.ndarray]]]:
        """The rows that are sampled, and each chain's further sweeps. A document's topic is the end of its path."""

        def read(state: SamplerState) -> np.ndarray:
            paths = state.sample.paths
            return paths[:, -1] if of == "documents" else paths[state.data.document, state.sample.levels]

        return np.flatnonzero(~is_empty(data.counts)), continued(run, data, read)

    def arrays(self, state: SamplerState) -> Arrays:
        names = ("levels", "paths", "parent", "alpha", "gamma")
        own = {"word_node": sampler.word_counts(state.data, state.sample), "rng": generator_array(state.rng)}
        return {name: np.asarray(getattr(state.sample, name)) for name in names} | own

    def restore(self, data: TrainingCounts, seed: int, chain: int, arrays: Arrays) -> SamplerState:
        check_hlda(arrays, self.settings.depth)
        tokens = as_tokens(data.counts)
        sample = sampler.State(arrays["levels"], arrays["paths"], float(arrays["alpha"]), float(arrays["gamma"]))
        check_rules(len(sample.paths) == len(tokens.start) - 1, len(sample.levels) == len(tokens.word))
        return SamplerState(tokens, sample, restore_generator(arrays["rng"]), burn_in=0)

    def result(self, data: TrainingCounts, checkpoint: Checkpoint) -> Found:
        check_hlda(checkpoint.arrays, self.settings.depth)
        word_node, parent = checkpoint.arrays["word_node"], checkpoint.arrays["parent"]
        forest, nodes = read_forest(word_node, parent, data.vocabulary, self.settings)
        return Found(forest, nodes, {"log_joint": checkpoint.trace[-1]["log_joint"]})

    def inference(self, checkpoint: Checkpoint) -> "HLDAInference":
        check_hlda(arrays := checkpoint.arrays, self.settings.depth)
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
        check_rules(len(self.phi) == counts.shape[1])
        return hlda_weights(counts, self.phi, self.paths, self.log_prior, self.alpha)[:, nodes]

    def draws(self, counts: Any, nodes: np.ndarray, embeddings: object, count: int, seed: int) -> np.ndarray:
        """The weights are fitted, so each draw fits them to words that were given random weights.

        That is the weighted likelihood bootstrap of Newton and Raftery (1994).
        """
        values = np.random.default_rng(seed).gamma(counts.data, size=(count, counts.nnz)).astype(counts.dtype)
        return np.array(
            [self(sparse.csr_array((each, counts.indices, counts.indptr), counts.shape), nodes) for each in values]
        )
