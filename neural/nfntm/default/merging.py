"""Decides the number of topics: two become one when the words that they predict would not miss the difference."""

from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import normalize
from torch.special import entr

from nfntm.default.settings import DefaultSettings
from nfntm.parts.batch import Batch, some_documents
from nfntm.parts.controls import Controls
from nfntm.parts.mixture import Mixture
from nfntm.parts.network import Network

# Losses are measured on at most this many documents, or on more if they are short.
_DOCUMENTS, _COUNTS = 4000, 300_000
# A topic that holds this share of a merged pair has hardly moved, and may take in another in the same round.
_UNMOVED_SHARE = 0.9


def merge_topics(
    settings: DefaultSettings,
    network: Network,
    optimizer: torch.optim.Optimizer,
    counts: Any,
    price: float,
    rng: np.random.Generator,
) -> int:
    """Merge pairs whose loss, in nats a predicted word, is below `price`, cheapest first. Returns how many."""
    topics = len(network.decoder.topics)
    if topics == 1:
        return 0
    sample = some_documents(counts, max(_DOCUMENTS, _COUNTS * counts.shape[0] // counts.nnz), rng)
    read, predicted = network.view.pair(sample, rng)
    mixture = network.mixture(Controls())
    pi = network.centre(read, mixture)
    mass = mixture.expected_counts(predicted, pi).sum(0) + 1e-6
    pairs = _candidates(pi, mixture.topics, mass)
    losses = merge_losses(predicted, pi, mixture, mass, pairs)
    twins = likeness(mixture.topics, mass) > settings.twins
    losses = [min(loss, price) if twins[pair] else loss for loss, pair in zip(losses, pairs, strict=True)]

    sizes, moved, removed = mass.tolist(), set[int](), set[int]()
    for loss, pair in sorted(zip(losses, pairs, strict=True)):
        if loss > price or len(removed) >= settings.most_merged * topics:
            break
        if moved.isdisjoint(pair):
            lighter, heavier = sorted(pair, key=lambda topic: sizes[topic])
            share = sizes[heavier] / (sizes[heavier] + sizes[lighter])
            _blend(network, heavier, lighter, share)
            sizes[heavier] += sizes[lighter]
            removed.add(lighter)
            moved.update([lighter] if share >= _UNMOVED_SHARE else pair)
    _keep(network, optimizer, [topic for topic in range(topics) if topic not in removed])
    return len(removed)


def likeness(topics: Tensor, mass: Tensor) -> Tensor:
    """The cosines of √φ_i − √φ̄, for the mean topic φ̄. Without it, any two broad topics look alike by their tails."""
    departures = normalize(topics.sqrt() - (topics @ (mass / mass.sum())).sqrt()[:, None], dim=0)
    return departures.T @ departures


def _candidates(pi: Tensor, topics: Tensor, mass: Tensor) -> list[tuple[int, int]]:
    """Pairs each topic with the one that shares most of its documents, and with the one that looks cheapest.

    The estimate is (m_i + m_j) H(m_i : m_j) (1 − B_words)(1 − B_documents), with Bhattacharyya coefficients B.
    """
    by_document = (pi / pi.sum(0)).sqrt()
    shared_documents, shared_words = by_document.T @ by_document, topics.sqrt().T @ topics.sqrt()
    total = mass[:, None] + mass
    uncertainty = entr(mass / total) + entr(mass[:, None] / total)
    estimate = total * uncertainty * (1 - shared_words) * (1 - shared_documents)
    partners = [cost.fill_diagonal_(torch.inf).argmin(1).tolist() for cost in (estimate, -shared_documents)]
    return sorted({(min(pair), max(pair)) for partner in partners for pair in enumerate(partner)})


def merge_losses(batch: Batch, pi: Tensor, mixture: Mixture, mass: Tensor, pairs: list[tuple[int, int]]) -> list[float]:
    """The fall in log likelihood a word when θ_i + θ_j goes to the topic aφ_i + (1 − a)φ_j, for a = m_i / (m_i + m_j).

    A word's probability changes by ((1 − a)θ_i − aθ_j)(φ_j − φ_i).
    """
    theta, phi = mixture.theta(pi).T.contiguous(), mixture.word_topic.T.contiguous()
    inverse, weights = mixture.probabilities(batch, pi).reciprocal(), batch.counts / batch.counts.sum()
    losses = []
    for i, j in pairs:
        share = mass[i] / (mass[i] + mass[j])
        change = ((1 - share) * theta[i] - share * theta[j]).index_select(0, batch.rows)
        change *= (phi[j] - phi[i]).index_select(0, batch.words).mul_(inverse)
        losses.append(-(weights @ change.clamp_(min=-0.9999).log1p_()).item())
    return losses


def _by_topic(network: Network) -> tuple[Tensor, ...]:
    """The parameters that have a row a topic."""
    return network.decoder.topics, network.posterior.head.weight, network.posterior.head.bias


def _blend(network: Network, kept: int, other: int, share: float) -> None:
    for parameter in _by_topic(network):
        parameter[kept] = parameter[other].lerp(parameter[kept], share)
    network.posterior.head.bias[kept] += entr(torch.tensor([share, 1 - share])).sum().item()  # the weights add up


def _keep(network: Network, optimizer: torch.optim.Optimizer, topics: list[int]) -> None:
    for parameter in _by_topic(network):
        parameter.data, parameter.grad = parameter.data[topics], None
        moments = optimizer.state[parameter]
        moments |= {name: moment[topics] for name, moment in moments.items() if moment.ndim}
    network.attention.reset(len(topics))
