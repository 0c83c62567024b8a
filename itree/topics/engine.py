"""What a topic engine adds to `Engine`."""

from contextlib import AbstractContextManager
from typing import Any, NamedTuple, Protocol, TypeVar

import numpy as np

from itree.store.checkpoints import Checkpoint
from itree.topics.forest.support import Placing
from itree.topics.forest.topic_forest import TopicForest
from itree.training.engine import Engine

NO_NODE = NO_CATEGORY = -1
State = TypeVar("State")


class Inference(Protocol):
    """A fitted model, as it weighs documents."""

    def __call__(self, counts: Any, nodes: np.ndarray, embeddings: np.ndarray | None) -> np.ndarray:
        """Each document's weight on each of the engine's `nodes`, up to a factor."""

    def draws(self, counts: Any, nodes: np.ndarray, embeddings: np.ndarray | None, count: int, seed: int) -> np.ndarray:
        """So many draws of those weights, as (draws, documents, nodes)."""


class Seeds(NamedTuple):
    """A codebook, as an engine takes it."""

    parents: list[int | None]  # of each category
    words: Any  # a CSR array, with 1 at each category's seed words
    example_counts: Any
    example_embeddings: np.ndarray | None  # None also if the run's are an array, which has no rows for them
    example_categories: np.ndarray


class TrainingCounts(NamedTuple):
    """The data that a topic engine is given."""

    counts: Any  # a CSR array, documents by words; some may be empty
    vocabulary: list[str]
    embeddings: Any = None  # a row a document; indexing it by rising rows gives an array
    seeds: Seeds | None = None
    observed: np.ndarray | None = None  # a category for each document whose leaf is known, and NO_CATEGORY for the rest
    placed: Any = None  # a `Placed`, once an engine of the default model has prepared the data


class Found(NamedTuple):
    forest: TopicForest
    nodes: np.ndarray  # the engine's own number for each topic, or NO_NODE
    metrics: dict[str, Any]  # the engine's own entries of metrics.json
    adjacency: np.ndarray | None = None  # how much each topic attends to each, if its parent was chosen so
    categories: np.ndarray | None = None  # of each topic, if the engine had seeds or observed leaves


class Pooled(NamedTuple):
    """What an engine makes of all its chains. Documents are those of its sample."""

    checkpoint: Checkpoint  # of the one model that is shown
    draws: list[Placing]
    chains: list[np.ndarray]  # each one's own main topics, if there are several


class Refitted(NamedTuple):
    result: Found
    checkpoint: Checkpoint
    inference: Inference


class TopicEngine(Engine[State, Found], Protocol[State]):
    is_default: bool  # and not a published model, which takes no codebook and learns from every copy
    usual_chains: int

    def connected(self) -> AbstractContextManager["TopicEngine"]:
        """The engine with any cluster that it trains on."""

    def prepared(self, data: TrainingCounts) -> TrainingCounts:
        """With whatever all its chains share."""

    def pooled(self, data: TrainingCounts, checkpoints: list[Checkpoint], seed: int) -> Pooled | None:
        """None if each chain is a result of its own."""

    def inference(self, checkpoint: Checkpoint) -> Inference: ...

    def refitting(self, **changes: Any) -> "TopicEngine":
        """The engine of the default model that updates and splits this one's runs."""
