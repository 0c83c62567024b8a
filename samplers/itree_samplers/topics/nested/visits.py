"""How many documents send how many walks through each node: all that the sticks and the log joint need of them."""

from typing import NamedTuple, Self

import numpy as np
from scipy.special import gammaln

from itree_samplers.topics.nested.terms import SHORT, Tally


class Visits(NamedTuple):
    """One kind of count, in order of node and then of size. Zeros are left out."""

    node: np.ndarray
    walks: np.ndarray
    documents: np.ndarray  # that have so many walks there

    def where(self, wanted: np.ndarray) -> "Visits":
        """Those at the nodes that are marked."""
        return Visits(*(column[wanted[self.node]] for column in self))

    def totals(self, nodes: int) -> np.ndarray:
        return np.bincount(self.node, self.walks * self.documents, nodes)

    def log_rising(self, start: np.ndarray | float) -> float:
        """Σ_d Σ_k log (start_k)_walks."""
        start = start[self.node] if isinstance(start, np.ndarray) else start
        return float(self.documents @ (gammaln(start + self.walks) - gammaln(start)))


class Usage(NamedTuple):
    through: Visits
    stopped: Visits
    passed: Visits

    @classmethod
    def of(cls, tally: Tally) -> Self:
        tally.short[:, 0] = 0
        cells, long = np.flatnonzero(tally.short), tally.long[:, 0] << 32 | tally.long[:, 1]
        long, repeats = np.unique(long, return_counts=True)
        keys = np.append(cells // SHORT << 32 | cells % SHORT, long)
        order, nodes = keys.argsort(kind="stable"), tally.words.shape[1]
        (rows, walks), documents = np.divmod(keys[order], 1 << 32), np.append(tally.short.flat[cells], repeats)[order]
        ends = np.searchsorted(rows, [nodes, 2 * nodes])
        return cls(*map(Visits, *(np.split(column, ends) for column in (rows % nodes, walks, documents))))
