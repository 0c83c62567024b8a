"""A chain of the tree sampler, as the training loop drives it."""

import numpy as np

from itree.runs.folder import Arrays, TraceRow, from_json_array, json_array
from itree_samplers.tree import sampler
from itree_samplers.tree.burn_in import burn_in_step
from itree_samplers.tree.consensus import align, consensus
from itree_samplers.tree.data import TrainingData
from itree_samplers.tree.joint import log_joint
from itree_samplers.tree.settings import Settings
from itree_samplers.tree.state import State

# The burn-in is this share of the total that the run starts with, and no longer than the default run's.
BURN_IN_SHARE = 0.7
LONGEST_BURN_IN = 42


class TreeChain:
    """One chain, with its late samples."""

    unit = "sweep"

    def __init__(
        self, data: TrainingData, settings: Settings, seed: int, number: int = 0, stored: Arrays | None = None
    ) -> None:
        self.data, self.settings = data, settings
        self.rng = np.random.default_rng(np.random.SeedSequence(seed, spawn_key=[number]))
        self.burn_in = min(int(BURN_IN_SHARE * settings.sweeps), LONGEST_BURN_IN) if data.lexicon else 0
        self.state = sampler.init(data.events, settings, self.rng, settings.overshoot if self.burn_in else 1)
        self._earlier = np.zeros((0, len(data.node)), np.uint32)
        if stored is not None:
            self._restore(stored)

    def step(self, done: int) -> TraceRow:
        events, lexicon, settings = self.data.events, self.data.lexicon, self.settings
        if done > self.burn_in and done % settings.thinning == 0 and settings.samples > 1:
            self._earlier = np.vstack([self._earlier, self.state.z[:-1]])[1 - settings.samples :]
        if lexicon and done < self.burn_in:
            self.state, sweep = burn_in_step(events, lexicon, self.state, settings, done, self.burn_in, self.rng)
        else:
            self.state, sweep = sampler.step(events, self.state, settings, self.rng, lexicon)
        return {
            "log_joint": log_joint(events, self.state, settings, sweep.counts, lexicon),
            "classes": int(np.count_nonzero(sweep.tables[1:])),
            **{name: getattr(self.state, name) for name in settings.concentrations},
        }

    def samples(self) -> np.ndarray:
        """The late samples of each word's class, ending with the current one."""
        return align(np.vstack([self._earlier, self.state.z[:-1]])[:, self.data.node])

    def classes(self) -> np.ndarray:
        """Each word's class by the vote of the late samples."""
        return consensus(self.samples())

    def arrays(self) -> dict[str, np.ndarray]:
        return {
            **self.state.arrays(),
            "rng": json_array(self.rng.bit_generator.state),
            "burn_in": np.array(self.burn_in),
            "earlier": self._earlier,
        }

    def _restore(self, arrays: dict[str, np.ndarray]) -> None:
        self.state, self.burn_in, self._earlier = State.from_arrays(arrays), int(arrays["burn_in"]), arrays["earlier"]
        self.rng.bit_generator.state = from_json_array(arrays["rng"])
        # The kernels check no bounds.
        if len(self.state.z) != len(self.data.node) + 1 or self.state.z.max() >= len(self.state.beta):
            raise ValueError("the state does not fit the data")
