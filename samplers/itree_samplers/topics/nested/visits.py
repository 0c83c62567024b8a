"""How many documents send how many walks through each node: all that the sticks and the log joint need of them."""

from typing import NamedTuple, Self

import numpy as np
from scipy.special import gammaln

from itree_samplers.jit import kernel
from itree_samplers.topics.nested.kernel import SHORT, Tally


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


@kernel
def sample_tables(visits: Visits, mass: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """SampleM, summed over documents: m_k = Σ_i Binomial(documents with over i walks at k, a_k / (a_k + i)).

    Rare successes are found by their geometric gaps under the largest probability in a run of i, and then thinned.
    """
    tables, documents = np.zeros(len(mass)), 0
    for at in range(len(visits.node) - 1, -1, -1):
        k = visits.node[at]
        documents += visits.documents[at]
        is_least = at == 0 or visits.node[at - 1] != k
        low, high = 1 if is_least else visits.walks[at - 1], visits.walks[at]
        while low < high and mass[k] > 0:
            if documents * mass[k] > mass[k] + low:
                tables[k] += rng.binomial(documents, mass[k] / (mass[k] + low))
                low += 1
                continue
            run = min(high, 2 * low) - low
            rate = np.log1p(mass[k] / low)
            trial = np.floor(rng.standard_exponential() / rate)
            while trial < run * documents:
                if run == 1 or rng.random() * (mass[k] + low + trial % run) < mass[k] + low:
                    tables[k] += 1
                trial += 1 + np.floor(rng.standard_exponential() / rate)
            low += run
        if is_least:
            tables[k], documents = tables[k] + documents, 0
    return tables
