"""The Gibbs kernel by word type, for independent and Markov children and for sequences."""

from arrays cimport cnp, intp
from machine cimport vectorised
from slots cimport Sweep, view_sweep
from triples cimport triple_counts
from type_model cimport TypeModel, count_all_events, has_room, propose, settle, slot_of, start_model

cnp.import_array()


def sweep(call):
    """Redraw the classes of some types, stopping early if slots or records run out.

    With the type's counts removed, p(class = k | rest) is proportional to its emission (`log_emission`) times

        Π_cells (n_cell + αβ_o)_r / Π_contexts (n_context + α)_r,

    where r counts the type's events in each once it has class k.
    """
    cdef list owner = []
    cdef TypeModel m
    cdef Sweep span = view_sweep(call)
    start_model(&m, owner, call.events, call.word_types, call.state.z, call.slots, call.capacity)
    with nogil:
        redraw(&m, &span)
    return span.reached, triple_counts(&m.triples)


cdef vectorised redraw(TypeModel *m, Sweep *span) noexcept nogil:
    cdef intp old
    if not count_all_events(m):
        return
    while span.reached < span.last and has_room(m, span.reached):
        old = slot_of(m, span.reached)
        settle(m, span.reached, old, propose(m, span.reached, span))
        span.reached += 1
