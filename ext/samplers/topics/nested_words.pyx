"""The nested HDP's word distributions, drawn anew for each pass."""

import numpy as np

from libc.math cimport exp, log, log1p, pow

from arrays cimport *
from machine cimport *
from nested_terms cimport *
from streams cimport *

cnp.import_array()

cdef enum:
    STRIPS = 4096
    FEW = 4

cdef float LEAST = 1e-30  # keeps single precision clear of denormal numbers

STRIP_COUNT, LEAST_GAMMA = STRIPS, 1e-30

cdef struct Strips:  # as in topics/nested/strips.py
    double shape
    intp steep
    double floor
    double *edges
    float *table

cdef struct Block:
    intp low, high, nodes, columns
    uint64_t seed
    float *gammas
    int32_t *counts
    uint16_t *number
    uint32_t *listed
    double *totals


def draw_gammas(gammas, counts, number, intp low, intp high, prior, uint64_t seed):
    """g_wk ~ Gamma(η + n_wk) for these words, where `number` has the k of each column of `counts`. Returns Σ_w."""
    cdef list owner = []
    totals = np.zeros(gammas.shape[1])
    cdef Strips strips = Strips(prior.shape, prior.steep, prior.floor, doubles(prior.edges), floats(prior.table))
    cdef Block block = Block(
        low, high, len(totals), len(number), seed, floats(gammas), int32s(counts), uint16s(number),
        <uint32_t *> zeros(owner, len(totals) + len(number) + 1, 4), doubles(totals),
    )
    with nogil:
        draw_block(&block, &strips)
    return totals


cdef vectorised draw_block(const Block *b, const Strips *strips) noexcept nogil:
    """Gamma(η + n) is Gamma(η) + Gamma(n)."""
    cdef intp word, k, found
    cdef uint32_t column
    cdef uint64_t stream
    cdef float *row
    cdef const int32_t *counts
    for word in range(b.low, b.high):
        stream, row, counts = open_stream(b.seed, word), b.gammas + word * b.nodes, b.counts + word * b.columns
        draw_priors(&stream, strips, row, b.nodes, b.listed)
        found = 0
        for k in range(b.columns):  # listed without a branch, which would be mispredicted
            b.listed[found] = k
            found += counts[k] > 0
        for column in b.listed[:found]:
            row[b.number[column]] += whole_gamma(&stream, counts[column])
        for k in range(b.nodes):
            b.totals[k] += row[k]


cdef inline double whole_gamma(uint64_t *stream, int count) noexcept nogil:
    """A small one is a sum of exponentials."""
    cdef double product = 1
    cdef double factors[FEW]
    cdef int each
    if count > FEW:
        return gamma(stream, count)
    for each in range(FEW):
        product *= uniform(stream)
        factors[each] = product
    return -log(factors[count - 1])


cdef inline void draw_priors(uint64_t *stream, const Strips *strips, float *row, intp count, uint32_t *listed) noexcept nogil:
    """Exact draws of Gamma(η), which nearly always take one random number and no logarithm."""
    cdef uint64_t start = stream[0], bits
    cdef const float *strip
    cdef intp k, found = 0
    cdef uint32_t failed
    if not strips.steep:
        for k in range(count):
            row[k] = max(gamma(stream, strips.shape), LEAST)
        return
    for k in range(count):
        bits = bits_at(start, k + 1)
        strip = strips.table + 2 * (bits % STRIPS)
        row[k], listed[found] = strip[0] + along_of(bits) * (strip[2] - strip[0]), k
        found += height_of(bits) >= strip[1]
    skip(stream, count)
    for failed in listed[:found]:
        row[failed] = max(by_rejection(stream, strips, bits_at(start, failed + 1)), LEAST)


cdef inline float along_of(uint64_t bits) noexcept nogil:
    return <int32_t> (bits >> 40) * <float> (1.0 / (1 << 24))


cdef inline float height_of(uint64_t bits) noexcept nogil:
    return <int32_t> (bits >> 16 & 0xFFFFFF) * <float> (1.0 / (1 << 24))


cdef inline double by_rejection(uint64_t *stream, const Strips *strips, uint64_t bits) noexcept nogil:
    """The envelope is x^(shape − 1) in the steep strips, e^−x in the last, and flat in the others."""
    cdef intp strip = bits % STRIPS
    cdef double along = along_of(bits), height = height_of(bits), start = strips.edges[max(strip, strips.steep)], x, accept
    while True:
        if strip < strips.steep:
            x = start * pow(strips.floor + along * (1 - strips.floor), 1 / strips.shape)
            accept = exp(-x)
        elif strip == STRIPS - 1:
            x = start - log1p(-along)
            accept = pow(x / start, strips.shape - 1)
        else:
            x = start + along * (strips.edges[strip + 1] - start)
            accept = exp((strips.shape - 1) * log(x / start) + start - x)
        if height < accept:
            return x
        along = uniform(stream)
        height = uniform(stream)


def sum_below(topics, intp low, intp high):
    """p(w | a new walk reaches c) = s_c φ_cw + (1 − s_c) Σ_children β p(w | it reaches the child)."""
    terms = topics.nodes
    own_array = (terms["mass"] * terms["stopping"] * terms["scale"] / topics.kappa).astype(np.float32)
    onward_array = (terms["mass"] * terms["going"] / (topics.kappa * topics.alpha)).astype(np.float32)
    parent_array = np.flatnonzero(terms["last"])[::-1].astype(np.int64)
    cdef Node *nodes = view_nodes(terms)
    cdef float *own = floats(own_array)
    cdef float *onward = floats(onward_array)
    cdef int64_t *parents = int64s(parent_array)
    cdef float *gammas = floats(topics.gammas)
    cdef float *below = floats(topics.below)
    cdef intp count = len(terms), parent_count = len(parent_array), word, parent, k
    cdef float running
    with nogil:
        gammas, below = gammas + low * count, below + low * count
        for word in range(low, high):
            below[0] = 0
            for parent in parents[:parent_count]:
                k, running = nodes[parent].last, 0
                if nodes[parent].first > parents[0]:  # all its children are leaves
                    while k > nodes[parent].first:
                        k -= 1
                        running = below[k] = running + own[k] * gammas[k]
                while k > nodes[parent].first:
                    k -= 1
                    running = below[k] = running + (own[k] * gammas[k] + onward[k] * below[nodes[k].first])
            gammas, below = gammas + count, below + count
