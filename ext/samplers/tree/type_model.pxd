"""What the kernels share that move all tokens of a word type at once."""

from libc.math cimport INFINITY, exp, log1p

from arrays cimport intp, random, uint32_t, uint32s, zeros
from events cimport Events, view_events
from index cimport room
from machine cimport LOOK_AHEAD, prefetch
from patterns cimport Patterns, WILD, new_patterns, start_block, tally, weigh_block
from slots cimport Slots, Sweep, break_off, candidates, is_full, view_slots
from triples cimport RECORDS_PER_EVENT, Triples, cell_of, count_cell, new_triples
from weights cimport draw
from word_types cimport WordTypes, count_type, count_word_types, log_emission


cdef struct TypeModel:
    Events events  # whose `previous` is the boundary, unless children are Markov
    Slots slots
    WordTypes types
    Triples triples
    Patterns patterns
    uint32_t *cell  # of each event

# A class that was drawn; the empty class that was on offer; and the other unused mass.
cdef struct Proposal:
    intp slot, empty
    double rest


cdef inline int start_model(TypeModel *m, list owner, events, word_types, z, slots, intp capacity) except -1:
    cdef intp most_events = (word_types.touch_start[1:] - word_types.touch_start[: len(word_types.spelling)]).max()
    m.events, m.slots = view_events(events, z), view_slots(slots)
    m.events.previous = uint32s(word_types.previous)
    m.types, m.triples = count_word_types(owner, word_types, m.events.z, m.slots.count), new_triples(owner, capacity, m.slots.tag)
    m.patterns = new_patterns(owner, &m.triples, &m.slots, most_events)
    m.cell = <uint32_t *> zeros(owner, m.events.count, sizeof(uint32_t))
    return 0


cdef inline void _find_cell(TypeModel *m, intp event) noexcept nogil:
    cdef Events *e = &m.events
    m.cell[event] = cell_of(&m.triples, e.side[event], e.z[e.head[event]], e.z[e.previous[event]], e.z[e.outcome[event]])


cdef inline bint count_all_events(TypeModel *m) noexcept nogil:
    """False if the records ran out."""
    cdef intp event
    for event in range(m.events.count):
        if room(&m.triples.index) < RECORDS_PER_EVENT:
            return False
        _find_cell(m, event)
        count_cell(&m.triples, m.cell[event], 1)
    return True


cdef inline intp slot_of(const TypeModel *m, intp word_type) noexcept nogil:
    return m.events.z[m.types.start[word_type]]


cdef inline bint has_room(const TypeModel *m, intp word_type) noexcept nogil:
    cdef intp records = RECORDS_PER_EVENT * (m.types.touch_start[word_type + 1] - m.types.touch_start[word_type])
    return room(&m.triples.index) >= records and not is_full(&m.slots, m.events.tag[m.types.start[word_type]])


cdef inline void assign(TypeModel *m, intp word_type, intp slot) noexcept nogil:
    cdef intp node
    for node in range(m.types.start[word_type], m.types.start[word_type + 1]):
        m.events.z[node] = slot


cdef inline void _take_out(TypeModel *m, intp word_type) noexcept nogil:
    """Remove the type's counts, and tally its events."""
    cdef Events *e = &m.events
    cdef intp first = m.types.touch_start[word_type], last = m.types.touch_start[word_type + 1], place, event, ahead
    count_type(&m.types, word_type, slot_of(m, word_type), -1)
    assign(m, word_type, WILD)
    start_block(&m.patterns, last - first)
    for place in range(first, last):
        event, ahead = m.types.touched[place], m.types.touched[min(place + LOOK_AHEAD, m.types.touches - 1)]
        prefetch(m.cell + ahead)
        prefetch(e.side + ahead)
        prefetch(e.head + ahead)
        prefetch(e.previous + ahead)
        prefetch(e.outcome + ahead)
        count_cell(&m.triples, m.cell[event], -1)
        tally(&m.patterns, m.cell[event], 1, e.side[event], e.z[e.head[event]], e.z[e.previous[event]], e.z[e.outcome[event]])


cdef inline Proposal propose(TypeModel *m, intp word_type, Sweep *span) noexcept nogil:
    """Remove the type's counts and draw its class.

    A type's weight is not linear in β_k, so the empty classes cannot be summed over. One stands for them all, as in
    Neal's Algorithm 8: the type's own if it was alone there, else one picked in proportion to β. Its weight is
    multiplied by the whole unused mass over its own.
    """
    cdef Slots *slots = &m.slots
    cdef double *weights = span.weights
    cdef intp old = slot_of(m, word_type), tag = m.events.tag[m.types.start[word_type]], free = slots.free[tag]
    cdef intp empty = -1, low, high, k
    cdef double rest = 0, largest = -INFINITY
    _take_out(m, word_type)
    if slots.infinite and m.types.tokens[old] == 0:
        empty, rest, slots.mass[free] = old, slots.mass[free], 0
    elif slots.infinite:
        empty, rest = free, break_off(slots, free, span.rng)

    low, high = candidates(slots, tag)
    weigh_block(&m.patterns, low, high)
    for k in range(low, high):
        weights[k] = m.patterns.log_weights[k] + log_emission(&m.types, word_type, k) if slots.mass[k] else -INFINITY
    if slots.infinite and slots.mass[empty]:
        weights[empty] += log1p(rest / slots.mass[empty]) - m.types.class_cost
    for k in range(low, high):
        largest = max(largest, weights[k])
    for k in range(low, high):
        weights[k] = exp(weights[k] - largest) if weights[k] - largest > -700 else 0
    return Proposal(low + draw(weights + low, high - low, random(span.rng)), empty, rest)


cdef inline void settle(TypeModel *m, intp word_type, intp old, Proposal new) noexcept nogil:
    """Count the type in its new class. An empty class that it did not take goes back into the unused mass."""
    cdef Slots *slots = &m.slots
    cdef intp tag = m.events.tag[m.types.start[word_type]], place
    if slots.infinite:
        if new.slot != new.empty:
            new.rest, slots.mass[new.empty] = new.rest + slots.mass[new.empty], 0
        elif new.slot == slots.free[tag]:
            slots.free[tag] += 1
        slots.mass[slots.free[tag]] = new.rest
    assign(m, word_type, new.slot)
    count_type(&m.types, word_type, new.slot, 1)
    for place in range(m.types.touch_start[word_type], m.types.touch_start[word_type + 1]):
        if new.slot != old:
            _find_cell(m, m.types.touched[place])
        count_cell(&m.triples, m.cell[m.types.touched[place]], 1)
