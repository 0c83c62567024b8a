"""Gamma(shape), for a shape under 1, cut into strips of equal probability. In most the density is nearly flat."""

from functools import lru_cache
from typing import NamedTuple

import numpy as np
from scipy.special import gammaincinv

from itree_samplers.kernels.nested_words import LEAST_GAMMA, STRIP_COUNT

_FLAT_ENOUGH = 0.7  # the least ratio of the density at a strip's two ends


class Strips(NamedTuple):
    """The first strips may lie wholly under `LEAST_GAMMA`. Then come any steep ones, which are drawn from as one."""

    shape: float
    steep: int  # where those end; 0 if none of this applies
    floor: float  # (their start / their end)^shape
    edges: np.ndarray
    table: np.ndarray  # each strip's start, and the share of its draws that are surely accepted


@lru_cache(4)
def strips(shape: float) -> Strips:
    if not 0.005 <= shape < 1:
        return Strips(shape, 0, 0.0, np.zeros(1), np.zeros((1, 2), np.float32))
    edges = gammaincinv(shape, np.arange(STRIP_COUNT) / STRIP_COUNT).clip(min=1e-300)
    flatness = (edges[1:] / edges[:-1]) ** (shape - 1) * np.exp(-np.diff(edges))
    vanishing = np.count_nonzero(edges[1:] <= LEAST_GAMMA)
    steep = int(np.argmax((flatness > _FLAT_ENOUGH) & (edges[:-1] > LEAST_GAMMA)))
    flatness[:vanishing], flatness[vanishing:steep] = 1, 0
    table = np.column_stack([np.append(edges, 0).clip(min=LEAST_GAMMA), np.append(flatness, [0, 0])])
    return Strips(shape, steep, (edges[vanishing] / edges[steep]) ** shape, edges, table.astype(np.float32))
