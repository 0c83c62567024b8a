"""Documents' topic weights, a block at a time, and the two tables that show them."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pyarrow
import pyarrow.csv

from itree.data.passages import Cuts
from itree.data.writing import as_cell, check_text_name, writing
from itree.topics.forest.topic_forest import TopicForest, walk

DECIMALS = 7
# Why a document has no topic
PLACED, NO_KNOWN_WORD, NO_ANSWER, NO_TOPIC_LEFT = range(4)
REASONS = {NO_KNOWN_WORD: "no known word", NO_ANSWER: "no answer", NO_TOPIC_LEFT: "none of the topics"}


class WeightBlock(NamedTuple):
    """Of documents; or with `cuts`, of their passages."""

    ids: list[str]
    reasons: np.ndarray
    weights: np.ndarray  # a column a topic
    cuts: Cuts | None = None

    @property
    def empty(self) -> np.ndarray:
        return self.reasons != PLACED

    @property
    def document_ids(self) -> list[str]:
        return [self.ids[first] for first in self.cuts.firsts] if self.cuts else self.ids

    def by_document(self, usual: np.ndarray) -> "WeightBlock":
        """The mean of each one's passages, by length. An empty document has the `usual` weights."""
        _, reasons, weights, cuts = self
        if cuts:
            reasons, weights = (
                np.minimum.reduceat(reasons, cuts.firsts),
                cuts.means(~self.empty) @ weights.round(DECIMALS),
            )
        return WeightBlock(self.document_ids, reasons, np.where(reasons[:, None] == PLACED, weights, usual))

    @property
    def shape(self) -> tuple[int, ...]:
        return self.weights.shape


@contextmanager
def table_writer(path: Path) -> Iterator[Any]:
    """Yields a function that appends columns to a CSV file. As in `write_csv`, text is quoted only where it must be."""
    started = False

    def append(columns: dict[str, Any]) -> None:
        nonlocal started
        if not started:
            file.write(f"{','.join(columns)}\n".encode())
        text, started = [name for name, cells in columns.items() if isinstance(cells, list)], True
        columns = columns | {name: [cell and as_cell(cell) for cell in columns[name]] for name in text}
        joined = "".join(cell or "" for name in text for cell in columns[name])
        quoting = "needed" if any(sign in joined for sign in ',"\r\n') else "none"
        options = pyarrow.csv.WriteOptions(include_header=False, quoting_style=quoting)
        pyarrow.csv.write_csv(pyarrow.table(columns), content := pyarrow.BufferOutputStream(), options)
        file.write(content.getvalue())

    check_text_name(path)
    with writing(path, "wb") as file:
        yield append


def weight_columns(forest: TopicForest, block: WeightBlock) -> dict[str, Any]:
    """Of doc_topics.csv."""
    by_topic = np.ascontiguousarray(block.weights.round(DECIMALS).T)
    return {
        "doc": block.ids,
        "empty": block.empty.astype(int),
        **dict(zip(map(str, forest.ids), by_topic, strict=True)),
    }


def main_topics(forest: TopicForest, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The row of the topic at which each document's main path ends, and the weight on that path.

    The path starts at the heaviest tree, and goes on to the heaviest subtree while that outweighs the topic itself.
    """
    lineage, parents = forest.lineage(), forest.parents
    below, topic = weights @ lineage, np.full(len(weights), -1)
    for parent in [None, *walk(parents)]:
        children = np.flatnonzero([each == parent for each in parents])
        if len(children):
            here = np.flatnonzero(topic == (-1 if parent is None else parent))
            best = children[below[np.ix_(here, children)].argmax(1)]
            goes_on = below[here, best] > (-1 if parent is None else weights[here, parent])
            topic[here[goes_on]] = best[goes_on]
    return topic, (weights * lineage[topic]).sum(1)


def path_columns(forest: TopicForest, block: WeightBlock, misfits: np.ndarray | bool = False) -> dict[str, Any]:
    """Of doc_paths.csv. An empty document has no path, and neither has one that `misfits` marks."""
    pathless = block.empty | misfits
    levels, (topics, weights) = forest.levels(), main_topics(forest, block.weights.round(DECIMALS))
    paths = [sorted(np.flatnonzero(row), key=levels.__getitem__) for row in forest.lineage()]
    labels = [forest.label(topic) for topic in range(len(forest))]

    def along(names: Sequence[object]) -> list[str | None]:
        spelled = [*(" > ".join(str(names[int(topic)]) for topic in path) for path in paths), None]
        return [spelled[topic] for topic in np.where(pathless, -1, topics).tolist()]

    return {
        "doc": block.ids,
        "empty": block.empty.astype(int),
        "topic": pyarrow.array(np.array(forest.ids)[topics], mask=pathless),
        "weight": pyarrow.array(weights.round(4), mask=pathless),
        "path": along(forest.ids),
        "words": along(labels),
    }


def passage_columns(forest: TopicForest, block: WeightBlock, lengths: Sequence[int]) -> dict[str, Any]:
    """Of passages.csv. A block in which nothing was cut goes by its texts' `lengths`."""
    spans = block.cuts.spans if block.cuts else np.c_[np.zeros(len(lengths), int), lengths]
    paths = path_columns(forest, block)
    return {"doc": block.ids, "start": spans[:, 0], "end": spans[:, 1]} | {
        name: paths[name] for name in ("topic", "path", "weight")
    }


def all_weights(blocks: Iterable[WeightBlock]) -> WeightBlock:
    ids, reasons, weights, _ = zip(*blocks, strict=True)
    return WeightBlock([key for part in ids for key in part], np.concatenate(reasons), np.concatenate(weights))


def count_documents(forest: TopicForest, blocks: Iterable[WeightBlock]) -> np.ndarray:
    """For each topic, the documents in which some passage's main path goes through it."""
    counts, lineage = np.zeros(len(forest), int), forest.lineage()
    for block in blocks:
        through = lineage[main_topics(forest, block.weights.round(DECIMALS))[0]] & ~block.empty[:, None]
        counts += (np.logical_or.reduceat(through, block.cuts.firsts) if block.cuts else through).sum(0)
    return counts
