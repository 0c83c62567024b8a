"""Inside–outside over projective trees in which each head draws its children outward (Eisner and Satta), and the best one.

A *node* is a word with one of its candidate tags, and a *state* is a node with one of that tag's subclasses. With d
the direction from head h to child m:

    open[h, j, t]      h with children on one side that reach word j, the last of them with tag t
    complete[d, j, h]  Σ_t open[h, j, t] stop(h, t)
    attached[h, m]     Σ_j Σ_t open[h, j, t] weight(h, t, m) complete[−d, next after j, m]
    open[h, j, t]      Σ_m with tag t: attached[h, m] complete[d, j, m]

`attached` is a matrix over the states of both, and the others are vectors. The outside pass is the inside pass
differentiated in reverse.
"""

import numpy as np

cimport cython
from libc.math cimport INFINITY, NAN, exp, log
from libc.stdlib cimport calloc, free
from libc.string cimport memset

from machine cimport vectorised

cdef enum:
    LEFT = 0
    RIGHT = 1
    BOUNDARY = 0

cdef double LIMIT = 1e200
cdef double PER_WORD = 20  # about the inverse of what a word weighs, so that few sentences need a second try at a scale


cdef inline void add_scaled(double *target, double scale, const double *source, Py_ssize_t n) noexcept nogil:
    cdef Py_ssize_t i
    for i in range(n):
        target[i] += scale * source[i]


cdef inline double dot(const double *a, const double *b, Py_ssize_t n) noexcept nogil:
    cdef double total = 0
    cdef Py_ssize_t i
    for i in range(n):
        total += a[i] * b[i]
    return total


@cython.final
cdef class Chart:
    """Some sentences under one grammar. `itree.parsing.lattice` describes the arguments, and is the only caller."""

    cdef const Py_ssize_t[::1] first_class, first_node, word, tag, first_state, first_arc, child
    cdef const Py_ssize_t[:, ::1] cell_range, cells
    cdef const Py_ssize_t[:, :, ::1] row
    cdef const float[::1, :] tag_weight
    cdef const float[:, :, :, ::1] subclass_weight
    cdef const double[:, ::1] arc_weight, cell_weight
    cdef const double[::1] emission, root_weight
    # A *slot* numbers the tags that one node's children may have, after the boundary's 0.
    cdef Py_ssize_t[::1] slots, slot_tag, slot_of_arc, slot_of_tag
    # Where a node's or an arc's items are in the pool. An item's derivative lies `half` further on.
    cdef Py_ssize_t[::1] open_at, words_at, attached_at
    cdef double[::1] log_partition, arcs, roots, states, reach, d_reach
    cdef double *pool
    cdef Py_ssize_t half, low, high, words, first_word, state_count
    cdef double per_word  # multiplies every arc, to keep long sentences within range

    def __init__(self, grammar, lattice, first_state, emission, root_weight):
        self.first_class, self.row = grammar.first_class, grammar.row
        self.tag_weight, self.subclass_weight = grammar.tag_weight, grammar.subclass_weight
        self.word, self.tag, self.child, self.arc_weight = lattice.word, lattice.tag, lattice.child, lattice.arc_weight
        self.cell_range, self.cells, self.cell_weight = lattice.head_words
        self.first_state, self.emission, self.root_weight = first_state, emission, root_weight
        nodes, arcs = len(lattice.word), len(lattice.child)
        self.first_node = np.searchsorted(lattice.word, lattice.starts)
        self.first_arc = np.searchsorted(lattice.head, np.arange(nodes + 1))
        self.slots, self.open_at, self.words_at = np.zeros((3, nodes), np.intp)
        self.slot_of_arc, self.attached_at = np.zeros((2, arcs), np.intp)
        self.slot_tag, self.slot_of_tag = np.zeros(nodes + arcs, np.intp), np.zeros(len(grammar.first_class), np.intp)
        self.log_partition, self.arcs = np.zeros(len(lattice.starts) - 1), np.zeros(arcs)
        self.roots, self.states = np.zeros(nodes), np.zeros(len(emission))
        self.reach, self.d_reach = np.zeros((2, np.diff(first_state).max()))

    def marginals(self):
        """Each sentence's log partition function, and the probabilities of the arcs, the roots and the states.

        If a sentence has no tree, or no scale keeps its weights within range, they are NaN and zeros.
        """
        cdef Py_ssize_t sentence
        with nogil:
            for sentence in range(self.log_partition.shape[0]):
                _fill(self, sentence)
                if not self.pool:
                    raise MemoryError
        return np.asarray(self.log_partition), np.asarray(self.arcs), np.asarray(self.roots), np.asarray(self.states)

    cdef void _sentence(self, Py_ssize_t sentence) noexcept nogil:
        cdef double total
        cdef int attempt
        self.low, self.high = self.first_node[sentence], self.first_node[sentence + 1]
        self._lay_out()
        self.per_word, self.log_partition[sentence] = PER_WORD, NAN
        for attempt in range(8):
            free(self.pool)
            self.pool = <double *>calloc(2 * self.half, sizeof(double))
            if not self.pool:
                return
            total = self._inside()
            if total:
                self._outside(total)
                self.log_partition[sentence] = log(total) - (self.words - 1) * log(self.per_word)
                return

    def __dealloc__(self):
        free(self.pool)

    cdef void _lay_out(self) noexcept nogil:
        cdef Py_ssize_t h, arc, tag, slot
        self.first_word = self.word[self.low]
        self.words = self.word[self.high - 1] + 1 - self.first_word
        self.state_count = self.first_state[self.high] - self.first_state[self.low]
        self.half = 2 * self.words * self.state_count
        for h in range(self.low, self.high):
            self.slots[h] = 1
            for arc in range(self.first_arc[h], self.first_arc[h + 1]):
                tag = self.tag[self.child[arc]]
                if not self.slot_of_tag[tag]:
                    self.slot_of_tag[tag], self.slot_tag[h + self.first_arc[h] + self.slots[h]] = self.slots[h], tag
                    self.slots[h] += 1
                self.slot_of_arc[arc], self.attached_at[arc] = self.slot_of_tag[tag], self.half
                self.half += self._size(h) * self._size(self.child[arc])
            for slot in range(self.slots[h]):
                self.slot_of_tag[self._slot_tag(h, slot)] = 0
            self.words_at[h] = self.half
            self.open_at[h] = self.half + 2 * self.slots[h] * (self.slots[h] + 1)
            self.half = self.open_at[h] + self.words * (self.slots[h] - 1) * self._size(h)

    cdef inline Py_ssize_t _size(self, Py_ssize_t node) noexcept nogil:
        return self.first_state[node + 1] - self.first_state[node]

    cdef inline Py_ssize_t _place(self, Py_ssize_t node) noexcept nogil:
        return self.word[node] - self.first_word

    cdef inline Py_ssize_t _slot_tag(self, Py_ssize_t h, Py_ssize_t slot) noexcept nogil:
        return self.slot_tag[h + self.first_arc[h] + slot]

    cdef inline double *_complete(self, int side, Py_ssize_t j, Py_ssize_t h) noexcept nogil:
        return self.pool + (side * self.words + j) * self.state_count + self.first_state[h] - self.first_state[self.low]

    cdef inline double *_open(self, Py_ssize_t h, Py_ssize_t j, Py_ssize_t slot) noexcept nogil:
        return self.pool + self.open_at[h] + (j * (self.slots[h] - 1) + slot - 1) * self._size(h)

    cdef inline double *_of_word(self, Py_ssize_t h, int side, Py_ssize_t before) noexcept nogil:
        """The head word's own weight for each slot's tag, and then the share that it leaves to its class."""
        return self.pool + self.words_at[h] + (side * self.slots[h] + before) * (self.slots[h] + 1)

    cdef void _look_up_word(self, Py_ssize_t h) noexcept nogil:
        cdef Py_ssize_t slot, cell, before, outcome
        cdef double *own
        for slot in range(self.slots[h]):
            self.slot_of_tag[self._slot_tag(h, slot)] = slot
            self._of_word(h, LEFT, slot)[self.slots[h]] = self._of_word(h, RIGHT, slot)[self.slots[h]] = 1
        for cell in range(self.cell_range[h, 0], self.cell_range[h, 1]):
            before, outcome = self.cells[cell, 1], self.cells[cell, 2]
            if before == BOUNDARY or self.slot_of_tag[before]:
                own = self._of_word(h, self.cells[cell, 0], self.slot_of_tag[before])
                own[self.slots[h]] = self.cell_weight[cell, 1]
                if outcome == BOUNDARY or self.slot_of_tag[outcome]:
                    own[self.slot_of_tag[outcome]] = self.cell_weight[cell, 0]
        for slot in range(self.slots[h]):
            self.slot_of_tag[self._slot_tag(h, slot)] = 0

    cdef inline void _draw(
        self, double *target, const double *source, Py_ssize_t h, int side, Py_ssize_t before, Py_ssize_t slot
    ) noexcept nogil:
        """target += source × p(the slot's tag, or the stop | each state of h, the previous child's slot)."""
        cdef Py_ssize_t i, row = self.row[side, self.tag[h], self._slot_tag(h, before)]
        cdef const float *of_class = &self.tag_weight[row, self._slot_tag(h, slot)]
        cdef double share = self._of_word(h, side, before)[self.slots[h]], own = self._of_word(h, side, before)[slot]
        for i in range(self._size(h)):
            target[i] += (source[i] if source else 1) * (share * of_class[i] + own)

    cdef bint _reach(self, Py_ssize_t h, int side, Py_ssize_t j, Py_ssize_t slot) noexcept nogil:
        """Sets `reach` to the weight of h's children up to j, with a next one in this slot. False if there are none."""
        cdef Py_ssize_t before
        cdef bint found = False
        for before in range(1, self.slots[h]):
            if self._open(h, j, before)[0]:  # a pruned item is zero throughout
                if not found:
                    memset(&self.reach[0], 0, self._size(h) * sizeof(double))
                self._draw(&self.reach[0], self._open(h, j, before), h, side, before, slot)
                found = True
        return found

    cdef void _attach(self, Py_ssize_t h, Py_ssize_t arc, int side, bint outside) noexcept nogil:
        cdef Py_ssize_t m = self.child[arc], slot = self.slot_of_arc[arc], step = 2 * side - 1, j = self._place(h) + step
        cdef Py_ssize_t kh = self._size(h), km = self._size(m), i, y, before, half = self.half
        cdef Py_ssize_t class_h = self.first_class[self.tag[h]], class_m = self.first_class[self.tag[m]]
        cdef double *item = self.pool + self.attached_at[arc] + outside * half
        cdef double *inner = self._complete(1 - side, j, m)
        cdef const double *emission = &self.emission[self.first_state[m]]
        cdef const float *subclass
        cdef double weight, later = self.arc_weight[arc, 1] * self.per_word

        # The inside pass sums over later children, weighs the sum, and adds the first child. The outside goes back.
        while not outside and j != self._place(m):
            if self._complete(1 - side, j + step, m)[0] and self._reach(h, side, j, slot):
                for i in range(kh):
                    add_scaled(item + i * km, self.reach[i], self._complete(1 - side, j + step, m), km)
            j += step
        memset(&self.reach[0], 0, kh * sizeof(double))
        self._draw(&self.reach[0], NULL, h, side, BOUNDARY, slot)
        for i in range(kh):
            weight = self.reach[i] * self.arc_weight[arc, 0] * self.per_word
            subclass = &self.subclass_weight[side, 0, class_h + i, class_m]
            for y in range(km if outside and inner[0] else 0):
                inner[half + y] += weight * subclass[y] * emission[y] * item[i * km + y]
            subclass = &self.subclass_weight[side, 1, class_h + i, class_m]
            for y in range(km):
                item[i * km + y] *= later * subclass[y] * emission[y]
            subclass = &self.subclass_weight[side, 0, class_h + i, class_m]
            for y in range(km if not outside and inner[0] else 0):
                item[i * km + y] += weight * subclass[y] * emission[y] * inner[y]
        while outside and j != self._place(m):
            inner = self._complete(1 - side, j + step, m)
            if inner[0] and self._reach(h, side, j, slot):
                for i in range(kh):
                    self.d_reach[i] = dot(item + i * km, inner, km)
                    add_scaled(inner + half, self.reach[i], item + i * km, km)
                for before in range(1, self.slots[h]):
                    if self._open(h, j, before)[0]:
                        self._draw(self._open(h, j, before) + half, &self.d_reach[0], h, side, before, slot)
            j += step

    cdef void _extend(self, Py_ssize_t h, Py_ssize_t arc, int side, Py_ssize_t j, bint outside) noexcept nogil:
        cdef Py_ssize_t m = self.child[arc], km = self._size(m), i, half = self.half
        cdef double *item = self.pool + self.attached_at[arc]
        cdef double *outer = self._complete(side, j, m)
        cdef double *opened = self._open(h, j, self.slot_of_arc[arc])
        for i in range(self._size(h) if outer[0] and item[0] else 0):
            if outside:
                add_scaled(item + half + i * km, opened[half + i], outer, km)
                add_scaled(outer + half, opened[half + i], item + i * km, km)
            else:
                opened[i] += dot(item + i * km, outer, km)

    cdef void _stop(self, Py_ssize_t h, int side, Py_ssize_t j, bint outside) noexcept nogil:
        cdef Py_ssize_t slot
        cdef double *complete = self._complete(side, j, h)
        for slot in range(1, self.slots[h]):
            if self._open(h, j, slot)[0] and outside:
                self._draw(self._open(h, j, slot) + self.half, complete + self.half, h, side, slot, BOUNDARY)
            elif self._open(h, j, slot)[0]:
                self._draw(complete, self._open(h, j, slot), h, side, slot, BOUNDARY)

    cdef double _span_width(self, Py_ssize_t width, bint outside) noexcept nogil:
        """All items whose two ends are `width` words apart. Returns the largest complete one."""
        cdef Py_ssize_t h, j, arc, away
        cdef int side
        cdef double largest = 0
        for h in range(self.low, self.high):
            for side in range(2 if self.slots[h] > 1 else 0):
                j = self._place(h) + (2 * side - 1) * width
                if not 0 <= j < self.words:
                    continue
                if outside:
                    self._stop(h, side, j, True)
                for arc in range(self.first_arc[h], self.first_arc[h + 1]):
                    away = (self.word[self.child[arc]] - self.word[h]) * (2 * side - 1)
                    if away == width and not outside:
                        self._attach(h, arc, side, False)
                    if 0 < away <= width:
                        self._extend(h, arc, side, j, outside)
                    if away == width and outside and self.pool[self.attached_at[arc]]:
                        self._count(h, arc)
                        self._attach(h, arc, side, True)
                if not outside:
                    self._stop(h, side, j, False)
                    largest = max(largest, self._complete(side, j, h)[0])
        return largest

    cdef void _count(self, Py_ssize_t h, Py_ssize_t arc) noexcept nogil:
        """The arc's probability, and its part of its child's states'."""
        cdef Py_ssize_t m = self.child[arc], km = self._size(m), i, y
        cdef double *item = self.pool + self.attached_at[arc]
        cdef double *states = &self.states[self.first_state[m]]
        cdef double p, total = 0
        for i in range(self._size(h)):
            for y in range(km):
                p = item[i * km + y] * item[self.half + i * km + y]
                states[y] += p
                total += p
        self.arcs[arc] = total

    cdef double _inside(self) noexcept nogil:
        """The total weight; or 0 if it left the safe range, in which case `per_word` now makes up for the drift."""
        cdef Py_ssize_t h, i, width, state, last = self.words - 1
        cdef int side
        cdef double largest, total = 0, drift = 0
        for h in range(self.low, self.high):
            self._look_up_word(h)
            for side in range(2):
                self._draw(self._complete(side, self._place(h), h), NULL, h, side, BOUNDARY, BOUNDARY)
        for width in range(1, self.words):
            largest = self._span_width(width, False)
            if largest > 0:
                drift = log(largest) / width
            if largest > LIMIT:
                break
        else:
            for i in range(self.state_count):
                state = self.first_state[self.low] + i
                largest = self._complete(LEFT, 0, self.low)[i] * self._complete(RIGHT, last, self.low)[i]
                total += self.root_weight[state] * self.emission[state] * largest
            if 1 / LIMIT < total < LIMIT:
                return total
            if 0 < total < INFINITY:
                drift = log(total) / self.words
        self.per_word *= exp(-drift)
        return 0

    cdef void _outside(self, double total) noexcept nogil:
        cdef Py_ssize_t m, i, width, state
        cdef double weight
        cdef double *left
        cdef double *right
        for m in range(self.low, self.high):
            left, right = self._complete(LEFT, 0, m), self._complete(RIGHT, self.words - 1, m)
            for i in range(self._size(m)):
                state = self.first_state[m] + i
                weight = self.root_weight[state] * self.emission[state] / total
                left[self.half + i], right[self.half + i] = weight * right[i], weight * left[i]
                self.states[state] = weight * left[i] * right[i]
                self.roots[m] += self.states[state]
        for width in range(self.words - 1, 0, -1):
            self._span_width(width, True)


cdef vectorised _fill(Chart chart, Py_ssize_t sentence) noexcept nogil:
    chart._sentence(sentence)


def best_projective_tree(const double[:, ::1] score):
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
