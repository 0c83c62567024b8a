"""Chains of the topic samplers, as the training loop drives them, and what is read from their checkpoints."""

from typing import Any

import numpy as np

from itree.runs.folder import Arrays, TraceRow, from_json_array, json_array
from itree_samplers.topics import hlda, nested, nested_start
from itree_samplers.topics.fold_in import hlda_weights, nested_weights
from itree_samplers.topics.nested_kernel import Nodes
from itree_samplers.topics.settings import Settings
from itree_samplers.topics.tokens import Tokens, word_distributions

# The burn-in is this share of the total that the run starts with, and no longer than the default run's.
BURN_IN_SHARE, LONGEST_BURN_IN = 0.75, 300
MERGES = 30  # the burn-in over this is the number of sweeps between rounds of merging


def _generator(seed: int, stored: Arrays | None) -> np.random.Generator:
    rng = np.random.default_rng(seed)
    if stored is not None:
        rng.bit_generator.state = from_json_array(stored["rng"])
    return rng


def _check(fits: Any) -> None:
    """The kernels check no bounds."""
    if not fits:
        raise ValueError("the state does not fit the data")


class NestedChain:
    unit = "sweep"

    def __init__(self, tokens: Tokens, settings: Settings, seed: int, stored: Arrays | None) -> None:
        self.tokens, self.settings, self.rng = tokens, settings, _generator(seed, stored)
        if stored is None:
            self.state = nested_start.flat_start(tokens, settings, self.rng)
            self.burn_in = min(int(BURN_IN_SHARE * settings.sweeps), LONGEST_BURN_IN)
        else:
            self.state, self.burn_in = self._state(stored), int(stored["burn_in"])
            _check(len(self.state.z) == len(tokens.word))

    @staticmethod
    def _state(arrays: Arrays) -> nested.State:
        nodes, z = Nodes(*(arrays[name] for name in Nodes._fields)), arrays["z"]
        _check(len({len(array) for array in nodes}) == 1 and 0 <= z.min() <= z.max() < len(nodes.parent))
        _check(nodes.parent.max() < len(nodes.parent) and nodes.level.max() <= arrays["depth"])
        return nested.State(z, nodes, int(arrays["depth"]), float(arrays["alpha"]), float(arrays["gamma"]))

    def step(self, done: int) -> TraceRow:
        tokens, settings, left = self.tokens, self.settings, self.burn_in - done
        if 0 <= left < 0.75 * self.burn_in and left % max(self.burn_in // MERGES, 1) == 0:
            self.state = nested_start.merge_topics(tokens, self.state, settings, self.rng)
            self.state = nested_start.raise_general_topics(tokens, self.state, settings, self.rng)
        if left == self.burn_in // 3 and settings.depth > 1:
            self.state = nested_start.link_topics(tokens, self.state, settings, self.rng)
        self.state = state = nested.step(tokens, self.state, settings, self.rng)
        return {
            "log_joint": nested.log_joint(tokens, state, settings),
            "topics": len(state.nodes.parent) - 1,
            "alpha": state.alpha,
            "gamma": state.gamma,
        }

    def arrays(self) -> Arrays:
        state = self.state
        return state.nodes._asdict() | {
            "z": state.z,
            "depth": np.array(state.depth),
            "alpha": np.array(state.alpha),
            "gamma": np.array(state.gamma),
            "word_node": nested.word_counts(self.tokens, state),
            "burn_in": np.array(self.burn_in),
            "rng": json_array(self.rng.bit_generator.state),
        }

    @classmethod
    def node_weights(cls, arrays: Arrays, settings: Settings, counts: Any) -> np.ndarray:
        state, phi = cls._state(arrays), word_distributions(arrays["word_node"], settings.eta)
        _check(phi.shape == (counts.shape[1], len(state.nodes.parent)))
        return nested_weights(*_rows(counts), phi, state.nodes, nested.priors(state, settings))


class HLDAChain:
    unit = "sweep"

    def __init__(self, tokens: Tokens, settings: Settings, seed: int, stored: Arrays | None) -> None:
        self.tokens, self.settings, self.rng = tokens, settings, _generator(seed, stored)
        if stored is None:
            self.state = hlda.init(tokens, settings, self.rng)
        else:
            self.state = state = hlda.State(
                stored["levels"], stored["paths"], *(float(stored[name]) for name in ("alpha", "gamma"))
            )
            _check(state.paths.shape == (len(tokens.start) - 1, settings.depth))
            _check(len(state.levels) == len(tokens.word) and state.levels.max() < settings.depth)

    def step(self, done: int) -> TraceRow:
        self.state, word_node = hlda.step(self.tokens, self.state, self.settings, self.rng)
        log_joint = hlda.log_joint(self.tokens, self.state, self.settings, word_node)
        return {
            "log_joint": log_joint,
            "topics": word_node.shape[1],
            "alpha": self.state.alpha,
            "gamma": self.state.gamma,
        }

    def arrays(self) -> Arrays:
        state = self.state
        return {
            "levels": state.levels,
            "paths": state.paths,
            "parent": state.parent,
            "alpha": np.array(state.alpha),
            "gamma": np.array(state.gamma),
            "word_node": hlda.word_counts(self.tokens, state),
            "rng": json_array(self.rng.bit_generator.state),
        }

    @staticmethod
    def node_weights(arrays: Arrays, settings: Settings, counts: Any) -> np.ndarray:
        paths, documents = np.unique(arrays["paths"], axis=0), np.bincount(arrays["paths"].ravel())
        log_prior = np.log(documents[paths[:, 1:]] / (documents[paths[:, :-1]] + arrays["gamma"])).sum(1)
        phi = word_distributions(arrays["word_node"], settings.eta)
        _check(phi.shape == (counts.shape[1], len(documents)))
        return hlda_weights(*_rows(counts), phi, paths, log_prior, float(arrays["alpha"]))


def _rows(counts: Any) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """In the one set of types that the kernels are compiled for."""
    return counts.indptr.astype(np.int64), counts.indices.astype(np.uint32), counts.data.astype(float)
