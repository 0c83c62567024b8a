"""Checkpoints of format 1, whose default had no sticks. They infer as they did, until they are trained further."""

from typing import Any

import numpy as np
from torch import Tensor

from itree.errors import InputError
from itree.store.files import Arrays, from_json_array, json_array
from nfntm.default.schedule import FIT, SETTLE, SHAPE, SIZE
from nfntm.inference import Inference
from nfntm.parts.batch import PROBABILITY_FLOOR, Batch
from nfntm.parts.mixture import shares
from nfntm.parts.network import Network
from nfntm.settings import Settings

_KEPT_NUMBERS = ("length", "round_epochs", "unigram_loss", "rounds", "round_loss", "last_loss")


def has_no_sticks(settings: Settings, arrays: Arrays) -> bool:
    return settings.preset == "default" and "network.posterior.log_prior" not in arrays


def with_sticks(arrays: Arrays, new: Network) -> Arrays:
    """The same topics, forest and phase. The parts that format 1 lacked start as in `new`, and Adam starts again."""
    numbers = from_json_array(arrays["schedule"])
    schedule = {name: numbers[name] for name in _KEPT_NUMBERS}
    schedule |= {"phase": (FIT, SIZE, SHAPE, SETTLE)[numbers["phase"]], "cut_short": numbers["hurried"]}
    weights = {f"network.{name}": tensor.numpy() for name, tensor in new.state_dict().items()}
    weights["network.attention.passing"] = np.full_like(weights["network.attention.passing"], -2)  # about 0.3 goes up
    return {name: arrays.get(name, array) for name, array in weights.items()} | {"schedule": json_array(schedule)}


class FirstFormatInference(Inference):
    def _centre(self, hidden: Tensor, batch: Batch) -> Tensor:
        """Three steps of π ∝ n(π) + 0.05 K π⁰, from the encoder's π⁰, for θ = 0.7π + 0.3π(C/2 + C²/4 + C³/4)."""
        once = self.mixture.adjacency
        mixture = self.mixture._replace(lineage=once / 2 + (once @ once + once @ once @ once) / 4, gamma=0.7)
        emitted, topical = mixture.emitted, mixture._replace(word_topic=mixture.topics, background=0.0).emitted
        pi = prior = self.network.posterior.head(hidden).softmax(1) + 1e-9
        for _ in range(3):
            slope = batch.times(batch.counts / (batch.sample_product(pi, emitted) + PROBABILITY_FLOOR), topical)
            pi = shares((1 - mixture.background) * pi * slope + 0.05 * prior.shape[1] * prior)
        return pi

    def draws(self, counts: Any, nodes: np.ndarray, embeddings: Any, count: int, seed: int) -> np.ndarray:
        raise InputError("this run has no posterior to draw from; resume it for more epochs, or train anew")
