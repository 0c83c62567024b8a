"""A trained network, applied to documents."""

import copy
from collections.abc import Iterator
from typing import Any

import numpy as np
import torch

from itree import TopicForest
from itree.runs.documents import is_empty
from nfntm.network import Network
from nfntm.stage import Stage
from nfntm.structure import active_topics, read_forest


class Inference:
    """Works in double precision, so that batch, order and device change nothing that is reported.

    The paper reports θ over its active sticks. The default has no idle topics, and reports π: a document counts for
    the narrowest topic that fits it, and not again for that topic's ancestors.
    """

    def __init__(self, network: Network, stage: Stage, preset: str, device: torch.device) -> None:
        self.network = copy.deepcopy(network).to(device, torch.float64).requires_grad_(False).eval()
        self.stage, self.paper = stage, preset == "paper"
        self.mixture = self.network.mixture(stage)

    def _weights(self, counts: Any) -> Iterator[np.ndarray]:
        """Over all sticks, a batch at a time."""
        for pi in self.network.centres(counts, self.mixture):
            yield (self.mixture.theta(pi) if self.paper else pi).cpu().numpy()

    def forest(self, counts: Any, vocabulary: list[str]) -> tuple[TopicForest, np.ndarray]:
        """The forest of the sticks that these documents use, and the stick behind each topic."""
        mass = np.sum([batch.sum(0) for batch in self._weights(counts[~is_empty(counts)])], axis=0)
        active = active_topics(mass) if self.paper else np.arange(len(mass))
        sticks, parents = read_forest(self.mixture.adjacency.cpu().numpy(), mass, active)
        rows = self.mixture.word_topic.T.cpu().numpy().astype(np.float32)
        background = rows[-1] if self.mixture.background else None
        weights = mass[sticks] / mass[sticks].sum()
        forest = TopicForest(rows[sticks], vocabulary, parents, weights=weights, background=background)
        forest._adjacency = self.mixture.adjacency.cpu().numpy()[np.ix_(sticks, sticks)].astype(np.float32)
        return forest, sticks

    def doc_topics(self, counts: Any, sticks: np.ndarray) -> np.ndarray:
        """The weights of these sticks."""
        weights, start = np.empty((counts.shape[0], len(sticks))), 0
        for batch in self._weights(counts):
            weights[start : start + len(batch)] = batch[:, sticks]
            start += len(batch)
        return weights
