"""Arrays of labels, a label an item."""

from typing import Any

import numpy as np
from scipy import sparse


def renumbered(labels: np.ndarray) -> np.ndarray:
    """From 0, with no gaps."""
    return np.unique(labels, return_inverse=True)[1]


def members(labels: np.ndarray, count: int | None = None) -> Any:
    """A row for each label, with 1 at its items."""
    ones = np.ones(len(labels), np.float32)
    return sparse.csr_array((ones, (labels, np.arange(len(labels)))), (count or labels.max() + 1, len(labels)))
