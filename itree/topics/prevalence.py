"""Each topic's share of the documents, with its subtree, by period and by group.

A share is a mean of documents' weights. Its interval is Wilson's, for the effective number of documents that the
weights' spread between clusters gives (Korn and Graubard, 1998). It does not cover doubt about the topics themselves.
"""

from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas
from scipy import sparse
from scipy.special import stdtrit

from itree.data.files import write_csv
from itree.store.files import DIFFERENCES, PREVALENCE
from itree.topics.doc_topics import DECIMALS, WeightBlock
from itree.topics.forest import TopicForest
from itree.topics.metadata import Metadata

_MISS = 0.05
_LEAST_VARIANCE = 1e-6  # or a share of 0 or 1 would have an interval made of rounding errors
_DIFFERENCE_COLUMNS = ["by", "value", "topic", "difference", "low", "high"]


class Prevalence(NamedTuple):
    shares: pandas.DataFrame
    differences: pandas.DataFrame  # of each group from all other documents

    def save(self, folder: Path) -> None:
        for name, frame in (PREVALENCE, self.shares), (DIFFERENCES, self.differences):
            write_csv(folder / name, list(frame), frame.itertuples(index=False))


class _Moments(NamedTuple):
    """Sums over the clusters of each value, for a cluster of n documents whose weights add up to s."""

    clusters: np.ndarray
    n: np.ndarray
    nn: np.ndarray
    s: np.ndarray
    sn: np.ndarray
    ss: np.ndarray

    @property
    def share(self) -> np.ndarray:
        return (self.s / self.n.clip(min=1)).clip(0, 1)

    def interval(self, miss: float) -> tuple[np.ndarray, np.ndarray]:
        """A few documents may happen to lack a topic, so no value is taken to vary less than all do together."""
        p, degrees = self.share, self.clusters - 1
        squares = (self.ss - 2 * p * self.sn + p * p * self.nn).clip(min=0) * self.clusters / degrees.clip(min=1)
        binomial = self.n * (p * (1 - p) + _LEAST_VARIANCE) + 1e-12
        pooled = (squares * (degrees > 0)).sum(0) / ((binomial * (degrees > 0)).sum(0) + 1e-12)
        effective = self.n.clip(min=1) / np.maximum(squares / binomial, pooled).clip(min=1e-9)
        t = stdtrit(degrees.clip(min=1), 1 - miss / 2)
        centre, half = p + t * t / (2 * effective), t * np.sqrt(p * (1 - p) / effective + (t / (2 * effective)) ** 2)
        low, high = ((centre + sign * half) / (1 + t * t / effective) for sign in (-1, 1))
        return np.where(degrees > 0, low.clip(0, p), 0), np.where(degrees > 0, high.clip(p, 1), 1)


def _moments(
    forest: TopicForest, documents: Iterable[WeightBlock], values: np.ndarray, clusters: np.ndarray | None
) -> _Moments:
    """Empty documents, and those with a value of −1, are left out."""
    count, lineage, done = values.max() + 1, np.column_stack([forest.lineage(), np.ones(len(forest))]), 0
    cells, cell = np.unique(values if clusters is None else clusters * (count + 1) + values + 1, return_inverse=True)
    sums, squares = np.zeros((2, len(cells), len(forest) + 1))
    for block in documents:
        own, below = slice(done, done + len(block.ids)), block.weights.round(DECIMALS) @ lineage
        done = own.stop
        below[:, -1] = 1
        adding = sparse.csr_array((1.0 * ~block.empty, (cell[own], np.arange(len(below)))), (len(cells), len(below)))
        sums += adding @ below
        squares += adding @ below**2 if clusters is None else 0
    s, n, value_of = sums[:, :-1], sums[:, -1:], cells if clusters is None else cells % (count + 1) - 1
    terms = (n, n, n, s, s, squares[:, :-1]) if clusters is None else (n > 0, n, n * n, s, s * n, s * s)
    by_value = sparse.csr_array(
        (1.0 * (value_of >= 0), (value_of.clip(min=0), np.arange(len(cells)))), (count, len(cells))
    )
    return _Moments(*(by_value @ term for term in terms))


def find_prevalence(forest: TopicForest, documents: Iterable[WeightBlock], metadata: Metadata) -> Prevalence:
    shares, differences = [], []
    for by, (every, values) in metadata.divisions().items():
        own = _moments(forest, documents, values, metadata.clusters())
        used = own.n[:, 0] > 0
        own, names = _Moments(*(term[used] for term in own)), np.array(every, object)[used]
        keys: dict[str, object] = {
            "by": by,
            "value": names.repeat(len(forest)),
            "topic": np.tile(forest.ids, len(names)),
        }
        sizes = {"documents": own.n.astype(int).repeat(len(forest))}
        shares.append(_frame(keys | sizes, "share", own.share, *own.interval(_MISS)))
        if by != metadata.date and len(names) > 1:
            differences.append(_frame(keys, "difference", *_from_the_rest(own)))
    no_differences = pandas.DataFrame(columns=_DIFFERENCE_COLUMNS)
    return Prevalence(*(pandas.concat(parts, ignore_index=True) for parts in (shares, differences or [no_differences])))


def _from_the_rest(own: _Moments) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Newcombe's intervals, with Bonferroni's correction for the number of topics."""
    rest, miss = _Moments(*(term.sum(0) - term for term in own)), _MISS / own.s.shape[1]
    (low, high), (their_low, their_high) = own.interval(miss), rest.interval(miss)
    difference = own.share - rest.share
    down, up = np.hypot(own.share - low, their_high - rest.share), np.hypot(high - own.share, rest.share - their_low)
    return difference, difference - down, difference + up


def _frame(keys: dict[str, object], name: str, *estimate: np.ndarray) -> pandas.DataFrame:
    numbers = {column: each.ravel().round(6) for column, each in zip((name, "low", "high"), estimate, strict=True)}
    return pandas.DataFrame(keys | numbers)
