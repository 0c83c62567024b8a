"""nFNTM as a `TopicEngine`."""

from contextlib import AbstractContextManager
from dataclasses import dataclass

from itree.store.checkpoints import Checkpoint, TraceRow
from itree.store.files import Arrays
from itree.topics.engine import TopicResult, TrainingCounts
from itree.training.seeds import chain_seed
from nfntm import distributed
from nfntm.devices import one_torch_thread, torch_defaults
from nfntm.inference import Inference
from nfntm.migrations import FirstFormatInference, has_no_sticks
from nfntm.parts.observed import Observed
from nfntm.recipe import Schedule
from nfntm.settings import Settings
from nfntm.start import restore_network, start_network, upgraded
from nfntm.training import Trainer

# A forest with this share of `max_topics` may have wanted more.
FULL_SHARE = 0.9


@dataclass(frozen=True)
class NeuralEngine:
    settings: Settings
    device: str
    name, library, unit, samples = "nfntm", "torch", "epoch", False

    @torch_defaults()
    def init(self, data: TrainingCounts, seed: int, chain: int) -> Trainer:
        seed = chain_seed(seed, chain)
        start = start_network(self.settings, _observed(data), data.vocabulary, seed)
        return Trainer(*start, _observed(data), self.settings, seed, distributed.own_device(self.device))

    @torch_defaults()
    def step(self, state: Trainer, done: int) -> TraceRow:
        return state.step(done)

    def burning_in(self, state: Trainer, done: int) -> bool:
        return state.schedule.searching(done)

    def finished(self, state: Trainer, done: int) -> bool:
        return done >= self.settings.epochs if self.settings.epochs else state.schedule.converged

    def arrays(self, state: Trainer) -> Arrays:
        return state.arrays()

    @torch_defaults()
    def restore(self, data: TrainingCounts, seed: int, chain: int, arrays: Arrays) -> Trainer:
        arrays = upgraded(self.settings, arrays)
        start, device = restore_network(self.settings, arrays), distributed.own_device(self.device)
        trainer = Trainer(*start, _observed(data), self.settings, chain_seed(seed, chain), device)
        trainer.restore_optimizer(arrays)
        return trainer

    def score(self, row: TraceRow) -> float:
        return -row["loss"]

    @torch_defaults()
    def result(self, data: TrainingCounts, checkpoint: Checkpoint) -> TopicResult:
        inference, schedule = self._trained(checkpoint)
        found, limit, warnings = (
            inference.forest(_observed(data), data.vocabulary),
            self.settings.max_topics,
            schedule.warnings(),
        )
        if truncated := len(found.forest) - inference.network.attention.added_parents() >= FULL_SHARE * limit:
            warnings.append(
                f"{len(found.forest)} topics nearly fill the truncation of {limit}, so the data may hold more; "
                "raise --max-topics."
            )
        return found._replace(metrics={"truncated": truncated, "warnings": warnings})

    def inference(self, checkpoint: Checkpoint) -> Inference:
        return self._trained(checkpoint)[0]

    def one_thread(self) -> AbstractContextManager[object]:
        return one_torch_thread()

    @torch_defaults()
    def _trained(self, checkpoint: Checkpoint) -> tuple[Inference, Schedule]:
        network, schedule = restore_network(self.settings, upgraded(self.settings, checkpoint.arrays))
        controls = schedule.controls(len(checkpoint.trace) - 1)
        kind = FirstFormatInference if has_no_sticks(self.settings, checkpoint.arrays) else Inference
        return kind(self.settings, network, controls, distributed.own_device(self.device)), schedule


def _observed(data: TrainingCounts) -> Observed:
    return Observed(data.counts, data.embeddings)
