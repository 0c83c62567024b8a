"""Each topic's share of the documents, with its subtree, by period and by group.

A share p is a mean of documents' weights. Those vary between clusters and within them, each by some multiple of
p(1 − p). The multiples give an effective number of documents, and the interval is Wilson's for that number (Korn and
Graubard, 1998). The multiples are drawn towards those of the other periods or groups, as a few clusters often agree by
chance. A group may truly vary more than the others, so its interval also covers the one that its own multiples give.
"""

from collections.abc import Iterable
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas
from scipy.special import stdtrit

from itree.data.writing import write_frame
from itree.labels import members
from itree.store.files import DIFFERENCES, PREVALENCE
from itree.topics.documents.blocks import with_rows
from itree.topics.documents.metadata import Metadata
from itree.topics.documents.weights import DECIMALS, WeightBlock
from itree.topics.forest.topic_forest import TopicForest
from itree.topics.statistics.clusters import Units, crossed

_MISS = 0.05
_LEAST_VARIANCE = 1e-6  # or a share of 0 or 1 would have an interval made of rounding errors
_MOST_BORROWED = 30  # degrees of freedom, that a period or group takes from the others
_SHARE_COLUMNS = ["by", "value", "topic", "documents", "share", "low", "high"]
_DIFFERENCE_COLUMNS = ["by", "value", "topic", "difference", "low", "high"]
_Squares = tuple[np.ndarray, np.ndarray]  # a sum of squares, and its degrees of freedom


class Prevalence(NamedTuple):
    shares: pandas.DataFrame
    differences: pandas.DataFrame  # of each group from all other documents
    assumed: dict[str, str]  # by column: what its intervals assume, or why it has none

    def save(self, folder: Path) -> None:
        write_frame(folder / PREVALENCE, self.shares)
        write_frame(folder / DIFFERENCES, self.differences)


class _Moments(NamedTuple):
    """Sums over the clusters of each value, for a cluster of n documents whose weights have the mean m."""

    clusters: np.ndarray
    n: np.ndarray
    nn: np.ndarray
    inverse_n: np.ndarray
    m: np.ndarray
    mm: np.ndarray
    nm: np.ndarray
    nmm: np.ndarray
    squares: np.ndarray  # of the documents' own weights

    @property
    def share(self) -> np.ndarray:
        return (self.nm / self.n).clip(0, 1)

    @property
    def scale(self) -> np.ndarray:
        return self.share * (1 - self.share) + _LEAST_VARIANCE

    @property
    def cluster_scale(self) -> np.ndarray:
        return (mean := (self.m / self.clusters).clip(0, 1)) * (1 - mean) + _LEAST_VARIANCE

    def within(self) -> _Squares:
        return (self.squares - self.nmm).clip(min=0), self.n - self.clusters

    def between(self) -> _Squares:
        """Of the clusters' means. Each counts alike, so that a large one cannot hide how much they vary."""
        return (self.mm - self.m**2 / self.clusters).clip(min=0), self.clusters - 1


def _multiple(
    own: _Squares, scale: np.ndarray, pool: _Squares, pool_scale: np.ndarray, most_borrowed: int
) -> tuple[np.ndarray, np.ndarray]:
    """A variance as a multiple of its `scale`, drawn towards that of all values; and its degrees of freedom."""
    (squares, degrees), (all_squares, all_degrees) = own, pool
    pooled = all_squares.sum(0) / ((all_degrees * pool_scale).sum(0) + 1e-12)
    borrowed = (all_degrees.sum() - degrees).clip(0, most_borrowed)
    return (squares / scale + borrowed * pooled) / (degrees + borrowed).clip(min=1), degrees + borrowed


def _interval(
    own: _Moments, pool: _Moments, doubt: float, miss: float, is_group: bool = True
) -> tuple[np.ndarray, np.ndarray]:
    """NaN for a value that has a single cluster."""
    low, high = _wilson(own, pool, doubt, miss, _MOST_BORROWED)
    if is_group:
        own_low, own_high = _wilson(own, pool, doubt, miss, 0)
        return np.minimum(low, own_low), np.maximum(high, own_high)
    return low, high


def _wilson(own: _Moments, pool: _Moments, doubt: float, miss: float, borrowed: int) -> tuple[np.ndarray, np.ndarray]:
    def within(of: _Moments) -> np.ndarray:
        return _multiple(of.within(), of.scale, pool.within(), pool.scale, borrowed)[0]

    def between(of: _Moments) -> _Squares:
        squares, degrees = of.between()
        return squares - degrees * within(of) * of.cluster_scale * of.inverse_n / of.clusters, degrees

    of_clusters, degrees = _multiple(between(own), own.cluster_scale, between(pool), pool.cluster_scale, borrowed)
    p, of_model = own.share, doubt * (own.nm - own.squares).clip(min=0) / own.scale
    variance = of_clusters.clip(min=0) * own.nn + within(own) * own.n + of_model + 1e-9
    # Satterthwaite's: small clusters tell little of how far a large one may stray.
    from_means = (of_clusters.clip(min=0) + within(own) * own.inverse_n / own.clusters) * own.nn + 1e-9
    useful = (degrees * (variance / from_means).clip(0.5, 1) ** 2).clip(min=1)
    effective, t = own.n**2 / variance, stdtrit(np.where(own.clusters > 1, useful, np.nan), 1 - miss / 2)
    centre, half = p + t * t / (2 * effective), t * np.sqrt(p * (1 - p) / effective + (t / (2 * effective)) ** 2)
    low, high = ((centre + sign * half) / (1 + t * t / effective) for sign in (-1, 1))
    return low.clip(0, p), high.clip(p, 1)


def _moments(
    forest: TopicForest,
    blocks: Iterable[WeightBlock],
    used: np.ndarray,
    values: np.ndarray,
    clusters: np.ndarray | None,
) -> _Moments:
    """`values` and `clusters` are those of the `used` documents."""
    cells = values if clusters is None else clusters
    sums, squares = np.zeros((cells.max() + 1, len(forest))), np.zeros((values.max() + 1, len(forest)))
    for block, span in with_rows(blocks):
        own = slice(*np.searchsorted(used, [span.start, span.stop]))
        below = block.weights[used[own] - span.start].round(DECIMALS) @ forest.lineage()
        np.add.at(sums, cells[own], below)
        np.add.at(squares, values[own], below**2)
    n = np.bincount(cells)[:, None].astype(float)
    if clusters is None:
        return _Moments(n, n, n, n, sums, squares, sums, squares, squares)
    m, by_value = sums / n, members(values[np.unique(clusters, return_index=True)[1]])
    return _Moments._make([*(by_value @ term for term in (n**0, n, n * n, 1 / n, m, m * m, sums, sums * m)), squares])


def find_prevalence(forest: TopicForest, blocks: Iterable[WeightBlock], metadata: Metadata, doubt: float) -> Prevalence:
    """Empty documents, and those with no value, are left out. `doubt` is as in `TopicResult`."""
    shares, differences, assumed = [], [], {}
    units, is_empty = Units(blocks, metadata), np.concatenate([block.empty for block in blocks])
    for by, (every, values) in metadata.divisions().items():
        if not len(used := np.flatnonzero((values >= 0) & ~is_empty)):
            continue
        present, values = np.unique(values[used], return_inverse=True)
        clusters, names = units.of(by, values, used), np.array(every, object)[present]
        # A share depends only on the part of each cluster that has its value.
        own = _moments(forest, blocks, used, values, crossed(clusters.numbers, values) if clusters.shared else None)
        keys = {"by": by, "value": names.repeat(len(forest)), "topic": np.tile(forest.ids, len(names))}
        sizes = {"documents": own.n.astype(int).repeat(len(forest))}
        shares.append(_frame(keys | sizes, "share", own.share, *_interval(own, own, doubt, _MISS, by != metadata.date)))
        if by != metadata.date and len(names) > 1:
            differences.append(_frame(keys, "difference", *_from_the_rest(own, doubt)))
        assumed[by] = clusters.assumed()
        if lone := int((own.clusters == 1).sum()):
            kind, remedy = ("periods", "; choose a longer --period") if by == metadata.date else ("groups", "")
            unit = "cluster" if clusters.shared else "document"
            assumed[by] += f" There are no intervals for the {kind} that have a single {unit}, {lone:,} of"
            assumed[by] += f" {len(names):,}{remedy}.{clusters.remedy()}"
    return Prevalence(_joined(shares, _SHARE_COLUMNS), _joined(differences, _DIFFERENCE_COLUMNS), assumed)


def _joined(parts: list[pandas.DataFrame], columns: list[str]) -> pandas.DataFrame:
    return pandas.concat(parts, ignore_index=True) if parts else pandas.DataFrame(columns=columns)


def _from_the_rest(own: _Moments, doubt: float) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Newcombe's intervals, with Bonferroni's correction for the topics and groups. Two groups differ only once."""
    rest, (groups, topics) = _Moments(*(term.sum(0) - term for term in own)), own.nm.shape
    miss = _MISS / topics / (groups if groups > 2 else 1)
    (low, high), (their_low, their_high) = _interval(own, own, doubt, miss), _interval(rest, own, doubt, miss)
    difference = own.share - rest.share
    down, up = np.hypot(own.share - low, their_high - rest.share), np.hypot(high - own.share, rest.share - their_low)
    return difference, difference - down, difference + up


def _frame(keys: dict[str, Any], name: str, *estimate: np.ndarray) -> pandas.DataFrame:
    numbers = {column: each.ravel().round(6) for column, each in zip((name, "low", "high"), estimate, strict=True)}
    return pandas.DataFrame(keys | numbers)
