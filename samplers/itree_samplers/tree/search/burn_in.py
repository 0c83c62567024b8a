"""The first sweeps of the model with one class a type. They are a search for a good mode, and are not exact.

The chain starts with too many classes, and pairs of them are merged on the way: down to the given number in the finite
tree. The infinite one merges past the best count, as a merge often pays only after words have moved. Exact splits then
bring back the classes that earn their place, so every start ends from the same side.
"""

import math

import numpy as np

from itree_samplers.tree.emissions.types import WordTypes
from itree_samplers.tree.events import Events
from itree_samplers.tree.search.merges import merge_classes
from itree_samplers.tree.settings import Settings
from itree_samplers.tree.state import State


def merging_sweeps(settings: Settings, length: int) -> range:
    """Those before which classes are merged greedily, in a burn-in of `length`."""
    first, last = settings.finite_merging if settings.classes else settings.infinite_merging
    return range(int(first * length), max(int(last * length), length > 0) * (settings.overshoot > 1))


def search_step(
    events: Events, word_types: WordTypes, state: State, settings: Settings, done: int, length: int
) -> State:
    if settings.classes:
        return shed_classes(
            events, word_types, state, settings.classes, int(settings.finite_merging[1] * length) - done
        )
    wanted = np.bincount(state.class_tag[1:], minlength=len(state.unused)) // 4 + 1
    slack = settings.merging_slack * math.sqrt(len(events.word))
    return merge_classes(events, word_types, state, wanted, -word_types.class_cost - slack)


def shed_classes(events: Events, word_types: WordTypes, state: State, classes: int, rounds_left: int) -> State:
    """Merge away this round's share of the classes that each tag has beyond `classes`."""
    excess = np.bincount(state.class_tag[1:]) - classes
    goal = excess - np.ceil(excess / max(rounds_left, 1)).astype(int)
    while (excess > goal).any():
        state = merge_classes(events, word_types, state, excess - goal, -np.inf)
        excess = np.bincount(state.class_tag[1:]) - classes
    return state
