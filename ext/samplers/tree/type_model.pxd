"""What the kernels share that move all tokens of a sense at once."""

from libc.math cimport INFINITY, exp, log1p

from arrays cimport intp, random, uint32_t, uint32s, zeros
from events cimport Events, view_events
from index cimport room
from machine cimport LOOK_AHEAD, prefetch
from patterns cimport Patterns, WILD, new_patterns, start_block, tally, weigh_block
from senses cimport Sense, Senses, find_senses, find_touched
from slots cimport Slots, Sweep, break_off, candidates, is_full, view_slots
from triples cimport RECORDS_PER_EVENT, Triples, cell_of, count_cell, new_triples
from weights cimport draw
from word_types cimport WordTypes, count_spelling, log_emission, view_word_types


cdef struct TypeModel:
    Events events  # whose `previous` is the boundary, unless children are Markov
    Slots slots
    WordTypes types
    Senses senses
    Triples triples
    Patterns patterns
    uint32_t *cell  # of each event

# A class that was drawn; the empty class that was on offer; and the other unused mass.
cdef struct Proposal:
    intp slot, empty
    double rest


cdef inline int start_model(TypeModel *m, list owner, events, word_types, z, slots, intp capacity) except -1:
    m.events, m.slots = view_events(events, z), view_slots(slots)
    m.events.previous = uint32s(word_types.previous)
    m.types, m.triples = view_word_types(owner, word_types, m.slots.count), new_triples(owner, capacity, m.slots.tag)
    m.senses = find_senses(owner, &m.events, &m.types)
    m.cell = <uint32_t *> zeros(owner, m.events.count, sizeof(uint32_t))
    return 0


cdef inline Sense *start_blocks(TypeModel *m, list owner, const Sweep *span) except NULL:
    """Returns the first sense to move. A sweep counts its way by their tokens."""
    m.patterns = new_patterns(owner, &m.triples, &m.slots, find_touched(&m.senses, &m.events))
    return m.senses.each + m.senses.of_node[m.senses.nodes[span.reached]]


cdef inline void find_cell(TypeModel *m, intp event) noexcept nogil:
    cdef Events *e = &m.events
    m.cell[event] = cell_of(&m.triples, e.side[event], e.z[e.head[event]], e.z[e.previous[event]], e.z[e.outcome[event]])


cdef inline bint count_all_events(TypeModel *m) noexcept nogil:
    """False if the records ran out."""
    cdef intp event
    for event in range(m.events.count):
        if room(&m.triples.index) < RECORDS_PER_EVENT:
            return False
        find_cell(m, event)
        count_cell(&m.triples, m.cell[event], 1)
    return True


cdef inline intp slot_of(const TypeModel *m, const Sense *sense) noexcept nogil:
    return m.events.z[m.senses.nodes[sense.start]]


cdef inline intp tag_of(const TypeModel *m, const Sense *sense) noexcept nogil:
    return m.events.tag[m.senses.nodes[sense.start]]


cdef inline bint has_room(const TypeModel *m, const Sense *sense) noexcept nogil:
    return room(&m.triples.index) >= RECORDS_PER_EVENT * sense.touches and not is_full(&m.slots, tag_of(m, sense))


cdef inline void assign(TypeModel *m, const Sense *sense, intp slot) noexcept nogil:
    cdef intp node
    for node in m.senses.nodes[sense.start : sense.start + sense.size]:
        m.events.z[node] = slot


cdef inline void _count_sense(TypeModel *m, const Sense *sense, intp slot, int change) noexcept nogil:
    count_spelling(&m.types, sense.word_type, slot, change)
    m.types.tokens[slot] += change * <intp> sense.size


cdef inline void _take_out(TypeModel *m, const Sense *sense) noexcept nogil:
    """Remove the sense's counts, and tally its events."""
    cdef Events *e = &m.events
    cdef intp place, event, ahead
    _count_sense(m, sense, slot_of(m, sense), -1)
    assign(m, sense, WILD)
    start_block(&m.patterns, sense.touches)
    for place in range(sense.touch_start, sense.touch_start + sense.touches):
        event, ahead = m.senses.touched[place], m.senses.touched[min(place + LOOK_AHEAD, 3 * e.count - 1)]
        prefetch(m.cell + ahead)
        prefetch(e.side + ahead)
        prefetch(e.head + ahead)
        prefetch(e.previous + ahead)
        prefetch(e.outcome + ahead)
        count_cell(&m.triples, m.cell[event], -1)
        tally(&m.patterns, m.cell[event], 1, e.side[event], e.z[e.head[event]], e.z[e.previous[event]], e.z[e.outcome[event]])


cdef inline Proposal propose(TypeModel *m, const Sense *sense, Sweep *span) noexcept nogil:
    """Remove the sense's counts and draw its class, which no other sense of its word may have.

    A sense's weight is not linear in β_k, so the empty classes cannot be summed over. One stands for them all, as in
    Neal's Algorithm 8: the sense's own if it was alone there, else one picked in proportion to β. Its weight is
    multiplied by the whole unused mass over its own.
    """
    cdef Slots *slots = &m.slots
    cdef double *weights = span.weights
    cdef intp old = slot_of(m, sense), tag = tag_of(m, sense), free = slots.free[tag]
    cdef intp empty = -1, low, high, k
    cdef const Sense *other = m.senses.each + m.senses.of_node[m.types.start[sense.word_type]]
    cdef double rest = 0, largest = -INFINITY
    _take_out(m, sense)
    if slots.infinite and m.types.tokens[old] == 0:
        empty, rest, slots.mass[free] = old, slots.mass[free], 0
    elif slots.infinite:
        empty, rest = free, break_off(slots, free, span.rng)

    low, high = candidates(slots, tag)
    weigh_block(&m.patterns, low, high)
    for k in range(low, high):
        weights[k] = m.patterns.log_weights[k] + log_emission(&m.types, sense.word_type, sense.size, k) if slots.mass[k] else -INFINITY
    while other.size and other.word_type == sense.word_type:
        if other != sense:
            weights[slot_of(m, other)] = -INFINITY
        other += 1
    if slots.infinite and slots.mass[empty]:
        weights[empty] += log1p(rest / slots.mass[empty]) - m.types.class_cost
    for k in range(low, high):
        largest = max(largest, weights[k])
    for k in range(low, high):
        weights[k] = exp(weights[k] - largest) if weights[k] - largest > -700 else 0
    return Proposal(low + draw(weights + low, high - low, random(span.rng)), empty, rest)


cdef inline void settle(TypeModel *m, const Sense *sense, intp old, Proposal new) noexcept nogil:
    """Count the sense in its new class. An empty class that it did not take goes back into the unused mass."""
    cdef Slots *slots = &m.slots
    cdef intp tag = tag_of(m, sense), event
    if slots.infinite:
        if new.slot != new.empty:
            new.rest, slots.mass[new.empty] = new.rest + slots.mass[new.empty], 0
        elif new.slot == slots.free[tag]:
            slots.free[tag] += 1
        slots.mass[slots.free[tag]] = new.rest
    assign(m, sense, new.slot)
    _count_sense(m, sense, new.slot, 1)
    for event in m.senses.touched[sense.touch_start : sense.touch_start + sense.touches]:
        if new.slot != old:
            find_cell(m, event)
        count_cell(&m.triples, m.cell[event], 1)
