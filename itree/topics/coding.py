"""A random sample of documents that a user has put in topics, and what it says of the model's choices."""

from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np
import pandas
from scipy.stats import binomtest

from itree.topics.doc_topics import DECIMALS, WeightBlock, main_topics
from itree.topics.documents import with_rows
from itree.topics.forest import TopicForest

NO_TOPIC = -1


class Coding(NamedTuple):
    coded_documents: np.ndarray  # their rows, which rise
    coded_topics: np.ndarray  # the row of each one's topic, or NO_TOPIC
    coded_among: np.ndarray  # the number of documents that they were drawn from; an update adds more

    def moved(self, target: np.ndarray) -> "Coding":
        """After each topic went to its `target`."""
        return self._replace(coded_topics=np.append(target, NO_TOPIC)[self.coded_topics])

    def memberships(self, forest: TopicForest) -> np.ndarray:
        """Whether the user put each document in each subtree."""
        return np.vstack([forest.lineage(), np.zeros(len(forest), bool)])[self.coded_topics]

    def judged(self, forest: TopicForest) -> np.ndarray:
        """The topics that the user chose among: those that were used, and named ones beside those."""
        used: Any = self.memberships(forest).any(0)
        open_parents = {None, *(forest.parents[topic] for topic in np.flatnonzero(used))}
        return used | [
            bool(name) and parent in open_parents for name, parent in zip(forest.names, forest.parents, strict=True)
        ]

    def weights(self, blocks: Iterable[WeightBlock]) -> np.ndarray:
        """The model's, of the coded documents. An empty one has none."""
        rows, parts = self.coded_documents, []
        for block, span in with_rows(blocks):
            own = rows[(span.start <= rows) & (rows < span.stop)] - span.start
            parts.append(block.weights[own].round(DECIMALS) * ~block.empty[own, None])
        return np.concatenate(parts)


def accuracy(forest: TopicForest, blocks: Iterable[WeightBlock], coding: Coding) -> pandas.DataFrame:
    """Each judged subtree's precision and recall by main paths, with Wilson's 95% intervals."""
    weights, coded = coding.weights(blocks), coding.memberships(forest)
    placed = forest.lineage()[main_topics(forest, weights)[0]] & weights.any(1, keepdims=True)
    rows = []
    for topic in np.flatnonzero(coding.judged(forest)).tolist():
        both, ours, theirs = (int(each[:, topic].sum()) for each in (coded & placed, placed, coded))
        rows.append([forest.ids[topic], forest.label(topic), theirs, ours, *_share(both, ours), *_share(both, theirs)])
    scores = [f"{name}{end}" for name in ("precision", "recall") for end in ("", "_low", "_high")]
    return pandas.DataFrame(rows, columns=["topic", "label", "coded", "placed", *scores]).round(4)


def _share(part: int, whole: int) -> list[float]:
    return [part / whole, *binomtest(part, whole).proportion_ci(method="wilson")] if whole else [np.nan] * 3
