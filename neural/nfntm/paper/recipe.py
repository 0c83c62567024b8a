"""The paper's model: an amortised stick-breaking posterior, and attention that a Lagrangian pushes to a forest."""

from collections.abc import Callable

import numpy as np
from torch import Tensor

from nfntm.paper.losses import paper_terms
from nfntm.paper.schedule import Annealing, active_topics
from nfntm.paper.settings import PaperSettings
from nfntm.parts.attention import Attention, NoAttention, QueryKeyAttention, RandomAttention
from nfntm.parts.decoder import EmbeddingDecoder
from nfntm.parts.encoder import Encoder
from nfntm.parts.network import Network
from nfntm.parts.observed import Observed
from nfntm.parts.posteriors import GaussianPosterior, Posterior, StickPosterior
from nfntm.parts.views import DocumentView
from nfntm.recipe import Recipe


def build(settings: PaperSettings, word_vectors: Tensor, topics: int, embedding_size: int = 0) -> Network:
    (words, size), hidden = word_vectors.shape, settings.hidden_size
    posteriors: dict[str, Callable[[], Posterior]] = {
        "sticks": lambda: StickPosterior(hidden, topics, settings.concentration),
        "gaussian": lambda: GaussianPosterior(hidden, topics),
    }
    structures: dict[str, Callable[[], Attention]] = {
        "attention": lambda: QueryKeyAttention(size),
        "random": lambda: RandomAttention(topics),
        "flat": NoAttention,
    }
    return Network(
        DocumentView(words, cross_predict=False),
        posteriors[settings.posterior](),
        structures[settings.structure](),
        Encoder(words, hidden, damped=False),
        EmbeddingDecoder(word_vectors, topics, background=False),
    )


def start(
    settings: PaperSettings, word_vectors: Tensor, documents: Observed, rng: np.random.Generator
) -> tuple[Network, Annealing]:
    network = build(settings, settings.embedding_length * word_vectors, settings.max_topics)
    network.decoder.topics.mul_(settings.topic_spread)
    return network, Annealing(settings, settings.epochs)


RECIPE = Recipe(
    build,
    start,
    Annealing,
    terms=lambda settings, counts, device: paper_terms(settings),
    active=active_topics,
)
