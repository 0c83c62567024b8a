"""A random sample of documents that a user has put in topics, and what it says of the model's choices."""

from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np
import pandas
from scipy.stats import binomtest, norm

from itree.topics.documents.blocks import with_rows
from itree.topics.documents.weights import DECIMALS, WeightBlock, main_topics
from itree.topics.forest.topic_forest import TopicForest

NO_TOPIC = -1


class Coding(NamedTuple):
    coded_documents: np.ndarray  # their rows, which rise
    coded_topics: np.ndarray  # the row of each one's topic, or NO_TOPIC
    coded_among: np.ndarray  # the number of documents that they were drawn from; an update adds more

    def moved(self, target: np.ndarray) -> "Coding":
        """After each topic went to its `target`."""
        return self._replace(coded_topics=np.append(target, NO_TOPIC)[self.coded_topics])

    def decisions(self) -> dict[int, list[int]]:
        pairs = zip(self.coded_documents.tolist(), self.coded_topics.tolist(), strict=True)
        return {row: [] if topic == NO_TOPIC else [topic] for row, topic in pairs}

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


def corrected_shares(forest: TopicForest, blocks: Iterable[WeightBlock], coding: Coding) -> pandas.DataFrame:
    """The share of all documents that the coder would put in each judged subtree, with a 95% interval.

    It is the model's share plus its mean error on the sample: prediction-powered inference (Angelopoulos et al., 2023).
    The interval counts one more whole error each way (Bonett and Price, 2012), as a small sample may show none.
    """
    total, documents = np.zeros(len(forest)), 0
    for block, span in with_rows(blocks):
        own = ~block.empty & (np.arange(span.start, span.stop) < coding.coded_among)
        total, documents = total + block.weights[own].round(DECIMALS).sum(0), documents + own.sum()
    shares, weights = total @ forest.lineage() / max(documents, 1), coding.weights(blocks)
    errors = (coding.memberships(forest) - weights @ forest.lineage())[weights.any(1)]
    padded = np.vstack([errors, np.ones(len(forest)), -np.ones(len(forest))])
    unseen = 1 - len(errors) / max(documents, 1)
    corrected = shares + errors.sum(0) / max(len(errors), 1)
    centre = corrected + unseen * (shares + padded.mean(0) - corrected)
    half = norm.ppf(0.975) * np.sqrt(unseen * padded.var(0) / len(padded))
    columns = {
        "share": shares,
        "corrected": corrected,
        "low": np.minimum(centre - half, corrected),
        "high": np.maximum(centre + half, corrected),
    }
    keys = {"topic": forest.ids, "label": list(map(forest.label, range(len(forest))))}
    table = pandas.DataFrame(keys | {name: each.clip(0, 1).round(4) for name, each in columns.items()})
    return table[coding.judged(forest)].reset_index(drop=True)
