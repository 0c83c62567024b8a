"""The paper's model as a `TopicEngine`."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch import Tensor

from itree.data.documents import is_empty
from itree.store.checkpoints import Checkpoint, TraceRow
from itree.store.files import Arrays
from itree.topics.engine import Found, TrainingCounts
from itree.topics.forest.topic_forest import TopicForest
from itree.training.seeds import chain_seed
from nfntm import distributed
from nfntm.batch import shares
from nfntm.devices import seeded, torch_defaults
from nfntm.engine import NeuralEngine
from nfntm.optimizers import restore_optimizer
from nfntm.paper.network import Mixture, Network
from nfntm.paper.schedule import active_topics
from nfntm.paper.settings import PaperSettings
from nfntm.paper.start import restore_network, start_network
from nfntm.paper.structure import read_forest
from nfntm.paper.training import Trainer


@dataclass(frozen=True)
class PaperInference:
    """Works in double precision, so that batch, order and device change nothing that is reported."""

    network: Network
    mixture: Mixture

    def _theta(self, pi: Tensor) -> np.ndarray:
        return shares(self.mixture.theta(pi) * self.mixture.word_topic.sum(0)).cpu().numpy()

    def mass(self, counts: Any) -> np.ndarray:
        """Each node's weight, summed over the documents."""
        batches = self.network.read(counts)
        return np.sum([self._theta(self.network.posterior.centre(hidden)).sum(0) for hidden in batches], axis=0)

    @torch_defaults()
    def __call__(self, counts: Any, nodes: np.ndarray, embeddings: object = None) -> np.ndarray:
        batches = self.network.read(counts)
        return np.concatenate([self._theta(self.network.posterior.centre(hidden))[:, nodes] for hidden in batches])

    @torch_defaults()
    def draws(self, counts: Any, nodes: np.ndarray, embeddings: object, count: int, seed: int) -> np.ndarray:
        """(draws, documents, nodes), each row up to a factor."""
        with seeded(seed, 0, self.mixture.adjacency.device):
            batches = [
                [self._theta(self.network.posterior.sample(hidden).pi)[:, nodes] for _ in range(count)]
                for hidden in self.network.read(counts)
            ]
        return np.concatenate(batches, 1)


@dataclass(frozen=True)
class PaperEngine(NeuralEngine):
    settings: PaperSettings
    default: Any = None  # the other preset's engine
    is_default = False

    def prepared(self, data: TrainingCounts) -> TrainingCounts:
        return data

    def refitting(self, **changes: Any) -> Any:
        return self.default.refitting(**changes)

    @torch_defaults()
    def init(self, data: TrainingCounts, seed: int, chain: int) -> Trainer:
        seed, counts = chain_seed(seed, chain), _filled(data)
        start = start_network(self.settings, counts, data.vocabulary, seed)
        return Trainer(*start, counts, seed, distributed.own_device(self.device))

    @torch_defaults()
    def step(self, state: Trainer, done: int) -> TraceRow:
        return state.step(done)

    def burning_in(self, state: Trainer, done: int) -> bool:
        return done < state.schedule.length

    def finished(self, state: Trainer, done: int) -> bool:
        return done >= self.settings.epochs

    def arrays(self, state: Trainer) -> Arrays:
        return state.arrays()

    @torch_defaults()
    def restore(self, data: TrainingCounts, seed: int, chain: int, arrays: Arrays) -> Trainer:
        start, device = restore_network(self.settings, arrays), distributed.own_device(self.device)
        trainer = Trainer(*start, _filled(data), chain_seed(seed, chain), device)
        restore_optimizer(trainer.optimizer, arrays)
        return trainer

    @torch_defaults()
    def result(self, data: TrainingCounts, checkpoint: Checkpoint) -> Found:
        """The forest of the nodes that the documents use."""
        inference = self.inference(checkpoint)
        mass, adjacency = inference.mass(_filled(data)), inference.mixture.adjacency.cpu().numpy()
        nodes, parents = read_forest(adjacency, mass, active_topics(self.settings, mass))
        rows = inference.mixture.word_topic.T.cpu().numpy().astype(np.float32)
        forest = TopicForest(rows[nodes], data.vocabulary, parents, weights=mass[nodes] / mass[nodes].sum())
        return Found(forest, nodes, self.truncation(len(forest)), adjacency[np.ix_(nodes, nodes)].astype(np.float32))

    @torch_defaults()
    def inference(self, checkpoint: Checkpoint) -> PaperInference:
        network, schedule = restore_network(self.settings, checkpoint.arrays)
        network = network.to(distributed.own_device(self.device), torch.float64).requires_grad_(False)
        return PaperInference(network, network.mixture(schedule.controls(len(checkpoint.trace) - 1)))


def _filled(data: TrainingCounts) -> Any:
    empty = is_empty(data.counts)
    return data.counts[~empty] if empty.any() else data.counts
