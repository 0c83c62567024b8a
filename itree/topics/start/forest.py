"""The first forest of either engine."""

from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from itree.topics.engine import NO_CATEGORY, Seeds, TrainingCounts
from itree.topics.start.categories import assign_categories
from itree.topics.start.sample import Sample
from itree.topics.start.search import find_leaves, find_parents, renumbered, so_many_leaves
from itree.topics.start.settings import StartSettings

_LEAST_TO_DIVIDE = 100  # documents of a category


class Start(NamedTuple):
    """Nodes are the leaves, and then their parents."""

    leaf: np.ndarray  # of each document
    parents: list[int | None]
    categories: np.ndarray  # of each leaf

    def given_words(self, seeds: Seeds, seed_count: int) -> Any:
        """A row for each node. A category's words are at its leaf, or at the parent of its several."""
        found, leaves, sizes = np.unique(self.categories, return_index=True, return_counts=True)
        nodes = np.array(
            [self.parents[leaf] or leaf if size > 1 else leaf for leaf, size in zip(leaves, sizes, strict=True)]
        )
        cells = nodes[found != NO_CATEGORY], found[found != NO_CATEGORY]
        at_nodes = sparse.csr_array(
            (np.ones(len(cells[0]), np.float32), cells), (len(self.parents), len(seeds.parents))
        )
        return at_nodes @ seeds.given_words(seed_count)


def find_start(
    settings: StartSettings, sample: Sample, data: TrainingCounts, directions: np.ndarray, seed: int
) -> Start:
    size = settings.size()
    if data.leaves is not None:
        leaf = data.leaves
    elif size.leaves:
        leaf = so_many_leaves(settings, directions, size.leaves, seed)
    else:
        leaf = find_leaves(settings, sample, directions, seed, size.most_leaves, size.leaf_cost)
    if data.seeds is None:
        return Start(leaf, find_parents(settings, directions, leaf, size.levels), np.full(leaf.max() + 1, NO_CATEGORY))

    roots = [node if above is None else above for node, above in enumerate(find_parents(settings, directions, leaf, 2))]
    owner = assign_categories(settings, data.seeds, sample, leaf, np.array(roots)[leaf], seed)
    child, count = np.zeros(len(owner), int), len(data.seeds.parents)
    for category in range(count if size.levels > 1 else 0):
        rows = np.flatnonzero(owner == category)
        if len(rows) >= max(_LEAST_TO_DIVIDE, 2 * len(leaf) / (leaf.max() + 1)):
            cost = size.cost_within(len(rows) / len(leaf))
            child[rows] = find_leaves(settings, sample.rows(rows), directions[rows], seed, size.most_leaves, cost)
    leaf = renumbered(owner * (child.max() + 1) + child)
    owners = owner[np.unique(leaf, return_index=True)[1]]
    categories = np.where(owners < count, owners, NO_CATEGORY)
    return Start(leaf, _parents(settings, data.seeds, directions, leaf, categories, size.levels), categories)


def _parents(
    settings: StartSettings, seeds: Seeds, directions: np.ndarray, leaf: np.ndarray, categories: np.ndarray, levels: int
) -> list[int | None]:
    """The categories' leaves come first. A category's several leaves share a parent, and so do sibling categories."""
    seeded = categories[categories != NO_CATEGORY].tolist()
    parents = list[int | None]([None] * len(seeded))
    if (is_free := leaf >= len(seeded)).any():
        free = find_parents(settings, directions[is_free], leaf[is_free] - len(seeded), levels)
        parents += [None if parent is None else len(seeded) + parent for parent in free]
    families = [each if seeded.count(each) > 1 or each in seeds.parents else seeds.parents[each] for each in seeded]
    for family in dict.fromkeys(families):
        if family is not None and families.count(family) > 1 and levels > 1:
            for node in np.flatnonzero([each == family for each in families]):
                parents[node] = len(parents)
            parents.append(None)
    return parents
