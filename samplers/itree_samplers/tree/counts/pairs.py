"""Counts of events whose context is a head's class and a side, kept with either class innermost."""

from typing import NamedTuple

import numpy as np

from itree_samplers.jit import allocating, inner
from itree_samplers.tree.events import Events
from itree_samplers.tree.state import Counts


class Pairs(NamedTuple):
    by_head: np.ndarray  # (side, head, outcome)
    by_outcome: np.ndarray  # (side, outcome, head)
    total: np.ndarray  # (side, head)


def new_pairs(slot_count: int) -> Pairs:
    # Made by NumPy, whose zeros cost nothing until they are touched.
    shape = (2, slot_count, slot_count)
    return Pairs(np.zeros(shape, np.int32), np.zeros(shape, np.int32), np.zeros(shape[:2], np.int32))


@inner
def count_events(pairs: Pairs, events: Events, z: np.ndarray, first: int, last: int, change: int) -> None:
    for event in range(first, last):
        side, head, outcome = events.side[event], z[events.head[event]], z[events.outcome[event]]
        pairs.by_head[side, head, outcome] += change
        pairs.by_outcome[side, outcome, head] += change
        pairs.total[side, head] += change


@inner
def earlier_repeats(events: Events, z: np.ndarray, first: int, event: int) -> int:
    """How many of the events from `first` up to `event` have its outcome."""
    repeats = 0
    for earlier in range(first, event):
        repeats += z[events.outcome[earlier]] == z[events.outcome[event]]
    return repeats


@inner
def multiply_predictive(weights: np.ndarray, cell: np.ndarray, total: np.ndarray, above: float, below: float) -> None:
    for k in range(len(weights)):
        weights[k] *= (cell[k] + above) / (total[k] + below)


@allocating
def pair_counts(pairs: Pairs, event_count: int) -> Counts:
    slot_count = pairs.total.shape[1]
    most = min(event_count, 2 * slot_count * slot_count) + 1
    cell, outcome, context = np.empty(most, np.int64), np.empty(most, np.int64), np.empty(2 * slot_count, np.int64)
    cells = contexts = 0
    for side in range(2):
        for head in range(slot_count):
            if pairs.total[side, head]:
                context[contexts] = pairs.total[side, head]
                contexts += 1
                row = pairs.by_head[side, head]
                for k in range(slot_count):
                    cell[cells], outcome[cells] = row[k], k
                    cells += row[k] > 0
    return Counts(cell[:cells], outcome[:cells], context[:contexts])
