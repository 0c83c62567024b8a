"""The Gibbs kernel by token for independent children, and for sequences."""

from arrays cimport cnp, int32_t, intp, random, zeros
from emissions cimport Emissions, count_word, denominator, multiply_frame, new_emissions, turn_to
from events cimport BOUNDARY, Events, LEFT, RIGHT, earlier_repeats, view_events
from machine cimport LOOK_AHEAD, prefetch, vectorised
from pairs cimport (
    CACHED_SLOTS, Pairs, by_head, by_outcome, count_events, multiply_predictive, new_pairs, pair_counts, prefetch_rows,
    totals,
)
from slots cimport Slots, Sweep, candidates, is_full, occupy, view_slots, view_sweep
from weights cimport FACTORS_BETWEEN_RESCALING, draw, rescale

cnp.import_array()

cdef struct Model:
    Events events
    Slots slots
    Pairs pairs
    Emissions emissions
    double *leaf


def sweep(call):
    """Redraw the classes of some nodes, stopping early if the slots run out.

    With the node's own counts removed, p(z = k | rest) is proportional to

        (n_kw + ρ) / (n_k + Vρ) · (n_ck + αβ_k) · Π_e (n_(k,s_e),o_e + αβ_o_e) / (n_(k,s_e) + α),

    where c is the context that draws the node, and e runs over the events that it heads, with side s_e and outcome
    o_e. Each factor counts the events before it. Any frame is one more factor.
    """
    cdef list owner = []
    cdef Model m
    cdef Sweep span = view_sweep(call)
    m.events, m.slots = view_events(call.events, call.state.z), view_slots(call.slots)
    m.pairs, m.emissions = new_pairs(owner, m.slots.count), new_emissions(owner, &m.events, call)
    m.leaf = <double *> zeros(owner, m.slots.count, sizeof(double))
    with nogil:
        redraw(&m, &span)
    return span.reached, pair_counts(&m.pairs, m.events.count)


cdef vectorised redraw(Model *m, Sweep *span) noexcept nogil:
    cdef Events *events = &m.events
    cdef intp slot, node, tag, low, high
    count_events(&m.pairs, events, 0, events.count, 1)
    for slot in range(m.slots.count):
        m.leaf[slot] = leaf_factor(m, slot)
    for node in range(span.reached, span.last):
        tag = events.tag[node]
        if is_full(&m.slots, tag):
            return
        prefetch(events.z + events.parent[min(node + LOOK_AHEAD, span.last - 1)])
        turn_to(&m.emissions, events, node)
        count_node(m, node, -1)
        low, high = candidates(&m.slots, tag)
        if high - low > CACHED_SLOTS and node + 1 < span.last:
            prefetch_rows(&m.pairs, events, node + 1, low)
        conditional(m, node, low, span.weights + low, high - low)
        events.z[node] = low + draw(span.weights + low, high - low, random(span.rng))
        occupy(&m.slots, tag, events.z[node], span.rng)
        count_node(m, node, 1)
        span.reached = node + 1


cdef inline double leaf_factor(Model *m, intp slot) noexcept nogil:
    """What all nodes of this class share: the emission's denominator and, in a tree, the two stops."""
    cdef double size = m.emissions.size[slot], stop = size + m.slots.mass[BOUNDARY]
    cdef double left = totals(&m.pairs, LEFT)[slot] + m.slots.alpha, right = totals(&m.pairs, RIGHT)[slot] + m.slots.alpha
    if m.events.sequence:
        return 1 / denominator(&m.emissions, slot)
    return stop * stop / (denominator(&m.emissions, slot) * left * right)


cdef inline void count_node(Model *m, intp node, int change) noexcept nogil:
    cdef Events *events = &m.events
    cdef intp slot = events.z[node], side = events.own_side[node], parent = events.z[events.parent[node]]
    # The total of the node's own context stays: whichever class is drawn, that event is counted first.
    by_head(&m.pairs, side, parent)[slot] += change
    by_outcome(&m.pairs, side, slot)[parent] += change
    count_events(&m.pairs, events, events.headed[node], events.headed[node + 1], change)
    count_word(&m.emissions, node, slot, change)
    m.leaf[slot] = leaf_factor(m, slot)


cdef inline void conditional(Model *m, intp node, intp low, double *weights, intp count) noexcept nogil:
    cdef Events *events = &m.events
    cdef intp own_side = events.own_side[node], parent = events.z[events.parent[node]], k, side, start, event, outcome
    cdef intp stops = not events.sequence  # already in the leaf factor
    cdef const int32_t *drawn = by_head(&m.pairs, own_side, parent)
    cdef double rho = m.emissions.rho, above, below
    for k in range(low, low + count):
        weights[k - low] = (m.emissions.of_word[k] + rho) * m.leaf[k] * (drawn[k] + m.slots.mass[k])
    multiply_frame(&m.emissions, node, low, count, weights)
    if events.headed[node + 1] - events.headed[node] == 2 * stops:
        return

    # Should the node take its parent's class, its own event is a customer in the context of its children.
    by_outcome(&m.pairs, own_side, parent)[parent] += 1
    for side in range(1 + stops):
        start = events.list_start[(1 + stops) * node + side]
        for event in range(start, events.list_start[(1 + stops) * node + side + 1] - stops):
            outcome = events.z[events.outcome[event]]
            above = m.slots.mass[outcome] + earlier_repeats(events, start, event)
            below = m.slots.alpha + stops + (event - start)
            multiply_predictive(
                weights, count, by_outcome(&m.pairs, side, outcome) + low, totals(&m.pairs, side) + low, above, below
            )
            if (event - start + 1) % (FACTORS_BETWEEN_RESCALING // 2) == 0:
                rescale(weights, count)
    by_outcome(&m.pairs, own_side, parent)[parent] -= 1
