"""The paper's loss terms: each a mean over the batch's documents or a function of C alone."""

from collections.abc import Callable
from functools import partial
from typing import Any

import torch
from torch import Tensor

from nfntm.batch import log_likelihood
from nfntm.paper.controls import Controls
from nfntm.paper.network import Forward
from nfntm.paper.settings import PaperSettings

Term = Callable[[Forward, Controls], Tensor]


def reconstruction(forward: Forward, controls: Controls) -> Tensor:
    return -log_likelihood(forward.batch, forward.theta, forward.mixture.word_topic) / forward.mean_documents


def divergence(forward: Forward, controls: Controls) -> Tensor:
    return forward.kl / forward.mean_documents


def parent_term(weight: float, forward: Forward, controls: Controls) -> Tensor:
    distance = reconstruction_gap(forward.pi - forward.parent_pi, forward.mixture.word_topic)
    return weight * distance / forward.mean_documents


def lagrangian(forward: Forward, controls: Controls) -> Tensor:
    h = cyclicity(forward.mixture.adjacency)
    return controls.rho / 2 * h * h + controls.epsilon * h


def paper_terms(settings: PaperSettings) -> dict[str, Term]:
    """The terms that add up to the loss, by their names in trace.csv."""
    terms: dict[str, Term] = {"reconstruction": reconstruction, "kl": divergence}
    if settings.structure != "flat":
        terms["parent"] = partial(parent_term, settings.parent_weight)
    if settings.structure == "attention":
        terms["lagrangian"] = lagrangian
    return terms


class _ReconstructionGap(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, difference: Tensor, word_topic: Tensor) -> Tensor:
        slope = difference @ (word_topic.T @ word_topic)
        ctx.save_for_backward(difference, word_topic, slope)
        return (slope * difference).sum() / 2

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor, Tensor]:
        difference, word_topic, slope = ctx.saved_tensors
        return gradient * slope, word_topic @ (gradient * (difference.T @ difference))


def reconstruction_gap(difference: Tensor, word_topic: Tensor) -> Tensor:
    """½‖DΦ‖² = ½ tr(D ΦΦᵀ Dᵀ), which needs no documents-by-words matrix."""
    return _ReconstructionGap.apply(difference, word_topic)


class _Cyclicity(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, adjacency: Tensor) -> Tensor:
        edges = adjacency.clone().fill_diagonal_(0)
        walks = _exp_less_identity(edges * edges)
        ctx.save_for_backward(2 * edges * walks.T)
        return walks.trace()

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> Tensor:
        return gradient * ctx.saved_tensors[0]


def cyclicity(adjacency: Tensor) -> Tensor:
    """h(C) = tr exp(A ∘ A) − S, where A is C without its diagonal. It is 0 just when A has no cycle.

    Its gradient is 2A ∘ exp(A ∘ A)ᵀ.
    """
    return _Cyclicity.apply(adjacency)


def _exp_less_identity(matrix: Tensor) -> Tensor:
    """exp(M) − I by nine terms of the series, in four products.

    The rows of C sum to 1, so ‖M‖∞ ≤ 1 and the remainder is under 3e-7. No term is negative and the identity is never
    added, so an acyclic graph gives a trace of exactly 0; ρ would magnify any rounding there.
    """
    square = matrix @ matrix
    cube = square @ matrix
    low, middle, high = (
        (matrix / first).add_(square, alpha=1 / second).add_(cube, alpha=1 / third)
        for first, second, third in ((1, 2, 6), (24, 120, 720), (5040, 40320, 362880))
    )
    return torch.addmm(low, cube, torch.addmm(middle, cube, high))
