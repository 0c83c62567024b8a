"""How unsure a model is of its documents' weights."""

import numpy as np
from scipy import sparse

from itree.data.corpus import sample_of
from itree.data.documents import is_empty
from itree.topics.engine import TrainingCounts
from itree.topics.weighing import Weigher

_DOCUMENTS, _DRAWS = 200, 10


def measure_doubt(weigh: Weigher, data: TrainingCounts) -> float:
    """The variance of draws of a subtree's weight w, as a multiple of w(1 − w), over some documents.

    A model draws from its posterior. hLDA's weights are fitted, so each draw fits them to words
    that were given random weights: the weighted likelihood bootstrap of Newton and Raftery (1994).
    """
    rows = np.flatnonzero(~is_empty(data.counts))
    rows = rows[sample_of(len(rows), _DOCUMENTS)]
    counts, embeddings = data.counts[rows], None if data.embeddings is None else data.embeddings[rows]
    if hasattr(weigh.parts[0], "draws"):
        draws = list(weigh.draws(counts, embeddings, _DRAWS, 0))
    else:
        values = np.random.default_rng(0).gamma(counts.data, size=(_DRAWS, counts.nnz)).astype(counts.dtype)
        draws = [
            weigh(sparse.csr_array((each, counts.indices, counts.indptr), counts.shape), embeddings)[1]
            for each in values
        ]
    below = np.array(draws) @ weigh.forest.lineage()
    variance, mean = below.var(0, ddof=1).sum(), below.mean(0)
    return round(float(variance / ((mean * (1 - mean)).sum() + variance / _DRAWS + 1e-6)), 4)
