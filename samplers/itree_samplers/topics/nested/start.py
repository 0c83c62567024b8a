"""The nested HDP's first state. It is no move of the chain: it only chooses where the exact sweeps begin.

On a real corpus the exact moves seldom change a large topic, and would take very long to build a forest.
"""

from dataclasses import replace
from typing import Any

import numpy as np
from scipy import sparse

from itree.topics.engine import NO_CATEGORY, Seeds, TrainingCounts
from itree.topics.forest import walk
from itree.topics.start.directions import find_directions
from itree.topics.start.forest import Start, find_start
from itree.topics.start.sample import Sample
from itree_samplers.topics.nested.sampler import Seeded, State, redraw_sticks, usage, with_parents, without_empty_nodes
from itree_samplers.topics.settings import Settings
from itree_samplers.topics.tokens import Tokens, as_tokens


def search(settings: Settings, sample: Sample, data: TrainingCounts, seed: int) -> Start:
    return find_start(settings, sample, data, find_directions(settings, sample, data.vocabulary, seed), seed)


def seed_documents(start: Start, seeds: Seeds, sample: Sample, settings: Settings) -> Seeded | None:
    """One for each leaf of a category, with its words. Examples with no known word lend it a document's."""
    leaves = np.flatnonzero(start.categories != NO_CATEGORY)
    if not len(leaves):
        return None
    given, firsts = seeds.given_words(settings.seed_count), np.unique(start.leaf, return_index=True)[1]
    own = [given[[start.categories[leaf]]] for leaf in leaves]
    rows = [row if row.nnz else sample.counts[[firsts[leaf]]] for leaf, row in zip(leaves, own, strict=True)]
    tokens = as_tokens(sparse.vstack(rows, format="csr"))
    return Seeded(tokens.word, tokens.start, leaves, start.categories[leaves])


def first_state(
    tokens: Tokens,
    leaf: np.ndarray,
    parents: list[int | None],
    settings: Settings,
    rng: np.random.Generator,
    seeded: Seeded | None = None,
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
    state = with_parents(z, parent, settings.depth, settings.alpha or 1.0, settings.gamma or 1.0)
    state = without_empty_nodes(replace(state, seeded=seeded.at(1 + np.argsort(order)) if seeded else None))
    return redraw_sticks(state, usage(tokens, state, settings), settings, rng)
