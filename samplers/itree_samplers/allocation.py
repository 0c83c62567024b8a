"""The proposal of every split–merge move: units are dealt to two sides by restricted Gibbs scans (Jain and Neal, 2004).

The scans run on a stand-in for the model, a product of Pólya urns. It need only be close, as the move is accepted by
the model's own joint.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy import sparse

from itree_samplers.jit import inner, kernel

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


def as_urns(units: int, families: Sequence[Draws]) -> Urns:
    urns, priors, signs, total = [], [], [], 0
    for family in families:
        distinct, urn = np.unique(family.urn, return_inverse=True)
        priors.append(np.empty(len(distinct)))
        priors[-1][urn] = family.prior
        urns.append(total + urn)
        signs.append(np.full(len(distinct), family.sign, np.int8))
        total += len(distinct)
    cells = np.concatenate([family.unit for family in families]), np.concatenate(urns)
    table = sparse.csr_array((np.ones(len(cells[0]), np.int32), cells), (units, total))
    layout = table.indptr.astype(np.int64), table.indices.astype(np.uint32), table.data
    return Urns(*layout, np.concatenate(priors), np.concatenate(signs))


class Allocation:
    """A launch state, which depends on the merged state alone, and the last scan from it."""

    def __init__(self, urns: Urns, order: np.ndarray, opens: np.ndarray, rng: np.random.Generator) -> None:
        """Units are visited in `order`. A group starts at each of `opens`, and is lifted out before it is dealt."""
        self._scanned, self._rng = (urns, order.astype(np.int64), np.append(opens, len(order)).astype(np.int64)), rng
        self._launch, self._counts = np.full(len(order), -1, np.int8), np.zeros((len(urns.prior), 2))
        for _ in range(1 + _LAUNCH_SCANS):
            _scan(*self._scanned, self._counts, self._launch, self._launch[:0], rng)

    def draw(self) -> np.ndarray:
        """Whether each unit goes to the second side."""
        sides = self._launch.copy()
        _scan(*self._scanned, self._counts.copy(), sides, sides[:0], self._rng)
        return sides > 0

    def log_probability(self, second: np.ndarray) -> float:
        """Of drawing this division, with its sides either way round."""
        ways = (
            _scan(*self._scanned, self._counts.copy(), self._launch.copy(), sides.astype(np.int8), self._rng)
            for sides in (second, ~second)
        )
        return float(np.logaddexp.reduce(list(ways)))


@kernel
def _scan(
    urns: Urns,
    order: np.ndarray,
    opens: np.ndarray,
    counts: np.ndarray,
    sides: np.ndarray,
    target: np.ndarray,
    rng: np.random.Generator,
) -> float:
    """Deal each unit to side s with probability ∝ Π_urns ((n_s + prior)_repeats)^sign, or to its `target` if given.

    Returns the log probability of the result. A little noise lets any division be proposed, and so be merged.
    """
    log_q, noise = 0.0, 0.05 / max(len(order), 1)
    for group in range(len(opens) - 1):
        units = order[opens[group] : opens[group + 1]]
        for unit in units:
            if sides[unit] >= 0:
                _count(urns, counts, unit, sides[unit], -1)
        for unit in units:
            chance = noise + (1 - 2 * noise) / (1 + _odds_of_first(urns, counts, unit))
            sides[unit] = target[unit] if len(target) else rng.random() < chance
            log_q += math.log(chance if sides[unit] else 1 - chance)
            _count(urns, counts, unit, sides[unit], 1)
    return log_q


@inner
def _count(urns: Urns, counts: np.ndarray, unit: int, side: int, change: int) -> None:
    for entry in range(urns.start[unit], urns.start[unit + 1]):
        counts[urns.urn[entry], side] += change * urns.repeats[entry]


@inner
def _odds_of_first(urns: Urns, counts: np.ndarray, unit: int) -> float:
    odds, log_odds = 1.0, 0.0
    for entry in range(urns.start[unit], urns.start[unit + 1]):
        urn, repeats = urns.urn[entry], urns.repeats[entry]
        above, below = counts[urn, 0] + urns.prior[urn], counts[urn, 1] + urns.prior[urn]
        if urns.sign[urn] < 0:
            above, below = below, above
        if repeats > 6:
            log_odds += math.lgamma(above + repeats) - math.lgamma(above)
            log_odds -= math.lgamma(below + repeats) - math.lgamma(below)
        else:
            for earlier in range(repeats):
                odds *= (above + earlier) / (below + earlier)
        if not 1e-100 < odds < 1e100:
            odds, log_odds = 1.0, log_odds + math.log(odds)
    return math.exp(min(log_odds + math.log(odds), 700.0)) if log_odds else odds
