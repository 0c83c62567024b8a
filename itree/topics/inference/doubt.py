"""How unsure a model is of its documents' weights."""

import numpy as np

from itree.data.corpus import sample_of
from itree.data.documents import is_empty
from itree.topics.engine import TrainingCounts
from itree.topics.inference.weighing import Weigher

_DOCUMENTS, _DRAWS = 200, 10


def measure_doubt(weigh: Weigher, data: TrainingCounts) -> float:
    """The variance of draws of a subtree's weight w, as a multiple of w(1 − w), over some documents."""
    rows = np.flatnonzero(~is_empty(data.counts))
    rows = rows[sample_of(len(rows), _DOCUMENTS)]
    counts, embeddings = data.counts[rows], None if data.embeddings is None else data.embeddings[rows]
    below = weigh.draws(counts, embeddings, _DRAWS, 0) @ weigh.forest.lineage()
    variance, mean = below.var(0, ddof=1).sum(), below.mean(0)
    return round(float(variance / ((mean * (1 - mean)).sum() + variance / _DRAWS + 1e-6)), 4)
