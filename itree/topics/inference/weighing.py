"""From counts to weights on a forest's topics, after any edits and updates."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple, Self

import numpy as np

from itree.data.documents import is_empty
from itree.data.spool import Spool
from itree.progress import tracked
from itree.store.files import Arrays
from itree.topics.documents.blocks import DocumentBlock
from itree.topics.documents.weights import NO_ANSWER, NO_KNOWN_WORD, NO_TOPIC_LEFT, PLACED, WeightBlock
from itree.topics.engine import NO_NODE
from itree.topics.forest.topic_forest import TopicForest
from itree.topics.model.correction import SURE_ENOUGH

_LEAST_LEFT = 0.1  # of a document's weight; less says nothing of what it is about


class Sources(NamedTuple):
    """Where a forest's weights come from. Each *entry* is a node of a fitted model, a *part*.

    Part 0 is the model that was trained. An update, a split or a correction adds one, which takes a share of some
    earlier entries.
    """

    nodes: np.ndarray
    node_topics: np.ndarray  # the row that an entry's weight goes to, or −1
    node_parts: np.ndarray
    part_words: np.ndarray  # how many of the vocabulary's first words each part knows
    part_takes: np.ndarray  # whether each part takes from each entry
    part_corrects: np.ndarray  # whether it takes only from documents that it moves to another main topic

    @classmethod
    def of(cls, nodes: np.ndarray, words: int) -> Self:
        rows = np.flatnonzero(nodes != NO_NODE)
        takes = np.zeros((1, len(rows)), bool)
        return cls(nodes[rows], rows, np.zeros(len(rows), int), np.array([words]), takes, np.zeros(1, bool))

    def with_part(
        self, nodes: np.ndarray, topics: np.ndarray, words: int, takes: np.ndarray, corrects: bool = False
    ) -> "Sources":
        return Sources(
            np.append(self.nodes, nodes),
            np.append(self.node_topics, topics),
            np.append(self.node_parts, np.full(len(nodes), len(self.part_words))),
            np.append(self.part_words, words),
            np.pad(np.vstack([self.part_takes, takes]), [(0, 0), (0, len(nodes))]),
            np.append(self.part_corrects, corrects),
        )

    def arrays(self) -> Arrays:
        return self._asdict()


class Weigher:
    def __init__(self, forest: TopicForest, sources: Sources, parts: Sequence[Any]) -> None:
        """`parts` has each one's `Inference`, or None if it has no entries."""
        self.forest, self.sources, self.parts = forest, sources, parts

    def __call__(self, counts: Any, embeddings: np.ndarray | None = None) -> tuple[np.ndarray, np.ndarray]:
        """Why any documents are empty, and the weights of all."""
        empty = is_empty(counts) if embeddings is None else is_empty(counts) & ~embeddings.any(1)
        reasons = np.where(empty, NO_KNOWN_WORD, PLACED).astype(np.uint8)
        return moved_weights(self.by_entry(counts, embeddings), self.sources.node_topics, self.forest, reasons)

    def block(self, documents: DocumentBlock, embeddings: np.ndarray | None) -> WeightBlock:
        """Of their passages. One that has no word at all, known or not, is no answer."""
        reasons, weights = self(documents.counts, embeddings)
        reasons[(reasons == NO_KNOWN_WORD) & (documents.unknown == 0) & (documents.texts is not None)] = NO_ANSWER
        return WeightBlock(
            documents.cuts.ids(documents.ids) if documents.cuts else documents.ids, reasons, weights, documents.cuts
        )

    def blocks(self, documents: Iterable[DocumentBlock], embeddings: Any) -> Spool[WeightBlock]:
        def weighed() -> Iterator[WeightBlock]:
            rows = slice(0, 0)
            for block in documents:
                rows = slice(rows.stop, rows.stop + block.counts.shape[0])
                yield self.block(block, None if embeddings is None else embeddings[rows])

        return Spool(tracked(weighed(), "weighing", sum(block.counts.shape[0] for block in documents)))

    def by_entry(self, counts: Any, embeddings: np.ndarray | None) -> np.ndarray:
        return self._joined([infer(counts[:, :words], nodes, embeddings) for infer, nodes, words in self._parts()])

    def draws(self, counts: Any, embeddings: np.ndarray | None, count: int, seed: int) -> np.ndarray:
        """(draws, documents, topics), from each part's posterior."""
        parts = [
            infer.draws(counts[:, :words], nodes, embeddings, count, seed) for infer, nodes, words in self._parts()
        ]
        none, topics = np.full(counts.shape[0], PLACED), self.sources.node_topics
        drawn = (self._joined(list(each)) for each in zip(*parts, strict=True))
        return np.array([moved_weights(each, topics, self.forest, none)[1] for each in drawn])

    def _parts(self) -> list[tuple[Any, np.ndarray, int]]:
        sources = self.sources
        return [
            (self.parts[part], sources.nodes[sources.node_parts == part], int(sources.part_words[part]))
            for part in np.unique(sources.node_parts)
        ]

    def _joined(self, by_part: list[np.ndarray]) -> np.ndarray:
        """A later part's weights sum to at most 1. What its entries do not get stays where it was."""
        weights = by_part[0]
        for own, part in zip(by_part[1:], np.unique(self.sources.node_parts)[1:], strict=True):
            if self.sources.part_corrects[part]:
                topics = self.sources.node_topics[: weights.shape[1] + own.shape[1], None] == np.arange(
                    len(self.forest)
                )
                own = moves(weights @ topics[: weights.shape[1]], own, topics[weights.shape[1] :].argmax(1))
            takes, left = self.sources.part_takes[part, : weights.shape[1]], 1 - own.sum(1, keepdims=True)
            taken = weights[:, takes].sum(1, keepdims=True)
            weights = np.hstack([np.where(takes, weights * left.round(9).clip(min=0), weights), taken * own])
        return weights


def moves(weights: np.ndarray, chances: np.ndarray, topics: np.ndarray) -> np.ndarray:
    """The share of each document that goes to each of some `topics`, by its `chances` of those.

    It goes only to the likeliest, if that is sure enough and is not yet its heaviest. Half of any doubt stays.
    """
    is_best = np.arange(len(topics)) == chances.argmax(1)[:, None]
    return np.where(is_best & (chances > SURE_ENOUGH) & (topics != weights.argmax(1)[:, None]), (1 + chances) / 2, 0)


def moved_weights(
    weights: np.ndarray, target: np.ndarray, forest: TopicForest, reasons: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Each column added to its `target` topic, or dropped for −1, and each row scaled to sum to 1.

    It first returns why any documents are empty, now also those that had next to nothing but dropped topics.
    """
    if not np.array_equal(target, np.arange(len(forest))):
        is_lost = weights[:, target >= 0].sum(1) < _LEAST_LEFT * weights.sum(1)
        reasons = np.where(is_lost & (reasons == PLACED), NO_TOPIC_LEFT, reasons).astype(np.uint8)
        weights = weights @ (target[:, None] == np.arange(len(forest)))
    weights[(reasons != PLACED) | ~weights.any(1)] = forest.weights
    return reasons, weights / weights.sum(1, keepdims=True)
