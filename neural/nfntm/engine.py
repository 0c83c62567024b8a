"""What the engines of both presets share."""

from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from typing import Any

from itree.store.checkpoints import Checkpoint
from itree.topics.engine import TrainingCounts
from nfntm import distributed
from nfntm.devices import one_torch_thread
from nfntm.settings import Settings

_FULL_SHARE = 0.9  # a forest with this share of `max_topics` may have wanted more


@dataclass(frozen=True)
class NeuralEngine:
    settings: Settings
    device: str
    name, library, unit, samples = "nfntm", "torch", "epoch", False
    usual_chains = 1

    def chain_places(self, workers: int | None, scheduler: str | None) -> tuple[int | None, str | None]:
        """Chains take turns on a GPU, and under torchrun."""
        is_shared = self.device != "cpu" or distributed.is_launched()
        return 1 if is_shared and workers is None and not scheduler else workers, scheduler

    def connected(self) -> AbstractContextManager[Any]:
        return nullcontext(self)

    def pooled(self, data: TrainingCounts, checkpoints: list[Checkpoint], seed: int) -> None:
        return None

    def one_thread(self) -> AbstractContextManager[object]:
        return one_torch_thread()

    def truncation(self, topics: int) -> dict[str, Any]:
        """The entries of metrics.json that say whether so many topics fill `max_topics`."""
        limit = self.settings.max_topics
        if topics < _FULL_SHARE * limit:
            return {"truncated": False, "warnings": []}
        warning = (
            f"{topics} topics nearly fill the truncation of {limit}, so the data may hold more; raise --max-topics."
        )
        return {"truncated": True, "warnings": [warning]}
