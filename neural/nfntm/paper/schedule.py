"""The paper's schedule."""

from dataclasses import dataclass

import numpy as np

from itree.store.checkpoints import TraceRow
from nfntm.paper.controls import Controls
from nfntm.paper.losses import cyclicity
from nfntm.paper.network import Network
from nfntm.paper.settings import PaperSettings


@dataclass
class Annealing:
    """After a warm-up, τ and γ fall geometrically until epoch `length`, and ρ doubles each

    `length` is the total that the run started with. Later epochs keep the last τ and γ.
    """

    settings: PaperSettings
    length: int
    epsilon: float = 0.0

    @property
    def warm_up(self) -> int:
        return int(self.settings.warm_up_share * self.length)

    def controls(self, done: int) -> Controls:
        moved = max(done - self.warm_up, 0)
        progress = min(moved / max(self.length - 1 - self.warm_up, 1), 1.0)
        temperature, gamma = (
            first * (last / first) ** progress for first, last in (self.settings.temperatures, self.settings.gammas)
        )
        return Controls(temperature, gamma, min(2.0 ** min(moved, 100), self.settings.max_rho), self.epsilon)

    def finish_epoch(self, done: int, network: Network, mass: np.ndarray) -> TraceRow:
        """ε ← ε + ρ h(C). `mass` is θ, summed over the documents."""
        controls = self.controls(done)
        h = cyclicity(network.mixture(controls).adjacency).item()
        if done >= self.warm_up:
            self.epsilon += controls.rho * h
        return {"h": h, "topics": len(active_topics(self.settings, mass))}


def active_topics(settings: PaperSettings, mass: np.ndarray) -> np.ndarray:
    """The fewest sticks that hold `active_mass` of the mass, heaviest first."""
    order = np.argsort(-mass, kind="stable")
    return order[: np.searchsorted(mass[order].cumsum(), settings.active_mass * mass.sum()) + 1]
