"""Ways to make C, whose row i is a distribution over the parent of topic i. A root attends to itself."""

import torch
from torch import Tensor, nn


class Attention(nn.Module):
    def lineage(self, adjacency: Tensor) -> Tensor:
        """Where the weight goes that a topic passes up. In the paper it stops at the parent."""
        return adjacency

    def reset(self, topics: int) -> None:
        """Start again with this many topics."""


class ParentLinks(Attention):
    """C has a single 1 a row. Every topic is a root until `parents` is set."""

    parents: Tensor

    def __init__(self, topics: int) -> None:
        super().__init__()
        self.register_buffer("parents", torch.arange(topics))

    def forward(self, topics: Tensor, temperature: float) -> Tensor:
        return torch.eye(len(topics), dtype=topics.dtype, device=topics.device)[self.parents]

    def lineage(self, adjacency: Tensor) -> Tensor:
        """C/2 + C²/4 + C³/4."""
        grandparents = adjacency[self.parents]
        return adjacency / 2 + (grandparents + grandparents[self.parents]) / 4

    def reset(self, topics: int) -> None:
        self.parents = torch.arange(topics, device=self.parents.device)


class QueryKeyAttention(Attention):
    """C = softmax(T W_Q (T W_K)ᵀ / (d τ)), for topic embeddings T of size d."""

    def __init__(self, size: int) -> None:
        super().__init__()
        self.query, self.key = nn.Linear(size, size, bias=False), nn.Linear(size, size, bias=False)

    def forward(self, topics: Tensor, temperature: float) -> Tensor:
        return (self.query(topics) @ self.key(topics).T / (topics.shape[1] * temperature)).softmax(1)


class RandomAttention(Attention):
    """The ablation whose scores are drawn once and never learned."""

    scores: Tensor

    def __init__(self, topics: int) -> None:
        super().__init__()
        self.register_buffer("scores", torch.randn(topics, topics))

    def forward(self, topics: Tensor, temperature: float) -> Tensor:
        return (self.scores / temperature).softmax(1)


class NoAttention(Attention):
    """The flat ablation: every topic is a root, so θ = π."""

    def forward(self, topics: Tensor, temperature: float) -> Tensor:
        return torch.eye(len(topics), dtype=topics.dtype, device=topics.device)
