"""What changes from epoch to epoch, and the paper's way to change it."""

from dataclasses import dataclass
from typing import Any, NamedTuple, Protocol

import numpy as np
import torch

from itree.runs.folder import TraceRow
from nfntm.network import Network
from nfntm.objective import cyclicity
from nfntm.stage import Stage
from nfntm.structure import active_topics

WARM_UP_SHARE = 0.2
TEMPERATURES = (5.0, 1e-4)
GAMMAS = (1.0, 0.5)
MAX_RHO = 1e10


class Epoch(NamedTuple):
    """A finished epoch, and all that a schedule may change after it."""

    done: int  # earlier epochs
    losses: dict[str, float]
    mass: np.ndarray  # θ, summed over the documents
    network: Network
    optimizer: torch.optim.Optimizer
    counts: Any
    rng: np.random.Generator


class Schedule(Protocol):
    """A dataclass of numbers, which a checkpoint stores."""

    @property
    def finished(self) -> bool:
        """Whether a run that was given no number of epochs may stop."""

    def stage(self, done: int) -> Stage:
        """The values for the epoch that follows `done` others."""

    def finish_epoch(self, epoch: Epoch) -> TraceRow:
        """Move on, and return the trace's columns that follow the losses."""


@dataclass
class Annealing:
    """After a warm-up, τ and γ fall geometrically until epoch `length`, and ρ doubles each epoch.

    `length` is the total that the run started with. Later epochs keep the last τ and γ.
    """

    length: int
    epsilon: float = 0.0
    finished = False

    @property
    def warm_up(self) -> int:
        return int(WARM_UP_SHARE * self.length)

    def stage(self, done: int) -> Stage:
        moved = max(done - self.warm_up, 0)
        progress = min(moved / max(self.length - 1 - self.warm_up, 1), 1.0)
        temperature, gamma = (first * (last / first) ** progress for first, last in (TEMPERATURES, GAMMAS))
        return Stage(temperature, gamma, min(2.0 ** min(moved, 100), MAX_RHO), self.epsilon)

    def finish_epoch(self, epoch: Epoch) -> TraceRow:
        """ε ← ε + ρ h(C)."""
        stage = self.stage(epoch.done)
        h = cyclicity(epoch.network.mixture(stage).adjacency).item()
        if epoch.done >= self.warm_up:
            self.epsilon += stage.rho * h
        return {"h": h, "topics": len(active_topics(epoch.mass))}
