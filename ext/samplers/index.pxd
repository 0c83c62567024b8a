"""A hash table that numbers 64-bit keys in order of arrival. It allocates nothing once made."""

from arrays cimport int64_t, intp, uint32_t, uint64_t, zeros

cdef enum:
    ABSENT = 0  # the number of no key; arrays by number keep a zero there, so a miss reads as a zero count

cdef struct Index:
    uint32_t *buckets  # open addressing, at most half full
    int64_t *keys  # by number
    intp mask, capacity
    intp size  # the next number


cdef inline intp buckets_for(intp capacity) noexcept nogil:
    cdef intp buckets = 2
    while buckets < 2 * capacity:
        buckets *= 2
    return buckets


cdef inline Index new_index(list owner, intp capacity):
    cdef intp buckets = buckets_for(capacity)
    return Index(
        <uint32_t *> zeros(owner, buckets, sizeof(uint32_t)),
        <int64_t *> zeros(owner, capacity, sizeof(int64_t)),
        buckets - 1,
        capacity,
        1,
    )


cdef inline int64_t scramble(int64_t key) noexcept nogil:
    """The SplitMix64 finaliser: a bijection under which near keys look unrelated."""
    cdef uint64_t bits = <uint64_t> key + 0x9E3779B97F4A7C15ULL
    bits = (bits ^ bits >> 30) * 0xBF58476D1CE4E5B9ULL
    bits = (bits ^ bits >> 27) * 0x94D049BB133111EBULL
    return <int64_t> (bits ^ bits >> 31)


cdef inline intp _bucket(const Index *index, int64_t key) noexcept nogil:
    cdef intp bucket = scramble(key) & index.mask
    while index.buckets[bucket] != ABSENT and index.keys[index.buckets[bucket]] != key:
        bucket = (bucket + 1) & index.mask
    return bucket


cdef inline uint32_t *first_bucket(const Index *index, int64_t key) noexcept nogil:
    """Where the key most likely is."""
    return index.buckets + (scramble(key) & index.mask)


cdef inline intp find(const Index *index, int64_t key) noexcept nogil:
    return index.buckets[_bucket(index, key)]


cdef inline intp intern(Index *index, int64_t key) noexcept nogil:
    """The key's number, which is new if the key is. The caller has checked `room`."""
    cdef intp bucket = _bucket(index, key)
    if index.buckets[bucket] == ABSENT:
        index.buckets[bucket], index.keys[index.size] = index.size, key
        index.size += 1
    return index.buckets[bucket]


cdef inline intp room(const Index *index) noexcept nogil:
    return index.capacity - index.size
