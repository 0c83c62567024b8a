"""Gives the default's topics their parents."""

from typing import Any

import numpy as np
import torch
from scipy.stats import entropy

from itree.topics.linking import MOST_DOCUMENTS, choose_parents, vote_correlation
from nfntm.default.settings import DefaultSettings
from nfntm.parts.batch import some_documents
from nfntm.parts.controls import Controls
from nfntm.parts.network import Network


def link_topics(settings: DefaultSettings, network: Network, counts: Any, rng: np.random.Generator) -> None:
    sample, mixture = some_documents(counts, MOST_DOCUMENTS, rng), network.mixture(Controls())
    pi = torch.cat(list(network.centres(sample, mixture))).double().cpu().numpy()
    joint = mixture.topics.double().cpu().numpy() * pi.sum(0)
    correlation = vote_correlation(network.view.weighted(sample), joint, rng)
    parents = choose_parents(
        correlation, np.exp(entropy(pi)), settings.least_correlation, settings.resolution, settings.max_depth, rng
    )
    network.attention.parents.copy_(torch.from_numpy(parents))  # type: ignore[operator]
