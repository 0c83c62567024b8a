"""The Gibbs kernel by sense, for independent and Markov children and for sequences."""

from arrays cimport cnp, intp
from machine cimport vectorised
from senses cimport Sense
from slots cimport Sweep, view_sweep
from triples cimport triple_counts
from type_model cimport TypeModel, count_all_events, has_room, propose, settle, slot_of, start_blocks, start_model

cnp.import_array()


def sweep(call):
    """Redraw the classes of some senses, stopping early if slots or records run out.

    With the sense's counts removed, p(class = k | rest) is proportional to its emission (`log_emission`) times

        Π_cells (n_cell + αβ_o)_r / Π_contexts (n_context + α)_r,

    where r counts the sense's events in each once it has class k.
    """
    cdef list owner = []
    cdef TypeModel m
    cdef Sweep span = view_sweep(call)
    start_model(&m, owner, call.events, call.word_types, call.state.z, call.slots, call.capacity)
    cdef Sense *first = start_blocks(&m, owner, &span)
    with nogil:
        redraw(&m, first, &span)
    return span.reached, triple_counts(&m.triples)


cdef vectorised redraw(TypeModel *m, Sense *sense, Sweep *span) noexcept nogil:
    cdef intp old
    if not count_all_events(m):
        return
    while span.reached < span.last and has_room(m, sense):
        if not sense.is_observed:
            old = slot_of(m, sense)
            settle(m, sense, old, propose(m, sense, span))
        span.reached += sense.size
        sense += 1
