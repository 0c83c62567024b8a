# cython: boundscheck=False, wraparound=False, cdivision=True
"""A log-linear model with hashed features: p(r, c | group) ∝ exp Σ_t w[hash(t, atoms of row r in template t) + c]."""

import numpy as np

from libc.math cimport expf, sqrtf
from libc.stdint cimport int32_t, int64_t, uint32_t, uint64_t

cdef float NEGLECTED = 0.003  # smaller gradients change no weight


cdef inline void find_features(
    const int32_t* atoms, const int32_t[:, ::1] templates, uint64_t mask, uint32_t* places
) noexcept nogil:
    cdef Py_ssize_t t, i
    cdef uint64_t key
    for t in range(templates.shape[0]):
        key = (t + 1) * 0xD6E8FEB86659FD93ULL
        for i in range(templates.shape[1]):
            if templates[t, i] < 0:
                break
            key = (key ^ (key >> 29) ^ <uint32_t>atoms[templates[t, i]]) * 0x9E3779B97F4A7C15ULL
        places[t] = (key >> 32) & mask


cdef inline void add_weights(
    const float* weights, const uint32_t* places, Py_ssize_t features, Py_ssize_t classes, float* scores
) noexcept nogil:
    cdef Py_ssize_t t, c
    for c in range(classes):
        scores[c] = 0
    for t in range(features):
        for c in range(classes):
            scores[c] += weights[places[t] + c]


def scores(const float[::1] weights, const int32_t[:, ::1] atoms, const int32_t[:, ::1] templates, Py_ssize_t classes):
    """The exponents, a row for each of `atoms`. `weights` has a power of two of entries, and `classes` more."""
    cdef float[:, ::1] result = np.empty((atoms.shape[0], classes), np.float32)
    cdef uint32_t[::1] places = np.empty(templates.shape[0], np.uint32)
    cdef Py_ssize_t row
    for row in range(atoms.shape[0]):
        find_features(&atoms[row, 0], templates, weights.shape[0] - classes - 1, &places[0])
        add_weights(&weights[0], &places[0], templates.shape[0], classes, &result[row, 0])
    return np.asarray(result)


def train_epoch(
    float[::1] weights,
    float[::1] squares,
    const int32_t[:, ::1] atoms,
    const int32_t[:, ::1] templates,
    Py_ssize_t classes,
    const int64_t[::1] starts,
    const int64_t[::1] answers,
    const int64_t[::1] order,
    float rate,
):
    """AdaGrad on −log p(answer | group). Group g has the rows from starts[g], and its answer is r × classes + c."""
    cdef Py_ssize_t features = templates.shape[0], widest = np.diff(starts).max(), group, rows, row, t, i, place
    cdef float[::1] p = np.empty(widest * classes, np.float32)
    cdef uint32_t[:, ::1] places = np.empty((widest, features), np.uint32)
    cdef float top, total, gradient
    for group in order:
        rows = starts[group + 1] - starts[group]
        for row in range(rows):
            find_features(&atoms[starts[group] + row, 0], templates, weights.shape[0] - classes - 1, &places[row, 0])
        for row in range(rows):
            add_weights(&weights[0], &places[row, 0], features, classes, &p[row * classes])
        top, total = p[0], 0
        for i in range(rows * classes):
            top = max(top, p[i])
        for i in range(rows * classes):
            p[i] = expf(p[i] - top)
            total += p[i]
        for i in range(rows * classes):
            gradient = p[i] / total - (i == answers[group])
            if abs(gradient) > NEGLECTED:
                for t in range(features):
                    place = places[i // classes, t] + i % classes
                    squares[place] += gradient * gradient
                    weights[place] -= rate * gradient / sqrtf(squares[place])
