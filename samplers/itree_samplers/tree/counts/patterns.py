"""The exact probability of a block's events, for every class that the block could take.

Write an event with a wildcard wherever a node of the block stands: that is its *pattern*. A cell pattern that occurs r
times contributes the rising factorial (n + αβ_o)_r, and a context pattern 1 / (n + α)_r, read along the pattern's
row of the counts. Two patterns can become one when the wildcard takes a class that they name. Those few cases are
then corrected, so that their events are counted one after another.
"""

import math
from typing import NamedTuple

import numpy as np

from itree_samplers.index import Index, find, intern, new_index
from itree_samplers.jit import allocating, inner, signed
from itree_samplers.tree.counts.slots import Slots
from itree_samplers.tree.counts.triples import (
    ALONG_HEAD,
    ALONG_OUTCOME,
    ALONG_PREVIOUS,
    CELL,
    CELLS_CONTEXT,
    CLASS_BITS,
    CONTEXT,
    Triples,
    record_key,
    row,
)

# Set in a class's bits: alone it is the wildcard, and with class k it marks where the wildcard and k fall together.
WILD = 1 << (CLASS_BITS - 1)
_CLASS_MASK = (1 << CLASS_BITS) - 1
# An event has two patterns, which name five classes at most.
_KEYS_PER_EVENT = 7
_LONGEST_PRODUCT = 6


class Patterns(NamedTuple):
    numbers: Index
    repeats: np.ndarray  # by pattern
    record: np.ndarray  # by pattern: a record that it matches, for finding its row
    product: np.ndarray  # (slots,) the part of each weight that is not yet in its logarithm


@allocating
def new_patterns(most_events: int, slot_count: int) -> Patterns:
    capacity = _KEYS_PER_EVENT * most_events + 2
    return Patterns(
        new_index(capacity), np.zeros(capacity, np.int32), np.zeros(capacity, np.uint32), np.ones(slot_count)
    )


@inner
def buckets_for(event_count: int) -> int:
    """A small block uses only the start of the table, which stays in the cache and is quick to clear."""
    buckets = 2
    while buckets < 2 * (_KEYS_PER_EVENT * event_count + 2):
        buckets *= 2
    return buckets


@inner
def tally(
    patterns: Patterns, triples: Triples, cell: int, repeats: int, side: int, head: int, previous: int, outcome: int
) -> None:
    for key, record in (
        (record_key(CELL, side, head, previous, outcome), signed(cell)),
        (record_key(CELLS_CONTEXT, side, head, previous, 0), signed(triples.links[cell, CONTEXT])),
    ):
        pattern = intern(patterns.numbers, key)
        patterns.repeats[pattern] += repeats
        patterns.record[pattern] = record


@inner
def add_log_probabilities(
    patterns: Patterns, triples: Triples, slots: Slots, low: int, high: int, log_weights: np.ndarray
) -> None:
    """Add the tallied events' log probability to `log_weights[low:high]`, up to a constant, and clear the tally."""
    index = patterns.numbers
    patterns.product[low:high] = 1.0
    tallied = index.size[0]
    for pattern in range(1, tallied):
        _multiply_row(patterns, triples, slots, pattern, low, high, log_weights)
        head, previous, outcome = key_classes(index.keys[pattern])
        for place, k in enumerate((head, previous, outcome)):
            if low <= k < high and (place == 0 or k != head) and (place < 2 or k != previous):
                _count_in_turn(patterns, triples, slots, pattern, k, log_weights)
    for k in range(low, high):
        log_weights[k] += math.log(patterns.product[k])
    patterns.repeats[: index.size[0]] = 0
    index.buckets[:] = 0
    index.size[0] = 1


@inner
def key_classes(key: int) -> tuple[int, int, int]:
    return (key >> 2 * CLASS_BITS) & _CLASS_MASK, (key >> CLASS_BITS) & _CLASS_MASK, key & _CLASS_MASK


@inner
def is_cell(key: int) -> bool:
    return key >> (3 * CLASS_BITS + 3) == CELL


@inner
def replaced(key: int, old: int, new: int) -> int:
    for shift in range(0, 3 * CLASS_BITS, CLASS_BITS):
        if (key >> shift) & _CLASS_MASK == old:
            key += (new - old) << shift
    return key


@inner
def _multiply(patterns: Patterns, log_weights: np.ndarray, k: int, above: float, below: float, repeats: int) -> None:
    """Multiply weight k by (above)_r / (below)_r. Short products are much cheaper than logarithms."""
    if repeats > _LONGEST_PRODUCT:
        log_weights[k] += math.lgamma(above + repeats) - math.lgamma(above)
        log_weights[k] -= math.lgamma(below + repeats) - math.lgamma(below)
        return
    numerator, denominator = above, below
    for step in range(1, repeats):
        numerator *= above + step
        denominator *= below + step
    product = patterns.product[k] * numerator / denominator
    if not 1e-150 < product < 1e150:
        log_weights[k] += math.log(product)
        product = 1.0
    patterns.product[k] = product


@inner
def _multiply_row(
    patterns: Patterns, triples: Triples, slots: Slots, pattern: int, low: int, high: int, log_weights: np.ndarray
) -> None:
    """One pattern's factor, as if it met no other, relative to that of a class with no counts."""
    key, repeats, mass = patterns.numbers.keys[pattern], patterns.repeats[pattern], slots.mass
    head, previous, outcome = key_classes(key)
    wildcards = (head == WILD) + (previous == WILD) + (outcome == WILD)
    if outcome == WILD:
        for k in range(low, high):
            if mass[k]:
                _multiply(patterns, log_weights, k, mass[k], 1.0, repeats)
    if wildcards == 1:
        along = ALONG_HEAD if head == WILD else ALONG_PREVIOUS if previous == WILD else ALONG_OUTCOME
        for entry in range(*row(triples, patterns.record[pattern], along)):
            slot, count = triples.entries[entry, 0], triples.counts[triples.entries[entry, 1]]
            if count:
                _multiply_count(patterns, slots, log_weights, key, signed(slot), count, repeats)
    elif wildcards > 1:
        for k in range(low, high):
            count = triples.counts[find(triples.records, replaced(key, WILD, k))]
            if count:
                _multiply_count(patterns, slots, log_weights, key, k, count, repeats)


@inner
def _multiply_count(
    patterns: Patterns, slots: Slots, log_weights: np.ndarray, key: int, k: int, count: int, repeats: int
) -> None:
    above, below = slots.alpha, slots.alpha + count
    if is_cell(key):
        outcome = key & _CLASS_MASK
        below = slots.mass[k if outcome == WILD else outcome]
        above = below + count
    _multiply(patterns, log_weights, k, above, below, repeats)


@inner
def _count_in_turn(
    patterns: Patterns, triples: Triples, slots: Slots, pattern: int, k: int, log_weights: np.ndarray
) -> None:
    """Correct weight k for the patterns before this one that become the same record when the wildcard is k."""
    index, repeats = patterns.numbers, patterns.repeats
    key = index.keys[pattern]
    general = replaced(key, k, WILD)
    group = intern(index, replaced(general, WILD, WILD + k))
    # The group's one member that does not name k is never visited for k, so it counts as the first.
    earlier = repeats[group] if repeats[group] else repeats[find(index, general)]
    repeats[group] = earlier + repeats[pattern]
    if earlier:
        record = replaced(key, WILD, k)
        count = triples.counts[find(triples.records, record)]
        start = count + (slots.mass[record & _CLASS_MASK] if is_cell(key) else slots.alpha)
        above, below = (start + earlier, start) if is_cell(key) else (start, start + earlier)
        _multiply(patterns, log_weights, k, above, below, repeats[pattern])
