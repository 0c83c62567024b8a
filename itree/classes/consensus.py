"""One labelling from several late samples, and how far chains agree on it."""

from collections import Counter
from collections.abc import Sequence

import numpy as np
from scipy.stats import entropy

from itree.metrics.matching import cross_table, match_classes


def align(samples: np.ndarray) -> np.ndarray:
    """The rows of `samples` in the numbering of the last.

    Births and deaths renumber classes, so each class becomes the last sample's class that it overlaps most.
    """
    last = samples[-1].astype(np.int64)
    aligned = np.empty(samples.shape, np.uint32)
    for row, sample in zip(aligned, samples, strict=True):
        pairs, overlap = np.unique(sample.astype(np.int64) << 32 | last, return_counts=True)
        best = dict(zip(*np.divmod(pairs[np.argsort(overlap, kind="stable")], 1 << 32), strict=True))
        row[:] = np.array([best.get(k, 0) for k in range(sample.max() + 1)])[sample]
    return aligned


def consensus(aligned: np.ndarray) -> np.ndarray:
    """Each word's commonest class. Ties go to the later sample."""
    votes = np.array([(aligned == row).sum(0) for row in aligned[::-1]])
    return aligned[::-1][votes.argmax(0), np.arange(aligned.shape[1])]


def class_support(labels: Sequence[str], votes: Sequence[np.ndarray]) -> dict[str, float]:
    """For each label, the share of chains whose `votes` hold a class that matches it."""
    found = Counter[str]()
    for vote in votes:
        names, _, table = cross_table(labels, vote.tolist())
        found.update(names[row] for row in match_classes(table).first)
    return {label: found[label] / len(votes) for label in set(labels)}


def agreement(first: np.ndarray, second: np.ndarray, tags: np.ndarray) -> float:
    """The V-measure of two labellings within `tags`, which they share and so get no credit for."""

    def given_tags(*columns: np.ndarray) -> float:
        cells = np.ravel_multi_index((tags, *columns), [1 + int(column.max()) for column in (tags, *columns)])
        return float(entropy(np.unique(cells, return_counts=True)[1]) - entropy(np.bincount(tags)))

    apart = given_tags(first) + given_tags(second)
    return 2 * (1 - given_tags(first, second) / apart) if apart > 1e-12 else 1.0
