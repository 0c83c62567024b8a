"""The default's network."""

from torch import Tensor

from nfntm.default.settings import DEPTH, DefaultSettings
from nfntm.parts.attention import TieredAttention
from nfntm.parts.decoder import EmbeddingDecoder
from nfntm.parts.embedded import EmbeddingModel
from nfntm.parts.encoder import Encoder
from nfntm.parts.network import Network
from nfntm.parts.posteriors import RefinedPosterior
from nfntm.parts.views import DocumentView


class DefaultNetwork(Network):
    posterior: RefinedPosterior
    attention: TieredAttention

    def __init__(self, settings: DefaultSettings, word_vectors: Tensor, topics: int, embedding_size: int = 0) -> None:
        (words, size), hidden = word_vectors.shape, settings.hidden_size
        shape = embedding_size, min(embedding_size, settings.embedding_components)
        super().__init__(
            DocumentView(words, settings.cross_predict),
            RefinedPosterior(hidden, topics, (settings.refinements, settings.inference_refinements), settings.alpha),
            TieredAttention(size, topics, DEPTH, settings.passed_shares),
            Encoder(words, hidden, damped=True),
            EmbeddingDecoder(word_vectors, topics, settings.background > 0),
            settings.background,
            EmbeddingModel(shape, topics, hidden, settings.embedding_concentration) if embedding_size else None,
        )
