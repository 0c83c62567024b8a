"""What a topic engine adds to `Engine`."""

from collections.abc import Callable
from typing import Any, NamedTuple, Protocol, TypeVar

import numpy as np
from scipy import sparse

from itree.store.checkpoints import Checkpoint
from itree.topics.forest import TopicForest
from itree.training.engine import Engine

NO_NODE = NO_CATEGORY = -1
State = TypeVar("State")
# From counts, the engine's nodes and any embeddings, to each document's weight on each node, up to a factor.
Inference = Callable[[Any, np.ndarray, np.ndarray | None], np.ndarray]


class Seeds(NamedTuple):
    """A codebook, as an engine takes it."""

    parents: list[int | None]  # of each category
    words: Any  # a CSR array, with 1 at each category's seed words
    example_counts: Any
    example_embeddings: np.ndarray | None  # None also if the run's are an array, which has no rows for them
    example_categories: np.ndarray

    def given_words(self, seed_count: int) -> Any:
        """A row for each category: the counts of its examples, and of its seed words."""
        examples = len(self.example_categories)
        cells = np.ones(examples, np.float32), (self.example_categories, np.arange(examples))
        return sparse.csr_array(cells, (len(self.parents), examples)) @ self.example_counts + seed_count * self.words


class TrainingCounts(NamedTuple):
    """The data that a topic engine is given."""

    counts: Any  # a CSR array, documents by words; some may be empty
    vocabulary: list[str]
    embeddings: Any = None  # a row a document; indexing it by rising rows gives an array
    leaves: np.ndarray | None = None  # of the start's sample of documents, in place of those that it would search for
    seeds: Seeds | None = None


class TopicResult(NamedTuple):
    forest: TopicForest
    nodes: np.ndarray  # the engine's own number for each topic, or NO_NODE
    metrics: dict[str, Any]  # the engine's own entries of metrics.json
    adjacency: np.ndarray | None = None  # how much each topic attends to each, if its parent was chosen so
    categories: np.ndarray | None = None  # of each topic, if the engine had seeds


class TopicEngine(Engine[State, TopicResult], Protocol[State]):
    takes_leaves: bool  # whether it can start from those of `TrainingCounts`

    def inference(self, checkpoint: Checkpoint) -> Inference: ...
