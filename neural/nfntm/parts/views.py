"""What the network reads of a document, and what it must predict."""

from typing import Any, NamedTuple

import numpy as np
import torch
from scipy import sparse
from torch import Tensor, nn

from nfntm.parts.observed import Observed


class Share(NamedTuple):
    """One process's part of a training batch, with weighted counts."""

    read: Any  # the counts that the posterior reads, if not all
    predicted: Observed
    mean_documents: float  # over the processes
    mean_words: float


class DocumentView(nn.Module):
    """Multiplies each word's count by its weight.

    With `cross_predict`, training reads a random half of a document's distinct words, and predicts them all. Any
    posterior gives a bound, and under this one a topic gains by knowing which words go together.
    """

    weights: Tensor

    def __init__(self, vocabulary_size: int, cross_predict: bool) -> None:
        super().__init__()
        self.cross_predict = cross_predict
        self.register_buffer("weights", torch.ones(vocabulary_size))

    def weigh_by_idf(self, counts: Any, power: float) -> None:
        """Weights of idf^power, scaled so that the corpus keeps its length."""
        holders = np.bincount(counts.indices, minlength=counts.shape[1])
        weights = np.log((counts.shape[0] + 1) / (holders + 0.5)) ** power
        totals = counts.sum(0, dtype=float)
        self.weights.copy_(torch.from_numpy(weights * (totals.sum() / (weights @ totals))))

    def weighted(self, counts: Any) -> Any:
        data = counts.data * self.weights.cpu().numpy()[counts.indices]
        return sparse.csr_array((data, counts.indices, counts.indptr), shape=counts.shape)

    def shares(self, documents: Observed, rng: np.random.Generator, processes: int = 1) -> list[Share]:
        whole = Observed(self.weighted(documents.counts), documents.embeddings)
        read = self._half(whole.counts, rng) if self.cross_predict else None
        means = len(whole) / processes, max(float(whole.counts.data.sum()), 1.0) / processes
        if processes == 1:
            return [Share(read, whole, *means)]
        own = [slice(rank, None, processes) for rank in range(processes)]
        return [Share(None if read is None else read[rows], whole[rows], *means) for rows in own]

    @staticmethod
    def _half(counts: Any, rng: np.random.Generator) -> Any:
        kept = rng.random(counts.nnz) < 0.5
        starts = np.append(0, kept.cumsum())[counts.indptr]
        return sparse.csr_array((counts.data[kept], counts.indices[kept], starts), counts.shape)
