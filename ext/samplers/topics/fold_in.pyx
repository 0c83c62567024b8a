"""Topic weights of documents under fixed topics. They are approximated by EM, so that no draw affects them."""

import numpy as np

from libc.math cimport exp, log

from arrays cimport *
from machine cimport *

cnp.import_array()

cdef enum:
    NESTED_ROUNDS = 25
    HLDA_ROUNDS = 5
    LANES = 16

cdef float LEAST = 1e-20  # keeps single precision clear of denormal numbers

cdef struct Rows:
    intp count
    int64_t *start
    int32_t *word
    float *repeats

# Nodes are padded to whole vectors. `theta`, `stopped`, `passed` and `onward` hold LANES documents for each node.
cdef struct Forest:
    intp count, width
    int32_t *parent
    float *mass
    float *stopping
    float alpha, kappa
    float *phi
    float *stopped
    float *passed
    float *onward
    float *theta
    float *weights  # of one document, by node
    float *sums


cdef Rows view_rows(list owner, counts):
    owner += counts.indptr.astype(np.int64), counts.indices.astype(np.int32), counts.data.astype(np.float32)
    return Rows(counts.shape[0], int64s(owner[0]), int32s(owner[1]), floats(owner[2]))


def nested_weights(counts, phi, nodes, priors):
    """Iterates n_k = Σ_w x_w θ_k φ_kw / Σ_j θ_j φ_jw, with θ the predictive of the next walk given n. Returns n."""
    cdef list owner = []
    cdef Rows rows = view_rows(owner, counts)
    cdef intp count = len(nodes.parent), width = (count + LANES - 1) // LANES * LANES, first = 0
    padded, parent = np.pad(phi.astype(np.float32), ((0, 0), (0, width - count))), nodes.parent.astype(np.int32)
    mass, stopping = (priors.alpha * nodes.beta).astype(np.float32), (priors.kappa * nodes.stop).astype(np.float32)
    cdef float *scratch = <float *> zeros(owner, (4 * LANES + 2) * width, 4)
    cdef intp block = LANES * width
    cdef Forest forest = Forest(
        count, width, int32s(parent), floats(mass), floats(stopping), priors.alpha, priors.kappa, floats(padded),
        scratch, scratch + block, scratch + 2 * block, scratch + 3 * block, scratch + 4 * block, scratch + 4 * block + width,
    )
    result = np.zeros((rows.count, count))
    cdef double *found = doubles(result)
    with nogil:
        while first < rows.count:
            fit_nested(&forest, &rows, first, min(<intp> LANES, rows.count - first), found + first * count)
            first += LANES
    return result


cdef vectorised fit_nested(Forest *f, const Rows *rows, intp first, intp documents, double *result) noexcept nogil:
    """The walk through the forest cannot be done on many nodes at once, so it is done on many documents."""
    cdef intp round_, d, k
    for k in range(f.count * LANES):
        f.stopped[k] = 0
    for round_ in range(NESTED_ROUNDS):
        predict_walks(f)
        for d in range(documents):
            for k in range(f.count):
                f.weights[k] = f.theta[k * LANES + d]
            share_words(f, rows, first + d)
            for k in range(f.count):
                f.stopped[k * LANES + d] = f.sums[k] * f.weights[k]
    for d in range(documents):
        for k in range(f.count):
            result[d * f.count + k] = f.stopped[k * LANES + d]


cdef inline void predict_walks(Forest *f) noexcept nogil:
    cdef intp k, d, here, above
    cdef float alpha = f.alpha, kappa = f.kappa, least = LEAST, mass, stopping, through, leaving, share
    cdef float theta[LANES]
    cdef float arriving[LANES]
    for k in range(f.count * LANES):
        f.passed[k] = 0
    for k in range(f.count - 1, 0, -1):
        for d in range(LANES):
            arriving[d] = f.stopped[k * LANES + d] + f.passed[k * LANES + d]
        for d in range(LANES):
            f.passed[f.parent[k] * LANES + d] += arriving[d]
    for k in range(f.count):
        here, above, mass, stopping = k * LANES, f.parent[k] * LANES, f.mass[k], f.stopping[k]
        for d in range(LANES):
            arriving[d] = f.onward[above + d] if k else 1
        for d in range(LANES):
            through, leaving = f.stopped[here + d] + f.passed[here + d], f.passed[here + d] + alpha
            share = (through + mass) / ((through + kappa) * leaving)
            theta[d] = max(arriving[d] * (share * leaving * (f.stopped[here + d] + stopping)), least)
            arriving[d] *= share * (f.passed[here + d] + (kappa - stopping))
        for d in range(LANES):
            f.theta[here + d] = theta[d]
        for d in range(LANES):
            f.onward[here + d] = arriving[d]


cdef inline void share_words(Forest *f, const Rows *rows, intp document) noexcept nogil:
    """sums_k = Σ_w x_w φ_kw / Σ_j θ_j φ_jw."""
    cdef intp width = f.width // LANES * LANES, i, k
    cdef const float *row
    cdef float total
    for k in range(width):
        f.sums[k] = 0
    for i in range(rows.start[document], rows.start[document + 1]):
        row, total = f.phi + rows.word[i] * width, 0
        for k in range(width):
            total += f.weights[k] * row[k]
        total = rows.repeats[i] / total
        for k in range(width):
            f.sums[k] += total * row[k]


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
    cdef double *theta = <double *> zeros(owner, (count + 1) * depth, 8)
    cdef double *score = <double *> zeros(owner, count, 8)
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
