"""A person's decisions on documents, and the table of documents by codes."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from itree.topics.documents.weights import DECIMALS, NO_TOPIC_LEFT, PLACED, WeightBlock, main_topics
from itree.topics.forest.topic_forest import TopicForest

# By a document's row, its topics' rows. With none, it is "none of these".
Decisions = Mapping[int, Sequence[int]]
FURTHER_CODE = 0.15  # the weight from which a topic is a code of a passage, beside its main one


def decision_arrays(decisions: Decisions) -> dict[str, np.ndarray]:
    pairs = [(row, topic) for row, topics in decisions.items() for topic in topics or [-1]]
    return {"decisions": np.array(pairs)} if pairs else {}


def stored_decisions(arrays: Mapping[str, np.ndarray], topics: int) -> Decisions:
    decisions: dict[int, list[int]] = {}
    for row, topic in arrays.get("decisions", np.zeros((0, 2))).tolist():
        decisions.setdefault(row, []).extend([range(topics)[topic]] if topic >= 0 else [])
    return decisions


def moved_decisions(decisions: Decisions, target: np.ndarray) -> Decisions:
    """After each topic went to its `target`, or was dropped for −1."""
    return {row: sorted(set(target[list(topics)].tolist()) - {-1}) for row, topics in decisions.items()}


class Decided(NamedTuple):
    """The model's weights of passages, with a person's decisions in their place. It can be read again."""

    forest: TopicForest
    model_weights: Iterable[WeightBlock]
    decisions: Decisions

    def blocks(self) -> Iterator[tuple[WeightBlock, Decisions]]:
        """Each with the decisions on its documents, by their rows in it."""
        first, lineage = 0, self.forest.lineage()
        for block in self.model_weights:
            owners = block.cuts.owners if block.cuts else np.arange(len(block.ids))
            own = {row - first: topics for row, topics in self.decisions.items() if first <= row <= first + owners[-1]}
            if own:
                block = block._replace(reasons=block.reasons.astype(np.uint8), weights=block.weights.copy())
            for row, topics in own.items():
                rows = slice(*np.searchsorted(owners, [row, row + 1]))
                block.reasons[rows] = PLACED if topics else NO_TOPIC_LEFT
                if topics:
                    block.weights[rows] = _within(block.weights[rows], lineage, list(topics))
            yield block, own
            first += owners[-1] + 1

    def weights(self) -> Iterator[WeightBlock]:
        return (block for block, _ in self.blocks())

    def codes(self) -> Iterator[tuple[list[str], np.ndarray, np.ndarray]]:
        """For each block: its documents' ids, whether a person coded each, and their codes."""
        lineage = self.forest.lineage()
        for block, own in self.blocks():
            codes = model_codes(self.forest, block)
            for row, topics in own.items():
                codes[row] = lineage[list(topics)].any(0)
            yield block.document_ids, np.isin(range(len(codes)), list(own)), codes


def _within(weights: np.ndarray, lineage: np.ndarray, topics: list[int]) -> np.ndarray:
    """The weights of a document's passages, kept to these subtrees. An uncut one has as much of each."""
    is_leaf = lineage.sum(0) == 1
    parts = (weights + 1e-9 * is_leaf)[:, None] * lineage[:, topics].T
    if len(weights) == 1:
        parts /= parts.sum(2, keepdims=True)
    return parts.sum(1) / parts.sum((1, 2))[:, None]


def model_codes(forest: TopicForest, block: WeightBlock) -> np.ndarray:
    """A row a document: its passages' main topics, any others of some weight, and the ancestors of those."""
    weights = block.weights.round(DECIMALS)
    chosen = weights >= FURTHER_CODE
    chosen[np.arange(len(weights)), main_topics(forest, weights)[0]] = True
    codes = (chosen.astype(np.float32) @ forest.lineage() > 0) & ~block.empty[:, None]
    return np.logical_or.reduceat(codes, block.cuts.firsts) if block.cuts else codes


def code_columns(forest: TopicForest, ids: list[str], by_person: np.ndarray, codes: np.ndarray) -> dict[str, Any]:
    """Of doc_codes.csv."""
    by_topic = zip(map(str, forest.ids), np.ascontiguousarray(codes.T, np.int8), strict=True)
    return {"doc": ids, "by": np.where(by_person, "user", "model").tolist(), **dict(by_topic)}
