"""Counts of events by cell and by context, for moves that try a few classes a node at a time."""

import math
from typing import NamedTuple

import numpy as np

from itree_samplers.index import Index, intern, new_index
from itree_samplers.jit import allocating, inner, signed
from itree_samplers.tree.events import CLASS_BITS, Events


class Cells(NamedTuple):
    z: np.ndarray
    own: np.ndarray  # this and the next five as in `Events`
    headed: np.ndarray
    head: np.ndarray
    previous: np.ndarray
    outcome: np.ndarray
    side: np.ndarray
    markov: bool
    mass: np.ndarray  # αβ
    alpha: float
    numbers: Index
    counts: np.ndarray


@allocating
def new_cells(events: Events, z: np.ndarray, markov: bool, mass: np.ndarray, alpha: float, room: int) -> Cells:
    """With all events counted, and `room` for so many more keys."""
    capacity = 2 * len(events.head) + room + 1
    columns = events.own, events.headed, events.head, events.previous, events.outcome, events.side
    cells = Cells(z, *columns, markov, mass, alpha, new_index(capacity), np.zeros(capacity, np.int32))
    for event in range(len(events.head)):
        _count_event(cells, event, 1)
    return cells


@inner
def count_node(cells: Cells, node: int, change: int) -> float:
    """Add or remove the events that the node takes part in. Returns their log probability given all others."""
    drawing, product, total = 1 + cells.markov, 1.0, 0.0
    for place in range(drawing + signed(cells.headed[node + 1]) - signed(cells.headed[node])):
        event = signed(cells.own[node]) + place if place < drawing else signed(cells.headed[node]) + place - drawing
        product *= _count_event(cells, event, change)
        if product < 1e-100:
            product, total = 1.0, total + math.log(product)
    return total + math.log(product)


@inner
def _count_event(cells: Cells, event: int, change: int) -> float:
    """(n_cell + αβ_o) / (n_context + α), without the event itself."""
    z, outcome = cells.z, cells.z[cells.outcome[event]]
    key = (2 * signed(z[cells.head[event]]) + cells.side[event] << CLASS_BITS) + cells.markov * z[cells.previous[event]]
    cell, context = intern(cells.numbers, (key << CLASS_BITS) + outcome), intern(cells.numbers, -1 - key)
    cells.counts[cell] += change
    cells.counts[context] += change
    itself = max(change, 0)
    return (cells.counts[cell] - itself + cells.mass[outcome]) / (cells.counts[context] - itself + cells.alpha)
