"""What the network reads of a document, and what it must predict."""

from typing import Any

import numpy as np
import torch
from scipy import sparse
from torch import Tensor, nn

from nfntm.parts.batch import Batch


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

    def whole(self, counts: Any) -> Batch:
        return self._batch(self.weighted(counts))

    def pair(self, counts: Any, rng: np.random.Generator, rank: int = 0, processes: int = 1) -> tuple[Batch, Batch]:
        """The batch to read, and the batch to predict row for row. Each of several processes gets its share."""
        whole = self.weighted(counts)
        matrices = [self._half(whole, rng), whole] if self.cross_predict else [whole]
        batches = [self._batch(matrix[rank::processes] if processes > 1 else matrix) for matrix in matrices]
        batches[-1].mean_documents = whole.shape[0] / processes
        batches[-1].mean_words = float(matrices[-1].data.sum()) / processes
        return batches[0], batches[-1]

    @staticmethod
    def _half(counts: Any, rng: np.random.Generator) -> Any:
        kept = rng.random(counts.nnz) < 0.5
        starts = np.append(0, kept.cumsum())[counts.indptr]
        return sparse.csr_array((counts.data[kept], counts.indices[kept], starts), counts.shape)

    def _batch(self, matrix: Any) -> Batch:
        return Batch(matrix, self.weights.device, self.weights.dtype)
