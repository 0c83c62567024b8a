"""KL divergences between the distributions of sticks."""

import math
from typing import Any

import torch
from torch import Tensor


class _BetaKL(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, alpha: Tensor, beta: Tensor, prior_alpha: float, prior_beta: float) -> Tensor:
        shapes = torch.stack([alpha, beta, alpha + beta])
        excess = shapes - shapes.new_tensor([prior_alpha, prior_beta, prior_alpha + prior_beta]).view(3, 1, 1)
        log_gamma, digamma, trigamma = _gamma_functions(shapes)
        slopes = excess * trigamma
        ctx.save_for_backward(slopes[0] - slopes[2], slopes[1] - slopes[2])
        terms = excess * digamma - log_gamma
        prior = math.lgamma(prior_alpha) + math.lgamma(prior_beta) - math.lgamma(prior_alpha + prior_beta)
        return (terms[0] + terms[1] - terms[2] + prior).sum()

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor, Tensor, None, None]:
        by_alpha, by_beta = ctx.saved_tensors
        return gradient * by_alpha, gradient * by_beta, None, None


def beta_kl(alpha: Tensor, beta: Tensor, prior_alpha: float, prior_beta: float) -> Tensor:
    """Σ KL(Beta(α, β) ‖ Beta(a, b)) over two matrices of shapes.

    With f(x, c) = (x − c) ψ(x) − log Γ(x), each term is f(α, a) + f(β, b) − f(α + β, a + b) + log B(a, b). The
    digammas cancel in the gradient: ∂f/∂x = (x − c) ψ′(x).
    """
    return _BetaKL.apply(alpha, beta, prior_alpha, prior_beta)


def _gamma_functions(x: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    """log Γ, ψ and ψ′ together, from Stirling's series at x + 4. They are good to 1e-7, and vectorised.

    torch computes ψ and ψ′ an element at a time.
    """
    outer, inner = x * (x + 3), (x + 1) * (x + 2)  # the four factors of Γ(x + 4) / Γ(x), in pairs
    slope, over_outer, over_inner = 2 * x + 3, outer.reciprocal(), inner.reciprocal()
    both = over_outer + over_inner
    y = x + 4
    log_y, r = y.log(), y.reciprocal()
    r2 = r * r
    log_gamma = (y - 0.5) * log_y - y + r * (1 / 12 - r2 * (1 / 360 - r2 * (1 / 1260))) - (outer * inner).log()
    digamma = log_y - 0.5 * r - r2 * (1 / 12 - r2 * (1 / 120 - r2 * (1 / 252))) - slope * both
    trigamma = r + r2 * (0.5 + r * (1 / 6 - r2 * (1 / 30 - r2 * (1 / 42))))
    trigamma += slope * slope * (over_outer * over_outer + over_inner * over_inner) - 2 * both
    return log_gamma + 0.5 * math.log(2 * math.pi), digamma, trigamma
