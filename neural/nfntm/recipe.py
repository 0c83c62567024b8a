"""What a preset supplies: a network, loss terms, a schedule, and a way to read topics out."""

from collections.abc import Callable
from typing import Any, Generic, NamedTuple, Protocol, TypeVar

import numpy as np
import torch
from torch import Tensor

from itree.store.checkpoints import TraceRow
from nfntm.parts.controls import Controls
from nfntm.parts.network import Forward, Network
from nfntm.parts.observed import Observed

Term = Callable[[Forward, Controls], Tensor]
AnyNetwork = TypeVar("AnyNetwork", bound=Network)


class EpochEnd(NamedTuple, Generic[AnyNetwork]):
    """A finished epoch, and all that a schedule may change after it."""

    done: int  # earlier epochs
    losses: dict[str, float]
    mass: np.ndarray  # θ, summed over the documents
    network: AnyNetwork
    optimizer: torch.optim.Optimizer
    documents: Observed  # the training documents, or a sample of many
    rng: np.random.Generator


class Schedule(Protocol):
    """A dataclass of numbers, which a checkpoint stores, and its `settings`."""

    @property
    def converged(self) -> bool:
        """Whether a run that was given no number of epochs may stop."""

    def searching(self, done: int) -> bool:
        """Whether the network after `done` epochs has no forest to show yet."""

    def documents(self, documents: Observed) -> Observed:
        """Those of the training documents that the next epoch reads."""

    def batch_size(self, documents: int) -> int: ...

    def controls(self, done: int) -> Controls:
        """The values for the epoch that follows `done` others."""

    def finish_epoch(self, epoch: EpochEnd) -> TraceRow:
        """Move on, and return the trace's columns that follow the losses."""

    def warnings(self) -> list[str]: ...


class Recipe(NamedTuple):
    """Each function takes the preset's own settings first."""

    build: Callable[[Any, Tensor, int, int], Network]  # from word vectors, a number of topics, and an embedding's size
    start: Callable[[Any, Tensor, Observed, np.random.Generator], tuple[Network, Schedule]]  # from word vectors
    schedule: Callable[..., Schedule]  # from its stored numbers
    terms: Callable[[Any, Any, torch.device], dict[str, Term]]  # that add up to the loss, by their names in trace.csv
    active: Callable[[Any, np.ndarray], np.ndarray]  # the nodes that count as topics, from their mass
