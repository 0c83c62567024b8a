"""A batch of documents that is never dense, and the two products that read it."""

import warnings
from functools import cached_property
from typing import Any

import numpy as np
import torch
from scipy import sparse
from torch import Tensor
from torch.nn.functional import embedding_bag


class Batch:
    """The non-zero counts of a documents-by-words matrix X, in row order."""

    def __init__(self, matrix: Any, device: torch.device, dtype: torch.dtype = torch.float32) -> None:
        self._matrix, self.device = matrix, device
        self.documents, self.vocabulary_size = matrix.shape
        self.counts = torch.as_tensor(matrix.data, dtype=dtype, device=device)
        self.words, self.starts = self._indices(matrix.indices), self._indices(matrix.indptr)

    def _indices(self, array: np.ndarray) -> Tensor:
        return torch.as_tensor(array, dtype=torch.int64, device=self.device)

    @cached_property
    def rows(self) -> Tensor:
        """Each count's document."""
        return torch.repeat_interleave(self.starts.diff())

    @cached_property
    def _by_word(self) -> tuple[Tensor, Tensor, Tensor]:
        """The same entries in column order: their places in row order, their documents, and each word's start."""
        matrix = self._matrix
        places = sparse.csr_array((np.arange(matrix.nnz), matrix.indices, matrix.indptr), shape=matrix.shape).tocsc()
        return self._indices(places.data), self._indices(places.indices), self._indices(places.indptr)

    def times(self, values: Tensor, by_word: Tensor) -> Tensor:
        """X @ by_word, with `values` in place of the counts."""
        return _sum_rows(self.words, by_word, self.starts, values)

    def transposed_times(self, values: Tensor, by_document: Tensor) -> Tensor:
        """Xᵀ @ by_document, with `values` in place of the counts."""
        places, documents, starts = self._by_word
        return _sum_rows(documents, by_document, starts, values[places])

    def sample_product(self, by_document: Tensor, by_word: Tensor) -> Tensor:
        """The entries of by_document @ by_wordᵀ at the non-zeros of X."""
        with warnings.catch_warnings(action="ignore", category=UserWarning):  # torch calls its CSR tensors beta
            shape = (self.documents, self.vocabulary_size)
            pattern = torch.sparse_csr_tensor(self.starts, self.words, self.counts, shape, check_invariants=False)
            return torch.sparse.sampled_addmm(pattern, by_document, by_word.T, beta=0).values()


def _sum_rows(rows: Tensor, table: Tensor, starts: Tensor, weights: Tensor) -> Tensor:
    # Detached, or torch takes a slower path that prepares a gradient of its own.
    table, weights = table.detach().contiguous(), weights.detach()
    return embedding_bag(rows, table, starts, mode="sum", per_sample_weights=weights, include_last_offset=True)


class _CountsTimes(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, weight: Tensor, batch: Batch, values: Tensor) -> Tensor:
        ctx.batch, ctx.values = batch, values
        return batch.times(values, weight)

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor, None, None]:
        return ctx.batch.transposed_times(ctx.values, gradient), None, None


def counts_times(batch: Batch, values: Tensor, weight: Tensor) -> Tensor:
    """X @ weight, with constant `values` in place of the counts."""
    return _CountsTimes.apply(weight, batch, values)


class _LogLikelihood(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, theta: Tensor, word_topic: Tensor, batch: Batch) -> Tensor:
        probability = batch.sample_product(theta, word_topic) + PROBABILITY_FLOOR
        ctx.batch = batch
        ctx.save_for_backward(theta, word_topic, batch.counts / probability)
        return batch.counts @ probability.log()

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor, Tensor, None]:
        theta, word_topic, ratio = ctx.saved_tensors
        ratio = ratio * gradient
        return ctx.batch.times(ratio, word_topic), ctx.batch.transposed_times(ratio, theta), None


# Keeps the logarithm finite at a word that every topic has ruled out.
PROBABILITY_FLOOR = 1e-12


def log_likelihood(batch: Batch, theta: Tensor, word_topic: Tensor) -> Tensor:
    """Σ_dw X_dw log (θΦ)_dw, for `word_topic` = Φᵀ. With R = X / θΦ, the gradients are RΦᵀ and Rᵀθ."""
    return _LogLikelihood.apply(theta, word_topic, batch)


def shares(weights: Tensor) -> Tensor:
    """Each row over its sum."""
    return weights / weights.sum(1, keepdim=True)
