"""The Gibbs kernel by token for Markov children."""

from arrays cimport cnp, int32_t, intp, random, uint32_t, zeros
from emissions cimport Emissions, count_word, denominator, new_emissions, turn_to
from events cimport BOUNDARY, Events, LEFT, RIGHT, is_childless, view_events
from index cimport room
from machine cimport LOOK_AHEAD, prefetch, vectorised
from rows cimport Entry, Row
from slots cimport Slots, Sweep, candidates, is_full, occupy, view_slots, view_sweep
from triples cimport (
    ALONG_HEAD, ALONG_OUTCOME, ALONG_PREVIOUS, CELL, CELLS_CONTEXT, RECORDS_PER_EVENT, Triples, cell_of, context_of,
    count_cell, count_of, new_triples, record_key, row_of, triple_counts,
)
from weights cimport FACTORS_BETWEEN_RESCALING, draw, rescale

cnp.import_array()

cdef struct Model:
    Events events
    Slots slots
    Triples triples
    Emissions emissions
    uint32_t *cell  # of each event
    int32_t *childless  # (slots, side) the lists that stop at once
    double *opening  # (4, slots) the dense factors, for each choice of which sides have no children


def sweep(call):
    """Redraw the classes of some nodes, stopping early if slots or records run out.

    Write q(o | h, a) = (n_hao + αβ_o) / (n_ha + α) on the side in question. For a node with parent p, between
    siblings a and b, and with its own counts removed, p(z = k | rest) is proportional to

        (n_kw + ρ) / (n_k + Vρ) · q(k | p, a) · q(b | p, k) · Π_e q(o_e | k, a_e),

    over the events e that it heads. Each factor counts the events before it. Where a context has no counts, q is β_o
    whatever k is; so one dense vector is corrected along sparse rows.
    """
    cdef list owner = []
    cdef Model m
    cdef Sweep span = view_sweep(call)
    m.events, m.slots = view_events(call.events, call.state.z), view_slots(call.slots)
    m.triples, m.emissions = new_triples(owner, call.capacity, m.slots.tag), new_emissions(owner, &m.events, call)
    m.cell = <uint32_t *> zeros(owner, m.events.count, sizeof(uint32_t))
    m.childless = <int32_t *> zeros(owner, 2 * m.slots.count, sizeof(int32_t))
    m.opening = <double *> zeros(owner, 4 * m.slots.count, sizeof(double))
    with nogil:
        redraw(&m, &span)
    return span.reached, triple_counts(&m.triples)


cdef vectorised redraw(Model *m, Sweep *span) noexcept nogil:
    cdef Events *events = &m.events
    cdef intp event, node, slot, tag, old, low, high
    if not find_cells(m, 0, events.count):
        return
    for event in range(events.count):
        count_cell(&m.triples, m.cell[event], 1)
    for node in range(events.nodes):
        count_childless(m, node, 1)
    for slot in range(m.slots.count):
        refresh_opening(m, slot)

    for node in range(span.reached, span.last):
        tag, old = events.tag[node], events.z[node]
        if is_full(&m.slots, tag):
            return
        if room(&m.triples.index) < RECORDS_PER_EVENT * (3 + events.headed[node + 1] - events.headed[node]):
            return
        prefetch_rows(m, node)
        turn_to(&m.emissions, events, node)
        count_node(m, node, -1)
        low, high = candidates(&m.slots, tag)
        conditional(m, node, low, high, span.weights)
        events.z[node] = low + draw(span.weights + low, high - low, random(span.rng))
        if events.z[node] != old:
            occupy(&m.slots, tag, events.z[node], span.rng)
            find_cells(m, events.own[node], events.own[node] + 2)
            find_cells(m, events.headed[node], events.headed[node + 1])
        count_node(m, node, 1)
        span.reached = node + 1


cdef inline void prefetch_rows(Model *m, intp node) noexcept nogil:
    """A row is three dependent loads from its event, so each is started a few nodes before the next."""
    cdef Events *events = &m.events
    cdef intp last = events.nodes - 1, event
    cdef intp far = min(node + LOOK_AHEAD, last), middle = min(node + LOOK_AHEAD // 2, last), near = min(node + 2, last)
    prefetch(m.cell + events.own[far])
    prefetch(events.z + events.parent[far])
    prefetch(m.triples.records + m.cell[events.own[middle]])
    prefetch(m.triples.records + m.cell[events.own[middle] + 1])
    for event in range(events.headed[middle], events.headed[middle + 1]):
        prefetch(m.triples.records + m.cell[event])
    prefetch(row_of(&m.triples, m.cell[events.own[near]], ALONG_OUTCOME))
    prefetch(row_of(&m.triples, m.cell[events.own[near] + 1], ALONG_PREVIOUS))
    for event in range(events.headed[near], events.headed[near + 1]):
        prefetch(row_of(&m.triples, m.cell[event], ALONG_HEAD))


cdef inline bint find_cells(Model *m, intp first, intp last) noexcept nogil:
    """False if the records ran out."""
    cdef Events *e = &m.events
    cdef intp event
    for event in range(first, last):
        if room(&m.triples.index) < RECORDS_PER_EVENT:
            return False
        m.cell[event] = cell_of(&m.triples, e.side[event], e.z[e.head[event]], e.z[e.previous[event]], e.z[e.outcome[event]])
    return True


cdef inline void count_childless(Model *m, intp node, int change) noexcept nogil:
    cdef intp side
    for side in range(2):
        m.childless[2 * m.events.z[node] + side] += change * is_childless(&m.events, 2 * node + side)


cdef inline void refresh_opening(Model *m, intp slot) noexcept nogil:
    """Every node opens one list a side, so both first contexts of class k hold n_k customers."""
    cdef double size = m.emissions.size[slot], stop = m.slots.mass[<intp> BOUNDARY]
    cdef double shared = 1 / (denominator(&m.emissions, slot) * (size + m.slots.alpha) * (size + m.slots.alpha))
    cdef double left = m.childless[2 * slot + LEFT] + stop, right = m.childless[2 * slot + RIGHT] + stop
    cdef intp width = m.slots.count
    m.opening[slot], m.opening[width + slot] = shared, shared * left
    m.opening[2 * width + slot], m.opening[3 * width + slot] = shared * right, shared * left * right


cdef inline void count_node(Model *m, intp node, int change) noexcept nogil:
    cdef intp event
    count_cell(&m.triples, m.cell[m.events.own[node]], change)
    count_cell(&m.triples, m.cell[m.events.own[node] + 1], change)
    for event in range(m.events.headed[node], m.events.headed[node + 1]):
        count_cell(&m.triples, m.cell[event], change)
    count_word(&m.emissions, node, m.events.z[node], change)
    count_childless(m, node, change)
    refresh_opening(m, m.events.z[node])


cdef inline void multiply_cells(double *weights, const Triples *triples, intp cell, intp along, double prior) noexcept nogil:
    """Multiply by (n + prior) / prior along the cell's row."""
    cdef Row *row = row_of(triples, cell, along)
    cdef Entry entry
    for entry in triples.entries.cells[row.start : row.start + row.length]:
        weights[entry.slot] *= 1 + triples.counts[entry.record] / prior


cdef inline void divide_contexts(double *weights, const Triples *triples, intp cell, intp along, double prior) noexcept nogil:
    """Divide by (n + prior) / prior along the row of the cell's context."""
    cdef Row *row = row_of(triples, context_of(triples, cell), along)
    cdef Entry entry
    for entry in triples.entries.cells[row.start : row.start + row.length]:
        weights[entry.slot] *= prior / (triples.counts[entry.record] + prior)


cdef inline void conditional(Model *m, intp node, intp low, intp high, double *weights) noexcept nogil:
    cdef Events *events = &m.events
    cdef Triples *triples = &m.triples
    cdef const uint32_t *z = events.z
    cdef const double *mass = m.slots.mass
    cdef intp own = events.own[node], own_side = events.own_side[node], parent = z[events.parent[node]]
    cdef intp before = z[events.before[node]], after = z[events.after[node]]
    cdef intp k, side, start, event, earlier, previous, outcome, same
    cdef double alpha = m.slots.alpha, rho = m.emissions.rho, above, below, total
    cdef Row *row = row_of(triples, m.cell[own], ALONG_OUTCOME)
    cdef Entry entry
    cdef const double *opening = m.opening + m.slots.count * (
        is_childless(events, 2 * node + LEFT) + 2 * is_childless(events, 2 * node + RIGHT)
    )

    for k in range(low, high):
        weights[k] = (m.emissions.of_word[k] + rho) * opening[k] * mass[k]
    for entry in triples.entries.cells[row.start : row.start + row.length]:
        weights[entry.slot] *= 1 + triples.counts[entry.record] / mass[entry.slot]

    multiply_cells(weights, triples, m.cell[own + 1], ALONG_PREVIOUS, mass[after])
    divide_contexts(weights, triples, m.cell[own + 1], ALONG_PREVIOUS, alpha)
    if low <= before < high:  # with the class of the sibling before it, the node's two events share a context
        total = triples.counts[context_of(triples, m.cell[own])] + alpha
        weights[before] *= total / (total + 1)
        if after == before:
            weights[before] *= 1 + 1 / (count_of(triples, record_key(CELL, own_side, parent, before, before)) + mass[after])

    for side in range(2):
        if is_childless(events, 2 * node + side):
            continue
        start = events.list_start[2 * node + side]
        for event in range(start, events.list_start[2 * node + side + 1]):
            previous, outcome = z[events.previous[event]], z[events.outcome[event]]
            above, below = mass[outcome], alpha
            for earlier in range(start, event):
                if z[events.previous[earlier]] == previous:
                    below += 1
                    above += z[events.outcome[earlier]] == outcome
            multiply_cells(weights, triples, m.cell[event], ALONG_HEAD, above)
            if previous != BOUNDARY:
                divide_contexts(weights, triples, m.cell[event], ALONG_HEAD, below)
            # With its parent's class, the node's two events as a sibling may share this event's context.
            if side == own_side and low <= parent < high and (previous == before or previous == parent):
                same = (previous == before and outcome == parent) + (previous == parent and outcome == after)
                if same:
                    weights[parent] *= 1 + same / (count_of(triples, record_key(CELL, side, parent, previous, outcome)) + above)
                if previous != BOUNDARY:
                    total = count_of(triples, record_key(CELLS_CONTEXT, side, parent, previous, 0)) + below
                    weights[parent] *= total / (total + (previous == before) + (previous == parent))
            if (event - start + 1) % (FACTORS_BETWEEN_RESCALING // 2) == 0:
                rescale(weights + low, high - low)
