"""The nested HDP's first state. It is no move of the chain: it only chooses where the exact sweeps begin.

On a real corpus the exact moves seldom change a large topic, and would take very long to build a forest.
"""

from typing import Any

import numpy as np

from itree.topics.engine import TrainingCounts
from itree.topics.forest import walk
from itree.topics.start.directions import find_directions
from itree.topics.start.sample import Sample
from itree.topics.start.search import find_leaves, find_parents, so_many_leaves
from itree_samplers.topics.nested.sampler import State, redraw_sticks, usage, with_parents, without_empty_nodes
from itree_samplers.topics.settings import Settings
from itree_samplers.topics.tokens import Tokens


def search(settings: Settings, sample: Sample, data: TrainingCounts, seed: int) -> tuple[np.ndarray, list[int | None]]:
    """Each document's leaf, and each node's parent."""
    directions = find_directions(settings, sample, data.vocabulary, seed)
    if data.leaves is not None:
        leaf = data.leaves
    elif settings.initial_topics:
        leaf = so_many_leaves(settings, directions, settings.initial_topics, seed)
    else:
        leaf = find_leaves(settings, sample, directions, seed, settings.most_leaves, settings.leaf_cost)
    return leaf, find_parents(settings, directions, leaf, settings.depth)


def first_state(
    tokens: Tokens, leaf: np.ndarray, parents: list[int | None], settings: Settings, rng: np.random.Generator
) -> State:
    """A document's tokens start at its leaf, and some of them rise towards the background."""
    order = list(walk(parents))
    node: dict[Any, int] = {None: 0} | {each: place for place, each in enumerate(order, 1)}
    parent = np.array([0, *(node[parents[each]] for each in order)])
    z = np.repeat([node[each] for each in leaf.tolist()], np.diff(tokens.start))
    rising = np.full(len(z), settings.depth > 1)
    for _ in range(settings.depth):
        rising &= rng.random(len(z)) < settings.rising_share
        z[rising] = parent[z[rising]]
    state = without_empty_nodes(with_parents(z, parent, settings.depth, settings.alpha or 1.0, settings.gamma or 1.0))
    return redraw_sticks(state, usage(tokens, state, settings), settings, rng)
