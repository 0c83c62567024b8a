"""The Gibbs kernel for Markov children."""

from typing import NamedTuple

import numpy as np

from itree_samplers.index import room
from itree_samplers.jit import LOOK_AHEAD, inner, kernel, prefetch, signed
from itree_samplers.tree.counts.slots import Slots, candidates, is_full, occupy
from itree_samplers.tree.counts.triples import (
    ALONG_HEAD,
    ALONG_OUTCOME,
    ALONG_PREVIOUS,
    CONTEXT,
    RECORDS_PER_EVENT,
    Triples,
    cell_count,
    cell_of,
    context_count,
    count_cell,
    new_triples,
    row,
    triple_counts,
)
from itree_samplers.tree.emissions.tokens import Emissions, count_word, new_emissions, turn_to
from itree_samplers.tree.events import BOUNDARY, LEFT, RIGHT, Events
from itree_samplers.tree.state import Counts
from itree_samplers.weights import FACTORS_BETWEEN_RESCALING, draw, rescale


class _Tables(NamedTuple):
    triples: Triples
    emissions: Emissions
    cell: np.ndarray  # (events,) each event's cell
    childless: np.ndarray  # (side, slots) the lists that stop at once
    opening: np.ndarray  # (4, slots) the dense factors, for each choice of which sides have no children


@kernel
def sweep_markov(
    events: Events,
    z: np.ndarray,
    slots: Slots,
    capacity: int,
    rho: float,
    first: int,
    last: int,
    weights: np.ndarray,
    rng: np.random.Generator,
) -> tuple[int, Counts]:
    """Redraw the classes of nodes `first:last`, stopping early if slots or records run out. Returns the node reached.

    Write q(o | h, a) = (n_hao + αβ_o) / (n_ha + α) on the side in question. For a node with parent p, between
    siblings a and b, and with its own counts removed, p(z = k | rest) is proportional to

        (n_kw + ρ) / (n_k + Vρ) · q(k | p, a) · q(b | p, k) · Π_e q(o_e | k, a_e),

    over the events e that it heads. Each factor counts the events before it. Where a context has no counts, q is β_o
    whatever k is; so one dense vector is corrected along sparse rows. `weights` is left holding the last conditional.
    """
    tables = _Tables(
        new_triples(capacity, slots.tag),
        new_emissions(events, z, slots.tag, rho),
        np.empty(len(events.head), np.uint32),
        np.zeros((2, len(weights)), np.int32),
        np.zeros((4, len(weights))),
    )
    reached = _redraw(events, z, slots, tables, first, last, weights, rng)
    return reached, triple_counts(tables.triples)


@inner
def _redraw(
    events: Events,
    z: np.ndarray,
    slots: Slots,
    tables: _Tables,
    first: int,
    last: int,
    weights: np.ndarray,
    rng: np.random.Generator,
) -> int:
    if not _find_cells(events, z, tables, 0, len(events.head)):
        return first
    for cell in tables.cell:
        count_cell(tables.triples, cell, 1)
    for node in range(len(events.word)):
        _count_childless(events, tables, node, z[node], 1)
    for slot in range(len(weights)):
        _refresh_opening(slots, tables, slot)

    for node in range(first, last):
        tag, old = events.tag[node], z[node]
        if is_full(slots, tag):
            return node
        if room(tables.triples.records) < RECORDS_PER_EVENT * (3 + events.headed[node + 1] - events.headed[node]):
            return node
        _prefetch(events, z, tables, node)
        turn_to(tables.emissions, events, z, node)
        _count_node(events, slots, tables, node, old, -1)
        low, high = candidates(slots, tag)
        _conditional(events, z, slots, tables, node, low, high, weights)
        z[node] = low + draw(weights[low:high], rng.random())
        if z[node] != old:
            occupy(slots, tag, z[node], rng)
            own = signed(events.own[node])
            for start, end in ((own, own + 2), (signed(events.headed[node]), signed(events.headed[node + 1]))):
                _find_cells(events, z, tables, start, end)
        _count_node(events, slots, tables, node, z[node], 1)
    return last


@inner
def _prefetch(events: Events, z: np.ndarray, tables: _Tables, node: int) -> None:
    """A row is three dependent loads from its event, so each is started a few nodes before the next."""
    links, last = tables.triples.links, len(events.word) - 1
    far, middle, near = min(node + LOOK_AHEAD, last), min(node + LOOK_AHEAD // 2, last), min(node + 2, last)
    prefetch(tables.cell, events.own[far])
    prefetch(z, events.parent[far])
    for event in range(events.own[middle], events.own[middle] + 2):
        prefetch(links[tables.cell[event]], 0)
    for event in range(events.headed[middle], events.headed[middle + 1]):
        prefetch(links[tables.cell[event]], 0)
    prefetch(links[links[tables.cell[events.own[near]], ALONG_OUTCOME]], 0)
    prefetch(links[links[tables.cell[events.own[near] + 1], ALONG_PREVIOUS]], 0)
    for event in range(events.headed[near], events.headed[near + 1]):
        prefetch(links[links[tables.cell[event], ALONG_HEAD]], 0)


@inner
def _find_cells(events: Events, z: np.ndarray, tables: _Tables, first: int, last: int) -> bool:
    for event in range(first, last):
        if room(tables.triples.records) < RECORDS_PER_EVENT:
            return False
        head, previous, outcome = z[events.head[event]], z[events.previous[event]], z[events.outcome[event]]
        tables.cell[event] = cell_of(tables.triples, events.side[event], head, previous, outcome)
    return True


@inner
def _is_childless(events: Events, node: int, side: int) -> bool:
    return events.list_start[2 * node + side + 1] == events.list_start[2 * node + side] + 1


@inner
def _count_childless(events: Events, tables: _Tables, node: int, slot: int, change: int) -> None:
    for side in range(2):
        tables.childless[side, slot] += change * _is_childless(events, node, side)


@inner
def _refresh_opening(slots: Slots, tables: _Tables, slot: int) -> None:
    """Every node opens one list a side, so both first contexts of class k hold n_k customers."""
    size = tables.emissions.size[slot]
    shared = 1 / ((size + tables.emissions.smoothing[slot]) * (size + slots.alpha) * (size + slots.alpha))
    left = tables.childless[LEFT, slot] + slots.mass[BOUNDARY]
    right = tables.childless[RIGHT, slot] + slots.mass[BOUNDARY]
    tables.opening[0, slot], tables.opening[1, slot] = shared, shared * left
    tables.opening[2, slot], tables.opening[3, slot] = shared * right, shared * left * right


@inner
def _count_node(events: Events, slots: Slots, tables: _Tables, node: int, slot: int, change: int) -> None:
    count_cell(tables.triples, tables.cell[events.own[node]], change)
    count_cell(tables.triples, tables.cell[events.own[node] + 1], change)
    for event in range(events.headed[node], events.headed[node + 1]):
        count_cell(tables.triples, tables.cell[event], change)
    count_word(tables.emissions, slot, change)
    _count_childless(events, tables, node, slot, change)
    _refresh_opening(slots, tables, slot)


@inner
def _multiply_cells(weights: np.ndarray, triples: Triples, cell: int, along: int, prior: float) -> None:
    """Multiply by (n + prior) / prior along the cell's row."""
    entries, inverse = triples.entries, 1 / prior
    for entry in range(*row(triples, cell, along)):
        weights[entries[entry, 0]] *= 1 + triples.counts[entries[entry, 1]] * inverse


@inner
def _divide_contexts(weights: np.ndarray, triples: Triples, cell: int, along: int, prior: float) -> None:
    """Divide by (n + prior) / prior along the row of the cell's context."""
    entries = triples.entries
    for entry in range(*row(triples, triples.links[cell, CONTEXT], along)):
        weights[entries[entry, 0]] *= prior / (triples.counts[entries[entry, 1]] + prior)


@inner
def _conditional(
    events: Events, z: np.ndarray, slots: Slots, tables: _Tables, node: int, low: int, high: int, weights: np.ndarray
) -> None:
    triples, mass, alpha = tables.triples, slots.mass, slots.alpha
    own = events.own[node]
    own_side, parent = events.own_side[node], z[events.parent[node]]
    before, after = z[events.before[node]], z[events.after[node]]

    opening = tables.opening[_is_childless(events, node, LEFT) + 2 * _is_childless(events, node, RIGHT), low:]
    window, of_word, prior = weights[low:high], tables.emissions.of_word[low:], mass[low:]
    for k in range(len(window)):
        window[k] = (of_word[k] + tables.emissions.rho) * opening[k] * prior[k]
    entries = triples.entries
    for entry in range(*row(triples, tables.cell[own], ALONG_OUTCOME)):
        weights[entries[entry, 0]] *= 1 + triples.counts[entries[entry, 1]] / mass[entries[entry, 0]]

    _multiply_cells(weights, triples, tables.cell[own + 1], ALONG_PREVIOUS, mass[after])
    _divide_contexts(weights, triples, tables.cell[own + 1], ALONG_PREVIOUS, alpha)
    if low <= before < high:  # with the class of the sibling before it, the node's two events share a context
        total = triples.counts[triples.links[tables.cell[own], CONTEXT]] + alpha
        weights[before] *= total / (total + 1)
        if after == before:
            weights[before] *= 1 + 1 / (cell_count(triples, own_side, parent, before, before) + mass[after])

    for side in range(2):
        start, end = events.list_start[2 * node + side], events.list_start[2 * node + side + 1]
        if end == start + 1:
            continue
        for event in range(start, end):
            previous, outcome = z[events.previous[event]], z[events.outcome[event]]
            above, below = mass[outcome], alpha
            for earlier in range(start, event):
                if z[events.previous[earlier]] == previous:
                    below += 1
                    above += z[events.outcome[earlier]] == outcome
            _multiply_cells(weights, triples, tables.cell[event], ALONG_HEAD, above)
            if previous != BOUNDARY:
                _divide_contexts(weights, triples, tables.cell[event], ALONG_HEAD, below)
            # With its parent's class, the node's two events as a sibling may share this event's context.
            if side == own_side and low <= parent < high and previous in (before, parent):
                same = (previous == before and outcome == parent) + (previous == parent and outcome == after)
                if same:
                    weights[parent] *= 1 + same / (cell_count(triples, side, parent, previous, outcome) + above)
                if previous != BOUNDARY:
                    total = context_count(triples, side, parent, previous) + below
                    weights[parent] *= total / (total + (previous == before) + (previous == parent))
            if (event - start + 1) % (FACTORS_BETWEEN_RESCALING // 2) == 0:
                rescale(window)
