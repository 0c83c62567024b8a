"""Scores of topics' top words, from which documents hold them."""

from typing import Any

import numpy as np

from itree.data.cooccurrence import npmi

TOP_SIZES = (5, 10, 15)


def topic_coherence(present: Any, top: np.ndarray, apart: float = -1.0) -> float:
    """A topic's mean NPMI over pairs of its top words, averaged over `TOP_SIZES`."""
    scores = npmi(present, top, top, apart)
    return float(np.mean([scores[np.triu_indices(min(size, len(top)), 1)].mean() for size in TOP_SIZES]))


def edge_coherence(present: Any, parent: np.ndarray, child: np.ndarray, apart: float = -1.0) -> dict[int, float]:
    """For each of `TOP_SIZES`, the mean NPMI between the words that only the parent and only the child have."""
    scores, result = npmi(present, parent, child, apart), {}
    for size in TOP_SIZES:
        between = scores[:size, :size][~np.isin(parent[:size], child[:size])][:, ~np.isin(child[:size], parent[:size])]
        result[size] = float(between.mean()) if between.size else 0.0
    return result


def uniqueness(top: np.ndarray) -> float:
    """The share of all topics' top words that are distinct."""
    return float(np.mean([len(set(top[:, :size].flat)) / top[:, :size].size for size in TOP_SIZES]))
