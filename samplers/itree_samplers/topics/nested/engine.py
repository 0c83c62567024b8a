"""The tree's sampler as a `TopicEngine`."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

import numpy as np

from itree.errors import InputError
from itree.store.checkpoints import Checkpoint, TraceRow
from itree.store.files import Arrays
from itree.topics.engine import Found, Pooled, TrainingCounts
from itree.topics.forest.support import Placing
from itree.topics.model.fitted import ForestInference, Placer, Topics, forest_result, named_arrays, stored_record
from itree.topics.model.sample import Sample, sample_rows, with_places
from itree.training.run import Run
from itree.training.seeds import chain_seed
from itree_samplers.engine import Sampler, SamplerState, burn_in_length, generator_array, restore_generator
from itree_samplers.posterior import continued
from itree_samplers.stored import check_nested
from itree_samplers.topics.nested import sampler
from itree_samplers.topics.nested.estimate import central_leaves, estimate
from itree_samplers.topics.nested.sampler import Target, Tree
from itree_samplers.topics.nested.words import WordSampler
from itree_samplers.topics.settings import NestedSettings
from itree_samplers.topics.tokens import as_tokens, token_count

_MOST_DRAWS = 32
_COOLING_SHARE = 0.8  # of the burn-in
_ADAPTATION = 0.25  # of log κ, to the log ratio of the leaves wanted and found
_MOST_ADAPTED = 100.0  # κ's factor in all


@dataclass
class NestedState(SamplerState):
    precision: float  # κ. Only the burn-in changes it
    proposals: int  # a sweep
    first: int = 0  # the sweep at which this chain began, if it took over from a retired model's
    draws: dict[int, Tree] = field(default_factory=dict)  # by sweep, evenly spaced since the burn-in


@dataclass(frozen=True)
class NestedEngine(Sampler):
    settings: NestedSettings
    name, is_default, usual_chains = "itree-topics", True, 4

    def prepared(self, data: TrainingCounts) -> TrainingCounts:
        token_count(data.counts)
        return with_places(self.settings, data)

    def refitting(self, **changes: Any) -> "NestedEngine":
        anew: Any = {"sweeps": NestedSettings.sweeps, "leaves": None, "initial_topics": None} | changes
        return replace(self, settings=replace(self.settings, **anew))

    def _target(self, data: TrainingCounts, precision: float) -> Target:
        return Target(data.placed.places, data.placed.categories, self.settings, precision)

    def init(self, data: TrainingCounts, seed: int, chain: int) -> NestedState:
        settings, rng = self.settings, np.random.default_rng(chain_seed(seed, chain))
        usual = min(1 + len(data.placed.rows) // 10, 100)
        leaves = settings.initial_topics or settings.leaves or usual
        precision = settings.precision(data.placed.noise)
        tree = sampler.start(self._target(data, precision), leaves, rng)
        return NestedState(data, tree, rng, burn_in_length(settings), precision, sampler.proposals_for(tree))

    def step(self, state: NestedState, done: int) -> TraceRow:
        if state.first < 0:
            state.first, state.burn_in = done, done + state.burn_in
        if done < state.burn_in:
            state.precision, state.proposals = self._burning_precision(state, done), sampler.proposals_for(state.sample)
        state.sample, row = sampler.sweep(
            self._target(state.data, state.precision), state.sample, state.rng, state.proposals
        )
        if (since := done - state.burn_in) >= 0:
            spacing = 2 ** (since // _MOST_DRAWS).bit_length()
            draws = state.draws | {done: state.sample}
            state.draws = {sweep: tree for sweep, tree in draws.items() if (sweep - state.burn_in) % spacing == 0}
        return row

    def burning_in(self, state: Any, done: int) -> bool:
        return state.first < 0 or super().burning_in(state, done)

    def finished(self, state: Any, done: int) -> bool:
        return super().finished(state, done) and (not state.first or done >= state.first + NestedSettings.sweeps)

    def _burning_precision(self, state: NestedState, done: int) -> float:
        """It falls to the prior's; or, for a number of `leaves`, moves to where the posterior has so many."""
        settings, usual = self.settings, self.settings.precision(state.data.placed.noise)
        if settings.leaves:
            found = max(int((np.bincount(state.sample.leaf) > 2).sum()), 1)
            wanted = state.precision * (settings.leaves / found) ** _ADAPTATION
            return float(np.clip(wanted, usual / _MOST_ADAPTED, usual * _MOST_ADAPTED))
        progress = (done + 1 - state.first) / (_COOLING_SHARE * (state.burn_in - state.first))
        return usual * settings.first_heat ** max(1 - progress, 0)

    def posterior_chains(
        self, data: TrainingCounts, run: Run, of: str
    ) -> tuple[np.ndarray, list[Iterator[np.ndarray]]]:
        """The rows that are sampled, and each chain's further sweeps. Words are drawn given the tree that is shown."""
        if of == "documents":
            return data.placed.rows, continued(run, data, lambda state: state.sample.leaf[: len(data.placed.rows)])
        if "word_node" in run.shown.arrays:
            raise InputError("the run is of an earlier model, whose words are not sampled any more; resume it first")
        shown = self.inference(run.shown)

        def sweeps(rng: np.random.Generator) -> Iterator[np.ndarray]:
            words = self._word_sampler(data, shown.topics, shown.placer, rng)
            while True:
                words.sweep(rng)
                yield words.token_nodes()

        generators = np.random.default_rng([run.manifest["seed"], 2]).spawn(len(run.checkpoints))
        return sample_rows(data.counts, self.settings.most_word_documents), list(map(sweeps, generators))

    def arrays(self, state: NestedState) -> Arrays:
        trees = {"tree": state.sample} | {f"draw{sweep}": tree for sweep, tree in state.draws.items()}
        arrays = {name: each for prefix, tree in trees.items() for name, each in named_arrays(prefix, tree).items()}
        arrays |= {name: np.array(getattr(state, name)) for name in ("burn_in", "precision", "proposals", "first")}
        return arrays | {"draws": np.array(list(state.draws), int), "rng": generator_array(state.rng)}

    def restore(self, data: TrainingCounts, seed: int, chain: int, arrays: Arrays) -> NestedState:
        if "word_node" in arrays:  # of a retired model
            return replace(self.refitting().init(data, seed, chain), first=-1)

        def tree(prefix: str) -> Tree:
            stored = stored_record(prefix, Tree, arrays)
            check_nested(arrays, stored._asdict(), self._target(data, 1.0))
            return stored._replace(spread=float(stored.spread))

        numbers = [arrays[name].item() for name in ("burn_in", "precision", "proposals", "first")]
        state = NestedState(data, tree("tree"), restore_generator(arrays["rng"]), *numbers)
        return replace(state, draws={sweep: tree(f"draw{sweep}") for sweep in arrays["draws"].tolist()})

    def pooled(self, data: TrainingCounts, checkpoints: list[Checkpoint], seed: int) -> Pooled:
        """The tree that all chains' draws point to, and its words."""
        states = [self.restore(data, seed, chain, each.arrays) for chain, each in enumerate(checkpoints)]
        draws = [np.array([tree.leaf for tree in state.draws.values()]) for state in states]
        target = self._target(data, float(np.mean([state.precision for state in states])))
        rng, documents = np.random.default_rng([seed, 1]), len(data.placed.rows)
        parent, centres, observed = estimate(target, np.vstack(draws), documents, states[0].sample.spread, rng)

        sizes = centres.chances(target.places[:documents]).sum(0) + 1e-6
        topics = Topics.without_words(parent, sizes, observed, self.settings)
        arrays = named_arrays("map", data.placed.place_map) | named_arrays("centres", centres)
        words = self._word_sampler(data, topics, partial(centres.chances_of, data.placed.place_map), rng)
        arrays |= named_arrays("topics", topics._replace(phi=words.mean_words(self.settings.word_sweeps, rng)))
        return Pooled(
            Checkpoint(arrays, checkpoints[0].trace),
            [
                Placing(tree.parent[1:] - 1, tree.leaf[:documents] - 1)
                for state in states
                for tree in state.draws.values()
            ],
            [central_leaves(each, target.categories)[:documents] for each in draws] if len(draws) > 1 else [],
        )

    def _word_sampler(
        self, data: TrainingCounts, topics: Topics, placer: Placer, rng: np.random.Generator
    ) -> WordSampler:
        """After its burn-in, with each document at its likeliest leaf."""
        rows = sample_rows(data.counts, self.settings.most_word_documents)
        blocks = np.array_split(rows, -(-len(rows) // self.settings.most_documents))
        main = np.concatenate([placer(*Sample.of(data, block)).argmax(1) for block in blocks])
        words = WordSampler(as_tokens(data.counts[rows]), main, topics, self.settings.eta, self.placement)
        words.burn_in(self.settings.word_sweeps, rng)
        return words

    def result(self, data: TrainingCounts, checkpoint: Checkpoint) -> Found:
        found = forest_result(self.inference(checkpoint), data, self.settings)
        return found._replace(metrics=found.metrics | {"log_joint": checkpoint.trace[-1]["log_joint"]})

    def inference(self, checkpoint: Checkpoint) -> ForestInference:
        return ForestInference.by_centres(checkpoint.arrays)
