"""Held-out perplexity by document completion, which needs nothing of an engine but its word distributions."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from scipy import sparse

_UNIFORM_SHARE = 0.001  # mixed into every topic, so that no word has probability 0
_PSEUDO_COUNTS = 5.0
_ITERATIONS = 50
_BLOCK = 64


def _smoothed(topic_word: np.ndarray) -> np.ndarray:
    return np.ascontiguousarray((1 - _UNIFORM_SHARE) * topic_word.T + _UNIFORM_SHARE / topic_word.shape[1])


def fit_weights(topic_word: np.ndarray, counts: Any) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Documents' topic weights by EM, a block at a time with its rows."""
    word_topic, topics = _smoothed(topic_word), len(topic_word)
    by_length = np.argsort(np.diff(counts.indptr), kind="stable")
    for block in np.array_split(by_length, len(by_length) // _BLOCK + 1):
        fitted = counts[block]
        # Documents of like length are padded with counts of zero, so that a block is one batched product.
        filled = np.arange(np.diff(fitted.indptr).max()) < np.diff(fitted.indptr)[:, None]
        words, amounts = np.zeros(filled.shape, int), np.zeros(filled.shape)
        words[filled], amounts[filled] = fitted.indices, fitted.data
        columns, theta = word_topic[words], np.full((len(block), topics), 1 / topics)
        for _ in range(_ITERATIONS):
            ratio = amounts / (columns @ theta[..., None])[..., 0]
            theta = theta * (ratio[:, None] @ columns)[:, 0] + _PSEUDO_COUNTS / topics
            theta /= theta.sum(1, keepdims=True)
        yield block, theta


def complete_documents(topic_word: np.ndarray, counts: Any) -> tuple[float | None, np.ndarray]:
    """Fit each document's topic weights to a random half of its words, and predict the other half.

    Returns the perplexity (None if nothing was held out) and the number of words that each topic explains.
    """
    seen_counts = np.random.default_rng(0).binomial(counts.data.astype(int), 0.5)
    seen, held = (
        sparse.csr_array((data.astype(float), counts.indices, counts.indptr), shape=counts.shape, copy=True)
        for data in (seen_counts, counts.data - seen_counts)
    )
    seen.eliminate_zeros()
    word_topic, log_likelihood, usage = _smoothed(topic_word), 0.0, np.zeros(len(topic_word))
    for block, theta in fit_weights(topic_word, seen):
        rest = held[block].tocoo()
        log_likelihood += rest.data @ np.log(np.einsum("nk,nk->n", theta[rest.row], word_topic[rest.col]))
        usage += seen[block].sum(1) @ theta
    return (float(np.exp(-log_likelihood / held.sum())) if held.sum() else None), usage
