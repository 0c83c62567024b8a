"""A trained network, applied to documents."""

import copy
from collections.abc import Iterator
from typing import Any

import numpy as np
import torch

from itree import TopicForest
from itree.runs.documents import is_empty
from nfntm.batch import Batch
from nfntm.network import Network, consolidate
from nfntm.schedules import Stage
from nfntm.structure import read_forest

_BATCH_SIZE = 1024


class Inference:
    """Works in double precision, so that batch, order and device change nothing that is reported."""

    def __init__(self, network: Network, stage: Stage, device: torch.device) -> None:
        self.network = copy.deepcopy(network).to(device, torch.float64).requires_grad_(False).eval()
        self.stage, self.device = stage, device
        self.adjacency = self.network.adjacency(stage)

    def _theta(self, counts: Any) -> Iterator[np.ndarray]:
        """θ over all sticks, a batch at a time."""
        for start in range(0, counts.shape[0], _BATCH_SIZE):
            pi = self.network.centre(Batch(counts[start : start + _BATCH_SIZE], self.device, torch.float64))
            yield consolidate(pi, pi @ self.adjacency, self.stage).cpu().numpy()

    def forest(self, counts: Any, vocabulary: list[str]) -> tuple[TopicForest, np.ndarray]:
        """The forest of the sticks that these documents use, and the stick behind each topic."""
        mass = np.sum([theta.sum(0) for theta in self._theta(counts[~is_empty(counts)])], axis=0)
        sticks, parents = read_forest(self.adjacency.cpu().numpy(), mass)
        topic_word = self.network.decoder().T.cpu().numpy()[sticks].astype(np.float32)
        return TopicForest(topic_word, vocabulary, parents, weights=mass[sticks] / mass[sticks].sum()), sticks

    def doc_topics(self, counts: Any, sticks: np.ndarray, prior: np.ndarray) -> np.ndarray:
        """θ over the forest's topics, scaled to sum to 1. An empty document gets the corpus's weights, `prior`."""
        weights = np.empty((counts.shape[0], len(sticks)))
        for index, theta in enumerate(self._theta(counts)):
            weights[index * _BATCH_SIZE :][:_BATCH_SIZE] = theta[:, sticks]
        weights[is_empty(counts) | ~weights.any(1)] = prior
        weights /= weights.sum(1, keepdims=True)
        return weights
