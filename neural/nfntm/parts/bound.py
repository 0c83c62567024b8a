"""The terms of the variational bound, each a mean over the batch's documents."""

from torch import Tensor

from nfntm.parts.batch import log_likelihood
from nfntm.parts.controls import Controls
from nfntm.parts.network import Forward


def reconstruction(forward: Forward, controls: Controls) -> Tensor:
    return -log_likelihood(forward.batch, forward.theta, forward.mixture.word_topic) / forward.batch.mean_documents


def embedding_reconstruction(forward: Forward, controls: Controls) -> Tensor:
    """−m log Σ_k π_k exp(κ μ_k·x), for an embedding x that counts as m words. κ is fixed, and so is the normaliser."""
    batch, centres = forward.batch, forward.mixture.centres
    assert centres is not None
    densities = ((forward.pi + 1e-30).log() + batch.directions @ centres.T).logsumexp(1)
    return -(batch.embedding_counts @ densities) / batch.mean_documents


def divergence(forward: Forward, controls: Controls) -> Tensor:
    return forward.kl / forward.batch.mean_documents


def amortisation_gap(forward: Forward, controls: Controls) -> Tensor:
    """No part of the bound: it trains the encoder alone."""
    assert forward.amortisation is not None
    return forward.amortisation / forward.batch.mean_documents
