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
    block_class,
    count_block,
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
    log_events: np.ndarray  # (slots,) the events' part of the last block's log weights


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
    """Redraw the classes of blocks `first:last`, stopping early if slots or records run out. Returns the block reached.

    With the block's counts removed, p(class = k | rest) is proportional to its emission (`log_emission`) times

        Π_cells (n_cell + αβ_o)_r / Π_contexts (n_context + α)_r,

    where r counts the block's events in each once it has class k. `weights` is left holding the last block's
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
    for block in range(len(word_types.blocks.features)):
        most_events = max(most_events, word_types.blocks.touch_start[block + 1] - word_types.blocks.touch_start[block])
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
    for block in range(first, last):
        if not has_room(model, block):
            return block
        old = block_class(model.word_types, model.z, block)
        new, empty, rest = propose(model, block, weights, rng)
        settle(model, block, old, new, empty, rest)
    return last


@inner
def has_room(model: TypeModel, block: int) -> bool:
    word_types = model.word_types
    records = RECORDS_PER_EVENT * (word_types.blocks.touch_start[block + 1] - word_types.blocks.touch_start[block])
    return room(model.triples.records) >= records and not is_full(
        model.slots, model.events.tag[word_types.blocks.start[block]]
    )


@inner
def assign(model: TypeModel, block: int, slot: int) -> None:
    blocks = model.word_types.blocks
    for place in range(blocks.start[block], blocks.start[block + 1]):
        model.z[blocks.member[place]] = slot


@inner
def propose(model: TypeModel, block: int, weights: np.ndarray, rng: np.random.Generator) -> tuple[int, int, float]:
    """Remove the block's counts and draw its class. Also returns the empty class on offer, and the other unused mass.

    A block's weight is not linear in β_k, so the empty classes cannot be summed over. One stands for them all, as in
    Neal's Algorithm 8: the block's own if it was alone there, else one picked in proportion to β. Its weight is
    multiplied by the whole unused mass over its own.
    """
    events, word_types, z, slots, triples, cell, counts, whole, log_events = model
    node = word_types.blocks.member[word_types.blocks.start[block]]
    old, tag = z[node], events.tag[node]
    first, last = word_types.blocks.touch_start[block], word_types.blocks.touch_start[block + 1]
    index = Index(whole.numbers.buckets[: buckets_for(last - first)], whole.numbers.keys, whole.numbers.size)
    patterns = Patterns(index, whole.repeats, whole.record, whole.product)
    assign(model, block, WILD)
    for place in range(first, last):
        event, ahead = (
            word_types.blocks.touched[place],
            word_types.blocks.touched[min(place + LOOK_AHEAD, len(word_types.blocks.touched) - 1)],
        )
        for column in (cell, events.side, events.head, word_types.previous, events.outcome):
            prefetch(column, ahead)
        count_cell(triples, cell[event], -1)
        head, previous, outcome = z[events.head[event]], z[word_types.previous[event]], z[events.outcome[event]]
        tally(patterns, triples, cell[event], 1, events.side[event], head, previous, outcome)
    count_block(word_types, counts, block, old, -1)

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
        weights[k] = log_events[k] + log_emission(word_types, counts, block, k) if slots.mass[k] else -np.inf
    weights[z[word_types.blocks.rival[block]]] = -np.inf  # fusing a type's blocks is another move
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
def settle(model: TypeModel, block: int, old: int, new: int, empty: int, rest: float) -> None:
    """Count the block in class `new`. An empty class that it did not take goes back into the unused mass."""
    word_types, slots = model.word_types, model.slots
    if slots.infinite:
        tag = model.events.tag[word_types.blocks.start[block]]
        if new != empty:
            rest, slots.mass[empty] = rest + slots.mass[empty], 0.0
        elif new == slots.free[tag]:
            slots.free[tag] += 1
        slots.mass[slots.free[tag]] = rest
    assign(model, block, new)
    count_block(word_types, model.counts, block, new, 1)
    for place in range(word_types.blocks.touch_start[block], word_types.blocks.touch_start[block + 1]):
        if new != old:
            _find_cell(model, word_types.blocks.touched[place])
        count_cell(model.triples, model.cell[word_types.blocks.touched[place]], 1)
