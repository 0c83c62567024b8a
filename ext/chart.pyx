# cython: boundscheck=False, wraparound=False, cdivision=True, initializedcheck=False
"""Inside–outside over projective trees with sibling context (Eisner's second-order chart), and the best tree.

A *node* is a word with one of its candidate tags, and a *state* is a node with one of that tag's subclasses. With d
the direction from head h to child m, and s the child before m:

    complete[d, j, h]  h with all its children on side d, which reach word j
    gap[s, m]          Σ_r complete[d, r, s] complete[−d, r + 1, m], times the sibling weights
    attached[h, m]     weight(h, start, m) complete[−d, next to h, m] + Σ_s weight(h, s, m) attached[h, s] gap[s, m]
    complete[d, j, h]  Σ_m stop(h, m) attached[h, m] complete[d, j, m]

Each item is a vector or a matrix over states. The outside pass is the inside pass differentiated in reverse.
"""

import numpy as np

cimport cython
from libc.math cimport INFINITY, exp, log

cdef enum:
    LEFT = 0
    RIGHT = 1
    BOUNDARY = 0
    # Columns of `nodes`.
    WORD = 0
    TAG = 1
    LOCAL_TAG = 2

cdef double LIMIT = 1e200


cdef inline void add_scaled(double *target, double scale, const double *source, Py_ssize_t n) noexcept:
    cdef Py_ssize_t i
    for i in range(n):
        target[i] += scale * source[i]


cdef inline double dot(const double *a, const double *b, Py_ssize_t n) noexcept:
    """Four running sums, so that no addition waits for the one before."""
    cdef double s0 = 0, s1 = 0, s2 = 0, s3 = 0
    cdef Py_ssize_t i = 0
    while i + 4 <= n:
        s0 += a[i] * b[i]
        s1 += a[i + 1] * b[i + 1]
        s2 += a[i + 2] * b[i + 2]
        s3 += a[i + 3] * b[i + 3]
        i += 4
    while i < n:
        s0 += a[i] * b[i]
        i += 1
    return (s0 + s2) + (s1 + s3)


@cython.final
cdef class Chart:
    """One sentence under one grammar. `itree.parsing.lattice` describes the arguments, and is the only caller."""

    cdef const Py_ssize_t[:, ::1] nodes
    cdef const Py_ssize_t[::1] first_class
    cdef const Py_ssize_t[:, :, ::1] row
    cdef const float[:, ::1] tag_weight, subclass_weight
    cdef const float[:, :, ::1] sibling_weight, word_share
    cdef const float[:, :, :, ::1] word_weight
    cdef const double[:, :, ::1] arc_weight
    cdef const double[::1] emission, root_weight
    cdef Py_ssize_t words, count
    cdef Py_ssize_t[::1] first_node, first_state
    cdef Py_ssize_t[:, ::1] attached_at, gap_at  # offsets into the two pools, or −1 where pruned
    cdef double[:, :, ::1] complete, d_complete
    cdef double[::1] attached, d_attached, gap, d_gap, scratch
    cdef double per_word  # multiplies every emission, to keep long sentences within range

    def __init__(self, grammar, nodes, emission, root_weight, arc_weight, word_share, word_weight, allowed):
        self.first_class, self.row = grammar.first_class, grammar.row
        self.tag_weight, self.subclass_weight = grammar.tag_weight, grammar.subclass_weight
        self.sibling_weight = grammar.sibling_weight
        self.nodes, self.emission, self.root_weight = nodes, emission, root_weight
        self.arc_weight, self.word_share, self.word_weight = arc_weight, word_share, word_weight
        self.count = self.nodes.shape[0]
        self.words = self.nodes[self.count - 1, WORD] + 1
        self._lay_out(allowed)

    cdef void _lay_out(self, const unsigned char[:, ::1] allowed):
        cdef Py_ssize_t h, m, s, tag, widest = 1, attached = 0, gaps = 0
        self.first_node, self.first_state = np.zeros(self.words + 1, np.intp), np.zeros(self.count + 1, np.intp)
        for h in range(self.count):
            tag = self.nodes[h, TAG]
            self.first_state[h + 1] = self.first_state[h] + self.first_class[tag + 1] - self.first_class[tag]
            self.first_node[self.nodes[h, WORD] + 1] = h + 1
            widest = max(widest, self._size(h))
        self.attached_at, self.gap_at = np.full((2, self.count, self.count), -1, np.intp)
        for h in range(self.count):
            for m in range(self.count):
                if allowed[h, m] and self.nodes[h, WORD] != self.nodes[m, WORD]:
                    self.attached_at[h, m] = attached
                    attached += self._size(h) * self._size(m)
                    for s in range(self._between_start(h, m), self._between_stop(h, m)):
                        if allowed[h, s] and self.gap_at[s, m] < 0:
                            self.gap_at[s, m] = gaps
                            gaps += self._size(s) * self._size(m)
        self.complete, self.d_complete = np.zeros((2, 2, self.words, self.first_state[self.count]))
        self.attached, self.d_attached = np.zeros((2, attached + 1))
        self.gap, self.d_gap = np.zeros((2, gaps + 1))
        self.scratch = np.zeros(widest)

    cdef inline Py_ssize_t _size(self, Py_ssize_t node) noexcept:
        return self.first_state[node + 1] - self.first_state[node]

    cdef inline Py_ssize_t _between_start(self, Py_ssize_t a, Py_ssize_t b) noexcept:
        return self.first_node[self.nodes[min(a, b), WORD] + 1]

    cdef inline Py_ssize_t _between_stop(self, Py_ssize_t a, Py_ssize_t b) noexcept:
        return self.first_node[self.nodes[max(a, b), WORD]]

    cdef inline double _tag_probability(
        self, int side, Py_ssize_t h, Py_ssize_t row, Py_ssize_t before, Py_ssize_t tag, Py_ssize_t local
    ) noexcept:
        """Of a child's tag, or the stop: the head word's own counts, and its share of the class's distribution."""
        return self.word_share[h, side, before] * self.tag_weight[row, tag] + self.word_weight[h, side, before, local]

    cdef void _gap(self, Py_ssize_t s, Py_ssize_t m, bint outside) noexcept:
        cdef int side = m > s
        cdef Py_ssize_t step = 2 * side - 1, r = self.nodes[s, WORD], x, ks = self._size(s), km = self._size(m)
        cdef Py_ssize_t at_s = self.first_state[s], at_m = self.first_state[m]
        cdef double *item = &self.d_gap[self.gap_at[s, m]] if outside else &self.gap[self.gap_at[s, m]]
        cdef double near
        cdef const double *far
        cdef double *d_far
        if outside:
            self._weigh_siblings(item, side, s, m)
        while r != self.nodes[m, WORD]:
            far, d_far = &self.complete[1 - side, r + step, at_m], &self.d_complete[1 - side, r + step, at_m]
            for x in range(ks if far[0] and self.complete[side, r, at_s] else 0):  # a pruned item is zero throughout
                near = self.complete[side, r, at_s + x]
                if outside:
                    self.d_complete[side, r, at_s + x] += dot(item + x * km, far, km)
                    add_scaled(d_far, near, item + x * km, km)
                else:
                    add_scaled(item + x * km, near, far, km)
            r += step
        if not outside:
            self._weigh_siblings(item, side, s, m)

    cdef inline void _weigh_siblings(self, double *item, int side, Py_ssize_t s, Py_ssize_t m) noexcept:
        cdef Py_ssize_t x, y, km = self._size(m)
        cdef Py_ssize_t class_s = self.first_class[self.nodes[s, TAG]], class_m = self.first_class[self.nodes[m, TAG]]
        for x in range(self._size(s)):
            for y in range(km):
                item[x * km + y] *= self.sibling_weight[side, class_s + x, class_m + y]

    cdef void _attach(self, Py_ssize_t h, Py_ssize_t m, bint outside) noexcept:
        cdef int side = m > h
        cdef Py_ssize_t s, i, x, y, row, ks, kh = self._size(h), km = self._size(m), at_m = self.first_state[m]
        cdef Py_ssize_t head_tag = self.nodes[h, TAG], tag = self.nodes[m, TAG], local = self.nodes[m, LOCAL_TAG]
        cdef Py_ssize_t class_m = self.first_class[tag], beside = self.nodes[h, WORD] + 2 * side - 1
        cdef Py_ssize_t at = self.attached_at[h, m], at_s, at_gap
        cdef double weight, total
        cdef double *item
        cdef const double *earlier
        cdef double *factor = &self.scratch[0]
        cdef const double *emission = &self.emission[at_m]
        cdef const float *subclass

        row = self.row[side, head_tag, BOUNDARY]
        for i in range(kh):
            weight = self._tag_probability(side, h, row + i, BOUNDARY, tag, local)
            weight *= self.arc_weight[0, h, m] * self.per_word
            for y in range(km):
                total = weight * self.subclass_weight[row + i, class_m + y] * emission[y]
                if outside:
                    self.d_complete[1 - side, beside, at_m + y] += total * self.d_attached[at + i * km + y]
                else:
                    self.attached[at + i * km + y] = total * self.complete[1 - side, beside, at_m + y]

        for s in range(self._between_start(h, m), self._between_stop(h, m)):
            at_s = self.attached_at[h, s]
            if at_s < 0 or self.attached[at_s] == 0 or self.gap[self.gap_at[s, m]] == 0:
                continue
            ks, at_gap, row = self._size(s), self.gap_at[s, m], self.row[side, head_tag, self.nodes[s, TAG]]
            for i in range(kh):
                weight = self._tag_probability(side, h, row + i, self.nodes[s, LOCAL_TAG], tag, local)
                weight *= self.arc_weight[1, h, m] * self.per_word
                subclass = &self.subclass_weight[row + i, class_m]
                earlier = &self.attached[at_s + i * ks]
                if outside:
                    item = &self.d_attached[at + i * km]
                    for y in range(km):
                        factor[y] = weight * subclass[y] * emission[y] * item[y]
                    for x in range(ks):
                        self.d_attached[at_s + i * ks + x] += dot(factor, &self.gap[at_gap + x * km], km)
                        add_scaled(&self.d_gap[at_gap + x * km], earlier[x], factor, km)
                else:
                    item = &self.attached[at + i * km]
                    for y in range(km):
                        factor[y] = earlier[0] * self.gap[at_gap + y]
                    for x in range(1, ks):
                        add_scaled(factor, earlier[x], &self.gap[at_gap + x * km], km)
                    for y in range(km):
                        item[y] += weight * subclass[y] * emission[y] * factor[y]

    cdef void _finish(self, int side, Py_ssize_t h, Py_ssize_t end, bint outside) noexcept:
        cdef Py_ssize_t m, i, km, at, at_m, row, at_h = self.first_state[h], word = self.nodes[h, WORD]
        cdef Py_ssize_t start = self.first_node[word + 1 if side else end]
        cdef Py_ssize_t stop = self.first_node[end + 1 if side else word]
        cdef double weight, total
        for m in range(start, stop):
            at, at_m, km = self.attached_at[h, m], self.first_state[m], self._size(m)
            if at < 0 or self.complete[side, end, at_m] == 0:
                continue
            row = self.row[side, self.nodes[h, TAG], self.nodes[m, TAG]]
            for i in range(self._size(h)):
                weight = self._tag_probability(side, h, row + i, self.nodes[m, LOCAL_TAG], BOUNDARY, BOUNDARY)
                if outside:
                    weight *= self.d_complete[side, end, at_h + i]
                    add_scaled(&self.d_attached[at + i * km], weight, &self.complete[side, end, at_m], km)
                    add_scaled(&self.d_complete[side, end, at_m], weight, &self.attached[at + i * km], km)
                else:
                    total = dot(&self.attached[at + i * km], &self.complete[side, end, at_m], km)
                    self.complete[side, end, at_h + i] += weight * total

    cdef double _span_width(self, Py_ssize_t width, bint outside) noexcept:
        """All items whose two ends are `width` words apart. Returns the largest complete one."""
        cdef Py_ssize_t a, b, end
        cdef int side
        cdef double largest = 0
        for side in range(2):
            for a in range(self.count):
                end = self.nodes[a, WORD] + (2 * side - 1) * width
                if not 0 <= end < self.words:
                    continue
                if outside:
                    self._finish(side, a, end, True)
                for b in range(self.first_node[end], self.first_node[end + 1]):
                    if self.attached_at[a, b] >= 0:
                        self._attach(a, b, outside)
                    if self.gap_at[a, b] >= 0:
                        self._gap(a, b, outside)
                if not outside:
                    self._finish(side, a, end, False)
                    largest = max(largest, self.complete[side, end, self.first_state[a]])
        return largest

    cdef double _inside(self) except -1:
        """The total weight; or 0 if it left the safe range, in which case `per_word` now makes up for the drift."""
        cdef Py_ssize_t h, i, width, row, last = self.words - 1
        cdef int side
        cdef double largest, total = 0, drift = 0
        for h in range(self.count):
            for side in range(2):
                row = self.row[side, self.nodes[h, TAG], BOUNDARY]
                for i in range(self._size(h)):
                    self.complete[side, self.nodes[h, WORD], self.first_state[h] + i] = self._tag_probability(
                        side, h, row + i, BOUNDARY, BOUNDARY, BOUNDARY
                    )
        for width in range(1, self.words):
            largest = self._span_width(width, False)
            if largest > 0:
                drift = log(largest) / width
            if largest > LIMIT:
                break
        else:
            for i in range(self.first_state[self.count]):
                largest = self.complete[LEFT, 0, i] * self.complete[RIGHT, last, i]
                total += self.root_weight[i] * self.emission[i] * largest
            if 1 / LIMIT < total < LIMIT:
                return total
            if 0 < total < INFINITY:
                drift = log(total) / self.words
        self.per_word *= exp(-drift)
        self.complete[...] = 0
        self.gap[:] = 0
        return 0

    def marginals(self, double per_word):
        """The log partition function, p(h → m) by pair of nodes with the root as the last head, and p(state).

        `per_word` is a first guess at the scale. Returns None if no scale keeps the chart within range.
        """
        cdef Py_ssize_t h, m, i, y, at, km, width, last = self.words - 1
        cdef double total = 0, p, weight
        self.per_word = per_word
        for _ in range(8):
            total = self._inside()
            if total:
                break
        else:
            return None

        arc_array, state_array = np.zeros((self.count + 1, self.count)), np.zeros(self.first_state[self.count])
        cdef double[:, ::1] arcs = arc_array
        cdef double[::1] states = state_array
        for m in range(self.count):
            for i in range(self.first_state[m], self.first_state[m + 1]):
                weight = self.root_weight[i] * self.emission[i] / total
                self.d_complete[LEFT, 0, i] = weight * self.complete[RIGHT, last, i]
                self.d_complete[RIGHT, last, i] = weight * self.complete[LEFT, 0, i]
                states[i] = self.d_complete[LEFT, 0, i] * self.complete[LEFT, 0, i]
                arcs[self.count, m] += states[i]
        for width in range(last, 0, -1):
            self._span_width(width, True)
        for h in range(self.count):
            for m in range(self.count):
                at, km = self.attached_at[h, m], self._size(m)
                for i in range(self._size(h) if at >= 0 else 0):
                    for y in range(km):
                        p = self.attached[at + i * km + y] * self.d_attached[at + i * km + y]
                        arcs[h, m] += p
                        states[self.first_state[m] + y] += p
        return log(total) - last * log(self.per_word), arc_array, state_array


def best_tree(const double[:, ::1] score):
    """Heads (from 1; 0 is the root) of the projective tree with one root whose arcs' scores sum highest.

    `score[h, m]` is by word, with the root as the last head.
    """
    cdef Py_ssize_t n = score.shape[1], width, low, high, r, h, m
    cdef double value
    # Indexed [head, other end]. Each best value has the split that gives it.
    cdef double[:, ::1] complete = np.zeros((n, n)), attached = np.zeros((n, n))
    cdef Py_ssize_t[:, ::1] last_child = np.zeros((n, n), np.intp), middle = np.zeros((n, n), np.intp)
    for width in range(1, n):
        for low in range(n - width):
            high, value = low + width, -INFINITY
            for r in range(low, high):
                if r == low or complete[low, r] + complete[high, r + 1] > value:
                    value, middle[low, high] = complete[low, r] + complete[high, r + 1], r
            attached[low, high], attached[high, low] = value + score[low, high], value + score[high, low]
            for r in range(low, high):
                value = attached[low, r + 1] + complete[r + 1, high]
                if r == low or value > complete[low, high]:
                    complete[low, high], last_child[low, high] = value, r + 1
                value = attached[high, r] + complete[r, low]
                if r == low or value > complete[high, low]:
                    complete[high, low], last_child[high, low] = value, r
    h = 0
    for r in range(n):
        if score[n, r] + complete[r, 0] + complete[r, n - 1] > score[n, h] + complete[h, 0] + complete[h, n - 1]:
            h = r
    heads, spans = np.zeros(n, np.intp), [(h, 0), (h, n - 1)]
    while spans:
        h, r = spans.pop()
        if h != r:
            m = last_child[h, r]
            heads[m] = h + 1
            low, high = min(h, m), max(h, m)
            spans += [(m, r), (low, middle[low, high]), (high, middle[low, high] + 1)]
    return heads
