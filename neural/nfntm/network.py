"""The parts, put together as the settings say."""

from collections.abc import Iterator
from typing import Any, NamedTuple

from torch import Tensor, nn

from nfntm.attention import Attention, NoAttention, ParentLinks, QueryKeyAttention, RandomAttention
from nfntm.batch import Batch
from nfntm.decoder import EmbeddingDecoder
from nfntm.encoder import Encoder
from nfntm.mixture import Mixture
from nfntm.posteriors import GaussianPosterior, Posterior, RefinedPosterior, StickPosterior
from nfntm.settings import Settings
from nfntm.stage import Stage
from nfntm.views import DocumentView

EMBEDDING_SIZE = 100
_INFERENCE_BATCH_SIZE = 1024


class Forward(NamedTuple):
    """One pass over a batch: all that the loss terms read."""

    batch: Batch  # the counts to predict
    pi: Tensor  # (documents, topics)
    parent_pi: Tensor  # πL
    theta: Tensor
    kl: Tensor
    mixture: Mixture


class Network(nn.Module):
    def __init__(self, settings: Settings, word_vectors: Tensor, topics: int) -> None:
        super().__init__()
        (words, size), hidden = word_vectors.shape, settings.hidden_size
        self.background = settings.background
        self.view = DocumentView(words, settings.cross_predict)
        self.posterior: Posterior = {
            "sticks": lambda: StickPosterior(hidden, topics, settings.concentration),
            "gaussian": lambda: GaussianPosterior(hidden, topics),
            "refined": lambda: RefinedPosterior(hidden, topics, settings.refinements),
        }[settings.posterior]()
        self.attention: Attention = {
            "attention": lambda: QueryKeyAttention(size),
            "random": lambda: RandomAttention(topics),
            "flat": NoAttention,
            "subjects": lambda: ParentLinks(topics),
        }[settings.structure]()
        self.encoder = Encoder(words, hidden, damped=settings.preset == "default")
        self.decoder = EmbeddingDecoder(word_vectors, topics, settings.background > 0)

    def mixture(self, stage: Stage) -> Mixture:
        adjacency = self.attention(self.decoder.topics, stage.temperature)
        return Mixture(adjacency, self.attention.lineage(adjacency), stage.gamma, self.decoder(), self.background)

    def forward(self, read: Batch, predicted: Batch, stage: Stage) -> Forward:
        mixture = self.mixture(stage)
        pi, kl = self.posterior.sample(self.encoder(read), read, mixture)
        parent_pi = pi @ mixture.lineage
        return Forward(predicted, pi, parent_pi, mixture.theta(pi, parent_pi), kl, mixture)

    def centre(self, batch: Batch, mixture: Mixture) -> Tensor:
        """Each document's π, with no sampling."""
        return self.posterior.centre(self.encoder(batch), batch, mixture)

    def centres(self, counts: Any, mixture: Mixture) -> Iterator[Tensor]:
        """The π of whole documents, a batch at a time."""
        for start in range(0, counts.shape[0], _INFERENCE_BATCH_SIZE):
            yield self.centre(self.view.whole(counts[start : start + _INFERENCE_BATCH_SIZE]), mixture)
