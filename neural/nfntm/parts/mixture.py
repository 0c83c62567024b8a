"""From a document's π to the probability of its words."""

from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn.functional import pad

from nfntm.parts.batch import PROBABILITY_FLOOR, Batch


class Mixture(NamedTuple):
    """p(w | π) = (1 − b) (θΦ)_w + b φ⁰_w, with θ = γπ + (1 − γ) πL and a background φ⁰ of share b."""

    adjacency: Tensor  # C
    lineage: Tensor  # L: where the weight goes that a topic passes on
    gamma: float
    word_topic: Tensor  # Φᵀ, and then φ⁰ if b > 0
    background: float  # b
    centres: Tensor | None = None  # κμ, if the model explains embeddings

    @property
    def topics(self) -> Tensor:
        """Φᵀ."""
        return self.word_topic[:, : len(self.adjacency)]

    @property
    def emitted(self) -> Tensor:
        """Ψᵀ, for which p(w | π) = πΨ: the words of each topic, mixed with its ancestors' and the background's."""
        return self.word_topic @ self.theta(torch.eye(len(self.lineage)).to(self.lineage)).T

    def observations(self, batch: Batch) -> tuple[Batch, Tensor]:
        """The batch and Ψᵀ, with each embedding as a word. Its densities are given relative to the greatest."""
        if self.centres is None:
            return batch, self.emitted + PROBABILITY_FLOOR
        scores = batch.directions @ self.centres.T
        densities = (scores - scores.amax(1, keepdim=True)).exp()
        return batch.with_embeddings, torch.cat([self.emitted, densities]) + PROBABILITY_FLOOR

    def theta(self, pi: Tensor, inherited: Tensor | None = None) -> Tensor:
        """The weight of each column of `word_topic`. `inherited` is πL, if that is known."""
        theta = (pi @ self.lineage if inherited is None else inherited).lerp(pi, self.gamma)
        return pad(theta * (1 - self.background), (0, 1), value=self.background) if self.background else theta


def expected_counts(batch: Batch, pi: Tensor, emitted: Tensor) -> Tensor:
    """n_k = π_k ∂ log p(x | π) / ∂π_k: the words that each topic explains, itself or through its ancestors."""
    return pi * batch.times(batch.counts / (batch.sample_product(pi, emitted) + PROBABILITY_FLOOR), emitted)


def collapsed_shares(
    rows: Tensor, x: Tensor, own: Tensor, psi: Tensor, shapes: Tensor, prior: Tensor, steps: int
) -> Tensor:
    """Damped steps of r_wk ∝ ψ_kw (a_k + n_k − own_w r_wk), with n = Σ_w x_w r_w: CVB0 (Asuncion et al., 2009).

    `rows`, `x`, `own` and `psi` have an entry or a row for each word of each document. `shapes` is the first a + n.
    """
    r = shares(shapes[rows] * psi)
    for _ in range(steps):
        shapes = prior.repeat(len(shapes), 1).index_add_(0, rows, x[:, None] * r)
        r.lerp_(shares(shapes[rows].addcmul_(own[:, None], r, value=-1).clamp_(min=1e-6).mul_(psi)), 0.75)
    return r


def shares(weights: Tensor) -> Tensor:
    """Each row over its sum."""
    return weights / weights.sum(1, keepdim=True)
