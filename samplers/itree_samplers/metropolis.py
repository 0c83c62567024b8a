"""What the Metropolis–Hastings moves of every model share."""

import math
from collections import Counter
from collections.abc import Iterable

import numpy as np
from scipy.special import betaln

_SHARPNESS = 12.0  # a partner whose cosine is higher by 0.2 is chosen eleven times as often


class Acceptance:
    """Counts each kind of move's proposals and acceptances."""

    def __init__(self) -> None:
        self._tried, self._taken = Counter[str](), Counter[str]()

    def note(self, move: str, taken: bool) -> None:
        self._tried[move] += 1
        self._taken[move] += taken

    def rates(self, moves: Iterable[str]) -> dict[str, float | None]:
        """The trace's columns. A move that was not tried has no rate."""
        return {f"{m}_acceptance": self._taken[m] / self._tried[m] if self._tried[m] else None for m in moves}


def log_uniform(rng: np.random.Generator) -> float:
    return -rng.exponential()


def partner_chances(cosines: np.ndarray, allowed: np.ndarray) -> np.ndarray:
    """The probability of choosing each as a partner, which favours the similar. All 0 if none is allowed."""
    weights = np.exp(_SHARPNESS * cosines.astype(float)) * allowed
    return weights / (weights.sum() or 1)


def log_beta_density(share: float, first: float, second: float) -> float:
    return (first - 1) * math.log(share) + (second - 1) * math.log1p(-share) - betaln(first, second)


def log_stick_split(gamma: float, share: float) -> float:
    """The change in a GEM(γ) stick's log density, with the Jacobian, when a weight b becomes `share` · b and the rest.

    The weights in use have the density γ^K Π_k b_k⁻¹ (1 − Σ_k b_k)^(γ − 1).
    """
    return math.log(gamma / (share * (1 - share)))
