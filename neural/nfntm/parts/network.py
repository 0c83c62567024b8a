"""The parts, put together."""

from collections.abc import Iterator
from typing import Any, NamedTuple

from torch import Tensor, nn

from nfntm.parts.attention import Attention
from nfntm.parts.batch import Batch
from nfntm.parts.controls import Controls
from nfntm.parts.decoder import EmbeddingDecoder
from nfntm.parts.encoder import Encoder
from nfntm.parts.mixture import Mixture
from nfntm.parts.posteriors import Posterior
from nfntm.parts.views import DocumentView

_INFERENCE_BATCH_SIZE = 1024


class Forward(NamedTuple):
    """One pass over a batch: all that the loss terms read."""

    batch: Batch  # the counts to predict
    pi: Tensor  # (documents, topics)
    parent_pi: Tensor  # πL
    theta: Tensor
    kl: Tensor
    amortisation: Tensor | None
    mixture: Mixture


class Network(nn.Module):
    def __init__(
        self,
        view: DocumentView,
        posterior: Posterior,
        attention: Attention,
        encoder: Encoder,
        decoder: EmbeddingDecoder,
        background: float = 0.0,
    ) -> None:
        super().__init__()
        self.view, self.posterior, self.attention = view, posterior, attention
        self.encoder, self.decoder, self.background = encoder, decoder, background

    def mixture(self, controls: Controls) -> Mixture:
        adjacency = self.attention(self.decoder.topics, controls)
        return Mixture(adjacency, self.attention.lineage(adjacency), controls.gamma, self.decoder(), self.background)

    def forward(self, read: Batch, predicted: Batch, controls: Controls) -> Forward:
        mixture = self.mixture(controls)
        pi, kl, amortisation = self.posterior.sample(self.encoder(read), read, mixture)
        parent_pi = pi @ mixture.lineage
        return Forward(predicted, pi, parent_pi, mixture.theta(pi, parent_pi), kl, amortisation, mixture)

    def read(self, counts: Any) -> Iterator[tuple[Tensor, Batch]]:
        """Whole documents and their hidden layer, a batch at a time."""
        for start in range(0, counts.shape[0], _INFERENCE_BATCH_SIZE):
            batch = self.view.whole(counts[start : start + _INFERENCE_BATCH_SIZE])
            yield self.encoder(batch), batch
