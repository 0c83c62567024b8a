"""A trained network, applied to documents."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import torch
from torch import Tensor

from itree.errors import InputError
from itree.topics.engine import TopicResult
from itree.topics.forest import TopicForest
from nfntm.devices import seeded, torch_defaults
from nfntm.parts.batch import Batch
from nfntm.parts.controls import Controls
from nfntm.parts.mixture import shares
from nfntm.parts.network import Network
from nfntm.parts.observed import Observed
from nfntm.presets import recipe_for
from nfntm.settings import Settings
from nfntm.structure import read_forest


class Inference:
    """Works in double precision, so that batch, order and device change nothing that is reported."""

    def __init__(self, settings: Settings, network: Network, controls: Controls, device: torch.device) -> None:
        self.settings, self.network = settings, network.to(device, torch.float64).requires_grad_(False).eval()
        self.mixture = self.network.mixture(controls)
        # The model explains weighted counts. A unit of those is so many words of each topic.
        self._words = self.network.view.weights.reciprocal() @ self.mixture.topics

    def _centre(self, hidden: Tensor, batch: Batch) -> Tensor:
        return self._theta(self.network.posterior.centre(hidden, batch, self.mixture))

    def _theta(self, pi: Tensor) -> Tensor:
        """As shares of the document's words."""
        return shares(self.mixture.theta(pi)[:, : pi.shape[1]] * self._words)

    def _read(self, documents: Observed) -> Iterator[tuple[Tensor, Batch]]:
        model, given = self.network.embedded, documents.embeddings
        if model and given is not None and given.shape[1] != len(model.mean):
            raise InputError(
                f"the embeddings have {given.shape[1]} dimensions, and the run's have {len(model.mean)}; "
                "embed these documents as the training documents were"
            )
        return self.network.read(documents)

    def _weights(self, documents: Observed) -> Iterator[np.ndarray]:
        """Over all nodes, a batch at a time."""
        return (self._centre(*each).cpu().numpy() for each in self._read(documents))

    def forest(self, documents: Observed, vocabulary: list[str]) -> TopicResult:
        """The forest of the nodes that these documents use."""
        sample = documents[documents.occupied(self.settings.epoch_documents)]
        mass = np.sum([batch.sum(0) for batch in self._weights(sample)], axis=0)
        active = recipe_for(self.settings).active(self.settings, mass)
        nodes, parents = read_forest(self.mixture.adjacency.cpu().numpy(), mass, active)
        rows = self.mixture.word_topic.T.cpu().numpy().astype(np.float32)
        background = rows[-1] if self.mixture.background else None
        weights = mass[nodes] / mass[nodes].sum()
        forest = TopicForest(rows[nodes], vocabulary, parents, weights=weights, background=background)
        adjacency = self.mixture.adjacency.cpu().numpy()[np.ix_(nodes, nodes)].astype(np.float32)
        return TopicResult(forest, nodes, {}, adjacency)

    @torch_defaults()
    def __call__(self, counts: Any, nodes: np.ndarray, embeddings: Any = None) -> np.ndarray:
        """The weights of these nodes."""
        weights, start = np.empty((counts.shape[0], len(nodes))), 0
        for batch in self._weights(Observed(counts, embeddings)):
            weights[start : start + len(batch)] = batch[:, nodes]
            start += len(batch)
        return weights

    @torch_defaults()
    def draws(self, counts: Any, nodes: np.ndarray, embeddings: Any, count: int, seed: int) -> np.ndarray:
        """(draws, documents, nodes), each row up to a factor."""
        with seeded(seed, 0, self.mixture.lineage.device):
            batches = [
                torch.stack([self._theta(pi) for pi in self.network.posterior.draws(*each, self.mixture, count)])
                for each in self._read(Observed(counts, embeddings))
            ]
        return torch.cat(batches, 1).cpu().numpy()[:, :, nodes]
