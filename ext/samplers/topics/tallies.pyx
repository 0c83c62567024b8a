"""Counts of tokens, and what is drawn or summed from them."""

import numpy as np

from libc.math cimport floor, fmod, lgamma, log, log1p
from numpy.random.c_distributions cimport binomial_t, random_binomial, random_standard_exponential

from arrays cimport *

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


def sample_tables(visits, masses, rng):
    """SampleM, summed over documents: m_k = Σ_i Binomial(documents with over i walks at k, a_k / (a_k + i))."""
    visits, result = [np.ascontiguousarray(column, np.int64) for column in visits], np.zeros(len(masses))
    cdef int64_t *node = int64s(visits[0])
    cdef int64_t *walks = int64s(visits[1])
    cdef int64_t *having = int64s(visits[2])
    cdef double *mass = doubles(masses)
    cdef double *tables = doubles(result)
    cdef bitgen_t *bits = bit_generator(rng)
    cdef intp at, k, documents = 0
    cdef bint is_least
    for at in reversed(range(len(visits[0]))):
        k, is_least = node[at], at == 0 or node[at - 1] != node[at]
        documents += having[at]
        tables[k] += later_tables(documents, mass[k], 1 if is_least else walks[at - 1], walks[at], bits)
        if is_least:
            tables[k], documents = tables[k] + documents, 0
    return result


cdef intp later_tables(intp documents, double mass, intp low, intp high, bitgen_t *bits) noexcept nogil:
    """Those opened for i from `low` to before `high`.

    Rare successes are found by their geometric gaps under the largest probability in a run of i, and then thinned.
    """
    cdef binomial_t memo
    cdef intp tables = 0, run
    cdef double rate, trial
    memo.has_binomial = 0
    while low < high and mass > 0:
        if documents * mass > mass + low:
            tables += random_binomial(bits, mass / (mass + low), documents, &memo)
            low += 1
            continue
        run, rate = min(high, 2 * low) - low, log1p(mass / low)
        trial = floor(random_standard_exponential(bits) / rate)
        while trial < run * documents:
            if run == 1 or random(bits) * (mass + low + fmod(trial, run)) < mass + low:
                tables += 1
            trial += 1 + floor(random_standard_exponential(bits) / rate)
        low += run
    return tables
