"""The baseline: nFNTM's equations in plain torch, on the parameters of a `Network`.

Batches are dense, the KL comes from `torch.distributions`, and autograd differentiates everything, `matrix_exp` too.
"""

import torch
from torch.distributions import Beta, Gamma, kl_divergence

from nfntm.batch import PROBABILITY_FLOOR
from nfntm.paper.controls import Controls
from nfntm.paper.network import Network
from nfntm.paper.posteriors import LOG_SHAPE_RANGE
from nfntm.paper.settings import PaperSettings


def plain_losses(network: Network, counts: torch.Tensor, controls: Controls) -> dict[str, torch.Tensor]:
    hidden = torch.tanh(counts @ network.encoder.weight + network.encoder.bias)
    shapes = network.posterior.head(hidden).clamp(*LOG_SHAPE_RANGE).exp()
    alpha, beta = shapes.chunk(2, 1)
    first, second = Gamma(shapes, 1.0, validate_args=False).rsample().chunk(2, 1)
    v = (first / (first + second)).clamp(max=1 - torch.finfo(counts.dtype).eps)
    ones = torch.ones_like(v[:, :1])
    pi = torch.cat([v, ones], 1) * torch.cat([ones, torch.log1p(-v).cumsum(1).exp()], 1)
    prior = Beta(counts.new_tensor(1.0), counts.new_tensor(network.posterior.concentration))

    topics = network.decoder.topics
    scores = network.attention.query(topics) @ network.attention.key(topics).T / topics.shape[1]
    adjacency = torch.softmax(scores / controls.temperature, 1)
    parent_pi = pi @ adjacency
    theta = (1 - controls.gamma) * parent_pi + controls.gamma * pi
    phi = torch.softmax(topics @ network.decoder.words.T, 1)
    edges = adjacency * (1 - torch.eye(len(topics), dtype=counts.dtype))
    h = torch.matrix_exp(edges * edges).trace() - len(topics)
    return {
        "reconstruction": -(counts * torch.log(theta @ phi + PROBABILITY_FLOOR)).sum(1).mean(),
        "kl": kl_divergence(Beta(alpha, beta, validate_args=False), prior).sum(1).mean(),
        "parent": PaperSettings.parent_weight * 0.5 * (((pi - parent_pi) @ phi) ** 2).sum(1).mean(),
        "lagrangian": controls.rho / 2 * h**2 + controls.epsilon * h,
    }
