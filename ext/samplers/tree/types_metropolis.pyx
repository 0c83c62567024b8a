"""The Metropolis–Hastings kernel by word type, for simultaneous children."""

from libc.math cimport log

from arrays cimport bitgen_t, cnp, intp, random, zeros
from index cimport find
from pairs cimport pair_counts
from seating cimport (
    Seating, can_reseat, chance_to_join, customers_of, dish_key, dish_of, log_any_table, new_seating, restaurant_of,
    seat, seat_again, unseat,
)
from senses cimport Sense
from slots cimport Sweep, view_sweep
from type_model cimport (
    Proposal, TypeModel, assign, count_all_events, has_room, propose, settle, slot_of, start_blocks, start_model,
)


cnp.import_array()

cdef struct Lists:  # those that a type has a part in
    intp count
    intp *number
    intp *old_table


def sweep(call):
    """Reseat every list, then offer each of some types a move. It stops early if a table runs out.

    A type's many lists cannot be summed over all their seatings. So k′ is proposed from the conditional q of
    independent children, and its lists are seated one by one, with W the product of their predictives. The move is
    taken with probability min(1, [W(k′) / q(k′)] / [W(k) / q(k)]), where the emission cancels. This is exact.
    """
    cdef list owner = []
    cdef TypeModel m
    cdef Sweep span = view_sweep(call)
    start_model(&m, owner, call.events, call.word_types, call.state.z, call.slots, call.capacity)
    cdef Seating seating = new_seating(owner, &m.events, &m.slots, call.state)
    cdef intp most = m.events.lists
    cdef Lists lists = Lists(0, <intp *> zeros(owner, most, sizeof(intp)), <intp *> zeros(owner, most, sizeof(intp)))
    cdef Sense *first = start_blocks(&m, owner, &span)
    with nogil:
        if count_all_events(&m):
            move_types(&m, first, &seating, &lists, &span)
    return span.reached, pair_counts(&seating.pairs, m.events.count)


cdef void move_types(TypeModel *m, Sense *sense, Seating *seating, Lists *lists, Sweep *span) noexcept nogil:
    cdef intp which, old
    cdef Proposal new
    if span.reached == 0:
        for which in range(m.events.lists):
            unseat(seating, which)
            seat_by_chance(seating, which, span.rng)
    while span.reached < span.last:
        find_lists(m, sense, lists)
        if not has_room(m, sense) or not can_reseat(seating, lists.count):
            return
        if not sense.is_observed:
            old = slot_of(m, sense)
            new = propose(m, sense, span)
            if new.slot != old and not try_move(m, seating, lists, sense, old, new.slot, span.rng):
                new.slot = old
            settle(m, sense, old, new)
        span.reached += sense.size
        sense += 1


cdef inline void find_lists(TypeModel *m, const Sense *sense, Lists *lists) noexcept nogil:
    cdef intp event, which
    lists.count = 0
    for event in m.senses.touched[sense.touch_start : sense.touch_start + sense.touches]:
        which = m.events.list_of[event]
        if lists.count == 0 or lists.number[lists.count - 1] != which:
            lists.number[lists.count] = which
            lists.count += 1


cdef bint try_move(TypeModel *m, Seating *seating, Lists *lists, const Sense *sense, intp old, intp new, bitgen_t *rng) noexcept nogil:
    """If it is refused, every list is back at its table."""
    cdef double log_ratio = m.patterns.log_weights[old] - m.patterns.log_weights[new]
    cdef intp place
    assign(m, sense, old)
    for place in reversed(range(lists.count)):
        lists.old_table[place] = seating.table_of[lists.number[place]]
        unseat(seating, lists.number[place])
        log_ratio -= log_predictive(seating, lists.number[place])
    assign(m, sense, new)
    for place in range(lists.count):
        log_ratio += log_predictive(seating, lists.number[place])
        seat_by_chance(seating, lists.number[place], rng)
    if log(random(rng)) < log_ratio:
        return True
    for place in reversed(range(lists.count)):
        unseat(seating, lists.number[place])
    assign(m, sense, old)
    for place in range(lists.count):
        seat_again(seating, lists.number[place], lists.old_table[place])
    return False


cdef inline double log_predictive(Seating *s, intp which) noexcept nogil:
    cdef intp customers = customers_of(s, find(&s.dishes, dish_key(s.events, which)))
    return log_any_table(s, which, customers) - log(s.total[restaurant_of(s.events, which)] + s.zeta)


cdef inline void seat_by_chance(Seating *s, intp which, bitgen_t *rng) noexcept nogil:
    cdef intp dish = dish_of(s, which)
    seat(s, which, dish, chance_to_join(s, which, dish), rng)
