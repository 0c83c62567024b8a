"""The parts, put together as the settings say."""

from typing import NamedTuple

from torch import Tensor, nn

from nfntm.attention import NoAttention, QueryKeyAttention, RandomAttention
from nfntm.batch import Batch
from nfntm.decoder import EmbeddingDecoder
from nfntm.encoder import Encoder
from nfntm.posteriors import GaussianPosterior, Posterior, StickPosterior
from nfntm.schedules import Stage
from nfntm.settings import Settings

HIDDEN_SIZE = 256
EMBEDDING_SIZE = 100


class Forward(NamedTuple):
    """One pass over a batch: all that the loss terms read."""

    batch: Batch
    pi: Tensor  # (documents, topics)
    parent_pi: Tensor  # πC
    theta: Tensor
    kl: Tensor
    adjacency: Tensor  # C
    word_topic: Tensor  # Φᵀ


class Network(nn.Module):
    def __init__(self, encoder: nn.Module, posterior: Posterior, attention: nn.Module, decoder: EmbeddingDecoder):
        super().__init__()
        self.encoder, self.posterior, self.attention, self.decoder = encoder, posterior, attention, decoder

    def adjacency(self, stage: Stage) -> Tensor:
        return self.attention(self.decoder.topics, stage.temperature)

    def forward(self, batch: Batch, stage: Stage) -> Forward:
        pi, kl = self.posterior.sample(self.encoder(batch))
        adjacency = self.adjacency(stage)
        parent_pi = pi @ adjacency
        return Forward(batch, pi, parent_pi, consolidate(pi, parent_pi, stage), kl, adjacency, self.decoder())

    def centre(self, batch: Batch) -> Tensor:
        """Each document's π, with no sampling."""
        return self.posterior.centre(self.encoder(batch))


def consolidate(pi: Tensor, parent_pi: Tensor, stage: Stage) -> Tensor:
    """θ = (1 − γ) πC + γπ."""
    return parent_pi.lerp(pi, stage.gamma)


def build_network(settings: Settings, word_vectors: Tensor) -> Network:
    words, size = word_vectors.shape
    topics = settings.max_topics
    posterior: Posterior = (
        StickPosterior(HIDDEN_SIZE, topics, settings.concentration)
        if settings.posterior == "sticks"
        else GaussianPosterior(HIDDEN_SIZE, topics)
    )
    attention = {
        "attention": lambda: QueryKeyAttention(size),
        "random": lambda: RandomAttention(topics),
        "flat": NoAttention,
    }[settings.structure]()
    return Network(Encoder(words, HIDDEN_SIZE), posterior, attention, EmbeddingDecoder(word_vectors, topics))
