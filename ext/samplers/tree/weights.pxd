"""Vectors of unnormalised probabilities, whose length is a multiple of `LANES`."""

from arrays cimport intp

cdef enum:
    LANES = 16  # as in slots.py
    _STRIDE = 8 * LANES
    FACTORS_BETWEEN_RESCALING = 8  # so many can be multiplied in before a weight could leave the range of a float


cdef inline double total_of(const double *weights, intp count) noexcept nogil:
    cdef double total = 0
    cdef intp k
    for k in range(count // 2):  # two halves at once, so that an addition need not wait for the last
        total += weights[k] + weights[count // 2 + k]
    return total


cdef inline double rescale(double *weights, intp count) noexcept nogil:
    """Divide by the sum, and return it."""
    cdef double total = total_of(weights, count)
    cdef intp k
    for k in range(count):
        weights[k] /= total
    return total


cdef inline intp draw(const double *weights, intp count, double uniform) noexcept nogil:
    """The index k with probability weights[k] / Σ weights, found by strides, then blocks."""
    cdef double left = uniform * total_of(weights, count), part, running = 0
    cdef intp start = 0, chosen, k
    while start + _STRIDE < count:
        part = total_of(weights + start, _STRIDE)
        if left < part:
            break
        left -= part
        start += _STRIDE
    while start + LANES < count:
        part = total_of(weights + start, LANES)
        if left < part:
            break
        left -= part
        start += LANES
    chosen = start
    for k in range(LANES - 1):
        running += weights[start + k]
        chosen += running <= left
    while chosen > 0 and weights[chosen] == 0:  # rounding ran past the last positive weight
        chosen -= 1
    return chosen
