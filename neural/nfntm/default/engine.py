"""The default preset as a `TopicEngine`."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
import torch
from scipy import sparse

from itree.data.documents import is_empty
from itree.data.vectors import word_vectors
from itree.errors import InputError
from itree.labels import members, renumbered
from itree.store.checkpoints import Checkpoint, TraceRow
from itree.store.files import Arrays
from itree.topics.engine import NO_CATEGORY, Found, TrainingCounts
from itree.topics.model.fitted import ForestInference, Topics, forest_result, named_arrays, stored_record
from itree.topics.model.places import DIMENSIONS, PlaceMap
from itree.topics.model.sample import Sample, sample_rows, with_places
from itree.training.seeds import chain_seed
from nfntm import distributed
from nfntm.default.bound import Documents
from nfntm.default.leaves import Leaves
from nfntm.default.settings import DefaultSettings
from nfntm.default.training import TERMS, Schedule, Trainer, stored_leaves
from nfntm.devices import seeded, torch_defaults
from nfntm.engine import NeuralEngine

_LEAST_FOR_A_STICK, _FEWEST_FREE = 2, 5  # documents; sticks
_FIRMNESS = 3.0  # on κ, so that the leaves that were asked for stay apart


@dataclass
class State:
    data: TrainingCounts
    trainer: Trainer


@dataclass(frozen=True)
class DefaultEngine(NeuralEngine):
    settings: DefaultSettings
    is_default = True

    def prepared(self, data: TrainingCounts) -> TrainingCounts:
        if (source := self.settings.embeddings) == "corpus":
            return with_places(self.settings, data)
        counts, rng = data.counts[sample_rows(data.counts)], np.random.default_rng(0)
        return with_places(self.settings, data, word_vectors(source, data.vocabulary, counts, DIMENSIONS, rng))

    def refitting(self, **changes: Any) -> "DefaultEngine":
        anew: Any = {"epochs": None, "leaves": None, "max_topics": DefaultSettings.max_topics} | changes
        return replace(self, settings=replace(self.settings, **anew))

    def _epoch(self, data: TrainingCounts) -> tuple[int, int]:
        """Its windows, which are random parts of the corpus that fit in memory, and the steps in each."""
        settings, documents = self.settings, int((~is_empty(data.counts)).sum())
        windows = math.ceil(documents / settings.most_documents)
        return windows, math.ceil(max(documents / settings.batch_size, settings.least_steps) / windows)

    @torch_defaults()
    def init(self, data: TrainingCounts, seed: int, chain: int) -> State:
        """A stick starts at the mean of the documents that are observed at it, or at a random one of the others."""
        settings, placed, seed, device = self.settings, data.placed, chain_seed(seed, chain), self._device()
        with seeded(seed, 0, device) as rng:
            sticks = 2 * settings.leaves if settings.leaves else settings.max_topics
            unobserved = np.flatnonzero(placed.categories[: len(placed.rows)] == NO_CATEGORY)
            # Too many sticks among a few unobserved documents would each be too short to hold them from the old leaves.
            share = max(math.ceil(sticks * len(unobserved) / len(placed.rows)), _FEWEST_FREE)
            free = min(sticks if placed.places.any() else 1, share, math.ceil(len(unobserved) / _LEAST_FOR_A_STICK))
            vectors = placed.places[rng.choice(unobserved, free, replace=False)]
            if (is_observed := placed.categories != NO_CATEGORY).any():
                own = members(renumbered(placed.categories[is_observed]))
                vectors = np.vstack([own @ placed.places[is_observed] / own.sum(1)[:, None], vectors])
            leaves = Leaves(len(vectors), vectors.shape[1], settings.hidden_size, len(placed.observed))
            leaves.vectors.data[:], leaves.categories[:] = torch.tensor(vectors), torch.tensor(placed.observed)
            leaves.prior_precision.fill_(settings.precision(placed.noise) * (_FIRMNESS if settings.leaves else 1))
            leaves.precision.copy_(leaves.prior_precision * settings.first_heat)
            steps = math.prod(self._epoch(data))
            schedule = Schedule(
                steps * (settings.epochs or math.ceil(settings.usual_steps / steps)), len(placed.places)
            )
            return State(data, Trainer(settings, leaves, schedule, seed, device))

    def _device(self) -> torch.device:
        return distributed.own_device(self.device)

    def _windows(self, data: TrainingCounts, count: int, rng: np.random.Generator) -> Iterator[Documents]:
        """Each ends with any codebook's examples."""
        placed, own = data.placed, len(data.placed.rows)
        none = sparse.csr_array((len(placed.places) - own, data.counts.shape[1]), dtype=data.counts.dtype)
        for rows in map(np.sort, np.array_split(rng.permutation(np.flatnonzero(~is_empty(data.counts))), count)):
            directions, places, categories = placed.directions, placed.places, placed.categories
            if count > 1:
                found = placed.place_map.directions(*Sample.of(data, rows))
                directions = np.vstack([found, directions[own:]])
                places = np.vstack([placed.place_map.smoothed(found), places[own:]])
                categories = np.r_[np.full(len(rows), NO_CATEGORY), categories[own:]]
            yield Documents(directions, places, categories, sparse.vstack([data.counts[rows], none], format="csr"))

    @torch_defaults()
    def step(self, state: State, done: int) -> TraceRow:
        """If it diverges, the state goes back to where the epoch began."""
        trainer, good, (windows, steps) = state.trainer, state.trainer.arrays(), self._epoch(state.data)
        rng, totals = np.random.default_rng([trainer.seed, 2, trainer.schedule.done]), np.zeros(len(TERMS))
        try:
            for window in self._windows(state.data, windows, rng):
                documents = len(window.places)
                if (size := min(self.settings.batch_size, documents)) < distributed.place()[1]:
                    raise InputError("a batch has fewer documents than there are processes; raise --batch-size")
                passes = [rng.permutation(documents) for _ in range(math.ceil(steps * size / documents))]
                totals += trainer.train(window, list(np.concatenate(passes)[: steps * size].reshape(steps, size)))
        except InputError:
            state.trainer = Trainer.restored(self.settings, good, trainer.seed, trainer.device)
            raise
        means, leaves = (totals / (windows * steps)).tolist(), int(trainer.leaves.is_open.sum())
        topics = len(trainer.topics.parent) - 1 if trainer.topics else leaves
        return {"loss": sum(means), **dict(zip(TERMS, means, strict=True)), "leaves": leaves, "topics": topics}

    def burning_in(self, state: State, done: int) -> bool:
        """A run that took over from a retired model has all its steps still to take."""
        return state.trainer.schedule.done < state.trainer.schedule.steps

    def finished(self, state: State, done: int) -> bool:
        return done >= (self.settings.epochs or 0)

    def arrays(self, state: State) -> Arrays:
        return state.trainer.arrays() | named_arrays("map", state.data.placed.place_map)

    @torch_defaults()
    def restore(self, data: TrainingCounts, seed: int, chain: int, arrays: Arrays) -> State:
        if "leaves.vectors" not in arrays:  # of a retired model
            return self.refitting().init(data, seed, chain)
        return State(data, Trainer.restored(self.settings, arrays, chain_seed(seed, chain), self._device()))

    @torch_defaults()
    def inference(self, checkpoint: Checkpoint) -> ForestInference:
        """The encoder works in double precision, so that batch, order and device change nothing that is reported."""
        leaves = stored_leaves(checkpoint.arrays).to(self._device(), torch.float64).requires_grad_(False)
        place_map = stored_record("map", PlaceMap, checkpoint.arrays)
        return ForestInference(Topics.stored(checkpoint.arrays), partial(_encode, leaves, place_map))

    def result(self, data: TrainingCounts, checkpoint: Checkpoint) -> Found:
        found = forest_result(inference := self.inference(checkpoint), data, self.settings)
        metrics = self.truncation(0 if self.settings.leaves else int((inference.topics.observed == NO_CATEGORY).sum()))
        metrics["warnings"] += found.metrics["warnings"]
        return found._replace(metrics=metrics | {"embeddings": self.settings.word_knowledge()})


@torch_defaults()
def _encode(leaves: Leaves, place_map: PlaceMap, counts: Any, embeddings: np.ndarray | None) -> np.ndarray:
    return leaves(torch.tensor(place_map.directions(counts, embeddings)).to(leaves.vectors)).exp().cpu().numpy()
