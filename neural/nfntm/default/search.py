"""The greedy search that gives training its forest: how many leaves there are, and which share a parent."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.preprocessing import normalize

from nfntm.default.evidence import is_blend, split_evidence
from nfntm.default.settings import DefaultSettings

_ASSIGNMENT_STEPS = 5
_USUAL_CONCENTRATION = 20


def _renumbered(labels: np.ndarray) -> np.ndarray:
    return np.unique(labels, return_inverse=True)[1]


def members(labels: np.ndarray, count: int | None = None) -> Any:
    """A row for each label, with 1 at its documents."""
    ones = np.ones(len(labels), np.float32)
    return sparse.csr_array((ones, (labels, np.arange(len(labels)))), (count or labels.max() + 1, len(labels)))


def _merges(
    sums: np.ndarray, shares: np.ndarray, size_power: float, least_likeness: float = -np.inf
) -> Iterator[tuple[int, int, float]]:
    """The cheapest merge, again and again: the group that stays, the one that joins it, and the cost.

    That is (ab / (a + b))^size_power ‖m − m′‖², for shares a and b and means m and m′; Ward's has the power 1. Groups
    whose m·m′ is under `least_likeness` never merge.
    """
    shares = shares.astype(float)
    means, merged = sums / shares[:, None], np.zeros(len(shares), bool)
    squares = (means**2).sum(1)

    def costs_with(group: int) -> np.ndarray:
        likeness = means @ means[group]
        own = (shares * shares[group] / (shares + shares[group])) ** size_power * (
            squares + squares[group] - 2 * likeness
        )
        own[merged | (likeness < least_likeness)] = own[group] = np.inf
        return own

    costs = np.array([costs_with(group) for group in range(len(shares))])
    while np.isfinite(costs.min()):
        kept, gone = divmod(int(costs.argmin()), len(shares))
        yield kept, gone, costs[kept, gone]
        means[kept] = np.average(means[[kept, gone]], axis=0, weights=shares[[kept, gone]])
        shares[kept] += shares[gone]
        squares[kept], merged[gone] = means[kept] @ means[kept], True
        costs[kept] = costs[:, kept] = costs_with(kept)
        costs[gone] = costs[:, gone] = np.inf


def find_leaves(
    settings: DefaultSettings,
    directions: np.ndarray,
    counts: Any,
    embeddings: np.ndarray | None,
    rng: np.random.Generator,
) -> np.ndarray:
    """Each document's leaf. Many small clusters merge while that is cheap, and then wherever evidence is lacking.

    The merges form a binary tree. A division in it is kept if its evidence, with that of the best divisions below it,
    is positive.
    """
    documents = len(directions)
    seeds = rng.choice(documents, min(max(settings.first_clusters, 2 * settings.max_topics), documents), replace=False)
    centres = directions[seeds]
    for _ in range(_ASSIGNMENT_STEPS):
        cluster = _renumbered((directions @ centres.T).argmax(1))
        centres = normalize(members(cluster) @ directions)

    sizes, limit = np.bincount(cluster), settings.leaf_cost * (_USUAL_CONCENTRATION / settings.concentration) ** 0.5
    present = (members(cluster) @ (counts > 0)).toarray()
    group, leaf, evidence = np.arange(len(sizes)), np.arange(len(sizes)), np.zeros(len(sizes))
    is_cheap = True
    # Size counts for less than in Ward's method, so that a small subject that stands apart keeps its topic.
    merges = _merges(members(cluster) @ directions / documents, sizes / documents, size_power=0.5)
    for done, (kept, gone, cost) in enumerate(merges):
        is_cheap = is_cheap and (cost <= limit or len(sizes) - done > settings.max_topics)
        if not is_cheap:
            sides = [group[cluster] == each for each in (kept, gone)]
            evidence[kept] += evidence[gone] + split_evidence(
                present[[kept, gone]], sides, embeddings, settings.search_charge
            )
        group[group == gone] = kept
        present[kept] += present[gone]
        if evidence[kept] <= 0:
            evidence[kept], leaf[group == kept] = 0, kept
    return _without_blends(_renumbered(leaf[cluster]), directions, counts)


def _without_blends(leaf: np.ndarray, directions: np.ndarray, counts: Any) -> np.ndarray:
    """Documents that mix the same two subjects form a cluster, which is no subject. They go to the nearest other."""
    words, kept = (members(leaf) @ counts).toarray(), np.ones(leaf.max() + 1, bool)
    sizes, centres = np.bincount(leaf), normalize(members(leaf) @ directions)
    for each in np.argsort(sizes, kind="stable"):
        kept[each] = False
        kept[each] = kept.sum() < 2 or not is_blend(
            words[each], words[kept], centres[kept] @ centres[each], sizes[each]
        )
    nearest = (directions @ centres[kept].T).argmax(1)
    return _renumbered(np.where(kept[leaf], leaf, np.flatnonzero(kept)[nearest]))


def find_parents(settings: DefaultSettings, directions: np.ndarray, leaf: np.ndarray) -> list[int | None]:
    """The parent of each leaf, and then of each parent.

    Leaves are joined by Ward's method, and the grouping with the highest modularity is kept. In that, two leaves are
    tied by their shares, times how far their cosine passes the usual one by `least_likeness`.
    """
    shares, centres = np.bincount(leaf) / len(leaf), normalize(members(leaf) @ directions).astype(float)
    group = np.arange(len(shares))
    if settings.structure == "flat" or len(group) < 3:
        return parents_of(group)
    # Centred by documents, small leaves would all look alike beside a large one. Few leaves all look unlike.
    centres = normalize(centres - centres.mean(0))
    cosines = centres @ centres.T
    least = settings.least_likeness + min(np.median(cosines[np.triu_indices(len(group), 1)]), 0)
    ties = (cosines - least).clip(min=0) * np.outer(shares, shares)
    # A few leaves can form only a few groups, which a high resolution would never allow.
    resolution = np.clip(settings.resolution_growth * len(shares) ** 0.5, 1, settings.most_resolution)
    gains = ties - resolution * np.outer(ties.sum(1), ties.sum(1)) / ties.sum()
    groupings = [group]
    for kept, gone, _ in _merges(centres * shares[:, None], shares, size_power=1, least_likeness=least):
        groupings.append(np.where(groupings[-1] == gone, kept, groupings[-1]))
    return parents_of(max(groupings, key=lambda each: gains[each[:, None] == each].sum()))


def parents_of(group: np.ndarray) -> list[int | None]:
    """From each leaf's group. A group of several gets a new node above it."""
    families = np.flatnonzero(np.bincount(group) > 1).tolist()
    node = {family: len(group) + at for at, family in enumerate(families)}
    return [*(node.get(each) for each in group.tolist()), *[None] * len(families)]
