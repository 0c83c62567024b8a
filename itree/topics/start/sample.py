"""The documents that are searched."""

from typing import Any, NamedTuple, Self

import numpy as np
from scipy import sparse

from itree.data.corpus import sample_of
from itree.data.documents import is_empty
from itree.topics.engine import TrainingCounts
from itree.topics.start.settings import StartSettings


class Sample(NamedTuple):
    counts: Any
    embeddings: np.ndarray | None

    @classmethod
    def of(cls, settings: StartSettings, data: TrainingCounts) -> Self:
        """It is the same for every seed. A document with no word is left out."""
        rows = np.flatnonzero(~is_empty(data.counts))
        rows = rows[sample_of(len(rows), settings.most_documents)]
        return cls(data.counts[rows], None if data.embeddings is None else data.embeddings[rows])

    def rows(self, rows: slice | np.ndarray) -> "Sample":
        return Sample(self.counts[rows], None if self.embeddings is None else self.embeddings[rows])

    def followed_by(self, other: "Sample") -> "Sample":
        counts = sparse.vstack([self.counts, other.counts], format="csr")
        if self.embeddings is None or other.embeddings is None:
            return Sample(counts, None)
        return Sample(counts, np.vstack([self.embeddings, other.embeddings]))
