"""Posteriors over a document's topic proportions π, given the encoder's hidden layer."""

import math
from collections.abc import Iterator
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.distributions import Gamma
from torch.nn.functional import kl_div

from itree.sticks import break_sticks
from nfntm.parts.batch import Batch
from nfntm.parts.divergences import beta_kl, stick_kl
from nfntm.parts.mixture import Mixture, collapsed_shares, expected_counts, shares

# Beyond these, Gamma draws underflow, or lgamma loses the KL to rounding.
LOG_SHAPE_RANGE = (-3.0, 9.0)
_LEAST_SHAPE = 1e-4
_SHORT_DOCUMENT = 10  # distinct words


class Draw(NamedTuple):
    """Both losses are summed over the batch."""

    pi: Tensor
    kl: Tensor  # from the prior
    amortisation: Tensor | None = None  # how far the encoder's guess was from a refined posterior


class Posterior(nn.Module):
    head: nn.Linear

    def sample(self, hidden: Tensor, batch: Batch, mixture: Mixture) -> Draw:
        """A draw of π, for training."""
        raise NotImplementedError

    def centre(self, hidden: Tensor, batch: Batch, mixture: Mixture) -> Tensor:
        """The π that inference reports."""
        raise NotImplementedError

    def draws(self, hidden: Tensor, batch: Batch, mixture: Mixture, count: int) -> Iterator[Tensor]:
        """Draws of π from the posterior that `centre` sums up."""
        return (self.sample(hidden, batch, mixture).pi for _ in range(count))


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

    def sample(self, hidden: Tensor, batch: Batch, mixture: Mixture) -> Draw:
        shapes = self.shapes(hidden)
        gammas = Gamma(shapes, 1.0, validate_args=False).rsample()  # implicit reparameterisation
        kl = beta_kl(shapes[:, 0], shapes[:, 1], 1.0, self.concentration)
        return Draw(break_sticks(gammas[:, 0] / gammas.sum(1)), kl)

    def centre(self, hidden: Tensor, batch: Batch, mixture: Mixture) -> Tensor:
        """The posterior mean, as the fractions are independent."""
        shapes = self.shapes(hidden)
        return break_sticks(shapes[:, 0] / shapes.sum(1))


class GaussianPosterior(Posterior):
    """π = softmax(x), with x Gaussian against a standard normal prior: the ablation without stick-breaking."""

    def __init__(self, hidden_size: int, topics: int) -> None:
        super().__init__()
        self.head = nn.Linear(hidden_size, 2 * topics)

    def sample(self, hidden: Tensor, batch: Batch, mixture: Mixture) -> Draw:
        mean, log_scale = self.head(hidden).chunk(2, 1)
        scale = log_scale.exp()
        kl = (0.5 * (mean**2 + scale**2 - 1) - log_scale).sum()
        return Draw((mean + scale * torch.randn_like(mean)).softmax(1), kl)

    def centre(self, hidden: Tensor, batch: Batch, mixture: Mixture) -> Tensor:
        return self.head(hidden).chunk(2, 1)[0].softmax(1)


class RefinedPosterior(Posterior):
    """Semi-amortised sticks: v_k ~ Beta(c_k, Σ_{j>k} c_j) with c = a + n, against the same with the corpus's a alone.

    n has the words that each topic is expected to explain. The encoder guesses π, and steps of π ∝ a + n(π) refine it.
    So the encoder changes how soon the posterior is reached, and not where it is. a = αβ, and β is learned.
    """

    alpha: Tensor

    def __init__(self, hidden_size: int, topics: int, steps: tuple[int, int], alpha: float) -> None:
        """`steps` are those of training and of inference."""
        super().__init__()
        self.training_steps, self.inference_steps = steps
        self.head = nn.Linear(hidden_size, topics)
        nn.init.zeros_(self.head.weight)
        nn.init.zeros_(self.head.bias)
        self.log_prior = nn.Parameter(torch.zeros(topics))
        self.register_buffer("alpha", torch.tensor(alpha))

    @property
    def prior(self) -> Tensor:
        return self.alpha * self.log_prior.softmax(0) + _LEAST_SHAPE

    @torch.no_grad()
    def counts(self, hidden: Tensor, batch: Batch, mixture: Mixture, steps: int) -> Tensor:
        """n, after so many steps. In a short document a word would vote for itself, so its steps are collapsed.

        They start from the posterior of a document that has one topic alone.
        """
        pi = guess = self.head(hidden).softmax(1)
        prior, short = self.prior, batch.starts.diff() <= _SHORT_DOCUMENT
        batch, emitted = mixture.observations(batch)
        for _ in range(steps):
            counts = expected_counts(batch, pi, emitted)
            pi = shares(counts + prior)
        entries = short[batch.rows]
        rows, x = batch.rows[entries], batch.counts[entries]
        psi = emitted[batch.words[entries]]
        alone = (guess + 1e-20).log().index_add_(0, rows, x[:, None] * psi.log()).softmax(1)
        r = collapsed_shares(rows, x, x, psi, alone + 1e-20, prior, steps)
        return counts.masked_fill_(short[:, None], 0).index_add_(0, rows, x[:, None] * r)

    def sample(self, hidden: Tensor, batch: Batch, mixture: Mixture) -> Draw:
        """As in variational EM, the posterior is a constant to the gradient."""
        counts = self.counts(hidden, batch, mixture, self.training_steps)
        shapes = counts + self.prior.detach()
        amortisation = kl_div(self.head(hidden).log_softmax(1), shares(shapes), reduction="sum")
        return Draw(draw_weights(shapes), stick_kl(counts, self.prior).sum(), amortisation)

    def centre(self, hidden: Tensor, batch: Batch, mixture: Mixture) -> Tensor:
        """The posterior mean."""
        return shares(self.counts(hidden, batch, mixture, self.inference_steps) + self.prior)

    def draws(self, hidden: Tensor, batch: Batch, mixture: Mixture, count: int) -> Iterator[Tensor]:
        shapes = self.counts(hidden, batch, mixture, self.inference_steps) + self.prior
        return (draw_weights(shapes) for _ in range(count))


def draw_gammas(shapes: Tensor) -> Tensor:
    return Gamma(shapes, 1.0, validate_args=False).sample()


def draw_weights(shapes: Tensor) -> Tensor:
    """π from v_k ~ Beta(c_k, Σ_{j>k} c_j). For g ~ Gamma(c), the g_k / Σ_{j≥k} g_j are such, and independent."""
    gammas = draw_gammas(shapes)
    if shapes.shape[1] == 1:
        return torch.ones_like(gammas)
    return break_sticks((gammas / gammas.flip(1).cumsum(1).flip(1))[:, :-1])
