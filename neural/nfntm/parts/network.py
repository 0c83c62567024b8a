"""The parts, put together."""

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

from torch import Tensor, nn

from nfntm.parts.attention import Attention
from nfntm.parts.batch import Batch
from nfntm.parts.controls import Controls
from nfntm.parts.decoder import EmbeddingDecoder
from nfntm.parts.embedded import EmbeddingModel
from nfntm.parts.encoder import Encoder
from nfntm.parts.mixture import Mixture
from nfntm.parts.observed import Observed
from nfntm.parts.posteriors import Posterior
from nfntm.parts.views import DocumentView, Share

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
        embedded: EmbeddingModel | None = None,
    ) -> None:
        super().__init__()
        self.view, self.posterior, self.attention = view, posterior, attention
        self.encoder, self.decoder, self.background = encoder, decoder, background
        self.embedded = embedded

    def mixture(self, controls: Controls) -> Mixture:
        adjacency = self.attention(self.decoder.topics, controls)
        centres = self.embedded.scaled_centres() if self.embedded else None
        lineage = self.attention.lineage(adjacency)
        return Mixture(adjacency, lineage, controls.gamma, self.decoder(), self.background, centres)

    def forward(self, share: Share, controls: Controls) -> Forward:
        mixture, predicted = self.mixture(controls), self._batch(share.predicted)
        predicted.mean_documents, predicted.mean_words = share.mean_documents, share.mean_words
        read = predicted if share.read is None else self._batch(replace(share.predicted, counts=share.read))
        pi, kl, amortisation = self.posterior.sample(self.encode(read), read, mixture)
        parent_pi = pi @ mixture.lineage
        return Forward(predicted, pi, parent_pi, mixture.theta(pi, parent_pi), kl, amortisation, mixture)

    def encode(self, batch: Batch) -> Tensor:
        return self.encoder(batch, self.embedded.encode(batch) if self.embedded else 0)

    def whole(self, documents: Observed) -> Batch:
        return self._batch(replace(documents, counts=self.view.weighted(documents.counts)))

    def read(self, documents: Observed) -> Iterator[tuple[Tensor, Batch]]:
        """Whole documents and their hidden layer, a batch at a time."""
        for start in range(0, len(documents), _INFERENCE_BATCH_SIZE):
            batch = self.whole(documents[start : start + _INFERENCE_BATCH_SIZE])
            yield self.encode(batch), batch

    def _batch(self, weighted: Observed) -> Batch:
        batch = Batch(weighted.counts, self.view.weights.device, self.view.weights.dtype)
        if self.embedded and weighted.embeddings is not None:
            batch.directions = self.embedded.directions(weighted.embeddings)
            batch.embedding_counts = self.embedded.length * batch.directions.any(1)
        return batch
