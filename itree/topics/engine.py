"""What a topic engine adds to `Engine`."""

from collections.abc import Callable
from typing import Any, NamedTuple, Protocol, TypeVar

import numpy as np

from itree.store.checkpoints import Checkpoint
from itree.topics.forest import TopicForest
from itree.training.engine import Engine

State = TypeVar("State")


class TrainingCounts(NamedTuple):
    """The data that a topic engine is given."""

    counts: Any  # a CSR array, documents by words; some may be empty
    vocabulary: list[str]


class TopicResult(NamedTuple):
    forest: TopicForest  # with its `_nodes`
    metrics: dict[str, Any]  # the engine's own entries of metrics.json


class TopicEngine(Engine[State, TopicResult], Protocol[State]):
    def inference(self, checkpoint: Checkpoint) -> Callable[[Any, np.ndarray], np.ndarray]:
        """A function from counts and a forest's `_nodes` to each document's weight on each, up to a factor."""
