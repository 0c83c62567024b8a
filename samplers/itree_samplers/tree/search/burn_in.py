"""The first sweeps of the model with one class a type. They are a search for a good mode, and are not exact.

The temperature falls to 1. The chain starts with too many classes, and pairs of them are merged on the way: down to
the given number in the finite tree, and while that raises the joint in the infinite one.
"""

from dataclasses import replace

import numpy as np

from itree_samplers.tree import sampler
from itree_samplers.tree.emissions.types import WordTypes
from itree_samplers.tree.events import Events
from itree_samplers.tree.search.merges import merge_classes
from itree_samplers.tree.settings import Settings
from itree_samplers.tree.state import State


def burn_in_step(
    events: Events,
    word_types: WordTypes,
    state: State,
    settings: Settings,
    done: int,
    length: int,
    rng: np.random.Generator,
) -> tuple[State, sampler.Sweep]:
    """The sweep that follows `done` others, in a burn-in of `length` sweeps."""
    rounds_left = max(int(settings.merging_ends * length) - done, 1)
    if settings.overshoot > 1 and done >= int(settings.merging_starts * length):
        if settings.classes:
            state = shed_classes(events, word_types, state, settings.classes, rounds_left)
        else:
            wanted = np.bincount(state.class_tag[1:], minlength=len(state.unused))
            state = merge_classes(events, word_types, state, wanted // 10 + 1, -word_types.class_cost)
    settings = replace(settings, children=settings.kind.anneals_as or settings.children)
    return sampler.step(events, state, settings, rng, word_types, settings.start_temperature ** (1 - done / length))


def shed_classes(events: Events, word_types: WordTypes, state: State, classes: int, rounds_left: int) -> State:
    """Merge away this round's share of the classes that each tag has beyond `classes`."""
    excess = np.bincount(state.class_tag[1:]) - classes
    goal = excess - np.ceil(excess / rounds_left).astype(int)
    while (excess > goal).any():
        state = merge_classes(events, word_types, state, excess - goal, -np.inf)
        excess = np.bincount(state.class_tag[1:]) - classes
    return state
