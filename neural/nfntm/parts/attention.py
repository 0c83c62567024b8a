"""Ways to make C, whose row i is a distribution over the parent of topic i. A root attends to itself."""

import torch
from torch import Tensor, nn
from torch.nn.functional import normalize

from nfntm.parts.controls import Controls


class Attention(nn.Module):
    def lineage(self, adjacency: Tensor) -> Tensor:
        """Where the weight goes that a topic passes up. In the paper it stops at the parent."""
        return adjacency

    def added_parents(self) -> int:
        """The nodes that were put above the others, and are outside the truncation."""
        return 0


class TieredAttention(Attention):
    """A node attends to those of higher tiers, so C has no cycle, and passes a learned share of its weight up.

    While `controls.start` is set, C = softmax((TW_Q (T + TW_K / √d)ᵀ + start · C⁰) / τ) over those nodes, for centred
    embeddings T of unit length. C⁰ marks `parents`, and a root of C⁰ may stay one. Otherwise C is C⁰, which by then
    holds what was learned.
    """

    parents: Tensor
    tier: Tensor

    def __init__(self, size: int, topics: int, depth: int, shares: tuple[float, float]) -> None:
        """`shares` bound what a node passes up."""
        super().__init__()
        self.depth, self.shares = depth, shares
        self.query, self.key = nn.Parameter(torch.zeros(size, size)), nn.Parameter(torch.zeros(size, size))
        self.passing = nn.Parameter(torch.zeros(topics))
        self.register_buffer("parents", torch.arange(topics))
        self.register_buffer("tier", torch.zeros(topics, dtype=torch.int64))

    def forward(self, topics: Tensor, controls: Controls) -> Tensor:
        own = torch.eye(len(topics), dtype=topics.dtype, device=topics.device)
        chosen = own[self.parents]
        if controls.start is None:
            return chosen
        # Detached, so that the words of topics are not bent to suit the scores.
        unit = normalize(topics.detach() - topics.detach().mean(0))
        scores = unit @ self.query @ (unit + unit @ self.key / unit.shape[1] ** 0.5).T + controls.start * chosen
        allowed = (self.tier > self.tier[:, None]) | (chosen > 0)
        return (scores / controls.temperature).masked_fill(~allowed, -torch.inf).softmax(1)

    def added_parents(self) -> int:
        return int(self.tier.count_nonzero())

    def passed(self) -> Tensor:
        """The share of each node's weight that goes to its parent."""
        low, high = self.shares
        return low + (high - low) * self.passing.sigmoid()

    def lineage(self, adjacency: Tensor) -> Tensor:
        """L = (I + U + U² + …) diag(1 − U1), where U is C off its diagonal, times each row's share."""
        own = torch.eye(len(adjacency), dtype=adjacency.dtype, device=adjacency.device)
        up, reached = self.passed()[:, None] * adjacency * (1 - own), own
        for _ in range(self.depth - 1 if up.any() else 0):
            reached = own + up @ reached
        return reached * (1 - up.sum(1)) / (reached @ (1 - up.sum(1)))[:, None]


class QueryKeyAttention(Attention):
    """C = softmax(T W_Q (T W_K)ᵀ / (d τ)), for topic embeddings T of size d."""

    def __init__(self, size: int) -> None:
        super().__init__()
        self.query, self.key = nn.Linear(size, size, bias=False), nn.Linear(size, size, bias=False)

    def forward(self, topics: Tensor, controls: Controls) -> Tensor:
        return (self.query(topics) @ self.key(topics).T / (topics.shape[1] * controls.temperature)).softmax(1)


class RandomAttention(Attention):
    """The ablation whose scores are drawn once and never learned."""

    scores: Tensor

    def __init__(self, topics: int) -> None:
        super().__init__()
        self.register_buffer("scores", torch.randn(topics, topics))

    def forward(self, topics: Tensor, controls: Controls) -> Tensor:
        return (self.scores / controls.temperature).softmax(1)


class NoAttention(Attention):
    """The flat ablation: every topic is a root, so θ = π."""

    def forward(self, topics: Tensor, controls: Controls) -> Tensor:
        return torch.eye(len(topics), dtype=topics.dtype, device=topics.device)
