"""Greedy merging of classes. It is search, not sampling, and belongs to the burn-in.

Common words do not leave their class one type at a time, so a chain keeps whatever it made of them first. Starting with
too many classes and merging the pairs that cost least finds a better mode, and nearly the same one for every seed.
"""

import math
from dataclasses import replace

import numpy as np

from itree_samplers.jit import allocating, inner, kernel
from itree_samplers.tree.counts.patterns import (
    WILD,
    add_log_probabilities,
    is_cell,
    key_classes,
    new_patterns,
    replaced,
    tally,
)
from itree_samplers.tree.counts.slots import Slots, candidates, lay_out
from itree_samplers.tree.counts.triples import CLASS_BITS, RECORDS_PER_EVENT, count_cell
from itree_samplers.tree.emissions.types import TypeCounts, WordTypes
from itree_samplers.tree.events import Events
from itree_samplers.tree.moves.types_gibbs import TypeModel, count_all_events, new_type_model
from itree_samplers.tree.state import State


def merge_gains(events: Events, word_types: WordTypes, state: State) -> np.ndarray:
    """The change in the log joint if class k joined class j, at [k, j], with β held fixed; −∞ across tags."""
    slots, slot = lay_out(state.class_tag, state.beta, state.unused, state.alpha, state.gamma, infinite=False)
    capacity = min(len(events.head), 2 * len(slot) ** 3) * RECORDS_PER_EVENT + 2 * RECORDS_PER_EVENT
    return _gains(events, word_types, slot[state.z], slots, capacity)[np.ix_(slot, slot)]


def merge_classes(events: Events, word_types: WordTypes, state: State, wanted: np.ndarray, least_gain: float) -> State:
    """Merge up to `wanted[tag]` disjoint pairs of each tag, best first, among those that gain over `least_gain`."""
    gains, target, wanted = merge_gains(events, word_types, state), np.arange(len(state.beta)), wanted.copy()
    touched: set[int] = set()
    for pair in np.argsort(-gains, axis=None, kind="stable")[: np.count_nonzero(gains > least_gain)]:
        k, j = divmod(int(pair), len(gains))
        if wanted[state.class_tag[k]] > 0 and not touched & {k, j}:
            touched |= {k, j}
            wanted[state.class_tag[k]] -= 1
            target[k] = j
    kept, number = np.unique(target, return_inverse=True)
    z, beta = number[state.z].astype(np.uint32), np.bincount(number, state.beta)
    return replace(state, z=z, class_tag=state.class_tag[kept], beta=beta)


@kernel
def _gains(events: Events, word_types: WordTypes, z: np.ndarray, slots: Slots, capacity: int) -> np.ndarray:
    """A whole class moves as a word type does, whose events are the cells that name it."""
    model = new_type_model(events, word_types, z, slots, capacity)
    count_all_events(model)
    triples, slot_count = model.triples, len(slots.mass)
    keys, saved = triples.records.keys, triples.counts[: triples.records.size[0]].copy()
    cells = _filled_cells(keys, saved)
    patterns, gains = new_patterns(len(cells), slot_count), np.full((slot_count, slot_count), -np.inf)
    for k in range(1, slot_count):
        if not slots.mass[k]:
            continue
        for cell in cells:
            key = replaced(keys[cell], k, WILD)
            if key != keys[cell]:
                head, previous, outcome = key_classes(key)
                tally(patterns, triples, cell, saved[cell], key >> 3 * CLASS_BITS, head, previous, outcome)
                count_cell(triples, cell, -saved[cell])
        low, high = candidates(slots, slots.tag[k])
        model.log_events[:] = 0.0
        add_log_probabilities(patterns, triples, slots, low, high, model.log_events)
        for record in range(len(saved)):
            triples.counts[record] = saved[record]
        _fill_row(model, k, low, high, gains[k])
    return gains


@allocating
def _filled_cells(keys: np.ndarray, counts: np.ndarray) -> np.ndarray:
    # Apart, because in a function with a comprehension Numba drops writes to a tuple's arrays as dead code.
    return np.array([record for record in range(1, len(counts)) if counts[record] and is_cell(keys[record])])


@inner
def _fill_row(model: TypeModel, k: int, low: int, high: int, gains: np.ndarray) -> None:
    for j in range(low, high):
        if j != k and model.slots.mass[j]:
            gains[j] = model.log_events[j] - model.log_events[k] + _emission_gain(model.word_types, model.counts, k, j)


@inner
def _pooled(prior: float, first: int, second: int) -> float:
    """log (prior)_{first + second} − log (prior)_first − log (prior)_second."""
    if first == 0 or second == 0:
        return 0.0
    apart = math.lgamma(prior + first) + math.lgamma(prior + second)
    return math.lgamma(prior + first + second) + math.lgamma(prior) - apart


@inner
def _emission_gain(word_types: WordTypes, counts: TypeCounts, k: int, j: int) -> float:
    gain = -_pooled(word_types.theta, counts.tokens[k], counts.tokens[j])
    gain -= word_types.spelling.shape[1] * _pooled(word_types.spelling_concentration, counts.types[k], counts.types[j])
    if word_types.discount:
        gain += _pooled(word_types.theta / word_types.discount, counts.types[k], counts.types[j])
    for value in range(len(word_types.prior)):
        gain += _pooled(word_types.prior[value], counts.spelled[value, k], counts.spelled[value, j])
    return gain
