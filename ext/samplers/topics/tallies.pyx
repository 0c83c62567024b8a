"""Counts of tokens, and their log probability."""

import numpy as np

from libc.math cimport lgamma, log

from arrays cimport cnp, int32_t, int32s, intp, uint16_t, uint16s


cnp.import_array()

cdef enum:
    TABULATED = 512


def count_pairs(rows, columns, intp height, intp width):
    """n_rc = Σ_i [rows_i = r] [columns_i = c]."""
    rows, columns = np.ascontiguousarray(rows, np.int32), np.ascontiguousarray(columns)
    cdef bint is_narrow = columns.dtype == np.uint16  # the commonest and longest, which is spared a copy
    columns = columns if is_narrow else columns.astype(np.int32)
    result = np.zeros((height, width), np.int32)
    cdef int32_t *row = int32s(rows)
    cdef uint16_t *narrow = uint16s(columns) if is_narrow else NULL
    cdef int32_t *wide = NULL if is_narrow else int32s(columns)
    cdef int32_t *counts = int32s(result)
    cdef intp i
    for i in range(len(rows)):
        counts[row[i] * width + (narrow[i] if is_narrow else wide[i])] += 1
    return result


def log_words(word_node, double eta):
    """log p(words | nodes) = Σ_k [Σ_w log (η)_{n_kw} − log (Vη)_{n_k}], with each node's Dirichlet(η) summed out."""
    word_node = np.ascontiguousarray(word_node, np.int32)
    cdef int32_t *counts = int32s(word_node)
    cdef int32_t count
    cdef intp cells = word_node.size, small
    cdef double rising[TABULATED]
    cdef double total = 0, prior = len(word_node) * eta
    rising[0] = 0
    for small in range(1, TABULATED):
        rising[small] = rising[small - 1] + log(eta + small - 1)
    for count in counts[:cells]:
        total += rising[count] if count < TABULATED else lgamma(eta + count) - lgamma(eta)
    for count in word_node.sum(0, np.int32).tolist():
        total -= lgamma(prior + count) - lgamma(prior)
    return total
