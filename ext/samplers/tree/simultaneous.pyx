"""The Gibbs kernel by token for simultaneous children."""

from libc.math cimport INFINITY, exp, log

from arrays cimport cnp, int32_t, int64_t, intp, random, uint32_t, zeros
from emissions cimport Emissions, count_word, denominator, multiply_frame, new_emissions, turn_to
from events cimport BOUNDARY, Events, earlier_repeats, is_childless, view_events
from index cimport ABSENT, Index, find, first_bucket, intern, new_index
from machine cimport LOOK_AHEAD, prefetch, vectorised
from pairs cimport CACHED_SLOTS, Pairs, by_head, by_outcome, multiply_predictive, pair_counts, prefetch_rows, totals
from rows cimport Entries, Entry, Row, append, new_entries
from seating cimport (
    HEAD_PLACE, Seating, can_reseat, chance_to_join, count_list, customers_of, dish_key, dish_of, key_part, log_add,
    log_any_table, log_new_table, new_seating, seat, unseat,
)
from slots cimport Slots, Sweep, candidates, is_full, occupy, view_slots, view_sweep
from weights cimport FACTORS_BETWEEN_RESCALING, draw, rescale


cnp.import_array()

cdef double LARGEST_LOG = 300

# A gap is a dish with one class left open. Its row has the classes that fill it, each with the dish that results.
cdef struct Gaps:
    Index index
    Row *rows
    Entries entries
    intp entered  # the dishes before this one are in their rows
    intp left  # how many more entries fit

cdef struct Model:
    Events events
    Slots slots
    Seating seating
    Emissions emissions
    Gaps gaps
    Row *fillers[3]  # of the node's gap in its left list, its right list and its siblings' list
    uint32_t *buckets[3]  # where those of a later node will be looked for
    intp guessed[3]  # and what was there
    double *factor
    double *denominator  # of the word, the frame and the node's two lists; each side of class k has n_k lists
    double *empty  # (side, slots) N_hl + ζ L_h(l) for the empty list


def sweep(call):
    """Redraw the classes of some nodes, each with the seats of its three lists. It stops early if a table runs out.

    A list l under head class h has the predictive r(l | h) = (N_hl + ζ L_h(l)) / (N_h + ζ), where N counts lists and
    L_h(l) is the probability of l as independent children, counted over tables. For a node with parent p and with its
    lists unseated, p(z = k | rest) is proportional to

        (n_kw + ρ) / (n_k + Vρ) · [(n_kf + a_f) / (n_k + Σa)]^copies
            · r(its siblings, with k in its place | p) · r(left list | k) · r(right list | k).

    For k = p two of these share a restaurant, and both seats of the first are summed over.
    """
    cdef list owner = []
    cdef Model m
    cdef Sweep span = view_sweep(call)
    m.events, m.slots = view_events(call.events, call.state.z), view_slots(call.slots)
    m.seating, m.emissions = new_seating(owner, &m.events, &m.slots, call.state), new_emissions(owner, &m.events, call)
    cdef intp count = m.slots.count, most = 3 * m.events.count, gap
    m.gaps = Gaps(new_index(owner, most), <Row *> zeros(owner, most, sizeof(Row)), new_entries(owner, most), 1, most - 1)
    m.factor = <double *> zeros(owner, count, sizeof(double))
    m.denominator = <double *> zeros(owner, count, sizeof(double))
    m.empty = <double *> zeros(owner, 2 * count, sizeof(double))
    for gap in range(3):
        m.buckets[gap], m.guessed[gap] = m.gaps.index.buckets, ABSENT
    with nogil:
        redraw(&m, &span)
    return span.reached, pair_counts(&m.seating.pairs, m.events.count)


cdef vectorised redraw(Model *m, Sweep *span) noexcept nogil:
    cdef Events *events = &m.events
    cdef Seating *seating = &m.seating
    cdef intp node, slot, which, tag, own, old, parent, low, high, each
    cdef intp lists[3]
    cdef intp dishes[3]
    cdef double log_scale, log_weight, chance, joins_with_parents_class = 0
    for which in range(events.lists):
        enter_gaps(m, which, seating.tables[seating.table_of[which]].dish)
    for slot in range(m.slots.count):
        refresh(m, slot)

    for node in range(span.reached, span.last):
        tag, own, old, parent = events.tag[node], events.own[node], events.z[node], events.z[events.parent[node]]
        lists[0], lists[1], lists[2] = events.list_of[own], 2 * node + events.side[own], 2 * node + 1 - events.side[own]
        if is_full(&m.slots, tag) or not can_reseat(seating, 3) or not can_enter(m, node, lists[0]):
            return
        prefetch_lists(m, node)
        turn_to(&m.emissions, events, node)
        for each in range(3):
            dishes[each] = unseat(seating, lists[each])
        count_word(&m.emissions, node, old, -1)
        refresh(m, old)

        low, high = candidates(&m.slots, tag)
        if high - low > CACHED_SLOTS and node + 3 < span.last:
            prefetch_rows(&seating.pairs, events, node + 1, low)
            prefetch_gaps(m, node)
        log_scale = conditional(m, node, low, high, span.weights)
        if low <= parent < high:
            events.z[node] = parent
            log_weight, joins_with_parents_class = with_parents_class(m, node, lists)
            span.weights[parent] = exp(min(log_weight - log_scale, LARGEST_LOG))
        slot = events.z[node] = low + draw(span.weights + low, high - low, random(span.rng))
        occupy(&m.slots, tag, slot, span.rng)

        count_word(&m.emissions, node, slot, 1)
        if slot != old:
            for each in range(3):
                dishes[each] = dish_of(seating, lists[each])
                enter_gaps(m, lists[each], dishes[each])
        for each in range(3):
            if each == 0 and slot == parent:
                chance = joins_with_parents_class
            else:
                chance = chance_to_join(seating, lists[each], dishes[each])
            seat(seating, lists[each], dishes[each], chance, span.rng)
        refresh(m, slot)
        refresh(m, parent)
        span.reached = node + 1


cdef inline void prefetch_lists(Model *m, intp node) noexcept nogil:
    """A node's siblings lie anywhere, and each step to their table is started a few nodes before the next."""
    cdef Events *e = &m.events
    cdef intp event, which, last = e.nodes - 1, far = e.own[min(node + 2 * LOOK_AHEAD, last)]
    cdef intp middle = e.list_of[e.own[min(node + LOOK_AHEAD, last)]], near = e.list_of[e.own[min(node + LOOK_AHEAD // 2, last)]]
    prefetch(e.list_of + far)
    prefetch(e.side + far)
    prefetch(e.head + far)
    prefetch(e.outcome + far)
    prefetch(e.list_start + middle)
    prefetch(m.seating.table_of + middle)
    prefetch(m.seating.customers.place + middle)
    prefetch(m.seating.tables + m.seating.table_of[near])
    for event in range(e.list_start[near], e.list_start[near + 1]):
        prefetch(e.z + e.outcome[event])
    prefetch(e.z + e.head[e.list_start[near]])
    for which in range(2 * node + 4, min(2 * node + 6, e.lists)):
        prefetch(m.seating.tables + m.seating.table_of[which])


cdef inline bint can_enter(Model *m, intp node, intp siblings) noexcept nogil:
    cdef Events *e = &m.events
    return m.gaps.left >= e.list_start[siblings + 1] - e.list_start[siblings] + e.headed[node + 1] - e.headed[node]


cdef inline void enter_gaps(Model *m, intp which, intp dish) noexcept nogil:
    """If the list's dish is new. The empty list is kept apart."""
    cdef Events *events = &m.events
    cdef intp start = events.list_start[which], side = events.side[start], place, slot, gap
    if dish < m.gaps.entered:
        return
    m.gaps.entered = dish + 1
    if is_childless(events, which):
        return
    for place in range(HEAD_PLACE, events.list_start[which + 1] - start - 1):
        slot = events.z[events.head[start] if place == HEAD_PLACE else events.outcome[start + place]]
        gap = intern(&m.gaps.index, m.seating.dishes.keys[dish] ^ key_part(side, place, slot))
        append(&m.gaps.entries, m.gaps.rows + gap, slot, dish)
        m.gaps.left -= 1


cdef inline void refresh(Model *m, intp k) noexcept nogil:
    """What all nodes of class k share."""
    cdef Pairs *pairs = &m.seating.pairs
    cdef double size = m.emissions.size[k], zeta = m.seating.zeta, stop
    cdef double below = denominator(&m.emissions, k) * (size + zeta) * (size + zeta)
    cdef intp side
    m.denominator[k] = 1 / below
    for side in range(2):
        stop = (by_outcome(pairs, side, BOUNDARY)[k] + m.slots.mass[<intp> BOUNDARY]) / (totals(pairs, side)[k] + m.slots.alpha)
        m.empty[side * m.slots.count + k] = m.seating.childless[2 * k + side] + zeta * stop


cdef inline intp customers_with(Model *m, const Row *fillers, intp slot) noexcept nogil:
    cdef Entry entry
    for entry in m.gaps.entries.cells[fillers.start : fillers.start + fillers.length]:
        if entry.slot == slot:
            return customers_of(&m.seating, entry.record)
    return 0


cdef inline intp customers_under(Model *m, intp which, intp head) noexcept nogil:
    """N_hl for one of the node's own lists."""
    if is_childless(&m.events, which):
        return m.seating.childless[2 * head + which % 2]
    return customers_with(m, m.fillers[which % 2], head)


cdef inline (double, double) with_parents_class(Model *m, intp node, const intp *lists) noexcept nogil:
    """The log weight of k = p, and the chance then that the siblings' list joins a table."""
    cdef Seating *s = &m.seating
    cdef intp siblings = lists[0], same_side = lists[1], other_side = lists[2], parent = m.events.z[node]
    cdef intp first = customers_with(m, m.fillers[2], parent), other = customers_under(m, other_side, parent)
    cdef intp second = customers_under(m, same_side, parent) + (dish_key(s.events, siblings) == dish_key(s.events, same_side))
    cdef double log_join = log(first) + log_any_table(s, same_side, second) if first else -INFINITY
    cdef double log_open = log_new_table(s, siblings)
    count_list(s, siblings, 1)
    log_open += log_any_table(s, same_side, second)
    count_list(s, siblings, -1)
    cdef double log_both = log_add(log_join, log_open)
    cdef double word = (m.emissions.of_word[parent] + m.emissions.rho) * m.denominator[parent]
    multiply_frame(&m.emissions, node, parent, 1, &word)
    return log_both + log_any_table(s, other_side, other) + log(word), exp(log_join - log_both)


cdef inline double conditional(Model *m, intp node, intp low, intp high, double *weights) noexcept nogil:
    """Fill in the weights of all classes but the parent's. Returns the log of the scale that they are in."""
    cdef Events *events = &m.events
    cdef Pairs *pairs = &m.seating.pairs
    cdef double *factor = m.factor
    cdef const double *mass = m.slots.mass
    cdef const double *empty
    cdef double rho = m.emissions.rho, log_factor, log_scale, above
    cdef intp own = events.own[node], siblings = events.list_of[own], start = events.list_start[siblings]
    cdef intp side = events.side[own], k, event, outcome
    cdef const int32_t *drawn = by_head(pairs, side, events.z[events.parent[node]])
    for k in range(3):
        m.fillers[k] = m.gaps.rows + find(&m.gaps.index, gap_key(events, node, k))

    # L_p of the siblings' list depends on k through one factor, if the node is counted last.
    for k in range(low, high):
        weights[k] = (m.emissions.of_word[k] + rho) * m.denominator[k]
        factor[k] = drawn[k] + mass[k]
    multiply_frame(&m.emissions, node, low, high - low, weights + low)
    for event in range(start, events.list_start[siblings + 1]):
        factor[events.z[events.outcome[event]]] += event != own
    log_factor = log_new_table(&m.seating, siblings) - log(factor[events.z[node]])
    log_scale = multiply_list(m, m.fillers[2], low, high, weights, log_factor)

    for side in range(2):
        if is_childless(events, 2 * node + side):
            empty = m.empty + side * m.slots.count
            for k in range(low, high):
                weights[k] *= empty[k]
            continue
        start, log_factor = events.list_start[2 * node + side], 0
        for k in range(low, high):
            factor[k] = m.seating.zeta
        for event in range(start, events.list_start[2 * node + side + 1]):
            outcome = events.z[events.outcome[event]]
            above = mass[outcome] + earlier_repeats(events, start, event)
            multiply_predictive(
                factor + low, high - low, by_outcome(pairs, side, outcome) + low, totals(pairs, side) + low,
                above, m.slots.alpha + (event - start),
            )
            if (event - start + 1) % FACTORS_BETWEEN_RESCALING == 0:
                log_factor += log(rescale(factor + low, high - low))
        log_scale += multiply_list(m, m.fillers[side], low, high, weights, log_factor)
    return log_scale


cdef inline int64_t gap_key(const Events *events, intp node, intp gap) noexcept nogil:
    """Of one of the node's lists, in the order of `fillers`, with the node left out."""
    cdef intp own = events.own[node], which = 2 * node + gap if gap < 2 else events.list_of[own]
    cdef intp start = events.list_start[which]
    return dish_key(events, which) ^ key_part(events.side[start], HEAD_PLACE if gap < 2 else own - start, events.z[node])


cdef inline void prefetch_gaps(Model *m, intp node) noexcept nogil:
    """A gap's classes are three dependent loads from its key, so each is started a node before the next."""
    cdef intp gap, number
    for gap in range(3):
        prefetch(m.gaps.entries.cells + m.gaps.rows[m.guessed[gap]].start)
        number = m.guessed[gap] = m.buckets[gap][0]
        prefetch(m.gaps.index.keys + number)
        prefetch(m.gaps.rows + number)
        m.buckets[gap] = first_bucket(&m.gaps.index, gap_key(&m.events, node + 3, gap))
        prefetch(m.buckets[gap])


cdef inline double multiply_list(Model *m, const Row *fillers, intp low, intp high, double *weights, double log_factor) noexcept nogil:
    """Multiply by N_hl + exp(log_factor) · factor, with each class in turn in a gap of the list. Returns a log scale."""
    cdef double *factor = m.factor
    cdef double total = 0, unit = exp(min(-log_factor, LARGEST_LOG)), served = 0
    cdef Entry entry
    cdef intp k
    if log_factor < -LARGEST_LOG:  # then any dish that is served sets the scale
        for entry in m.gaps.entries.cells[fillers.start : fillers.start + fillers.length]:
            served += customers_of(&m.seating, entry.record) * (low <= entry.slot < high)
        if served:
            for k in range(low, high):
                factor[k] *= exp(log_factor)
            log_factor, unit = 0, 1
    for entry in m.gaps.entries.cells[fillers.start : fillers.start + fillers.length]:
        factor[entry.slot] += unit * customers_of(&m.seating, entry.record)
    for k in range(low, high):
        weights[k] *= factor[k]
        total += weights[k]
    if 1e-60 < total < 1e60:
        return log_factor
    return log_factor + log(rescale(weights + low, high - low))
