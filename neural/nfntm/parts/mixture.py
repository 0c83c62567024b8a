"""From a document's π to the probability of its words."""

from typing import NamedTuple

from torch import Tensor
from torch.nn.functional import pad

from nfntm.parts.batch import PROBABILITY_FLOOR, Batch


class Mixture(NamedTuple):
    """p(w | π) = (1 − b) (θΦ)_w + b φ⁰_w, with θ = γπ + (1 − γ) πL and a background φ⁰ of share b."""

    adjacency: Tensor  # C
    lineage: Tensor  # L: each topic's ancestors
    gamma: float
    word_topic: Tensor  # Φᵀ, and then φ⁰ if b > 0
    background: float  # b

    @property
    def topics(self) -> Tensor:
        """Φᵀ."""
        return self.word_topic[:, : len(self.adjacency)]

    def theta(self, pi: Tensor, inherited: Tensor | None = None) -> Tensor:
        """The weight of each column of `word_topic`. `inherited` is πL, if that is known."""
        theta = (pi @ self.lineage if inherited is None else inherited).lerp(pi, self.gamma)
        return pad(theta * (1 - self.background), (0, 1), value=self.background) if self.background else theta

    def probabilities(self, batch: Batch, pi: Tensor) -> Tensor:
        """At the batch's non-zero counts."""
        return batch.sample_product(self.theta(pi), self.word_topic) + PROBABILITY_FLOOR

    def expected_counts(self, batch: Batch, pi: Tensor) -> Tensor:
        """n_k = π_k ∂ log p(x | π) / ∂π_k: the words that each topic explains, itself or through its ancestors."""
        slope = batch.times(batch.counts / self.probabilities(batch, pi), self.word_topic)[:, : pi.shape[1]]
        return (1 - self.background) * pi * (slope @ self.lineage.T).lerp(slope, self.gamma)
