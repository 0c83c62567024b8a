"""What is observed of some documents: their words, and perhaps their embeddings."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from itree.data.documents import is_empty


@dataclass(frozen=True)
class Observed:
    counts: Any  # a CSR array
    embeddings: np.ndarray | None = None  # a row of zeros is a document that has none

    def __len__(self) -> int:
        return self.counts.shape[0]

    def __getitem__(self, rows: slice | np.ndarray) -> "Observed":
        return Observed(self.counts[rows], None if self.embeddings is None else self.embeddings[rows])

    def occupied(self, most: int | None = None) -> np.ndarray:
        """The rows that have words or an embedding, or at `most` so many of them, evenly spread."""
        rows = np.flatnonzero(~is_empty(self.counts) | (self.embeddings is not None and self.embeddings.any(1)))
        return rows if most is None or len(rows) <= most else rows[np.arange(most) * len(rows) // most]

    def some(self, most: int, rng: np.random.Generator) -> "Observed":
        return self[rng.permutation(len(self))[:most]]
