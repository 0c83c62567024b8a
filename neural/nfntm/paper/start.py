"""A network and its schedule: new, or from a checkpoint."""

from typing import Any

import torch

from itree.data.vectors import word_vectors
from itree.store.files import Arrays, from_json_array, json_array
from nfntm.devices import CPU, seeded
from nfntm.paper.network import Network
from nfntm.paper.schedule import Annealing
from nfntm.paper.settings import PaperSettings


@torch.no_grad()
def start_network(settings: PaperSettings, counts: Any, words: list[str], seed: int) -> tuple[Network, Annealing]:
    with seeded(seed, 0, CPU) as rng:
        vectors = torch.from_numpy(word_vectors(settings.embeddings, words, counts, settings.embedding_size, rng))
        network = Network(settings, settings.embedding_length * vectors, settings.max_topics)
    network.decoder.topics.mul_(settings.topic_spread)
    return network, Annealing(settings, settings.epochs)


def network_arrays(network: Network, schedule: Annealing) -> Arrays:
    weights = {f"network.{name}": tensor.cpu().numpy() for name, tensor in network.state_dict().items()}
    return weights | {"schedule": json_array({"length": schedule.length, "epsilon": schedule.epsilon})}


def restore_network(settings: PaperSettings, arrays: Arrays) -> tuple[Network, Annealing]:
    with seeded(0, 0, CPU):
        network = Network(
            settings, torch.tensor(arrays["network.decoder.words"]), len(arrays["network.decoder.topics"])
        )
    try:
        network.load_state_dict({name: torch.tensor(arrays[f"network.{name}"]) for name in network.state_dict()})
    except RuntimeError as error:
        raise ValueError(error) from None
    return network, Annealing(settings, **from_json_array(arrays["schedule"]))
