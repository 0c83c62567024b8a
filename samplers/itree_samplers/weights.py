"""Vectors of unnormalised probabilities, whose length is a multiple of `LANES`."""

import numpy as np

from itree_samplers.jit import inner

# Whole blocks of this size leave the vectorised loops no scalar remainder.
LANES = 16
# So many factors can be multiplied in before a weight could leave the range of a float.
FACTORS_BETWEEN_RESCALING = 8


@inner
def rescale(weights: np.ndarray) -> float:
    """Divide by the sum, and return it."""
    total = 0.0
    for k in range(len(weights)):
        total += weights[k]
    for k in range(len(weights)):
        weights[k] /= total
    return total


@inner
def draw(weights: np.ndarray, uniform: float) -> int:
    """The index k with probability weights[k] / Σ weights, found a block at a time."""
    total = 0.0
    for k in range(len(weights)):
        total += weights[k]
    left = uniform * total
    start = 0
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
