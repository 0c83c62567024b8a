"""Groups topics into subjects, and arranges each subject as a tree under its broadest topic."""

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
    profiles = np.sqrt(votes / votes.sum(1, keepdims=True))
    profiles -= profiles.mean(0)
    profiles /= np.linalg.norm(profiles, axis=0) + 1e-9
    return profiles.T @ profiles


def find_subjects(
    correlation: np.ndarray, least: float, resolution: float, rng: np.random.Generator
) -> list[np.ndarray]:
    """The Louvain communities of the correlations above `least`. A higher `resolution` gives more."""
    graph = networkx.from_numpy_array(np.triu(correlation - least, 1).clip(min=0))
    subjects = networkx.community.louvain_communities(graph, resolution=resolution, seed=int(rng.integers(2**31)))
    return [np.array(sorted(subject)) for subject in subjects]


def choose_parents(
    correlation: np.ndarray,
    reach: np.ndarray,
    least: float,
    resolution: float,
    max_depth: int,
    rng: np.random.Generator,
) -> np.ndarray:
    """Each topic's parent, or itself for a root. `reach` is the effective number of documents that use a topic.

    Subjects are the Louvain communities of the correlations. In a subject, a topic's breadth is its reach times its
    summed correlation with the others, and its parent is the broader topic that it correlates with most.
    """
    correlation = correlation - np.diag(np.diag(correlation))
    parents, depth = np.arange(len(reach)), np.ones(len(reach), int)
    for members in find_subjects(correlation, least, resolution, rng):
        breadth = reach[members] * correlation[np.ix_(members, members)].clip(min=0).sum(1)
        members = members[np.argsort(-breadth, kind="stable")]
        for rank, topic in enumerate(members[1:], 1):
            broader = members[:rank][depth[members[:rank]] < max_depth]
            parents[topic] = broader[correlation[topic, broader].argmax()]
            depth[topic] = depth[parents[topic]] + 1
    return parents
