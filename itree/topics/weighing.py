"""From counts to weights on a forest's topics, after any edits and updates."""

from collections.abc import Sequence
from typing import Any, NamedTuple, Self

import numpy as np

from itree.data.documents import is_empty
from itree.topics.engine import Inference
from itree.topics.forest import TopicForest
from itree.topics.misfit import WordModel

_ROUNDS = 15
_LEAST_LEFT = 0.1  # of a document's weight; less says nothing of what it is about


class Sources(NamedTuple):
    """Where a forest's weights come from: each of the engine's nodes that counts, and the model that it is in."""

    nodes: np.ndarray
    node_topics: np.ndarray  # the row that a node's weight goes to, or −1
    node_parts: np.ndarray  # 0 for the model that was trained first, and then one for each update
    part_words: np.ndarray  # how many of the vocabulary's first words each part knows

    @classmethod
    def of(cls, nodes: np.ndarray, words: int) -> Self:
        return cls(nodes, np.arange(len(nodes)), np.zeros(len(nodes), int), np.array([words]))

    def part(self, part: int) -> tuple[np.ndarray, int]:
        """Its nodes, and its number of words."""
        return self.nodes[self.node_parts == part], int(self.part_words[part])


class Weigher:
    """An updated run has several models, its *parts*. Each weighs a document, and EM then divides it between them."""

    def __init__(self, forest: TopicForest, sources: Sources, parts: Sequence[Inference]) -> None:
        self.forest, self.sources, self.parts = forest, sources, parts

    def __call__(self, counts: Any, embeddings: np.ndarray | None = None) -> tuple[np.ndarray, np.ndarray]:
        """Which documents are empty, and the weights of all. With no embedding, an empty one gets the corpus's."""
        empty = is_empty(counts) if embeddings is None else is_empty(counts) & ~embeddings.any(1)
        by_part, unplaced = [], np.ones_like(empty)
        for part, infer in enumerate(self.parts):
            nodes, words = self.sources.part(part)
            lost, weights = self.on_topics(infer(counts[:, :words], nodes, embeddings), part, empty)
            by_part.append(weights)
            unplaced &= lost
        if len(by_part) > 1:
            weights = np.einsum("pd,pdk->dk", self._part_shares(counts, by_part), by_part)
            weights[unplaced] = self.forest.weights
        return unplaced, weights

    def on_topics(self, by_node: np.ndarray, part: int, empty: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return moved_weights(by_node, self.sources.node_topics[self.sources.node_parts == part], self.forest, empty)

    def _part_shares(self, counts: Any, by_part: list[np.ndarray]) -> np.ndarray:
        model, documents = WordModel(self.forest), counts.shape[0]
        probabilities = np.array([model.probabilities(counts, weights) for weights in by_part])
        rows, shares = np.repeat(np.arange(documents), np.diff(counts.indptr)), np.ones((len(by_part), documents))
        for _ in range(_ROUNDS):
            joint = shares[:, rows] * probabilities
            explained = counts.data * joint / joint.sum(0)
            shares = np.array([np.bincount(rows, part, documents) for part in explained]) + 1e-9
        return shares / shares.sum(0)


def moved_weights(
    weights: np.ndarray, target: np.ndarray, forest: TopicForest, empty: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Each column added to its `target` topic, or dropped for −1, and each row scaled to sum to 1.

    It first returns which documents are empty, now also those that had next to nothing but dropped topics.
    """
    if not np.array_equal(target, np.arange(len(forest))):
        empty = empty | (weights[:, target >= 0].sum(1) < _LEAST_LEFT * weights.sum(1))
        weights = weights @ (target[:, None] == np.arange(len(forest)))
    weights[empty | ~weights.any(1)] = forest.weights
    return empty, weights / weights.sum(1, keepdims=True)
