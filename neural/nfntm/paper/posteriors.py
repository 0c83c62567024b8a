"""Posteriors over a document's topic proportions π, given the encoder's hidden layer."""

import math
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.distributions import Gamma

from itree.sticks import break_sticks
from nfntm.paper.divergences import beta_kl

# Beyond these, Gamma draws underflow, or lgamma loses the KL to rounding.
LOG_SHAPE_RANGE = (-3.0, 9.0)


class Draw(NamedTuple):
    pi: Tensor
    kl: Tensor  # from the prior, summed over the batch


class Posterior(nn.Module):
    head: nn.Linear

    def sample(self, hidden: Tensor) -> Draw:
        """A draw of π, for training."""
        raise NotImplementedError

    def centre(self, hidden: Tensor) -> Tensor:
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

    def sample(self, hidden: Tensor) -> Draw:
        shapes = self.shapes(hidden)
        gammas = Gamma(shapes, 1.0, validate_args=False).rsample()  # implicit reparameterisation
        kl = beta_kl(shapes[:, 0], shapes[:, 1], 1.0, self.concentration)
        return Draw(break_sticks(gammas[:, 0] / gammas.sum(1)), kl)

    def centre(self, hidden: Tensor) -> Tensor:
        """The posterior mean, as the fractions are independent."""
        shapes = self.shapes(hidden)
        return break_sticks(shapes[:, 0] / shapes.sum(1))


class GaussianPosterior(Posterior):
    """π = softmax(x), with x Gaussian against a standard normal prior: the ablation without stick-breaking."""

    def __init__(self, hidden_size: int, topics: int) -> None:
        super().__init__()
        self.head = nn.Linear(hidden_size, 2 * topics)

    def sample(self, hidden: Tensor) -> Draw:
        mean, log_scale = self.head(hidden).chunk(2, 1)
        scale = log_scale.exp()
        kl = (0.5 * (mean**2 + scale**2 - 1) - log_scale).sum()
        return Draw((mean + scale * torch.randn_like(mean)).softmax(1), kl)

    def centre(self, hidden: Tensor) -> Tensor:
        return self.head(hidden).chunk(2, 1)[0].softmax(1)
