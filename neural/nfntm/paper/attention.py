"""Ways to make C, whose row i is a distribution over the parent of topic i. A root attends to itself."""

import torch
from torch import Tensor, nn

from nfntm.paper.controls import Controls


class QueryKeyAttention(nn.Module):
    """C = softmax(T W_Q (T W_K)ᵀ / (d τ)), for topic embeddings T of size d."""

    def __init__(self, size: int) -> None:
        super().__init__()
        self.query, self.key = nn.Linear(size, size, bias=False), nn.Linear(size, size, bias=False)

    def forward(self, topics: Tensor, controls: Controls) -> Tensor:
        return (self.query(topics) @ self.key(topics).T / (topics.shape[1] * controls.temperature)).softmax(1)


class RandomAttention(nn.Module):
    """The ablation whose scores are drawn once and never learned."""

    scores: Tensor

    def __init__(self, topics: int) -> None:
        super().__init__()
        self.register_buffer("scores", torch.randn(topics, topics))

    def forward(self, topics: Tensor, controls: Controls) -> Tensor:
        return (self.scores / controls.temperature).softmax(1)


class NoAttention(nn.Module):
    """The flat ablation: every topic is a root, so θ = π."""

    def forward(self, topics: Tensor, controls: Controls) -> Tensor:
        return torch.eye(len(topics), dtype=topics.dtype, device=topics.device)
