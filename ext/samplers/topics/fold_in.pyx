"""hLDA's weights of documents under fixed topics. They are approximated by EM, so that no draw affects them."""

import numpy as np

from libc.math cimport exp, log

from arrays cimport cnp, doubles, floats, int32_t, int32s, int64_t, int64s, intp, uint32_t, uint32s, zeros


cnp.import_array()

cdef enum:
    HLDA_ROUNDS = 5

cdef struct Rows:
    intp count
    int64_t *start
    int32_t *word
    float *repeats


cdef Rows view_rows(list owner, counts):
    owner += counts.indptr.astype(np.int64), counts.indices.astype(np.int32), counts.data.astype(np.float32)
    return Rows(counts.shape[0], int64s(owner[0]), int32s(owner[1]), floats(owner[2]))


def hlda_weights(counts, phi, paths, log_prior, double alpha):
    """Fits θ_l ∝ n_l + α on each known path, and averages θ over paths by p(path) Π_w (Σ_l θ_l φ_lw)^x_w."""
    cdef list owner = []
    cdef Rows rows = view_rows(owner, counts)
    paths, phi = np.ascontiguousarray(paths, np.uint32), np.ascontiguousarray(phi, float)
    cdef intp count = len(paths), depth = paths.shape[1], nodes = phi.shape[1], d, p, level
    result = np.zeros((rows.count, nodes))
    cdef double *found = doubles(result)
    cdef double *prior = doubles(log_prior)
    cdef double *words = doubles(phi)
    cdef uint32_t *path = uint32s(paths)
    cdef double *theta = <double *> zeros(owner, (count + 1) * depth, sizeof(double))
    cdef double *score = <double *> zeros(owner, count, sizeof(double))
    cdef double best = 0
    with nogil:
        for d in range(rows.count):
            for p in range(count):
                score[p] = prior[p] + fit_path(&rows, d, words, nodes, path + p * depth, depth, alpha, theta + p * depth)
                best = max(best, score[p]) if p else score[p]
            for p in range(count):
                for level in range(depth):
                    found[d * nodes + path[p * depth + level]] += exp(score[p] - best) * theta[p * depth + level]
    return result


cdef double fit_path(
    const Rows *rows, intp d, const double *phi, intp nodes, const uint32_t *path, intp depth, double alpha, double *theta
) noexcept nogil:
    """Returns the words' log likelihood. As much again of the room after `theta` is scratch."""
    cdef double *expected = theta + depth
    cdef const double *row
    cdef double score = 0, total
    cdef intp round_, level, i
    for level in range(depth):
        theta[level] = 1.0 / depth
    for round_ in range(HLDA_ROUNDS):
        for level in range(depth):
            expected[level] = alpha
        for i in range(rows.start[d], rows.start[d + 1]):
            row, total = phi + rows.word[i] * nodes, 0
            for level in range(depth):
                total += theta[level] * row[path[level]]
            for level in range(depth):
                expected[level] += rows.repeats[i] / total * theta[level] * row[path[level]]
            if round_ == HLDA_ROUNDS - 1:
                score += rows.repeats[i] * log(total)
        for level in range(depth):
            total = 0
            for i in range(depth):
                total += expected[i]
            theta[level] = expected[level] / total
    return score
