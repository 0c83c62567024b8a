"""Topics as word distributions."""

import torch
from torch import Tensor, nn


class EmbeddingDecoder(nn.Module):
    """Φ = softmax(T Wᵀ), for topic embeddings T and word embeddings W.

    A background has a free logit for each word.
    """

    def __init__(self, word_vectors: Tensor, topics: int, background: bool) -> None:
        super().__init__()
        self.words = nn.Parameter(word_vectors.clone())
        self.topics = nn.Parameter(torch.randn(topics, word_vectors.shape[1]))
        self.background = nn.Parameter(torch.zeros(len(word_vectors), 1)) if background else None

    def forward(self) -> Tensor:
        """Φᵀ, with the background as a last column. With a row a word, the likelihood reads whole rows."""
        logits = self.words @ self.topics.T
        return (logits if self.background is None else torch.cat([logits, self.background], 1)).softmax(0)
