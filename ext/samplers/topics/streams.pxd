"""Random streams that are cheap to start, so that each document can have its own.

A stream is the state of SplitMix64 (Steele, Lea and Flood, 2014).
"""

from arrays cimport int64_t, uint64_t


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
