"""Random streams that are cheap to start, so that each document and each word can have its own.

A stream is the state of SplitMix64 (Steele, Lea and Flood, 2014).
"""

from libc.math cimport fabs, log, pow, sqrt

from arrays cimport *


cdef inline uint64_t bits_at(uint64_t stream, uint64_t steps) noexcept nogil:
    """The draw so many steps on."""
    cdef uint64_t mixed = stream + steps * 0x9E3779B97F4A7C15ULL
    mixed = (mixed ^ mixed >> 30) * 0xBF58476D1CE4E5B9ULL
    mixed = (mixed ^ mixed >> 27) * 0x94D049BB133111EBULL
    return mixed ^ mixed >> 31


cdef inline void skip(uint64_t *stream, uint64_t steps) noexcept nogil:
    stream[0] += steps * 0x9E3779B97F4A7C15ULL


cdef inline uint64_t open_stream(uint64_t seed, uint64_t number) noexcept nogil:
    return bits_at(seed, number + 1)


cdef inline double uniform(uint64_t *stream) noexcept nogil:
    """Strictly between 0 and 1."""
    skip(stream, 1)
    return (<int64_t> (bits_at(stream[0], 0) >> 12) + 0.5) / 4503599627370496.0


cdef inline double gamma(uint64_t *stream, double shape) noexcept nogil:
    """Marsaglia and Tsang's (2000) method, on normals by Leva's (1992) ratio of uniforms."""
    cdef double boost = 1, d, u, v, x, y, q, normal, square, cube
    if shape < 1:
        boost, shape = pow(uniform(stream), 1 / shape), shape + 1
    d = shape - 1.0 / 3
    while True:
        u = uniform(stream)
        v = 1.7156 * (uniform(stream) - 0.5)
        x, y = u - 0.449871, fabs(v) + 0.386595
        q = x * x + y * (0.196 * y - 0.25472 * x)
        if q > 0.27597 and (q > 0.27846 or v * v > -4 * u * u * log(u)):
            continue
        normal = v / u
        square, cube, u = normal * normal, 1 + normal / sqrt(9 * d), uniform(stream)
        cube *= cube * cube
        if cube > 0 and (u < 1 - 0.0331 * square * square or log(u) < square / 2 + d * (1 - cube + log(cube))):
            return boost * d * cube
