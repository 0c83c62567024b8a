"""Events as numbers that are equal where their classes are."""

from arrays cimport cnp, int64_t, int64s, intp, new_int64s
from events cimport CLASS_BITS, Events, view_events

cnp.import_array()


def event_keys(events, z, at, bint markov):
    """The fields of `EventKeys`, for the events `at`."""
    cdef Events e = view_events(events, z)
    found = new_int64s(len(at)), new_int64s(len(at)), new_int64s(len(at))
    cdef int64_t *chosen = int64s(at)
    cdef int64_t *context = int64s(found[0])
    cdef int64_t *cell = int64s(found[1])
    cdef int64_t *outcome = int64s(found[2])
    cdef intp place, event
    for place in range(len(at)):
        event = chosen[place]
        context[place], outcome[place] = 2 * e.z[e.head[event]] + e.side[event], e.z[e.outcome[event]]
        if markov:
            context[place] = context[place] << CLASS_BITS | e.z[e.previous[event]]
        cell[place] = context[place] << CLASS_BITS | outcome[place]
    return found
