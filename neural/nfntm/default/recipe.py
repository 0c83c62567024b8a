"""The default model."""

import warnings
from typing import Any

import numpy as np
import torch
from scipy.cluster.vq import kmeans2
from sklearn.cluster import kmeans_plusplus
from sklearn.preprocessing import normalize
from torch import Tensor

from itree.data.documents import is_empty
from nfntm.default.regularisers import Regularisers
from nfntm.default.schedule import Phases
from nfntm.default.settings import DefaultSettings
from nfntm.parts.attention import NoAttention, ParentLinks
from nfntm.parts.batch import some_documents
from nfntm.parts.bound import prediction
from nfntm.parts.decoder import EmbeddingDecoder
from nfntm.parts.encoder import Encoder
from nfntm.parts.network import Network
from nfntm.parts.posteriors import RefinedPosterior
from nfntm.parts.views import DocumentView
from nfntm.recipe import Recipe, Term

_CLUSTERED_DOCUMENTS = 20_000


def build(settings: DefaultSettings, word_vectors: Tensor, topics: int) -> Network:
    words, hidden = len(word_vectors), settings.hidden_size
    return Network(
        DocumentView(words, settings.cross_predict),
        RefinedPosterior(hidden, topics, settings.refinements, settings.pseudo_count),
        NoAttention() if settings.structure == "flat" else ParentLinks(topics),
        Encoder(words, hidden, damped=True),
        EmbeddingDecoder(word_vectors, topics, settings.background > 0),
        settings.background,
    )


def start(
    settings: DefaultSettings, word_vectors: Tensor, counts: Any, rng: np.random.Generator
) -> tuple[Network, Phases]:
    counts = counts[~is_empty(counts)]
    network = build(settings, word_vectors, min(settings.max_topics, counts.shape[0]))
    network.view.weigh_by_idf(counts, settings.idf_power)
    weighted, decoder = network.view.weighted(counts), network.decoder
    if decoder.background is not None:
        decoder.background[:, 0] = torch.from_numpy(np.log1p(weighted.sum(0)))
    if settings.clustered_start:
        documents = some_documents(weighted, _CLUSTERED_DOCUMENTS, rng) @ word_vectors.numpy()
        decoder.topics[:] = torch.from_numpy(settings.centre_length * _directions(documents, len(decoder.topics), rng))
    return network, Phases.start(settings, weighted)


def _directions(documents: np.ndarray, count: int, rng: np.random.Generator) -> np.ndarray:
    """The directions of k-means clusters. Topics that start at random mostly die before they are used."""
    documents = normalize(documents)
    documents = normalize(documents - documents.mean(0))
    seeds = kmeans_plusplus(documents, count, random_state=int(rng.integers(2**31)))[0]
    with warnings.catch_warnings(action="ignore", category=UserWarning):  # an empty cluster keeps its seed
        return normalize(kmeans2(documents, seeds, iter=5, minit="matrix")[0])


def terms(settings: DefaultSettings, counts: Any, device: torch.device) -> dict[str, Term]:
    return {"reconstruction": prediction, **Regularisers(settings, counts, device).terms()}


# It has no idle topics, and reports π: a document counts for the narrowest topic that fits it, not for its ancestors.
RECIPE = Recipe(
    build, start, Phases, terms, reported=lambda mixture, pi: pi, active=lambda settings, mass: np.arange(len(mass))
)
