"""What a topic engine adds to `Engine`."""

from collections.abc import Callable
from typing import Any, NamedTuple, Protocol, TypeVar

import numpy as np

from itree.store.checkpoints import Checkpoint
from itree.topics.forest import TopicForest
from itree.training.engine import Engine

State = TypeVar("State")
# From counts, the engine's nodes and any embeddings, to each document's weight on each node, up to a factor.
Inference = Callable[[Any, np.ndarray, np.ndarray | None], np.ndarray]


class TrainingCounts(NamedTuple):
    """The data that a topic engine is given."""

    counts: Any  # a CSR array, documents by words; some may be empty
    vocabulary: list[str]
    embeddings: Any = None  # a row a document; indexing it by rising rows gives an array
    leaves: np.ndarray | None = None  # of the start's sample of documents, in place of those that it would search for


class TopicResult(NamedTuple):
    forest: TopicForest
    nodes: np.ndarray  # the engine's own number for each topic
    metrics: dict[str, Any]  # the engine's own entries of metrics.json
    adjacency: np.ndarray | None = None  # how much each topic attends to each, if its parent was chosen so


class TopicEngine(Engine[State, TopicResult], Protocol[State]):
    takes_leaves: bool  # whether it can start from those of `TrainingCounts`

    def inference(self, checkpoint: Checkpoint) -> Inference: ...
