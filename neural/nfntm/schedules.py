"""What changes from epoch to epoch."""

from dataclasses import dataclass
from typing import NamedTuple

WARM_UP_SHARE = 0.2
TEMPERATURES = (5.0, 1e-4)
GAMMAS = (1.0, 0.5)
MAX_RHO = 1e10


class Stage(NamedTuple):
    temperature: float  # τ
    gamma: float  # the share of θ that is π itself
    rho: float  # the penalty on h(C)²
    epsilon: float  # the Lagrange multiplier of h(C)


@dataclass
class Schedule:
    """After a warm-up, τ and γ fall geometrically until epoch `length`, and ρ doubles each epoch.

    `length` is the total that the run started with. Later epochs keep the last τ and γ.
    """

    length: int
    epsilon: float = 0.0

    @property
    def warm_up(self) -> int:
        return int(WARM_UP_SHARE * self.length)

    def stage(self, done: int) -> Stage:
        """The values for the epoch that follows `done` others."""
        moved = max(done - self.warm_up, 0)
        progress = min(moved / max(self.length - 1 - self.warm_up, 1), 1.0)
        temperature, gamma = (first * (last / first) ** progress for first, last in (TEMPERATURES, GAMMAS))
        return Stage(temperature, gamma, min(2.0 ** min(moved, 100), MAX_RHO), self.epsilon)

    def finish_epoch(self, done: int, cyclicity: float) -> None:
        """ε ← ε + ρ h(C)."""
        if done >= self.warm_up:
            self.epsilon += self.stage(done).rho * cyclicity
