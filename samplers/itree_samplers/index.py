"""A hash table that numbers 64-bit keys in order of arrival. It allocates nothing once made."""

from typing import NamedTuple

import numpy as np

from itree_samplers.jit import allocating, inner, signed

# Number 0 belongs to no key. Arrays indexed by these numbers keep a zero there, so a miss reads as a zero count.
ABSENT = 0


class Index(NamedTuple):
    buckets: np.ndarray  # open addressing, at most half full
    keys: np.ndarray  # by number
    size: np.ndarray  # one element: the next number


@allocating
def new_index(capacity: int) -> Index:
    buckets = 2
    while buckets < 2 * capacity:
        buckets *= 2
    return Index(np.zeros(buckets, np.uint32), np.empty(capacity, np.int64), np.ones(1, np.int64))


@inner
def scramble(key: int) -> int:
    """The SplitMix64 finaliser: a bijection under which near keys look unrelated."""
    bits = np.uint64(key) + np.uint64(0x9E3779B97F4A7C15)
    bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return signed(bits ^ (bits >> np.uint64(31)))


@inner
def _bucket(index: Index, key: int) -> int:
    mask = len(index.buckets) - 1
    bucket = scramble(key) & mask
    while index.buckets[bucket] != ABSENT and index.keys[index.buckets[bucket]] != key:
        bucket = (bucket + 1) & mask
    return bucket


@inner
def find(index: Index, key: int) -> int:
    return index.buckets[_bucket(index, key)]


@inner
def intern(index: Index, key: int) -> int:
    """The key's number, which is new if the key is. The caller has checked `room`."""
    bucket = _bucket(index, key)
    if index.buckets[bucket] == ABSENT:
        index.buckets[bucket] = index.size[0]
        index.keys[index.size[0]] = key
        index.size[0] += 1
    return index.buckets[bucket]


@inner
def room(index: Index) -> int:
    return len(index.keys) - index.size[0]
