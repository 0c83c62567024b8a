"""Gives the default's topics their parents."""

from typing import Any

import numpy as np
import torch
from scipy.stats import entropy

from itree.linking import MOST_DOCUMENTS, choose_parents, vote_correlation
from nfntm.batch import some_documents
from nfntm.network import Network
from nfntm.stage import Stage

MAX_DEPTH = 4


def link_topics(network: Network, counts: Any, rng: np.random.Generator) -> None:
    sample, mixture = some_documents(counts, MOST_DOCUMENTS, rng), network.mixture(Stage())
    pi = torch.cat(list(network.centres(sample, mixture))).double().cpu().numpy()
    joint = mixture.topics.double().cpu().numpy() * pi.sum(0)
    correlation = vote_correlation(network.view.weighted(sample), joint, rng)
    parents = choose_parents(correlation, np.exp(entropy(pi)), MAX_DEPTH, rng)
    network.attention.parents.copy_(torch.from_numpy(parents))  # type: ignore[operator]
