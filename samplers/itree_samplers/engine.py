"""What the samplers' engines share."""

from collections.abc import Iterator
from contextlib import AbstractContextManager, closing, contextmanager, nullcontext
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np
from threadpoolctl import threadpool_limits

from itree.store.files import from_json_array, json_array
from itree.training.cluster import Cluster
from itree_samplers.placement import Placement


@dataclass
class SamplerState:
    """A chain between two sweeps."""

    data: Any
    sample: Any  # the model's latent variables
    rng: np.random.Generator
    burn_in: int  # the sweeps of search, fixed by the total that the run started with


@dataclass(frozen=True)
class Sampler:
    """The part of `Engine` that is the same for every sampler."""

    library, unit, samples = "numpy", "sweep", True
    settings: Any
    placement: Placement = field(default_factory=Placement)

    def burning_in(self, state: SamplerState, done: int) -> bool:
        """The first sample comes from the sweep after the search."""
        return done <= state.burn_in

    def finished(self, state: SamplerState, done: int) -> bool:
        return done >= self.settings.sweeps

    def chain_places(self, workers: int | None, scheduler: str | None) -> tuple[int | None, str | None]:
        return (1, None) if self.placement.scheduler else (workers, scheduler)

    @contextmanager
    def connected(self) -> Iterator[Self]:
        with closing(Cluster(self.placement.scheduler)) if self.placement.scheduler else nullcontext() as cluster:
            yield replace(self, placement=replace(self.placement, cluster=cluster))

    def one_thread(self) -> AbstractContextManager[object]:
        return threadpool_limits(1)


def burn_in_length(settings: Any) -> int:
    return min(int(settings.burn_in_share * settings.sweeps), settings.longest_burn_in)


def generator_array(rng: np.random.Generator) -> np.ndarray:
    return json_array(rng.bit_generator.state)


def restore_generator(array: np.ndarray) -> np.random.Generator:
    rng = np.random.default_rng(0)
    rng.bit_generator.state = from_json_array(array)
    return rng
