"""The two terms of the variational bound, each a mean over the batch's documents."""

from torch import Tensor

from nfntm.parts.batch import log_likelihood
from nfntm.parts.controls import Controls
from nfntm.parts.network import Forward


def reconstruction(forward: Forward, controls: Controls) -> Tensor:
    return -log_likelihood(forward.batch, forward.theta, forward.mixture.word_topic) / forward.batch.mean_documents


def prediction(forward: Forward, controls: Controls) -> Tensor:
    """The reconstruction loss a word, so that other terms weigh the same whatever the documents' length."""
    return reconstruction(forward, controls) * (forward.batch.mean_documents / forward.batch.mean_words)


def divergence(forward: Forward, controls: Controls) -> Tensor:
    return forward.kl / forward.batch.mean_documents
