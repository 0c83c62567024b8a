"""Scores of topics' top words, from which documents hold them."""

from typing import Any

import numpy as np
from scipy import sparse

TOP_SIZES = (5, 10, 15)


def presence(counts: Any) -> Any:
    """1 where a document holds a word, stored by word. Empty documents are left out."""
    return sparse.csc_array(counts[np.diff(counts.indptr) > 0] > 0, dtype=np.float32)


def npmi(present: Any, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
    """log(p_ij / p_i p_j) / −log p_ij for each pair of words; 0 if they never meet, and 1 if they always do."""
    first, second, documents = present[:, rows], present[:, columns], present.shape[0]
    pairs = (first.T @ second).tocoo()
    log_joint = np.log(pairs.data.astype(float) / documents)
    log_apart = np.log(first.sum(0).astype(float)[pairs.row] * second.sum(0)[pairs.col] / documents**2)
    scores = np.zeros(pairs.shape)
    scores[pairs.row, pairs.col] = np.divide(
        log_apart - log_joint, log_joint, out=np.ones(pairs.nnz), where=log_joint < 0
    )
    return scores


def topic_coherence(present: Any, top: np.ndarray) -> float:
    """A topic's mean NPMI over pairs of its top words, averaged over `TOP_SIZES`."""
    scores = npmi(present, top, top)
    return float(np.mean([scores[np.triu_indices(min(size, len(top)), 1)].mean() for size in TOP_SIZES]))


def edge_coherence(present: Any, parent: np.ndarray, child: np.ndarray) -> dict[int, float]:
    """For each of `TOP_SIZES`, the mean NPMI between the words that only the parent and only the child have."""
    scores, result = npmi(present, parent, child), {}
    for size in TOP_SIZES:
        between = scores[:size, :size][~np.isin(parent[:size], child[:size])][:, ~np.isin(child[:size], parent[:size])]
        result[size] = float(between.mean()) if between.size else 0.0
    return result


def uniqueness(top: np.ndarray) -> float:
    """The share of all topics' top words that are distinct."""
    return float(np.mean([len(set(top[:, :size].flat)) / top[:, :size].size for size in TOP_SIZES]))
