"""A network and its schedule: new, or from a checkpoint."""

import warnings
from dataclasses import asdict
from typing import Any

import numpy as np
import torch
from scipy.cluster.vq import kmeans2
from sklearn.cluster import kmeans_plusplus
from sklearn.preprocessing import normalize

from itree.data.vectors import word_vectors
from itree.runs.documents import is_empty
from itree.runs.folder import from_json_array, json_array
from nfntm.batch import some_documents
from nfntm.devices import CPU, seeded
from nfntm.network import EMBEDDING_SIZE, Network
from nfntm.phases import Phases
from nfntm.schedules import Annealing, Schedule
from nfntm.settings import Settings

_CLUSTERED_DOCUMENTS = 20_000
_CENTRE_LENGTH = 5.0  # word vectors have length about 1, so a new topic favours its words by a few nats


@torch.no_grad()
def start_network(settings: Settings, counts: Any, words: list[str], seed: int) -> tuple[Network, Schedule]:
    with seeded(seed, 0, CPU) as rng:
        vectors = word_vectors(settings.embeddings, words, counts, EMBEDDING_SIZE, rng)
        if settings.preset == "paper":
            return Network(settings, torch.from_numpy(vectors), settings.max_topics), Annealing(settings.epochs or 1)
        counts = counts[~is_empty(counts)]
        network = Network(settings, torch.from_numpy(vectors), min(settings.max_topics, counts.shape[0]))
        network.view.weigh_by_idf(counts, settings.idf_power)
        weighted, decoder = network.view.weighted(counts), network.decoder
        if decoder.background is not None:
            decoder.background[:, 0] = torch.from_numpy(np.log1p(weighted.sum(0)))
        if settings.clustered_start:
            documents = some_documents(weighted, _CLUSTERED_DOCUMENTS, rng) @ vectors
            decoder.topics[:] = torch.from_numpy(_CENTRE_LENGTH * _directions(documents, len(decoder.topics), rng))
        return network, Phases.start(settings, weighted)


def _directions(documents: np.ndarray, count: int, rng: np.random.Generator) -> np.ndarray:
    """The directions of k-means clusters. Topics that start at random mostly die before they are used."""
    documents = normalize(documents)
    documents = normalize(documents - documents.mean(0))
    seeds = kmeans_plusplus(documents, count, random_state=int(rng.integers(2**31)))[0]
    with warnings.catch_warnings(action="ignore", category=UserWarning):  # an empty cluster keeps its seed
        return normalize(kmeans2(documents, seeds, iter=5, minit="matrix")[0])


def network_arrays(network: Network, schedule: Any) -> dict[str, np.ndarray]:
    weights = {f"network.{name}": tensor.cpu().numpy() for name, tensor in network.state_dict().items()}
    return weights | {"schedule": json_array(asdict(schedule))}


def restore_network(settings: Settings, arrays: dict[str, np.ndarray]) -> tuple[Network, Schedule]:
    weights = {
        name.removeprefix("network."): torch.tensor(a) for name, a in arrays.items() if name.startswith("network.")
    }
    with seeded(0, 0, CPU):
        network = Network(settings, weights["decoder.words"], len(weights["decoder.topics"]))
    try:
        network.load_state_dict(weights)
    except RuntimeError as error:
        raise ValueError(error) from None
    return network, (Annealing if settings.preset == "paper" else Phases)(**from_json_array(arrays["schedule"]))
