"""A *sense* is the tokens of one word type that share a class. A type's senses are in order of their first nodes."""

from arrays cimport intp, uint32_t, zeros
from events cimport Events
from word_types cimport WordTypes, count_spelling

cdef struct Sense:
    uint32_t word_type, is_observed
    uint32_t start, size  # in `nodes`
    uint32_t touch_start, touches  # in `touched`

cdef struct Senses:
    intp count
    Sense *each
    uint32_t *nodes
    uint32_t *of_node  # `count` for the boundary
    uint32_t *touched  # the events that each takes part in, ascending


cdef inline Senses find_senses(list owner, const Events *events, WordTypes *types):
    """And count them in `types`."""
    cdef Senses s = Senses(
        0,
        <Sense *> zeros(owner, events.nodes + 1, sizeof(Sense)),
        <uint32_t *> zeros(owner, events.nodes, sizeof(uint32_t)),
        <uint32_t *> zeros(owner, events.nodes + 1, sizeof(uint32_t)),
        <uint32_t *> zeros(owner, 3 * events.count, sizeof(uint32_t)),
    )
    cdef uint32_t *latest = <uint32_t *> zeros(owner, types.slots, sizeof(uint32_t))  # each class's sense, from 1
    cdef intp node, slot, number, placed = 0
    cdef Sense *sense
    for node in range(events.nodes):
        slot = events.z[node]
        if not latest[slot] or s.each[latest[slot] - 1].word_type != types.type_of[node]:
            s.each[s.count].word_type = types.type_of[node]
            count_spelling(types, types.type_of[node], slot, 1)
            s.count += 1
            latest[slot] = s.count
        s.of_node[node] = latest[slot] - 1
        sense = s.each + s.of_node[node]
        sense.size += 1
        types.tokens[slot] += 1
        if types.seed[node]:
            sense.is_observed, types.class_seed[slot] = True, types.seed[node]
    s.of_node[events.nodes] = s.count
    for number in range(s.count):
        s.each[number].start, placed, s.each[number].size = placed, placed + s.each[number].size, 0
    for node in range(events.nodes):
        sense = s.each + s.of_node[node]
        s.nodes[sense.start + sense.size] = node
        sense.size += 1
    return s


cdef inline intp find_touched(Senses *s, const Events *e) noexcept nogil:
    """Returns the most events that one sense has."""
    cdef intp sense, event, head, previous, outcome, placed = 0, most = 0
    cdef int is_counted
    for is_counted in range(2):  # first to size the lists, and then to fill them
        for event in range(e.count):
            head, previous, outcome = s.of_node[e.head[event]], s.of_node[e.previous[event]], s.of_node[e.outcome[event]]
            _touch(s, head, event, is_counted)
            if previous != head:
                _touch(s, previous, event, is_counted)
            if outcome != head and outcome != previous:
                _touch(s, outcome, event, is_counted)
        for sense in range(s.count * (not is_counted)):
            s.each[sense].touch_start, placed = placed, placed + s.each[sense].touches
            most, s.each[sense].touches = max(most, s.each[sense].touches), 0
    return most


cdef inline void _touch(Senses *s, intp sense, intp event, bint is_counted) noexcept nogil:
    if sense < s.count:
        if is_counted:
            s.touched[s.each[sense].touch_start + s.each[sense].touches] = event
        s.each[sense].touches += 1
