"""Which documents belong together. That follows from the study's design, and never from the documents' weights.

A column is compared across the clusters that the user names. If there are none, it is compared across the coarser of
two units, the ids' stems and the dates, where it is constant within them or they are many; or else across documents.
"""

import re
from collections.abc import Iterable
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pandas

from itree.topics.documents.metadata import Metadata
from itree.topics.documents.weights import WeightBlock

_MANY = 20  # clusters of even size, across which even a column that varies within them loses little
_LAST_NUMBER = re.compile(r"\d+(\.[A-Za-z]\w*)?$")
_REMEDY = "If each document stands alone, give a --cluster-column with a value for each."


class Clusters(NamedTuple):
    numbers: np.ndarray  # of each document's cluster, from 0
    shared: str | None = None  # what a cluster's documents share; None if each stands alone

    @property
    def count(self) -> int:  # type: ignore[override]
        return int(self.numbers.max()) + 1

    def assumed(self) -> str:
        """A sentence, for the reader."""
        if self.shared is None:
            return "Documents are taken as independent, as neither their ids nor their dates put them in clusters."
        return f"Documents with the same {self.shared} are taken to belong together, in {self.count:,} clusters."

    def remedy(self) -> str:
        return f" {_REMEDY}" if self.shared else ""


def crossed(*columns: np.ndarray) -> np.ndarray:
    """A number from 0 for each combination of their values."""
    numbers = np.zeros(len(columns[0]), np.int64)
    for column in columns:
        numbers = pandas.factorize(numbers * (len(numbers) + 1) + pandas.factorize(column)[0])[0]
    return numbers


def _is_constant_within(values: np.ndarray, clusters: np.ndarray) -> bool:
    """For most documents. One year in seventy may have speeches by two parties."""
    firsts = np.unique(crossed(clusters, values), return_index=True)[1]
    kinds = np.bincount(clusters[firsts])
    return bool((kinds[clusters] == 1).mean() > 0.5)


def _are_many(clusters: np.ndarray) -> bool:
    shares = np.bincount(clusters) / len(clusters)
    return bool(_MANY * (shares**2).sum() <= 1 + 1e-9)


def _stem(key: str) -> str:
    """`speech-1` and `speech-2` have one stem, as have `speech/a.txt` and `speech/b.txt`. Row numbers have none."""
    stem = _LAST_NUMBER.sub("", key) if _LAST_NUMBER.search(key) else key.rpartition("/")[0]
    return stem if stem and not stem.endswith(":") else key


class Units:
    """The ways in which a run's documents may belong together."""

    def __init__(self, blocks: Iterable[WeightBlock], metadata: Metadata) -> None:
        self._blocks, self._metadata = blocks, metadata

    @cached_property
    def _found(self) -> dict[str, np.ndarray]:
        stems = np.fromiter((hash(_stem(key)) for block in self._blocks for key in block.ids), np.int64)
        date = self._metadata.date
        return {"start of their id": stems} | ({"date": self._metadata.together(date)} if date else {})

    def of(self, name: str, values: np.ndarray, used: np.ndarray, is_factor: bool = True) -> Clusters:
        """Across which this column is compared. `values` are those of the `used` documents."""
        if named := self._metadata.cluster:
            return Clusters(crossed(self._metadata.together(named)[used]), repr(named))
        chosen, values = Clusters(np.arange(len(used))), crossed(values)
        for shared, every in self._found.items():
            unit = Clusters(crossed(every[used]), shared)
            # A survey's waves, or folders that are named by their label, are the very things that are compared.
            # A period with a single speech is not: that speech is a sample of one.
            is_the_column = is_factor and np.array_equal(unit.numbers, values)
            if is_the_column and (name != self._metadata.date or shared == "date" or unit.count == 1):
                continue
            if unit.count < chosen.count and (_is_constant_within(values, unit.numbers) or _are_many(unit.numbers)):
                chosen = unit
        return chosen
