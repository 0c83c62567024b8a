"""Vectors of unnormalised probabilities, whose length is a multiple of `LANES`."""

import numpy as np

from itree_samplers.jit import inner

# Whole blocks of this size leave the vectorised loops no scalar remainder.
LANES = 16
_STRIDE = 8 * LANES
# So many factors can be multiplied in before a weight could leave the range of a float.
FACTORS_BETWEEN_RESCALING = 8


@inner
def _sum(weights: np.ndarray) -> float:
    total = 0.0
    for k in range(len(weights)):
        total += weights[k]
    return total


@inner
def rescale(weights: np.ndarray) -> float:
    """Divide by the sum, and return it."""
    total = _sum(weights)
    for k in range(len(weights)):
        weights[k] /= total
    return total


@inner
def draw(weights: np.ndarray, uniform: float) -> int:
    """The index k with probability weights[k] / Σ weights, found by strides, then blocks."""
    left = uniform * _sum(weights)
    start = 0
    while start + _STRIDE < len(weights):
        stride_total = _sum(weights[start : start + _STRIDE])
        if left < stride_total:
            break
        left -= stride_total
        start += _STRIDE
    while start + LANES < len(weights):
        block = weights[start:]
        block_total = 0.0
        for k in range(LANES):
            block_total += block[k]
        if left < block_total:
            break
        left -= block_total
        start += LANES
    block = weights[start:]
    passed, running = 0, 0.0
    for k in range(LANES - 1):
        running += block[k]
        passed += running <= left
    chosen = start + passed
    while chosen > 0 and weights[chosen] == 0:  # rounding ran past the last positive weight
        chosen -= 1
    return chosen
