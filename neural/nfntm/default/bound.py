"""The terms of the bound that training raises, in nats."""

from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.distributions import Dirichlet, kl_divergence

from itree._mixtures import posterior_shapes
from itree.topics.engine import NO_CATEGORY
from nfntm.batch import Batch, log_likelihood
from nfntm.default.leaves import Leaves
from nfntm.default.settings import DefaultSettings


class Documents(NamedTuple):
    directions: np.ndarray
    places: np.ndarray
    categories: np.ndarray
    counts: Any  # a codebook's examples have none

    def rows(self, rows: np.ndarray) -> "Documents":
        return Documents(*(each[rows] for each in self))


def place_terms(leaves: Leaves, documents: Documents) -> Tensor:
    """Σ_d E_q[log β_z − κ‖y − μ_z‖²/2 − log q(z)]. An observed z takes the place of q, and teaches the encoder.

    It has the gradient that `vector_terms` has through the leaves' sizes, which no one batch could give.
    """
    directions, places = (torch.as_tensor(each).to(leaves.vectors) for each in documents[:2])
    log_main = leaves(directions)
    scores = leaves.scores(places) - leaves.precision * places.square().sum(1, keepdim=True) / 2
    main = log_main.exp()
    terms = (main * (scores - log_main)).sum(1) - (main - main.detach()) @ leaves.costs[leaves.is_open]
    if not len(leaves.categories):
        return terms.sum()
    categories = torch.as_tensor(documents.categories, device=terms.device)
    own = torch.searchsorted(leaves.categories, categories)[:, None]
    return torch.where(categories == NO_CATEGORY, terms, (scores + log_main).gather(1, own)[:, 0]).sum()


def vector_terms(vectors: Tensor, precisions: Tensor, covariance: Tensor, settings: DefaultSettings) -> Tensor:
    """−(m/2) [tr(MᵀΣ⁻¹M) + log det(I + PΣ)], for the leaves' mean vectors M and their documents' precisions P.

    That is the vectors' log prior and entropy, with their posterior covariance at its best. A single number as
    `covariance` stands for leaves that have no parents.
    """
    if not covariance.ndim:
        costs = vectors.square().sum() / covariance + (precisions * covariance).log1p().sum()
    else:
        roots = precisions.sqrt()
        scaled = torch.eye(len(roots), device=roots.device) + roots[:, None] * covariance * roots
        prior, posterior = torch.linalg.cholesky_ex(torch.stack([covariance, scaled]))[0]
        costs = torch.linalg.solve_triangular(prior, vectors, upper=False).square().sum()
        costs = costs + 2 * posterior.diagonal().log().sum()
    return -settings.effective_dimensions / 2 * costs


def word_terms(counts: Any, prior: np.ndarray, phi: Tensor) -> Tensor:
    """Σ_dw x_dw log Σ_j exp(E log θ_dj) φ_jw − KL(q(θ) ‖ prior), for the q(θ) that gives the documents' weights."""
    shapes = posterior_shapes(counts, phi.detach().float().cpu().numpy(), prior)
    posterior, before = (Dirichlet(torch.tensor(each).to(phi).clamp(min=1e-6), False) for each in (shapes, prior))
    log_weights = posterior.concentration.digamma() - posterior.concentration.sum(1, keepdim=True).digamma()
    words = log_likelihood(Batch(counts, phi.device, phi.dtype), log_weights.clamp(min=-30).exp(), phi)
    return words - kl_divergence(posterior, before).sum()
