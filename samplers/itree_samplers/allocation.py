"""The proposal of every split–merge move: units are dealt to two sides by restricted Gibbs scans (Jain and Neal, 2004).

The scans run on a stand-in for the model, a product of Pólya urns. It need only be close, as the move is accepted by
the model's own joint.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from itree_samplers.kernels.urns import by_unit, number_urns, scan

_LAUNCH_SCANS = 3


class Draws(NamedTuple):
    """Some units' draws from one family of urns. A side's weight is Π_urns (prior)_count to the power `sign`."""

    unit: np.ndarray
    urn: np.ndarray  # any whole numbers
    prior: np.ndarray | float  # of each draw's urn
    sign: int = 1  # −1 for the totals that normalise


class Urns(NamedTuple):
    start: np.ndarray  # (units + 1,) unit u has entries start[u]:start[u + 1]
    urn: np.ndarray  # (entries,)
    repeats: np.ndarray  # (entries,)
    prior: np.ndarray  # (urns,)
    sign: np.ndarray  # (urns,)
    items: Any = None  # `Items` with a row for each unit, whose predictive is one more factor


def as_urns(units: int, families: Sequence[Draws]) -> Urns:
    urns, priors, sizes = [], [], list[int]()
    for family in families:
        urn, count = number_urns(family.urn)
        priors.append(np.empty(count))
        priors[-1][urn] = family.prior
        urns.append(sum(sizes) + urn)
        sizes.append(count)
    owners = np.concatenate([family.unit for family in families], dtype=np.int64)
    signs = np.array([family.sign for family in families], np.int8).repeat(sizes)
    return Urns(*by_unit(owners, np.concatenate(urns), units, sum(sizes)), np.concatenate(priors), signs)


class Allocation:
    """A launch state, which depends on the merged state alone, and the last scan from it."""

    def __init__(self, urns: Urns, order: np.ndarray, opens: np.ndarray, rng: np.random.Generator) -> None:
        """Units are visited in `order`. A group starts at each of `opens`, and is lifted out before it is dealt."""
        self._scanned, self._rng = (urns, order.astype(np.int64), np.append(opens, len(order)).astype(np.int64)), rng
        statistics = urns.items.emission.size(urns.items.values.shape[1]) if urns.items else 0
        self._launch, self._counts = np.full(len(order), -1, np.int8), np.zeros((len(urns.prior) + statistics, 2))
        for _ in range(1 + _LAUNCH_SCANS):
            scan(*self._scanned, self._counts, self._launch, None, rng)

    def draw(self) -> np.ndarray:
        """Whether each unit goes to the second side."""
        sides = self._launch.copy()
        scan(*self._scanned, self._counts.copy(), sides, None, self._rng)
        return sides > 0

    def log_probability(self, second: np.ndarray) -> float:
        """Of drawing this division, with its sides either way round."""
        ways = (
            scan(*self._scanned, self._counts.copy(), self._launch.copy(), sides.astype(np.int8), self._rng)
            for sides in (second, ~second)
        )
        return float(np.logaddexp.reduce(list(ways)))
