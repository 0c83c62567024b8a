"""What merging two classes of the model by type would gain."""

import numpy as np

from libc.math cimport lgamma
from libc.string cimport memcpy

from arrays cimport cnp, doubles, int32_t, int64_t, int64s, intp, zeros
from events cimport CLASS_BITS
from patterns cimport WILD, new_patterns, replaced, tally, weigh_block
from slots cimport candidates
from triples cimport RECORDS_PER_EVENT, count_cell, is_cell, key_classes
from type_model cimport TypeModel, count_all_events, start_model
from word_types cimport WordTypes


cnp.import_array()


def merge_gains(events, word_types, z, slots, intp classes):
    """The change in the log joint if slot k joined slot j, at [k, j], with β held fixed; −∞ across tags or seeds.

    A whole class moves as a sense does, whose events are the cells that name it. Senses of one word count as apart.
    """
    cdef list owner = []
    cdef TypeModel m
    cdef intp most_cells = min(len(events.head), 2 * int(classes) ** 3), low, high, k, j, cell, head, previous, outcome
    start_model(&m, owner, events, word_types, z, slots, (most_cells + 2) * RECORDS_PER_EVENT)
    count_all_events(&m)
    cdef intp records = m.triples.index.size, count = m.slots.count
    cdef int32_t *saved = <int32_t *> zeros(owner, records, sizeof(int32_t))
    memcpy(saved, m.triples.counts, records * sizeof(int32_t))
    cdef int64_t key
    cells = np.array([cell for cell in range(1, records) if saved[cell] and is_cell(m.triples.index.keys[cell])], np.int64)
    m.patterns, result = new_patterns(owner, &m.triples, &m.slots, len(cells)), np.full((count, count), -np.inf)
    cdef double *gains = doubles(result)
    cdef double *log_events = m.patterns.log_weights
    cdef int64_t *filled = int64s(cells)
    for k in range(1, count):
        if not m.slots.mass[k]:
            continue
        for cell in filled[: len(cells)]:
            key = replaced(m.triples.index.keys[cell], k, WILD)
            if key != m.triples.index.keys[cell]:
                head, previous, outcome = key_classes(key)
                tally(&m.patterns, cell, saved[cell], key >> 3 * CLASS_BITS, head, previous, outcome)
                count_cell(&m.triples, cell, -saved[cell])
        low, high = candidates(&m.slots, m.slots.tag[k])
        weigh_block(&m.patterns, low, high)
        memcpy(m.triples.counts, saved, records * sizeof(int32_t))
        for j in range(low, high):
            if j != k and m.slots.mass[j] and not (m.types.class_seed[j] and m.types.class_seed[k]):
                gains[k * count + j] = log_events[j] - log_events[k] + emission_gain(&m.types, k, j)
    return result


cdef inline double pooled(double prior, intp first, intp second) noexcept nogil:
    """log (prior)_{first + second} − log (prior)_first − log (prior)_second."""
    if first == 0 or second == 0:
        return 0
    return lgamma(prior + first + second) + lgamma(prior) - lgamma(prior + first) - lgamma(prior + second)


cdef double emission_gain(const WordTypes *w, intp k, intp j) noexcept nogil:
    cdef double gain = -pooled(w.theta, w.tokens[k], w.tokens[j])
    cdef intp value
    gain -= w.features * pooled(w.spelling_concentration, w.senses[k], w.senses[j])
    if w.discount:
        gain += pooled(w.theta / w.discount, w.senses[k], w.senses[j])
    for value in range(w.values):
        gain += pooled(w.prior[value], w.spelled[value * w.slots + k], w.spelled[value * w.slots + j])
    return gain
