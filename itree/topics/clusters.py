"""Which documents belong together, as far as their ids, dates, groups and order show it.

Each of those suggests clusters. A suggestion is taken if the weights of a cluster's documents, less what the analysis
explains, agree by more than they do once their signs are flipped at random.
"""

import re
from collections.abc import Iterable
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pandas
from scipy import sparse
from scipy.special import chdtri
from sklearn.cluster import AgglomerativeClustering
from sklearn.preprocessing import normalize

from itree.topics.doc_topics import DECIMALS, WeightBlock
from itree.topics.documents import with_rows
from itree.topics.metadata import Metadata
from itree.topics.start.search import members

LEAST_DEGREES = 3  # of freedom between clusters, for an interval
_STRETCHES, _STRETCH = 10, 3000  # a larger corpus is tested on so many stretches of documents
_COMPONENTS, _FLIPS = 16, 24
_SHORTEST_BLOCK, _LEAST_BLOCKS = 8, 8
_LEAST_GAIN = 0.3  # in the design effect, for blocks to replace other clusters
_SEGMENTS_GAIN = 1.6  # over that of blocks; segments are fitted to the weights, which flatters them
_INDEPENDENT = "Documents are taken as independent, as their ids, dates and order show no clusters."
_LAST_NUMBER = re.compile(r"\d+(\.[A-Za-z]\w*)?$")


class Clusters(NamedTuple):
    numbers: np.ndarray | None  # of each document's cluster; None if each stands alone
    assumed: str  # a sentence, for the reader


def crossed(*columns: np.ndarray) -> np.ndarray:
    """A number from 0 for each combination of their values."""
    numbers = np.zeros(len(columns[0]), np.int64)
    for column in columns:
        numbers = pandas.factorize(numbers * (len(numbers) + 1) + pandas.factorize(column)[0])[0]
    return numbers


def varies_within(values: np.ndarray, groups: np.ndarray) -> bool:
    """Whether most documents are in a group that has several of the values."""
    groups = crossed(groups)
    kinds = np.bincount(groups[np.unique(crossed(groups, values), return_index=True)[1]])
    return bool((kinds[groups] > 1).mean() > 0.5)


class Documents:
    """What a run's documents show of how they belong together."""

    def __init__(self, blocks: Iterable[WeightBlock], metadata: Metadata) -> None:
        self.blocks, self.metadata = blocks, metadata
        self.is_empty = np.concatenate([block.empty for block in blocks])
        self.dates = self._codes(metadata.date) if metadata.date else np.zeros(len(self.is_empty), int)
        self.groups = {name: values for name, (_, values) in metadata.divisions().items() if name != metadata.date}

    def _codes(self, name: str) -> np.ndarray:
        return self.metadata.table[name].cat.codes.to_numpy()

    @cached_property
    def _stems(self) -> np.ndarray:
        """The passages `speech-1` and `speech-2` have one stem, and so have `speech/a.txt` and `speech/b.txt`."""
        ids = (key for block in self.blocks for key in block.ids)
        stems = (_LAST_NUMBER.sub("", key) if _LAST_NUMBER.search(key) else key.rpartition("/")[0] for key in ids)
        return crossed(np.fromiter(map(hash, stems), np.int64))

    def _weights(self, rows: np.ndarray) -> np.ndarray:
        parts = (
            block.weights[rows[(span.start <= rows) & (rows < span.stop)] - span.start].round(DECIMALS)
            for block, span in with_rows(self.blocks)
        )
        return np.concatenate(list(parts))

    def clusters(self, used: np.ndarray, design: Any, cells: np.ndarray, is_nested: bool) -> Clusters:
        """For an analysis of the `used` documents, with a row of `design` for each.

        `cells` numbers the values of what the analysis compares. If `is_nested`, no cluster reaches across them.
        """
        within = cells if is_nested else np.zeros_like(cells)
        if (named := self.metadata.clusters()) is not None:
            numbers = crossed(named[used], within)
            return _described(numbers, f"Documents with the same {self.metadata.cluster!r}")
        tested = np.arange(len(used))
        if len(used) > _STRETCHES * _STRETCH:
            starts = np.linspace(0, len(used) - _STRETCH, _STRETCHES).astype(int)
            tested = (starts[:, None] + np.arange(_STRETCH)).ravel()
        test = _Test(self._weights(used[tested]), sparse.csr_array(design)[tested])

        found, effect = Clusters(None, _INDEPENDENT), 1.0
        for what, numbers in sorted(self._suggestions(used, cells, within), key=lambda each: -each[1].max()):
            ratio, error = test.design_effect(numbers[tested])
            if found.numbers is None:
                is_shown = ratio > 1 + 2 * error or test.means_differ(numbers[tested])
            else:  # a coarser one must leave enough clusters to judge it by
                is_shown = ratio > effect * (1 + 2 * error) and numbers.max() + 1 - test.rank >= LEAST_DEGREES
            if is_shown:
                found, effect = _described(numbers, what), max(ratio, 1)
        if (by_order := _by_order(test, tested, found.numbers, effect, within)) is None:
            return found
        # Where each period is one text, its passages say nothing of how texts vary.
        stems = crossed(self._stems[used])
        if (
            is_nested
            and self.metadata.date
            and crossed(stems, self.dates[used], cells).max() == stems.max() == cells.max()
        ):
            return _described(stems, "Documents whose ids start alike")
        return by_order

    def _suggestions(self, used: np.ndarray, cells: np.ndarray, within: np.ndarray) -> list[tuple[str, np.ndarray]]:
        dates, groups = self.dates[used], {name: values[used] for name, values in self.groups.items()}
        marks = crossed(dates, cells, *groups.values())
        runs = np.append(0, np.cumsum(marks[1:] != marks[:-1]))
        found = [("Documents whose ids start alike", crossed(self._stems[used], dates, within))]
        if self.metadata.date:
            found.append(("Documents with the same date", crossed(dates, within)))
            found.append(("Documents with the same date and groups", marks))
        found.append(("Neighbours in the file with the same date and groups", runs))
        for name, values in groups.items():
            if not varies_within(cells, values):
                found.append((f"Documents with the same {name!r}", crossed(values, within)))
        return [(what, numbers) for what, numbers in found if 0 < numbers.max() < len(numbers) - 1]


def _described(numbers: np.ndarray, what: str) -> Clusters:
    return Clusters(numbers, f"{what} are taken to belong together, in {numbers.max() + 1:,} clusters.")


def _by_order(
    test: "_Test", tested: np.ndarray, found: np.ndarray | None, effect: float, within: np.ndarray
) -> Clusters | None:
    """Stretches of the file, if neighbours are more alike than the `found` clusters and their design effect explain."""
    places = np.arange(len(within)) if found is None else np.unique(found, return_index=True)[1][found]
    longest = min(len(tested) / (_LEAST_BLOCKS + test.rank), _STRETCH)
    lengths, needed = [_SHORTEST_BLOCK << at for at in range(10) if _SHORTEST_BLOCK << at <= longest], None
    for length in lengths:
        ratio, error = test.design_effect(crossed(places // length, within)[tested])
        least_gain = error if needed else max(3 * error, 0 if found is None else _LEAST_GAIN)
        if ratio > effect * (1 + least_gain):
            needed, effect = length, ratio
    if needed is None:
        return None
    if found is None and len(tested) == len(within):
        segments = crossed(test.segments(), within)
        if segments.max() - within.max() >= LEAST_DEGREES and test.design_effect(segments)[0] > _SEGMENTS_GAIN * effect:
            return _described(segments, "Neighbours in the file, up to where their weights change,")
    # Blocks cut through whatever belongs together, so they are made twice as long as the data seem to need.
    length = min(2 * needed, lengths[-1])
    return _described(crossed(places // length, within), f"Neighbours in the file, about {length:,} at a time,")


class _Test:
    def __init__(self, weights: np.ndarray, design: Any) -> None:
        design = design.astype(float)
        inverse = np.linalg.pinv(gram := (design.T @ design).toarray(), hermitian=True, rtol=1e-10)
        self.rank = round(float((inverse * gram).sum()))

        def residuals(values: np.ndarray) -> np.ndarray:
            return values - design @ (inverse @ (design.T @ values))

        own = residuals(weights)
        own /= own.std(0) + 1e-4
        own = own @ np.linalg.eigh(own.T @ own)[1][:, -_COMPONENTS:]
        rng = np.random.default_rng(0)
        flipped = (residuals(own * rng.choice([-1, 1], (len(own), 1))) for _ in range(_FLIPS))
        # Flipped residuals lose degrees of freedom a second time, which their scale makes up for.
        self._residuals = [(each / (np.linalg.norm(each) + 1e-9)).astype(np.float32) for each in (own, *flipped)]

    def design_effect(self, numbers: np.ndarray) -> tuple[float, float]:
        """The variance of the clusters' sums, over that for independent documents; and its relative error for those."""
        return self._against_chance(members(crossed(numbers)))

    def means_differ(self, numbers: np.ndarray) -> bool:
        """As in an analysis of variance, where one large cluster cannot drown the others."""
        ratio, error = self._against_chance(normalize(members(crossed(numbers))))
        return ratio > 1 + 3 * error

    def _against_chance(self, adding: Any) -> tuple[float, float]:
        found, *by_chance = (float(((adding @ each) ** 2).sum()) for each in self._residuals)
        if (usual := float(np.mean(by_chance))) < 1e-6:  # the analysis itself explains these clusters
            return 1.0, 1.0
        return found / usual, float(np.std(by_chance)) / usual

    def segments(self) -> np.ndarray:
        """Neighbouring stretches are joined by Ward's method, until they differ by more than chance."""
        own = self._residuals[0].astype(float)
        own = own[:, own.var(0) > 0.01 * own.var(0).max()]
        own = (own / own.std(0)).clip(-2, 2)  # or one odd document would cut a stretch in two
        chain, limit = sparse.eye_array(len(own), k=1, format="csr"), np.sqrt(2 * chdtri(own.shape[1], 5 / len(own)))
        return AgglomerativeClustering(None, connectivity=chain, distance_threshold=limit).fit_predict(own)
