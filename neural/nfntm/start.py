"""A network and its schedule: new, or from a checkpoint."""

from typing import Any

import torch

from itree.data.vectors import word_vectors
from itree.store.files import Arrays, from_json_array, json_array
from nfntm.devices import CPU, seeded
from nfntm.migrations import has_no_sticks, with_sticks
from nfntm.parts.network import Network
from nfntm.parts.observed import Observed
from nfntm.presets import recipe_for
from nfntm.recipe import Schedule
from nfntm.settings import Settings


@torch.no_grad()
def start_network(settings: Settings, documents: Observed, words: list[str], seed: int) -> tuple[Network, Schedule]:
    documents = documents[documents.occupied(settings.epoch_documents)]
    with seeded(seed, 0, CPU) as rng:
        vectors = word_vectors(settings.embeddings, words, documents.counts, settings.embedding_size, rng)
        return recipe_for(settings).start(settings, torch.from_numpy(vectors), documents, rng)


def network_arrays(network: Network, schedule: Any) -> Arrays:
    weights = {f"network.{name}": tensor.cpu().numpy() for name, tensor in network.state_dict().items()}
    numbers = {name: value for name, value in vars(schedule).items() if name != "settings"}
    return weights | {"schedule": json_array(numbers)}


def upgraded(settings: Settings, arrays: Arrays) -> Arrays:
    return with_sticks(arrays, _network_for(settings, arrays)) if has_no_sticks(settings, arrays) else arrays


def restore_network(settings: Settings, arrays: Arrays) -> tuple[Network, Schedule]:
    network, prefix = _network_for(settings, arrays), "network."
    weights = {name.removeprefix(prefix): torch.tensor(a) for name, a in arrays.items() if name.startswith(prefix)}
    try:
        network.load_state_dict(weights)
    except RuntimeError as error:
        raise ValueError(error) from None
    return network, recipe_for(settings).schedule(settings, **from_json_array(arrays["schedule"]))


def _network_for(settings: Settings, arrays: Arrays) -> Network:
    words, topics = torch.tensor(arrays["network.decoder.words"]), len(arrays["network.decoder.topics"])
    with seeded(0, 0, CPU):
        return recipe_for(settings).build(settings, words, topics, len(arrays.get("network.embedded.mean", ())))
