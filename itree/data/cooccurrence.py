"""Which words occur in the same documents."""

from typing import Any

import numpy as np
from scipy import sparse


def presence(counts: Any) -> Any:
    """1 where a document holds a word, stored by word. Empty documents are left out."""
    return sparse.csc_array(counts[np.diff(counts.indptr) > 0] > 0, dtype=np.float32)


def npmi(present: Any, rows: np.ndarray, columns: np.ndarray, apart: float = -1.0) -> np.ndarray:
    """log(p_ij / p_i p_j) / −log p_ij for each pair of words: 1 if they always meet, and `apart` if they never do."""
    first, second, documents = present[:, rows], present[:, columns], present.shape[0]
    pairs = (first.T @ second).tocoo()
    log_joint = np.log(pairs.data.astype(float) / documents)
    log_apart = np.log(first.sum(0).astype(float)[pairs.row] * second.sum(0)[pairs.col] / documents**2)
    scores = np.full(pairs.shape, apart)
    scores[pairs.row, pairs.col] = np.divide(
        log_apart - log_joint, log_joint, out=np.ones(pairs.nnz), where=log_joint < 0
    )
    return scores
