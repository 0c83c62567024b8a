"""`Events`, as in tree/events.py."""

from arrays cimport intp, uint32_t, uint32s

cdef enum:
    BOUNDARY = 0
    LEFT = 0
    RIGHT = 1
    CLASS_BITS = 19
    CLASS_MASK = (1 << CLASS_BITS) - 1

cdef struct Events:
    intp nodes, count, lists
    bint sequence
    uint32_t *word
    uint32_t *tag
    uint32_t *own
    uint32_t *own_side
    uint32_t *parent
    uint32_t *before
    uint32_t *after
    uint32_t *headed
    uint32_t *head
    uint32_t *previous
    uint32_t *outcome
    uint32_t *side
    uint32_t *list_of
    uint32_t *list_start
    uint32_t *z  # the state's: each node's slot


cdef inline Events view_events(e, z):
    return Events(
        len(e.word), len(e.head), len(e.list_start) - 1, e.sequence,
        uint32s(e.word), uint32s(e.tag), uint32s(e.own), uint32s(e.own_side), uint32s(e.parent), uint32s(e.before),
        uint32s(e.after), uint32s(e.headed), uint32s(e.head), uint32s(e.previous), uint32s(e.outcome), uint32s(e.side),
        uint32s(e.list_of), uint32s(e.list_start), uint32s(z),
    )


cdef inline intp earlier_repeats(const Events *events, intp first, intp event) noexcept nogil:
    """How many of the events from `first` up to `event` have its outcome."""
    cdef intp repeats = 0, earlier = first
    while earlier < event:
        repeats += events.z[events.outcome[earlier]] == events.z[events.outcome[event]]
        earlier += 1
    return repeats


cdef inline bint is_childless(const Events *events, intp which) noexcept nogil:
    return events.list_start[which + 1] == events.list_start[which] + 1
