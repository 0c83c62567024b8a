"""Groups topics into subjects, and arranges each subject as a tree under its broadest topic."""

from typing import Any

import networkx
import numpy as np
import torch
from scipy.stats import entropy

from nfntm.batch import some_documents
from nfntm.network import Network
from nfntm.stage import Stage

# Unrelated topics correlate by up to about this much through words that they happen to share.
LEAST_CORRELATION = 0.18
RESOLUTION = 1.3  # of the modularity; higher gives more subjects
MAX_DEPTH = 4
_DOCUMENTS = 20_000


def link_topics(network: Network, counts: Any, rng: np.random.Generator) -> None:
    """Give the network's topics their parents."""
    sample, mixture = some_documents(counts, _DOCUMENTS, rng), network.mixture(Stage())
    pi = torch.cat(list(network.centres(sample, mixture))).double().cpu().numpy()
    # Each word votes alone, so that topics which compete for the same documents still look related.
    joint = mixture.topics.double().cpu().numpy() * pi.sum(0) + 1e-12
    votes = network.view.weighted(sample) @ (joint / joint.sum(1, keepdims=True))
    profiles = np.sqrt(votes / votes.sum(1, keepdims=True))
    profiles -= profiles.mean(0)
    profiles /= np.linalg.norm(profiles, axis=0) + 1e-9
    parents = choose_parents(profiles.T @ profiles, np.exp(entropy(pi)), int(rng.integers(2**31)))
    network.attention.parents.copy_(torch.from_numpy(parents))  # type: ignore[operator]


def choose_parents(correlation: np.ndarray, reach: np.ndarray, seed: int) -> np.ndarray:
    """Each topic's parent, or itself for a root. `reach` is the effective number of documents that use a topic.

    Subjects are the Louvain communities of the correlations. In a subject, a topic's breadth is its reach times its
    summed correlation with the others, and its parent is the broader topic that it correlates with most.
    """
    correlation = correlation - np.diag(np.diag(correlation))
    graph = networkx.from_numpy_array((correlation - LEAST_CORRELATION).clip(min=0))
    parents, depth = np.arange(len(reach)), np.ones(len(reach), int)
    for subject in networkx.community.louvain_communities(graph, resolution=RESOLUTION, seed=seed):
        members = np.array(sorted(subject))
        breadth = reach[members] * correlation[np.ix_(members, members)].clip(min=0).sum(1)
        members = members[np.argsort(-breadth, kind="stable")]
        for rank, topic in enumerate(members[1:], 1):
            broader = members[:rank][depth[members[:rank]] < MAX_DEPTH]
            parents[topic] = broader[correlation[topic, broader].argmax()]
            depth[topic] = depth[parents[topic]] + 1
    return parents
