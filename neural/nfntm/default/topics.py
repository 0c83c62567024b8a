"""Adds, blends and removes a network's topics, with their rows of every parameter and of the optimiser's state."""

import warnings

import numpy as np
import torch
from scipy.cluster.vq import kmeans2
from sklearn.cluster import kmeans_plusplus
from torch import Tensor
from torch.nn.functional import normalize

from nfntm.default.network import DefaultNetwork
from nfntm.parts.batch import Batch

_EMBEDDING_WEIGHT = 2.0  # in clustering, beside the words
_CENTRE_LENGTH = 5.0  # only its direction counts, so this sets how fast a centre learns


def _by_topic(network: DefaultNetwork) -> tuple[Tensor, ...]:
    posterior = network.posterior
    own = network.decoder.topics, *posterior.head.parameters(), posterior.log_prior, network.attention.passing
    return (*own, network.embedded.centres) if network.embedded else own


def _take(network: DefaultNetwork, optimizer: torch.optim.Optimizer, rows: list[int]) -> None:
    for parameter in _by_topic(network):
        parameter.data, parameter.grad = parameter.data[rows], None
        if moments := optimizer.state.get(parameter):
            moments |= {name: moment[rows] for name, moment in moments.items() if moment.ndim}
    network.attention.tier = network.attention.tier[rows]


def keep_topics(network: DefaultNetwork, optimizer: torch.optim.Optimizer, kept: list[int]) -> None:
    """A topic whose parent goes hangs on its nearest ancestor that stays, or becomes a root."""
    parents, number = network.attention.parents.tolist(), {topic: at for at, topic in enumerate(kept)}

    def above(topic: int) -> int:
        ancestor = parents[topic]
        while ancestor not in number and parents[ancestor] != ancestor:
            ancestor = parents[ancestor]
        return number.get(ancestor, number[topic])

    _take(network, optimizer, kept)
    network.attention.parents = network.attention.parents.new_tensor([above(topic) for topic in kept])


def add_topics(
    network: DefaultNetwork, optimizer: torch.optim.Optimizer, embeddings: Tensor, centres: Tensor | None
) -> None:
    """New roots, which otherwise start as the median topic does, and which the encoder has yet to learn."""
    posterior, attention, old = network.posterior, network.attention, len(network.decoder.topics)
    _take(network, optimizer, [*range(old), *[int(posterior.log_prior.median(0).indices)] * len(embeddings)])
    network.decoder.topics[old:], posterior.head.weight[old:], attention.passing[old:] = embeddings, 0, 0
    if network.embedded and centres is not None:
        network.embedded.centres[old:] = centres
    attention.parents = torch.cat([attention.parents, torch.arange(old, old + len(embeddings)).to(attention.parents)])


def blend(network: DefaultNetwork, kept: int, other: int, share: float) -> None:
    """Make topic `kept` the merger of the two, in which it has this share."""
    posterior = network.posterior
    added = [(each, torch.logaddexp(each[kept], each[other])) for each in (posterior.log_prior, posterior.head.bias)]
    for parameter in _by_topic(network):
        parameter[kept] = parameter[other].lerp(parameter[kept], share)
    for parameter, total in added:
        parameter[kept] = total


def cluster_directions(
    network: DefaultNetwork, batch: Batch, values: Tensor, count: int, rng: np.random.Generator
) -> tuple[Tensor, Tensor]:
    """The directions of k-means clusters of documents with these `values` for counts: among words, and embeddings.

    Topics that start at random mostly die before they are used.
    """
    words = normalize(batch.times(values, network.decoder.words), dim=1)
    views = [normalize(words - words.mean(0), dim=1)]
    if network.embedded:
        views.append(_EMBEDDING_WEIGHT * batch.directions)
    points = torch.cat(views, 1).cpu().numpy()
    seeds = kmeans_plusplus(points, count, random_state=int(rng.integers(2**31)))[0]
    with warnings.catch_warnings(action="ignore", category=UserWarning):  # an empty cluster keeps its seed
        centres = torch.from_numpy(kmeans2(points, seeds, iter=5, minit="matrix")[0]).to(words)
    among_words, among_embeddings = (normalize(part, dim=1) for part in centres.tensor_split([words.shape[1]], 1))
    return among_words, _CENTRE_LENGTH * among_embeddings
