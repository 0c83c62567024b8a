"""The parts, put together."""

from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

from torch import Tensor, nn

from nfntm.batch import Batch
from nfntm.paper.attention import NoAttention, QueryKeyAttention, RandomAttention
from nfntm.paper.controls import Controls
from nfntm.paper.decoder import EmbeddingDecoder
from nfntm.paper.encoder import Encoder
from nfntm.paper.posteriors import GaussianPosterior, Posterior, StickPosterior
from nfntm.paper.settings import PaperSettings

_INFERENCE_BATCH_SIZE = 1024


class Share(NamedTuple):
    """One process's part of a training batch."""

    counts: Any
    mean_documents: float  # over the processes. Losses are divided by it, so the mean gradient is the whole batch's


class Mixture(NamedTuple):
    """p(w | π) = (θΦ)_w, with θ = γπ + (1 − γ) πC."""

    adjacency: Tensor  # C
    gamma: float
    word_topic: Tensor  # Φᵀ

    def theta(self, pi: Tensor, parent_pi: Tensor | None = None) -> Tensor:
        return (pi @ self.adjacency if parent_pi is None else parent_pi).lerp(pi, self.gamma)


class Forward(NamedTuple):
    """One pass over a batch: all that the loss terms read."""

    batch: Batch
    mean_documents: float
    pi: Tensor  # (documents, topics)
    parent_pi: Tensor  # πC
    theta: Tensor
    kl: Tensor
    mixture: Mixture


class Network(nn.Module):
    def __init__(self, settings: PaperSettings, word_vectors: Tensor, topics: int) -> None:
        super().__init__()
        (words, size), hidden = word_vectors.shape, settings.hidden_size
        posteriors: dict[str, Callable[[], Posterior]] = {
            "sticks": lambda: StickPosterior(hidden, topics, settings.concentration),
            "gaussian": lambda: GaussianPosterior(hidden, topics),
        }
        structures: dict[str, Callable[[], nn.Module]] = {
            "attention": lambda: QueryKeyAttention(size),
            "random": lambda: RandomAttention(topics),
            "flat": NoAttention,
        }
        self.posterior, self.attention = posteriors[settings.posterior](), structures[settings.structure]()
        self.encoder, self.decoder = Encoder(words, hidden), EmbeddingDecoder(word_vectors, topics)

    def mixture(self, controls: Controls) -> Mixture:
        return Mixture(self.attention(self.decoder.topics, controls), controls.gamma, self.decoder())

    def forward(self, share: Share, controls: Controls) -> Forward:
        mixture, batch = self.mixture(controls), self._batch(share.counts)
        pi, kl = self.posterior.sample(self.encoder(batch))
        parent_pi = pi @ mixture.adjacency
        return Forward(batch, share.mean_documents, pi, parent_pi, mixture.theta(pi, parent_pi), kl, mixture)

    def read(self, counts: Any) -> Iterator[Tensor]:
        """The documents' hidden layer, a batch at a time."""
        for start in range(0, counts.shape[0], _INFERENCE_BATCH_SIZE):
            yield self.encoder(self._batch(counts[start : start + _INFERENCE_BATCH_SIZE]))

    def _batch(self, counts: Any) -> Batch:
        return Batch(counts, self.encoder.weight.device, self.encoder.weight.dtype)
