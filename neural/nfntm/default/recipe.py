"""The default model."""

from typing import Any

import numpy as np
import torch
from torch import Tensor

from itree.data.documents import distinct_documents
from nfntm.default.network import DefaultNetwork
from nfntm.default.regularisers import Regularisers
from nfntm.default.schedule import Phases
from nfntm.default.settings import DefaultSettings
from nfntm.default.topics import cluster_directions
from nfntm.parts.bound import amortisation_gap, divergence, embedding_reconstruction, reconstruction
from nfntm.parts.network import Network
from nfntm.parts.observed import Observed
from nfntm.recipe import Recipe, Term

_CLUSTERED_DOCUMENTS = 20_000


def start(
    settings: DefaultSettings, word_vectors: Tensor, documents: Observed, rng: np.random.Generator
) -> tuple[Network, Phases]:
    counts, embeddings = documents.counts, documents.embeddings
    topics = min(settings.max_topics, int(distinct_documents(counts).max()) + 1)
    network = DefaultNetwork(settings, word_vectors, topics, 0 if embeddings is None else embeddings.shape[1])
    network.view.weigh_by_idf(counts, settings.idf_power)
    weighted, decoder = network.view.weighted(counts), network.decoder
    if decoder.background is not None:
        decoder.background[:, 0] = torch.from_numpy(np.log1p(weighted.sum(0)))
    if network.embedded and embeddings is not None:
        network.embedded.find_components(embeddings)
        network.embedded.length.fill_(settings.embedding_length * counts.sum() / len(documents))
    if settings.clustered_start:
        batch = network.whole(documents.some(_CLUSTERED_DOCUMENTS, rng))
        directions, centres = cluster_directions(network, batch, batch.counts, topics, rng)
        decoder.topics[:] = settings.centre_length * directions
        if network.embedded:
            network.embedded.centres[:] = centres
    return network, Phases.start(settings, weighted, rng)


def terms(settings: DefaultSettings, counts: Any, device: torch.device) -> dict[str, Term]:
    bound = {"reconstruction": _per_word(reconstruction), "kl": _per_word(divergence)}
    if settings.document_embeddings not in (None, "none"):
        bound["embedding"] = _per_word(embedding_reconstruction)
    return bound | {"amortisation": _per_word(amortisation_gap)} | Regularisers(settings, counts, device).terms()


def _per_word(term: Term) -> Term:
    """So that the regularisers weigh the same whatever the documents' length."""
    return lambda forward, controls: term(forward, controls) * (forward.batch.mean_documents / forward.batch.mean_words)


RECIPE = Recipe(DefaultNetwork, start, Phases, terms, active=lambda settings, mass: np.arange(len(mass)))
