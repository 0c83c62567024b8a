"""Counts of events whose context is a head's class and a side, kept with either class innermost."""

from arrays cimport int32_t, int64_t, int64s, intp, new_int64s, zeros
from events cimport BOUNDARY, Events
from machine cimport prefetch
from weights cimport LANES

cdef enum:
    CACHED_SLOTS = 128  # up to this many classes, the tables stay in the cache by themselves

cdef struct Pairs:
    intp slots
    int32_t *_by_head
    int32_t *_by_outcome
    int32_t *_total


cdef inline Pairs new_pairs(list owner, intp slots):
    cdef intp cells = 2 * slots * slots
    return Pairs(
        slots,
        <int32_t *> zeros(owner, cells, sizeof(int32_t)),
        <int32_t *> zeros(owner, cells, sizeof(int32_t)),
        <int32_t *> zeros(owner, 2 * slots, sizeof(int32_t)),
    )


cdef inline int32_t *by_head(const Pairs *pairs, intp side, intp head) noexcept nogil:
    """The count of each outcome."""
    return pairs._by_head + (side * pairs.slots + head) * pairs.slots


cdef inline int32_t *by_outcome(const Pairs *pairs, intp side, intp outcome) noexcept nogil:
    """Its count under each head."""
    return pairs._by_outcome + (side * pairs.slots + outcome) * pairs.slots


cdef inline int32_t *totals(const Pairs *pairs, intp side) noexcept nogil:
    """The events under each head."""
    return pairs._total + side * pairs.slots


cdef inline void count_events(Pairs *pairs, const Events *events, intp first, intp last, int change) noexcept nogil:
    cdef intp event, side, head, outcome
    for event in range(first, last):
        side, head, outcome = events.side[event], events.z[events.head[event]], events.z[events.outcome[event]]
        by_head(pairs, side, head)[outcome] += change
        by_outcome(pairs, side, outcome)[head] += change
        totals(pairs, side)[head] += change


cdef inline void multiply_predictive(
    double *weights, intp count, const int32_t *cell, const int32_t *total, double above, double below
) noexcept nogil:
    cdef intp k
    for k in range(count):
        weights[k] *= (cell[k] + above) / (total[k] + below)


cdef inline void prefetch_rows(const Pairs *pairs, const Events *events, intp node, intp low) noexcept nogil:
    """Start each row that the node will read, which the processor then follows, and the counts that it will change."""
    cdef intp slot = events.z[node], event, outcome, block
    cdef intp side = events.own_side[node], parent = events.z[events.parent[node]]
    prefetch(by_head(pairs, side, parent) + slot)
    prefetch(by_outcome(pairs, side, slot) + parent)
    for block in range(CACHED_SLOTS // LANES):
        prefetch(by_head(pairs, side, parent) + low + block * LANES)
    for event in range(events.headed[node], events.headed[node + 1]):
        side, outcome = events.side[event], events.z[events.outcome[event]]
        prefetch(by_head(pairs, side, slot) + outcome)
        prefetch(by_outcome(pairs, side, outcome) + slot)
        if outcome != BOUNDARY:
            for block in range(CACHED_SLOTS // LANES):
                prefetch(by_outcome(pairs, side, outcome) + low + block * LANES)


cdef inline tuple pair_counts(const Pairs *pairs, intp event_count):
    """The fields of `Counts`."""
    cdef intp most = min(event_count, 2 * pairs.slots * pairs.slots) + 1, cells = 0, contexts = 0, side, head, k
    found = new_int64s(most), new_int64s(most), new_int64s(2 * pairs.slots)
    cdef int64_t *cell = int64s(found[0])
    cdef int64_t *outcome = int64s(found[1])
    cdef int64_t *context = int64s(found[2])
    cdef const int32_t *row
    for side in range(2):
        for head in range(pairs.slots):
            if totals(pairs, side)[head]:
                context[contexts], row = totals(pairs, side)[head], by_head(pairs, side, head)
                contexts += 1
                for k in range(pairs.slots):
                    cell[cells], outcome[cells] = row[k], k
                    cells += row[k] > 0
    return found[0][:cells], found[1][:cells], found[2][:contexts]
