"""Random streams that are cheap to start, so that each document and each word can have its own.

A stream is the state of SplitMix64 (Steele, Lea and Flood, 2014). A draw returns the next state beside its value.
"""

import math
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
from scipy.special import gammaincinv

from itree_samplers.jit import inner, lean, signed

_STEP, _FIRST, _SECOND = map(np.uint64, (0x9E3779B97F4A7C15, 0xBF58476D1CE4E5B9, 0x94D049BB133111EB))
_STRIPS = 4096
_FLAT_ENOUGH = 0.7  # the least ratio of the density at a strip's two ends


@inner
def _bits(stream: Any) -> tuple[Any, Any]:
    stream += _STEP
    mixed = (stream ^ stream >> np.uint64(30)) * _FIRST
    mixed = (mixed ^ mixed >> np.uint64(27)) * _SECOND
    return stream, mixed ^ mixed >> np.uint64(31)


@inner
def open_stream(seed: int, number: int) -> Any:
    return _bits(np.uint64(seed) + np.uint64(number) * _STEP)[1]


@inner
def uniform(stream: Any) -> tuple[Any, float]:
    """Strictly between 0 and 1."""
    stream, bits = _bits(stream)
    return stream, (signed(bits >> np.uint64(12)) + 0.5) * 2.0**-52


@lean
def gamma(stream: Any, shape: float) -> tuple[Any, float]:
    """Marsaglia and Tsang's (2000) method, on normals by Leva's (1992) ratio of uniforms."""
    boost = 1.0
    if shape < 1:
        stream, u = uniform(stream)
        boost, shape = u ** (1 / shape), shape + 1
    d = shape - 1 / 3
    while True:
        stream, u = uniform(stream)
        stream, v = uniform(stream)
        v = 1.7156 * (v - 0.5)
        x, y = u - 0.449871, abs(v) + 0.386595
        q = x * x + y * (0.196 * y - 0.25472 * x)
        if q > 0.27597 and (q > 0.27846 or v * v > -4 * u * u * math.log(u)):
            continue
        normal = v / u
        cube = (1 + normal / math.sqrt(9 * d)) ** 3
        stream, u = uniform(stream)
        if cube > 0 and (u < 1 - 0.0331 * normal**4 or math.log(u) < normal**2 / 2 + d * (1 - cube + math.log(cube))):
            return stream, boost * d * cube


class Strips(NamedTuple):
    """Gamma(shape), for a shape under 1, cut into strips of equal probability. In most the density is nearly flat."""

    shape: float
    steep: int  # the strips before this one are drawn from as one; 0 if none of this applies
    table: np.ndarray  # each strip's start, its width, and the density at its end over that at its start


@lru_cache(4)
def strips(shape: float) -> Strips:
    if not 0.005 <= shape < 1:
        return Strips(shape, 0, np.zeros((1, 3)))
    edges = gammaincinv(shape, np.arange(_STRIPS) / _STRIPS).clip(min=1e-300)
    flatness = (edges[1:] / edges[:-1]) ** (shape - 1) * np.exp(-np.diff(edges))
    steep = int(np.argmax((flatness > _FLAT_ENOUGH) & (edges[:-1] > 1e-300)))
    return Strips(shape, steep, np.column_stack([edges, np.append(np.diff(edges), 0), np.append(flatness, 0)]))


@inner
def strip_gamma(stream: Any, of: Strips) -> tuple[Any, float]:
    """An exact draw, which nearly always takes one random number and no logarithm."""
    if not of.steep:
        return gamma(stream, of.shape)
    stream, bits = _bits(stream)
    strip, mask = bits & np.uint64(_STRIPS - 1), np.uint64(2**26 - 1)
    along, height = signed(bits >> np.uint64(38)) * 2.0**-26, signed(bits >> np.uint64(12) & mask) * 2.0**-26
    if signed(strip) >= of.steep and height < of.table[strip, 2]:
        return stream, of.table[strip, 0] + along * of.table[strip, 1]
    return _by_rejection(stream, of, signed(strip), along, height)


@lean
def _by_rejection(stream: Any, of: Strips, strip: int, along: float, height: float) -> tuple[Any, float]:
    """The envelope is x^(shape − 1) in the steep strips, e^−x in the last, and flat in the others."""
    start = of.table[max(strip, of.steep), 0]
    while True:
        if strip < of.steep:
            x = start * along ** (1 / of.shape)
            accept = math.exp(-x)
        elif strip == _STRIPS - 1:
            x = start - math.log1p(-along)
            accept = (x / start) ** (of.shape - 1)
        else:
            x = start + along * of.table[strip, 1]
            accept = (x / start) ** (of.shape - 1) * math.exp(start - x)
        if height < accept:
            return stream, x
        stream, along = uniform(stream)
        stream, height = uniform(stream)
