"""A log-linear model with hashed features, for row r of a group and class c, which has the parts j:

    p(r, c | group) ∝ exp(offset_r + offset_c + Σ_j Σ_t w[hash(t, the atoms of row r in template t) + j])
"""

import numpy as np

from libc.math cimport INFINITY, expf, fabsf, sqrtf
from libc.stdint cimport int32_t, int64_t, uint32_t, uint64_t

from machine cimport prefetch, vectorised

cdef enum:
    AHEAD = 2  # rows, whose weights are fetched while an earlier one is summed
    FLOATS_A_LINE = 16  # of the cache

cdef float NEGLECTED = 0.003  # smaller gradients change no weight
cdef float FAR_BELOW = -12  # the best exponent; such a class counts for nothing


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
    const float* weights, const uint32_t* places, Py_ssize_t features, Py_ssize_t parts, float* scores
) noexcept nogil:
    cdef Py_ssize_t t, c
    cdef float total = 0
    if parts == 1:  # the usual case, whose reads can then all be under way at once
        for t in range(features):
            total += weights[places[t]]
        scores[0] = total
        return
    for c in range(parts):
        scores[c] = 0
    for t in range(features):
        for c in range(parts):
            scores[c] += weights[places[t] + c]


def scores(const float[::1] weights, const int32_t[:, ::1] atoms, const int32_t[:, ::1] templates, Py_ssize_t parts):
    """Σ_t w for each row and part. `weights` has a power of two of entries, and `parts` more."""
    cdef float[:, ::1] result = np.empty((atoms.shape[0], parts), np.float32)
    cdef uint32_t[:, ::1] places = np.empty((AHEAD + 1, templates.shape[0]), np.uint32)
    cdef Py_ssize_t row, t, features = templates.shape[0]
    cdef uint32_t *own
    with nogil:
        for row in range(-AHEAD, atoms.shape[0]):
            if row + AHEAD < atoms.shape[0]:
                own = &places[(row + AHEAD) % (AHEAD + 1), 0]
                find_features(&atoms[row + AHEAD, 0], templates, weights.shape[0] - parts - 1, own)
                for t in range(features):
                    prefetch(&weights[own[t]])
            if row >= 0:
                add_weights(&weights[0], &places[row % (AHEAD + 1), 0], features, parts, &result[row, 0])
    return np.asarray(result)


def train_epoch(
    float[::1] weights,
    float[::1] squares,
    const int32_t[:, ::1] atoms,
    const int32_t[:, ::1] templates,
    const int32_t[::1] first_part,
    const int32_t[::1] part,
    Py_ssize_t parts,
    const float[::1] offsets,
    const int64_t[::1] starts,
    const int64_t[::1] answers,
    const int64_t[::1] order,
    float rate,
):
    """AdaGrad on −log p(answer | group). Group g has the rows from starts[g], and its answer is r × classes + c.

    Class c has the parts from part[first_part[c]]. `offsets` has a number for each row, and then one for each class.
    """
    cdef Py_ssize_t widest = np.diff(starts).max()
    cdef float[:, ::1] p = np.empty((widest, first_part.shape[0] - 1), np.float32)
    cdef float[::1] by_part = np.empty(parts, np.float32)
    cdef int32_t[::1] changed = np.empty(parts, np.int32)
    cdef uint32_t[:, :, ::1] places = np.empty((2, widest, templates.shape[0]), np.uint32)
    with nogil:
        _epoch(weights, squares, atoms, templates, first_part, part, offsets, starts, answers, order, rate, p, by_part, changed, places)


cdef vectorised _epoch(
    float[::1] weights, float[::1] squares, const int32_t[:, ::1] atoms, const int32_t[:, ::1] templates,
    const int32_t[::1] first_part, const int32_t[::1] part, const float[::1] offsets, const int64_t[::1] starts,
    const int64_t[::1] answers, const int64_t[::1] order, float rate,
    float[:, ::1] p, float[::1] by_part, int32_t[::1] changed, uint32_t[:, :, ::1] places,
) noexcept nogil:
    """The next group's weights are fetched while this one is learned."""
    cdef Py_ssize_t features = templates.shape[0], classes = p.shape[1], parts = by_part.shape[0], last = order.shape[0] - 1
    cdef Py_ssize_t step, group, rows, row, t, c, i, j, place, count
    cdef float top, total, value
    cdef uint32_t *own
    for step in range(-1, last + 1):
        prefetch(&starts[order[min(step + 3, last)]])
        prefetch(&atoms[starts[order[min(step + 2, last)]], 0])
        group = order[min(step + 1, last)]
        for row in range(starts[group + 1] - starts[group]):
            own = &places[(step + 1) % 2, row, 0]
            find_features(&atoms[starts[group] + row, 0], templates, weights.shape[0] - parts - 1, own)
            for t in range(features):
                for j in range((parts - 1) // FLOATS_A_LINE + 1):
                    prefetch(&weights[own[t] + j * FLOATS_A_LINE])
        if step < 0:
            continue

        group = order[step]
        rows, top, total = starts[group + 1] - starts[group], -INFINITY, 0
        for row in range(rows):
            add_weights(&weights[0], &places[step % 2, row, 0], features, parts, &by_part[0])
            for c in range(classes):
                value = offsets[starts[group] + row] + offsets[atoms.shape[0] + c]
                for i in range(first_part[c], first_part[c + 1]):
                    value += by_part[part[i]]
                p[row, c], top = value, max(top, value)
        for row in range(rows):
            for c in range(classes):
                p[row, c] = expf(p[row, c] - top) if p[row, c] - top > FAR_BELOW else 0
                total += p[row, c]
        for row in range(rows):
            for j in range(parts):
                by_part[j] = 0
            for c in range(classes):
                value = p[row, c] / total - (row * classes + c == answers[group])
                for i in range(first_part[c], first_part[c + 1] if value else 0):
                    by_part[part[i]] += value
            count, own = 0, &places[step % 2, row, 0]
            for j in range(parts):
                changed[count] = j
                count += fabsf(by_part[j]) > NEGLECTED
            for t in range(features if count else 0):
                prefetch(&squares[own[t] + changed[0]])
            for t in range(features if count else 0):
                for i in range(count):
                    place, value = own[t] + changed[i], by_part[changed[i]]
                    squares[place] += value * value
                    weights[place] -= rate * value / sqrtf(squares[place])
