"""Posteriors over a document's topic proportions π, given the encoder's hidden layer."""

import math

import torch
from torch import Tensor, nn
from torch.distributions import Gamma

from itree.sticks import break_sticks
from nfntm.parts.batch import Batch
from nfntm.parts.beta_kl import beta_kl
from nfntm.parts.mixture import Mixture

# Beyond these, Gamma draws underflow, or lgamma loses the KL to rounding.
LOG_SHAPE_RANGE = (-3.0, 9.0)
_LEAST_PRIOR = 1e-9


class Posterior(nn.Module):
    head: nn.Linear

    def sample(self, hidden: Tensor, batch: Batch, mixture: Mixture) -> tuple[Tensor, Tensor]:
        """A reparameterised draw of π, and the KL divergence from the prior summed over the batch."""
        raise NotImplementedError

    def centre(self, hidden: Tensor, batch: Batch, mixture: Mixture) -> Tensor:
        """The π that inference reports."""
        raise NotImplementedError


class StickPosterior(Posterior):
    """v_k ~ Beta(α_k, β_k) against the prior Beta(1, concentration). The last topic takes the rest of the stick."""

    def __init__(self, hidden_size: int, topics: int, concentration: float) -> None:
        super().__init__()
        self.concentration = concentration
        self.head = nn.Linear(hidden_size, 2 * (topics - 1))
        with torch.no_grad():  # start at the prior
            self.head.bias.zero_()[topics - 1 :] = math.log(concentration)

    def shapes(self, hidden: Tensor) -> Tensor:
        """(documents, 2, sticks): α and β."""
        return self.head(hidden).clamp(*LOG_SHAPE_RANGE).exp().unflatten(1, (2, -1))

    def sample(self, hidden: Tensor, batch: Batch, mixture: Mixture) -> tuple[Tensor, Tensor]:
        shapes = self.shapes(hidden)
        gammas = Gamma(shapes, 1.0, validate_args=False).rsample()  # implicit reparameterisation
        return break_sticks(gammas[:, 0] / gammas.sum(1)), beta_kl(shapes[:, 0], shapes[:, 1], 1.0, self.concentration)

    def centre(self, hidden: Tensor, batch: Batch, mixture: Mixture) -> Tensor:
        """The posterior mean, as the fractions are independent."""
        shapes = self.shapes(hidden)
        return break_sticks(shapes[:, 0] / shapes.sum(1))


class GaussianPosterior(Posterior):
    """π = softmax(x), with x Gaussian against a standard normal prior: the ablation without stick-breaking."""

    def __init__(self, hidden_size: int, topics: int) -> None:
        super().__init__()
        self.head = nn.Linear(hidden_size, 2 * topics)

    def sample(self, hidden: Tensor, batch: Batch, mixture: Mixture) -> tuple[Tensor, Tensor]:
        mean, log_scale = self.head(hidden).chunk(2, 1)
        scale = log_scale.exp()
        kl = (0.5 * (mean**2 + scale**2 - 1) - log_scale).sum()
        return (mean + scale * torch.randn_like(mean)).softmax(1), kl

    def centre(self, hidden: Tensor, batch: Batch, mixture: Mixture) -> Tensor:
        return self.head(hidden).chunk(2, 1)[0].softmax(1)


class RefinedPosterior(Posterior):
    """The encoder proposes a prior π⁰ = softmax(l(η)), and a few steps of π ∝ n(π) + aKπ⁰ bring in the words.

    n(π) is each topic's expected count, K the number of topics and a the `pseudo_count`. Nothing is drawn.
    """

    def __init__(self, hidden_size: int, topics: int, refinements: int, pseudo_count: float) -> None:
        super().__init__()
        self.refinements, self.pseudo_count = refinements, pseudo_count
        self.head = nn.Linear(hidden_size, topics)
        nn.init.zeros_(self.head.weight)
        nn.init.zeros_(self.head.bias)

    def sample(self, hidden: Tensor, batch: Batch, mixture: Mixture) -> tuple[Tensor, Tensor]:
        """The gradient is approximate: it holds π / π⁰ constant, and so does not pass through the steps."""
        prior = self._prior(hidden)
        pi = prior * self._refine(prior, batch, mixture).div(prior).detach()
        return pi / pi.sum(1, keepdim=True), hidden.new_zeros(())

    def centre(self, hidden: Tensor, batch: Batch, mixture: Mixture) -> Tensor:
        return self._refine(self._prior(hidden), batch, mixture)

    def _prior(self, hidden: Tensor) -> Tensor:
        return self.head(hidden).softmax(1) + _LEAST_PRIOR

    @torch.no_grad()
    def _refine(self, prior: Tensor, batch: Batch, mixture: Mixture) -> Tensor:
        pi, pseudo_counts = prior, self.pseudo_count * prior.shape[1] * prior
        for _ in range(self.refinements):
            counts = mixture.expected_counts(batch, pi) + pseudo_counts
            pi = counts / counts.sum(1, keepdim=True)
        return pi
