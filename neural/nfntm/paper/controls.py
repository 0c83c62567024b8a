"""What a schedule sets for an epoch."""

from typing import NamedTuple


class Controls(NamedTuple):
    temperature: float = 1.0  # τ
    gamma: float = 1.0  # the share of θ that is π itself
    rho: float = 0.0  # the penalty on h(C)²
    epsilon: float = 0.0  # the Lagrange multiplier of h(C)
