"""The paper's schedule."""

from dataclasses import dataclass

import numpy as np

from itree.store.checkpoints import TraceRow
from nfntm.paper.losses import cyclicity
from nfntm.paper.settings import PaperSettings
from nfntm.parts.controls import Controls
from nfntm.parts.observed import Observed
from nfntm.recipe import EpochEnd


@dataclass
class Annealing:
    """After a warm-up, τ and γ fall geometrically until epoch `length`, and ρ doubles each epoch.

    `length` is the total that the run started with. Later epochs keep the last τ and γ.
    """

    settings: PaperSettings
    length: int
    epsilon: float = 0.0
    converged = False

    @property
    def warm_up(self) -> int:
        return int(self.settings.warm_up_share * self.length)

    def searching(self, done: int) -> bool:
        return done < self.length

    def warnings(self) -> list[str]:
        return []

    def documents(self, documents: Observed) -> Observed:
        return documents

    def batch_size(self, documents: int) -> int:
        return self.settings.batch_size

    def controls(self, done: int) -> Controls:
        moved = max(done - self.warm_up, 0)
        progress = min(moved / max(self.length - 1 - self.warm_up, 1), 1.0)
        temperature, gamma = (
            first * (last / first) ** progress for first, last in (self.settings.temperatures, self.settings.gammas)
        )
        return Controls(temperature, gamma, min(2.0 ** min(moved, 100), self.settings.max_rho), self.epsilon)

    def finish_epoch(self, epoch: EpochEnd) -> TraceRow:
        """ε ← ε + ρ h(C)."""
        controls = self.controls(epoch.done)
        h = cyclicity(epoch.network.mixture(controls).adjacency).item()
        if epoch.done >= self.warm_up:
            self.epsilon += controls.rho * h
        return {"h": h, "topics": len(active_topics(self.settings, epoch.mass))}


def active_topics(settings: PaperSettings, mass: np.ndarray) -> np.ndarray:
    """The fewest sticks that hold `active_mass` of the mass, heaviest first."""
    order = np.argsort(-mass, kind="stable")
    return order[: np.searchsorted(mass[order].cumsum(), settings.active_mass * mass.sum()) + 1]
