"""The terms of the variational bound, each a mean over the batch's documents."""

from torch import Tensor

from nfntm.parts.batch import log_likelihood
from nfntm.parts.controls import Controls
from nfntm.parts.network import Forward


def reconstruction(forward: Forward, controls: Controls) -> Tensor:
    return -log_likelihood(forward.batch, forward.theta, forward.mixture.word_topic) / forward.batch.mean_documents


def divergence(forward: Forward, controls: Controls) -> Tensor:
    return forward.kl / forward.batch.mean_documents


def amortisation_gap(forward: Forward, controls: Controls) -> Tensor:
    """No part of the bound: it trains the encoder alone."""
    assert forward.amortisation is not None
    return forward.amortisation / forward.batch.mean_documents
