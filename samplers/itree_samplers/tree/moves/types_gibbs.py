"""The Gibbs kernel that moves all tokens of a word type at once, for independent and Markov children and sequences."""

import math
from typing import NamedTuple

import numpy as np

from itree_samplers.index import Index, room
from itree_samplers.jit import LOOK_AHEAD, allocating, inner, kernel, prefetch
from itree_samplers.tree.counts.patterns import WILD, Patterns, add_log_probabilities, buckets_for, new_patterns, tally
from itree_samplers.tree.counts.slots import Slots, candidates, is_full
from itree_samplers.tree.counts.triples import (
    RECORDS_PER_EVENT,
    Triples,
    cell_of,
    count_cell,
    new_triples,
    triple_counts,
)
from itree_samplers.tree.emissions.types import (
    TypeCounts,
    WordTypes,
    count_type,
    log_emission,
    new_type_counts,
)
from itree_samplers.tree.events import Events
from itree_samplers.tree.state import Counts
from itree_samplers.weights import draw


class TypeModel(NamedTuple):
    events: Events
    word_types: WordTypes
    z: np.ndarray
    slots: Slots
    triples: Triples
    cell: np.ndarray  # (events,)
    counts: TypeCounts
    patterns: Patterns
    log_events: np.ndarray  # (slots,) the events' part of the last type's log weights


@kernel
def sweep_types(
    events: Events,
    word_types: WordTypes,
    z: np.ndarray,
    slots: Slots,
    capacity: int,
    first: int,
    last: int,
    weights: np.ndarray,
    rng: np.random.Generator,
) -> tuple[int, Counts]:
    """Redraw the classes of types `first:last`, stopping early if slots or records run out. Returns the type reached.

    With the type's counts removed, p(class = k | rest) is proportional to its emission (`log_emission`) times

        Π_cells (n_cell + αβ_o)_r / Π_contexts (n_context + α)_r,

    where r counts the type's events in each once it has class k. `weights` is left holding the last type's
    conditional.
    """
    model = new_type_model(events, word_types, z, slots, capacity)
    reached = first
    if count_all_events(model):
        reached = _redraw(model, first, last, weights, rng)
    return reached, triple_counts(model.triples)


@allocating
def new_type_model(events: Events, word_types: WordTypes, z: np.ndarray, slots: Slots, capacity: int) -> TypeModel:
    most_events, slot_count = 0, len(slots.mass)
    for word_type in range(len(word_types.spelling)):
        most_events = max(most_events, word_types.touch_start[word_type + 1] - word_types.touch_start[word_type])
    return TypeModel(
        events,
        word_types,
        z,
        slots,
        new_triples(capacity, slots.tag),
        np.empty(len(events.head), np.uint32),
        new_type_counts(word_types, z, slot_count),
        new_patterns(most_events, slot_count),
        np.zeros(slot_count),
    )


@inner
def _find_cell(model: TypeModel, event: int) -> None:
    events, z = model.events, model.z
    head, previous, outcome = z[events.head[event]], z[model.word_types.previous[event]], z[events.outcome[event]]
    model.cell[event] = cell_of(model.triples, events.side[event], head, previous, outcome)


@inner
def count_all_events(model: TypeModel) -> bool:
    """False if the records ran out."""
    for event in range(len(model.cell)):
        if room(model.triples.records) < RECORDS_PER_EVENT:
            return False
        _find_cell(model, np.uint32(event))  # type: ignore[arg-type]
        count_cell(model.triples, model.cell[event], 1)
    return True


@inner
def _redraw(model: TypeModel, first: int, last: int, weights: np.ndarray, rng: np.random.Generator) -> int:
    for word_type in range(first, last):
        if not has_room(model, word_type):
            return word_type
        old = model.z[model.word_types.start[word_type]]
        new, empty, rest = propose(model, word_type, weights, rng)
        settle(model, word_type, old, new, empty, rest)
    return last


@inner
def has_room(model: TypeModel, word_type: int) -> bool:
    word_types = model.word_types
    records = RECORDS_PER_EVENT * (word_types.touch_start[word_type + 1] - word_types.touch_start[word_type])
    return room(model.triples.records) >= records and not is_full(
        model.slots, model.events.tag[word_types.start[word_type]]
    )


@inner
def assign(model: TypeModel, word_type: int, slot: int) -> None:
    for node in range(model.word_types.start[word_type], model.word_types.start[word_type + 1]):
        model.z[node] = slot


@inner
def propose(model: TypeModel, word_type: int, weights: np.ndarray, rng: np.random.Generator) -> tuple[int, int, float]:
    """Remove the type's counts and draw its class. Also returns the empty class on offer, and the other unused mass.

    A type's weight is not linear in β_k, so the empty classes cannot be summed over. One stands for them all, as in
    Neal's Algorithm 8: the type's own if it was alone there, else one picked in proportion to β. Its weight is
    multiplied by the whole unused mass over its own.
    """
    events, word_types, z, slots, triples, cell, counts, whole, log_events = model
    node = word_types.start[word_type]
    old, tag = z[node], events.tag[node]
    first, last = word_types.touch_start[word_type], word_types.touch_start[word_type + 1]
    index = Index(whole.numbers.buckets[: buckets_for(last - first)], whole.numbers.keys, whole.numbers.size)
    patterns = Patterns(index, whole.repeats, whole.record, whole.product)
    assign(model, word_type, WILD)
    for place in range(first, last):
        event, ahead = (
            word_types.touched[place],
            word_types.touched[min(place + LOOK_AHEAD, len(word_types.touched) - 1)],
        )
        for column in (cell, events.side, events.head, word_types.previous, events.outcome):
            prefetch(column, ahead)
        count_cell(triples, cell[event], -1)
        head, previous, outcome = z[events.head[event]], z[word_types.previous[event]], z[events.outcome[event]]
        tally(patterns, triples, cell[event], 1, events.side[event], head, previous, outcome)
    count_type(word_types, counts, word_type, old, -1)

    empty, rest, free = -1, 0.0, slots.free[tag]
    if slots.infinite and counts.tokens[old] == 0:
        empty, rest, slots.mass[free] = old, slots.mass[free], 0.0
    elif slots.infinite:
        log_kept = np.log1p(-rng.random()) / slots.gamma
        empty, rest = free, slots.mass[free] * np.exp(log_kept)
        slots.mass[free] *= -np.expm1(log_kept)

    low, high = candidates(slots, tag)
    log_events[low:high] = 0.0
    add_log_probabilities(patterns, triples, slots, low, high, log_events)
    for k in range(low, high):
        weights[k] = log_events[k] + log_emission(word_types, counts, word_type, k) if slots.mass[k] else -np.inf
    if slots.infinite and slots.mass[empty]:
        weights[empty] += math.log1p(rest / slots.mass[empty]) - word_types.class_cost
    largest = -np.inf
    for k in range(low, high):
        largest = max(largest, weights[k])
    for k in range(low, high):
        below_best = weights[k] - largest
        weights[k] = math.exp(below_best) if below_best > -700 else 0.0
    return low + draw(weights[low:high], rng.random()), empty, rest


@inner
def settle(model: TypeModel, word_type: int, old: int, new: int, empty: int, rest: float) -> None:
    """Count the type in class `new`. An empty class that it did not take goes back into the unused mass."""
    word_types, slots = model.word_types, model.slots
    if slots.infinite:
        tag = model.events.tag[word_types.start[word_type]]
        if new != empty:
            rest, slots.mass[empty] = rest + slots.mass[empty], 0.0
        elif new == slots.free[tag]:
            slots.free[tag] += 1
        slots.mass[slots.free[tag]] = rest
    assign(model, word_type, new)
    count_type(word_types, model.counts, word_type, new, 1)
    for place in range(word_types.touch_start[word_type], word_types.touch_start[word_type + 1]):
        if new != old:
            _find_cell(model, word_types.touched[place])
        count_cell(model.triples, model.cell[word_types.touched[place]], 1)
