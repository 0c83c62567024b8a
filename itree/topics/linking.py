"""Groups topics into subjects, and those into smaller ones, by the documents that they share."""

from collections.abc import Sequence
from typing import Any

import networkx
import numpy as np

MOST_DOCUMENTS = 20_000


def vote_correlation(counts: Any, word_topic: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """How topics correlate over documents, given the joint weight of each word and topic.

    Each word votes alone, so that topics which compete for the same documents still look related.
    """
    if counts.shape[0] > MOST_DOCUMENTS:
        counts = counts[rng.permutation(counts.shape[0])[:MOST_DOCUMENTS]]
    joint = word_topic + 1e-12
    votes = counts @ (joint / joint.sum(1, keepdims=True))
    votes = votes[votes.any(1)]
    profiles = np.sqrt(votes / votes.sum(1, keepdims=True))
    profiles -= profiles.mean(0)
    profiles /= np.linalg.norm(profiles, axis=0) + 1e-9
    return profiles.T @ profiles


def nested_subjects(
    correlation: np.ndarray, mass: np.ndarray, least: float, resolutions: Sequence[float], rng: np.random.Generator
) -> list[tuple[list[int], int]]:
    """Louvain communities of the correlations above `least`, and those inside them, each with its level from 0.

    A group comes before those inside it. Edges are weighed by their topics' mass, as small topics differ by seed.
    """
    groups: list[tuple[list[int], int]] = []

    def divide(members: np.ndarray, level: int) -> None:
        weights = (correlation - least).clip(min=0) * np.outer(mass, mass)
        graph = networkx.from_numpy_array(np.triu(weights[np.ix_(members, members)], 1))
        if not graph.number_of_edges():
            return
        seeds = rng.integers(2**31, size=10).tolist()
        found = [networkx.community.louvain_communities(graph, resolution=resolutions[level], seed=s) for s in seeds]
        best = max(found, key=lambda parts: networkx.community.modularity(graph, parts, resolution=resolutions[level]))
        for part in best:
            if 1 < len(part) < len(members) + (level == 0):
                groups.append((members[sorted(part)].tolist(), level))
                if level + 1 < len(resolutions):
                    divide(members[sorted(part)], level + 1)

    divide(np.arange(len(mass)), 0)
    return groups
