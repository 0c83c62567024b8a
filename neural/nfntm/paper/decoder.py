"""Topics as word distributions."""

import torch
from torch import Tensor, nn


class EmbeddingDecoder(nn.Module):
    """Φ = softmax(T Wᵀ), for topic embeddings T and word embeddings W."""

    def __init__(self, word_vectors: Tensor, topics: int) -> None:
        super().__init__()
        self.words = nn.Parameter(word_vectors.clone())
        self.topics = nn.Parameter(torch.randn(topics, word_vectors.shape[1]))

    def forward(self) -> Tensor:
        """Φᵀ. With a row a word, the likelihood reads whole rows."""
        return (self.words @ self.topics.T).softmax(0)
