"""The default model."""

from typing import Any

import numpy as np
import torch
from torch import Tensor

from itree.data.documents import distinct_documents, is_empty
from nfntm.default.network import DefaultNetwork
from nfntm.default.regularisers import Regularisers
from nfntm.default.schedule import Phases
from nfntm.default.settings import DefaultSettings
from nfntm.default.topics import cluster_directions
from nfntm.parts.batch import some_documents
from nfntm.parts.bound import amortisation_gap, divergence, reconstruction
from nfntm.parts.network import Network
from nfntm.recipe import Recipe, Term

_CLUSTERED_DOCUMENTS = 20_000


def start(
    settings: DefaultSettings, word_vectors: Tensor, counts: Any, rng: np.random.Generator
) -> tuple[Network, Phases]:
    counts = counts[~is_empty(counts)]
    network = DefaultNetwork(
        settings, word_vectors, min(settings.max_topics, int(distinct_documents(counts).max()) + 1)
    )
    network.view.weigh_by_idf(counts, settings.idf_power)
    weighted, decoder = network.view.weighted(counts), network.decoder
    if decoder.background is not None:
        decoder.background[:, 0] = torch.from_numpy(np.log1p(weighted.sum(0)))
    if settings.clustered_start:
        documents = some_documents(weighted, _CLUSTERED_DOCUMENTS, rng) @ word_vectors.numpy()
        decoder.topics[:] = torch.from_numpy(
            settings.centre_length * cluster_directions(documents, len(decoder.topics), rng)
        )
    return network, Phases.start(settings, weighted, rng)


def terms(settings: DefaultSettings, counts: Any, device: torch.device) -> dict[str, Term]:
    bound = {"reconstruction": _per_word(reconstruction), "kl": _per_word(divergence)}
    return bound | {"amortisation": _per_word(amortisation_gap)} | Regularisers(settings, counts, device).terms()


def _per_word(term: Term) -> Term:
    """So that the regularisers weigh the same whatever the documents' length."""
    return lambda forward, controls: term(forward, controls) * (forward.batch.mean_documents / forward.batch.mean_words)


RECIPE = Recipe(DefaultNetwork, start, Phases, terms, active=lambda settings, mass: np.arange(len(mass)))
