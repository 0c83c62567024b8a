"""One tree from many draws: their central partition, and the likeliest parents of its leaves."""

import numpy as np
from scipy.stats import mode

from itree.labels import members, renumbered
from itree.metrics.partitions import central_partition
from itree.topics.engine import NO_CATEGORY
from itree.topics.model.fitted import Centres, tree_over
from itree.topics.model.subjects import are_subjects
from itree_samplers.topics.nested.sampler import Target, Tree

_COLDNESS = np.geomspace(0.5, 8, 30)  # the powers of the posterior, one after the other
_LEAVES_IN_ALL_TRIES, _MOST_TRIES = 200, 6


def central_leaves(draws: np.ndarray, categories: np.ndarray) -> np.ndarray:
    """Each document's. An observed leaf is the same one in every draw, so there the draws simply vote."""
    is_observed, votes = categories != NO_CATEGORY, np.full((len(draws), draws.max() + 1), NO_CATEGORY)
    if not is_observed.any():
        return central_partition(draws)
    np.put_along_axis(votes, draws[:, is_observed], categories[is_observed], axis=1)
    leaf = mode(np.take_along_axis(votes, draws, axis=1)).mode
    if (is_free := leaf == NO_CATEGORY).any():
        leaf[is_free] = categories.max() + 1 + central_partition(draws[:, is_free])
    return renumbered(leaf)


def shown_leaves(target: Target, leaf: np.ndarray, documents: int) -> tuple[np.ndarray, np.ndarray]:
    """The rows that are in a leaf that is a subject, and their leaves. The first rows are the corpus's `documents`."""
    own, is_observed = members(leaf[:documents], leaf.max() + 1), np.zeros(leaf.max() + 1, bool)
    is_observed[leaf[target.categories != NO_CATEGORY]] = True
    means = own @ target.places[:documents] / own.sum(1).clip(min=1)[:, None]
    rows = np.flatnonzero(are_subjects(means, own.sum(1), is_observed, target.settings, target.precision)[leaf])
    return rows, renumbered(leaf[rows])


def likeliest_parents(target: Target, leaf: np.ndarray, spread: float, rng: np.random.Generator) -> np.ndarray:
    """By the chain's own moves, on ever higher powers of the posterior. A small tree gets several tries."""
    leaves, found = leaf.max() + 1, []
    for _ in range(np.clip(_LEAVES_IN_ALL_TRIES // leaves, 1, _MOST_TRIES)):
        tree = Tree.of_leaves(leaf, spread).with_room(leaves)
        moves = target.moves(tree, rng)
        for coldness in _COLDNESS:
            moves.regraft(2 * leaves, coldness)
            moves.move_heights(coldness)
            moves.move_spread(*target.settings.spread_range, coldness)
        found.append((moves.log_joint, tree))
    best = max(found, key=lambda each: each[0])[1]
    return tree_over(best.parent, best.leaves)


def estimate(
    target: Target, draws: np.ndarray, documents: int, spread: float, rng: np.random.Generator
) -> tuple[np.ndarray, Centres, np.ndarray]:
    """The nodes' parents, and the leaves' centres and categories."""
    rows, leaf = shown_leaves(target, central_leaves(draws, target.categories), documents)
    shown = target._replace(places=target.places[rows], categories=target.categories[rows])
    observed = np.full(leaf.max() + 1, NO_CATEGORY)
    np.maximum.at(observed, leaf, shown.categories)
    centres = Centres.of(shown.places, leaf, target.settings, target.precision)
    return likeliest_parents(shown, leaf, spread, rng), centres, observed
