"""Greedy merging of classes. It is search, not sampling, and belongs to the burn-in.

Common words do not leave their class one type at a time, so a chain keeps whatever it made of them first. Starting with
too many classes and merging the pairs that cost least finds a better mode, and nearly the same one for every seed.
"""

from dataclasses import replace

import numpy as np

from itree_samplers.kernels import merges
from itree_samplers.tree.emissions.types import WordTypes
from itree_samplers.tree.events import Events
from itree_samplers.tree.slots import lay_out
from itree_samplers.tree.state import State


def merge_gains(events: Events, word_types: WordTypes, state: State) -> np.ndarray:
    """The change in the log joint if class k joined class j, at [k, j], with β held fixed; −∞ across tags."""
    slots, slot = lay_out(state.class_tag, state.beta, state.unused, state.alpha, state.gamma, infinite=False)
    return merges.merge_gains(events, word_types, slot[state.z], slots, len(slot))[np.ix_(slot, slot)]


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
