"""One chain of the tree sampler, as the training loop drives it."""

import numpy as np

from itree.runs.folder import TraceRow, from_json_array, json_array
from itree_samplers.tree import sampler
from itree_samplers.tree.data import TrainingData
from itree_samplers.tree.joint import log_joint
from itree_samplers.tree.settings import Settings
from itree_samplers.tree.state import State


class TreeChain:
    unit = "sweep"

    def __init__(self, data: TrainingData, settings: Settings, seed: int, stored: dict[str, np.ndarray] | None) -> None:
        self.data, self.settings = data, settings
        self.rng = np.random.default_rng(seed)
        if stored is None:
            self.state = sampler.init(data.events, settings, self.rng)
        else:
            self.state = State.from_arrays(stored)
            self.rng.bit_generator.state = from_json_array(stored["rng"])
            # The kernels check no bounds.
            if len(self.state.z) != len(data.node) + 1 or self.state.z.max() >= len(self.state.beta):
                raise ValueError("the state does not fit the data")

    def step(self, done: int) -> TraceRow:
        self.state, sweep = sampler.step(self.data.events, self.state, self.settings, self.rng)
        return {
            "log_joint": log_joint(self.data.events, self.state, self.settings, sweep.counts),
            "classes": int(np.count_nonzero(sweep.tables[1:])),
            **{name: getattr(self.state, name) for name in self.settings.concentrations},
        }

    def arrays(self) -> dict[str, np.ndarray]:
        return {**self.state.arrays(), "rng": json_array(self.rng.bit_generator.state)}
