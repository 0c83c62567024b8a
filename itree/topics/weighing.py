"""From counts to weights on a forest's topics, after any edits and updates."""

from collections.abc import Sequence
from typing import Any, NamedTuple, Self

import numpy as np

from itree.data.documents import is_empty
from itree.store.files import Arrays
from itree.topics.centres import Centres
from itree.topics.engine import NO_NODE, Inference
from itree.topics.forest import TopicForest
from itree.topics.misfit import WordModel

_ARRAYS = ("nodes", "node_topics", "node_parts", "part_words")
_ROUNDS = 15
_LEAST_LEFT = 0.1  # of a document's weight; less says nothing of what it is about


class Sources(NamedTuple):
    """Where a forest's weights come from: each of the engine's nodes that counts, and the model that it is in."""

    nodes: np.ndarray
    node_topics: np.ndarray  # the row that a node's weight goes to, or −1
    node_parts: np.ndarray  # 0 for the model that was trained first, and then one for each update
    part_words: np.ndarray  # how many of the vocabulary's first words each part knows
    # After a split, a node is listed once for each child. Each split has centres, and each entry's child or −1.
    dividers: tuple[Centres, ...] = ()
    node_children: tuple[np.ndarray, ...] = ()

    @classmethod
    def of(cls, nodes: np.ndarray, words: int) -> Self:
        rows = np.flatnonzero(nodes != NO_NODE)
        return cls(nodes[rows], rows, np.zeros(len(rows), int), np.array([words]))

    def part(self, part: int) -> tuple[np.ndarray, int]:
        """Its nodes, and its number of words."""
        return self.nodes[self.node_parts == part], int(self.part_words[part])

    def divided(self, topic: int, children: np.ndarray, divider: Centres) -> "Sources":
        own = np.flatnonzero(self.node_topics == topic)
        kept = np.flatnonzero(self.node_topics != topic)
        entries, child = np.append(kept, own.repeat(len(children))), np.tile(np.arange(len(children)), len(own))
        return Sources(
            self.nodes[entries],
            np.append(self.node_topics[kept], children[child]),
            self.node_parts[entries],
            self.part_words,
            (*self.dividers, divider),
            (*(each[entries] for each in self.node_children), np.append(np.full(len(kept), -1), child)),
        )

    def with_part(self, nodes: np.ndarray, topics: np.ndarray, words: int) -> "Sources":
        return Sources(
            np.append(self.nodes, nodes),
            np.append(self.node_topics, topics),
            np.append(self.node_parts, np.full(len(nodes), len(self.part_words))),
            np.append(self.part_words, words),
            self.dividers,
            tuple(np.append(each, np.full(len(nodes), -1)) for each in self.node_children),
        )

    def arrays(self) -> Arrays:
        arrays = {name: getattr(self, name) for name in _ARRAYS}
        for at, (divider, children) in enumerate(zip(self.dividers, self.node_children, strict=True)):
            arrays |= {f"split{at}.{name}": each for name, each in (divider._asdict() | {"children": children}).items()}
        return arrays

    @classmethod
    def from_arrays(cls, arrays: Arrays) -> "Sources":
        splits = range(sum(name.endswith(".children") for name in arrays))
        dividers = tuple(Centres(*(arrays[f"split{at}.{name}"] for name in Centres._fields)) for at in splits)
        children = tuple(arrays[f"split{at}.children"] for at in splits)
        return cls(**{name: arrays[name] for name in _ARRAYS}, dividers=dividers, node_children=children)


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
            by_node = infer(counts[:, :words], nodes, embeddings) * self.child_shares(counts, embeddings, part)
            lost, weights = self.on_topics(by_node, part, empty)
            by_part.append(weights)
            unplaced &= lost
        if len(by_part) > 1:
            weights = np.einsum("pd,pdk->dk", self._part_shares(counts, by_part), by_part)
            weights[unplaced] = self.forest.weights
        return unplaced, weights

    def child_shares(self, counts: Any, embeddings: np.ndarray | None, part: int) -> np.ndarray | float:
        """For each document, the share of each of this part's nodes that its entry in the sources gets."""
        shares: np.ndarray | float = 1.0
        for divider, children in zip(self.sources.dividers, self.sources.node_children, strict=True):
            padded = np.pad(divider.shares(counts, embeddings), [(0, 0), (0, 1)], constant_values=1)
            shares = shares * padded[:, children[self.sources.node_parts == part]]
        return shares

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
