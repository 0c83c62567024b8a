"""The greedy search that gives an engine its first forest: how many leaves there are, and which share a parent."""

from collections.abc import Iterator
from itertools import islice
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.preprocessing import normalize
from threadpoolctl import threadpool_limits

from itree.data.embeddings import CORPUS
from itree.topics.start.directions import centred
from itree.topics.start.evidence import is_blend, split_evidence
from itree.topics.start.sample import Sample
from itree.topics.start.settings import StartSettings

_ASSIGNMENT_STEPS = 5
NO_SUBJECTS = (
    "The documents show no subjects: no division of them is better than chance, so there is one topic. "
    "They may be too few, too short, or all about one thing."
)


def renumbered(labels: np.ndarray) -> np.ndarray:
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


def _first_clusters(directions: np.ndarray, count: int, rng: np.random.Generator) -> np.ndarray:
    """By a few steps of spherical k-means."""
    centres = directions[rng.choice(len(directions), min(count, len(directions)), replace=False)]
    for _ in range(_ASSIGNMENT_STEPS):
        cluster = renumbered((directions @ centres.T).argmax(1))
        centres = normalize(members(cluster) @ directions)
    return cluster


def _cluster_merges(cluster: np.ndarray, directions: np.ndarray) -> Iterator[tuple[int, int, float]]:
    """Size counts for less than in Ward's method, so that a small subject that stands apart keeps its topic."""
    return _merges(members(cluster) @ directions / len(cluster), np.bincount(cluster) / len(cluster), size_power=0.5)


@threadpool_limits.wrap(1)
def so_many_leaves(settings: StartSettings, directions: np.ndarray, count: int, seed: int) -> np.ndarray:
    """Each document's leaf, of `count` if the documents allow that many. No evidence is asked for."""
    cluster = _first_clusters(directions, max(settings.first_clusters, 2 * count), np.random.default_rng([seed, 1]))
    group = np.arange(cluster.max() + 1)
    for kept, gone, _ in islice(_cluster_merges(cluster, directions), max(len(group) - count, 0)):
        group[group == gone] = kept
    return renumbered(group[cluster])


@threadpool_limits.wrap(1)
def find_leaves(
    settings: StartSettings, sample: Sample, directions: np.ndarray, seed: int, most: int, limit: float
) -> np.ndarray:
    """Each document's leaf. Small clusters merge while that costs under `limit` or they are more than `most`, and then
    wherever evidence is lacking.

    The merges form a binary tree. A division in it is kept if its evidence, with that of the best divisions below it,
    is positive.
    """
    cluster = _first_clusters(directions, max(settings.first_clusters, 2 * most), np.random.default_rng([seed, 1]))
    counts, sizes, embeddings = sample.counts, np.bincount(cluster), _witness(settings, sample)
    present = (members(cluster) @ (counts > 0)).toarray()
    group, leaf, evidence = np.arange(len(sizes)), np.arange(len(sizes)), np.zeros(len(sizes))
    is_cheap = True
    for done, (kept, gone, cost) in enumerate(_cluster_merges(cluster, directions)):
        is_cheap = is_cheap and (cost <= limit or len(sizes) - done > most)
        if not is_cheap:
            sides = [group[cluster] == each for each in (kept, gone)]
            evidence[kept] += evidence[gone] + split_evidence(
                present[[kept, gone]], sides, embeddings, settings.search_charge
            )
        group[group == gone] = kept
        present[kept] += present[gone]
        if evidence[kept] <= 0:
            evidence[kept], leaf[group == kept] = 0, kept
    return _without_blends(renumbered(leaf[cluster]), directions, counts)


def _witness(settings: StartSettings, sample: Sample) -> np.ndarray | None:
    """An embedding that was learned from these documents would vouch for its own clusters."""
    return None if sample.embeddings is None or settings.document_embeddings == CORPUS else centred(sample.embeddings)


def shows_subjects(settings: StartSettings, sample: Sample, leaf: np.ndarray) -> bool:
    """Whether the documents of any leaf differ from the rest by more than chance."""
    leaf, embeddings = renumbered(leaf), _witness(settings, sample)
    present = (members(leaf) @ (sample.counts > 0)).toarray()
    return leaf.any().item() and any(
        split_evidence(np.array([own, present.sum(0) - own]), [leaf == each, leaf != each], embeddings, charge=1) > 0
        for each, own in enumerate(present)
    )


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
    return renumbered(np.where(kept[leaf], leaf, np.flatnonzero(kept)[nearest]))


@threadpool_limits.wrap(1)
def find_parents(settings: StartSettings, directions: np.ndarray, leaf: np.ndarray, levels: int) -> list[int | None]:
    """The parent of each leaf, and then of each parent. For each further level, the roots so far are grouped."""
    parents, root = list[int | None]([None] * (leaf.max() + 1)), leaf
    for _ in range(levels - 1):
        roots, place = np.unique(root, return_inverse=True)
        if len(roots) < 3:
            break
        group = _groups(settings, normalize(members(place) @ directions).astype(float), np.bincount(place) / len(place))
        for family in np.flatnonzero(np.bincount(group) > 1):
            for child in roots[group == family]:
                parents[child] = len(parents)
            root = np.where(group[place] == family, len(parents), root)
            parents.append(None)
    return parents


def _groups(settings: StartSettings, centres: np.ndarray, shares: np.ndarray) -> np.ndarray:
    """Leaves are joined by Ward's method, and the grouping with the highest modularity is kept.

    In that, two leaves are tied by their shares, times how far their cosine passes the usual one by `least_likeness`.
    """
    group = np.arange(len(shares))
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
    return max(groupings, key=lambda each: gains[each[:, None] == each].sum())
