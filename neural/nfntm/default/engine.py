"""The default model as a `TopicEngine`."""

from dataclasses import dataclass

import numpy as np
import torch

from itree.store.checkpoints import Checkpoint, TraceRow
from itree.store.files import Arrays
from itree.topics.engine import NO_CATEGORY, TopicResult, TrainingCounts
from itree.topics.forest import TopicForest, arrange
from itree.topics.start.directions import find_directions
from itree.topics.start.forest import Start, find_start
from itree.topics.start.sample import Sample
from itree.topics.start.search import NO_SUBJECTS
from itree.training.seeds import chain_seed
from nfntm import distributed
from nfntm.default.inference import Inference
from nfntm.default.migrations import EarlierInference, is_earlier_model
from nfntm.default.network import Network
from nfntm.default.settings import DefaultSettings
from nfntm.default.training import Guide, Trainer
from nfntm.devices import flushing_denormals, torch_defaults
from nfntm.engine import NeuralEngine

_LEAST_DOCUMENTS = 0.5  # in expectation; a leaf that training has emptied is no topic


@dataclass(frozen=True)
class DefaultEngine(NeuralEngine):
    settings: DefaultSettings
    takes_leaves = True

    @torch_defaults()
    def init(self, data: TrainingCounts, seed: int, chain: int) -> Trainer:
        return self._start(data, chain_seed(seed, chain), None)

    def _start(self, data: TrainingCounts, seed: int, earlier: EarlierInference | None) -> Trainer:
        settings, sample = self.settings, Sample.of(self.settings, data)
        directions = find_directions(settings, sample, data.vocabulary, seed, settings.embeddings)
        if earlier and earlier.has_forest:
            leaf, parents = earlier.leaves_and_parents(*sample)
            start = Start(leaf, parents, np.full(leaf.max() + 1, NO_CATEGORY))
        else:
            start = find_start(settings, sample, data, directions, seed)
        leaf, parents, _ = start
        guide = Guide.of(start, data.seeds, settings.seed_count) if data.seeds else None
        above = torch.tensor([node if parent is None else parent for node, parent in enumerate(parents)])
        dimensions = 0 if sample.embeddings is None else sample.embeddings.shape[1]
        network = Network(self.settings, above, int(leaf.max()) + 1, len(data.vocabulary), dimensions)
        trainer = Trainer(network.to(distributed.own_device(self.device)), sample, directions, seed, guide)
        trainer.start_from(leaf)
        return trainer

    @torch_defaults()
    def step(self, state: Trainer, done: int) -> TraceRow:
        with flushing_denormals():
            return state.step(done)

    def burning_in(self, state: Trainer, done: int) -> bool:
        return False

    def finished(self, state: Trainer, done: int) -> bool:
        return done >= (self.settings.epochs or self.settings.usual_epochs)

    def arrays(self, state: Trainer) -> Arrays:
        return state.arrays()

    @torch_defaults()
    def restore(self, data: TrainingCounts, seed: int, chain: int, arrays: Arrays) -> Trainer:
        seed = chain_seed(seed, chain)
        if is_earlier_model(arrays):
            trainer = self._start(data, seed, EarlierInference(self.settings, arrays))
            for epoch in range(self.settings.usual_epochs):
                self.step(trainer, epoch)
            return trainer
        sample = Sample.of(self.settings, data)
        directions = find_directions(self.settings, sample, data.vocabulary, seed, self.settings.embeddings)
        guide = Guide(*(arrays[f"guide.{name}"] for name in Guide._fields)) if "guide.words" in arrays else None
        trainer = Trainer(self._network(arrays), sample, directions, seed, guide)
        trainer.restore(arrays)
        return trainer

    def _network(self, arrays: Arrays) -> Network:
        (words, leaves), dimensions = arrays["model.by_word"].shape, len(arrays["model.by_embedding"])
        network = Network(self.settings, torch.tensor(arrays["model.parents"]), leaves, words, dimensions)
        try:
            network.load_state_dict({name: torch.tensor(arrays[f"model.{name}"]) for name in network.state_dict()})
        except RuntimeError as error:
            raise ValueError(error) from None
        return network.to(distributed.own_device(self.device))

    @torch_defaults()
    def inference(self, checkpoint: Checkpoint) -> Inference | EarlierInference:
        if is_earlier_model(checkpoint.arrays):
            return EarlierInference(self.settings, checkpoint.arrays)
        return Inference(self._network(checkpoint.arrays))

    @torch_defaults()
    def result(self, data: TrainingCounts, checkpoint: Checkpoint) -> TopicResult:
        arrays, sample = checkpoint.arrays, Sample.of(self.settings, data)
        above = arrays["model.parents"]
        mass = self.inference(checkpoint)(sample.counts, np.arange(len(above)), sample.embeddings).sum(0)
        is_leaf = mass >= min(_LEAST_DOCUMENTS, mass.max())
        is_parent = np.bincount(above[is_leaf], minlength=len(above)) > 1
        every = [None if parent == node else parent for node, parent in enumerate(above.tolist())]
        nodes, parents = arrange(every, mass, np.flatnonzero(is_leaf | is_parent))
        frequencies = arrays["model.topics"][:, -1] / arrays["model.word_weights"]
        forest = TopicForest(
            arrays["model.topics"].T[nodes],
            data.vocabulary,
            parents,
            weights=mass[nodes] / mass[nodes].sum(),
            background=frequencies / frequencies.sum(),
            inherited=self.settings.inherited,
        )
        metrics = self.truncation(int(is_leaf.sum()))
        metrics["embeddings"] = self.settings.word_knowledge()
        if "guide.leaves" in arrays:
            categories = np.append(arrays["guide.leaves"], np.full(len(above), NO_CATEGORY))[nodes]
            return TopicResult(forest, nodes, metrics, categories=categories)
        if len(forest) == 1:
            metrics["warnings"].append(NO_SUBJECTS)
        return TopicResult(forest, nodes, metrics)
