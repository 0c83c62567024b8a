"""The tree sampler as an `Engine`."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
from joblib import cpu_count

from itree.classes.consensus import align
from itree.settings import chosen
from itree.store.checkpoints import Checkpoint, TraceRow
from itree.store.files import Arrays
from itree_samplers.engine import Sampler, SamplerState, burn_in_length, generator_array, restore_generator
from itree_samplers.metropolis import Acceptance
from itree_samplers.placement import Placement
from itree_samplers.stored import check_tree
from itree_samplers.tree import sampler
from itree_samplers.tree.blocked import BlockedSweep
from itree_samplers.tree.data import TrainingData
from itree_samplers.tree.emissions.types import WordTypes
from itree_samplers.tree.joint import log_joint
from itree_samplers.tree.search.burn_in import merging_sweeps, search_step
from itree_samplers.tree.settings import Settings, resolve_settings
from itree_samplers.tree.split_merge import MOVES, SplitMerge
from itree_samplers.tree.state import State

_MOST_BLOCKED, _COLLAPSED_EVERY = 63, 20  # classes, as its time grows with their square; sweeps of the finite tree


@dataclass
class TreeState(SamplerState):
    data: TrainingData
    sample: State
    earlier: np.ndarray  # the late samples before the current one, a row each
    blocked: BlockedSweep | None = None  # made when it is first needed


class LateSamples(NamedTuple):
    samples: np.ndarray  # the late samples of each word's class, in the numbering of the last
    last: State


@dataclass(frozen=True)
class TreeEngine(Sampler):
    settings: Settings
    name = "itree-sample"

    def init(self, data: TrainingData, seed: int, chain: int) -> TreeState:
        rng = np.random.default_rng(np.random.SeedSequence(seed, spawn_key=[chain]))
        burn_in = burn_in_length(self.settings) if data.word_types or self.settings.burns_in_as else 0
        overshoot, seeds = (
            self.settings.overshoot if burn_in and data.word_types else 1,
            data.word_types.seed if data.word_types else None,
        )
        sample = sampler.init(data.events, self.settings, rng, overshoot, seeds)
        return TreeState(data, sample, rng, burn_in, np.zeros((0, len(data.node)), np.uint32))

    def step(self, state: TreeState, done: int) -> TraceRow:
        events, word_types, settings, sample = state.data.events, state.data.word_types, self.settings, state.sample
        if done > state.burn_in and done % settings.thinning == 0 and settings.samples > 1:
            state.earlier = np.vstack([state.earlier, sample.z[:-1]])[1 - settings.samples :]
        acceptance, proposals = Acceptance(), settings.proposals * (settings.classes is None)
        model = settings
        if done < state.burn_in and settings.burns_in_as:
            model = replace(settings, children=settings.burns_in_as)
        merging = merging_sweeps(settings, state.burn_in)
        if word_types and done < merging.stop:  # senses that part early hold needless classes apart
            word_types = word_types._replace(most_senses=1)
        if word_types and done in merging:
            sample = search_step(events, word_types, sample, settings, done, state.burn_in)
        elif proposals:
            sample = SplitMerge(events, word_types, model, state.rng).run(sample, proposals, acceptance)
        state.sample, sweep = self._sweep(state, sample, model, word_types, done)
        return {
            "log_joint": log_joint(events, state.sample, settings, sweep.counts, word_types),
            "classes": int(np.count_nonzero(sweep.tables[1:])),
            **{name: getattr(state.sample, name) for name in settings.concentrations},
            **acceptance.rates(MOVES * bool(proposals)),
        }

    def _sweep(
        self, state: TreeState, sample: State, model: Settings, word_types: WordTypes | None, done: int
    ) -> tuple[State, sampler.Sweep]:
        """Only the collapsed sweep opens and closes classes, and it moves rare words sooner."""
        events, rng = state.data.events, state.rng
        if not model.is_blocked or not 0 < (model.classes or 0) <= _MOST_BLOCKED or done % _COLLAPSED_EVERY == 0:
            sample, sweep = sampler.step(events, sample, model, rng, word_types)
        if model.is_blocked and len(sample.beta) - 1 <= _MOST_BLOCKED:
            state.blocked = state.blocked or BlockedSweep(events, self.placement)
            sample, counts = state.blocked(sample, model, rng)
            sample, sweep = sampler.redraw_weights(events, sample, model, counts, rng)
        return sample, sweep

    def arrays(self, state: TreeState) -> Arrays:
        own = {"rng": generator_array(state.rng), "burn_in": np.array(state.burn_in), "earlier": state.earlier}
        return state.sample.arrays() | own

    def restore(self, data: TrainingData, seed: int, chain: int, arrays: Arrays) -> TreeState:
        check_tree(arrays, data.events, len(self.settings.kind.first_seating(data.events)))
        sample = State.from_arrays(arrays)
        sample = replace(sample, z=sample.z.astype(np.uint32), table=sample.table.astype(np.int32))
        return TreeState(data, sample, restore_generator(arrays["rng"]), int(arrays["burn_in"]), arrays["earlier"])

    def result(self, data: TrainingData, checkpoint: Checkpoint) -> LateSamples:
        state = self.restore(data, 0, 0, checkpoint.arrays)
        samples = align(np.vstack([state.earlier, state.sample.z[:-1]])[:, state.data.node])
        return LateSamples(samples, state.sample)


def new_engine(values: Mapping[str, Any]) -> TreeEngine:
    settings = resolve_settings(**chosen(Settings, values))
    return TreeEngine(settings, Placement.of(values, cpu_count() if settings.chains == 1 else 1))


def late_samples(data: TrainingData, settings: Settings, seed: int, chain: int) -> np.ndarray:
    """Of each word's class, from one chain that is run here and is not kept."""
    engine = TreeEngine(settings)
    state = engine.init(data, seed, chain)
    for done in range(settings.sweeps):
        engine.step(state, done)
    return np.vstack([state.earlier, state.sample.z[:-1]])[:, data.node]
