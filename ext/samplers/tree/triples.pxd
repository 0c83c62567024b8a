"""Sparse counts of events with a head, a previous sibling and an outcome, readable along any of the three.

Three kinds of *record* share one index. A cell counts one (side, head, previous, outcome), and a context counts one
(side, head, previous). A row lists the cells or contexts that differ in one class only, within one tag. Records are
never removed: a zero count is harmless, and each sweep starts afresh.
"""

from arrays cimport int32_t, int64_t, int64s, intp, new_int64s, uint32_t, zeros
from events cimport CLASS_BITS, CLASS_MASK
from index cimport Index, find, intern, new_index
from rows cimport Entries, Row, append, new_entries

cdef enum:  # a record's links: the rows that it stands in, and a cell's context
    ALONG_HEAD, ALONG_PREVIOUS, ALONG_OUTCOME, CONTEXT

cdef enum:  # kinds of record; a row's kind also tells its axis
    CELL = 0
    CELLS_CONTEXT = 1
    _CELL_ROW = 2
    _CONTEXT_ROW = 5

cdef enum:
    RECORDS_PER_EVENT = 7  # the most that counting one event can add

cdef union Record:
    uint32_t links[4]
    Row row

cdef struct Triples:
    Index index
    int32_t *counts
    Record *records
    Entries entries
    int64_t *tag  # of each slot


cdef inline Triples new_triples(list owner, intp capacity, int64_t *tag):
    cdef Triples triples
    triples.index = new_index(owner, capacity)
    triples.counts = <int32_t *> zeros(owner, capacity, sizeof(int32_t))
    triples.tag = tag
    triples.records = <Record *> zeros(owner, capacity, sizeof(Record))
    triples.entries = new_entries(owner, 3 * capacity)  # a record stands in three rows at most
    return triples


cdef inline int64_t record_key(int64_t kind, int64_t side, int64_t head, int64_t previous, int64_t outcome) noexcept nogil:
    """The kind in 3 bits, the side in 3, and each class in `CLASS_BITS`."""
    return ((((kind * 8 + side << CLASS_BITS) + head) << CLASS_BITS) + previous << CLASS_BITS) + outcome


cdef inline (intp, intp, intp) key_classes(int64_t key) noexcept nogil:
    return key >> 2 * CLASS_BITS & CLASS_MASK, key >> CLASS_BITS & CLASS_MASK, key & CLASS_MASK


cdef inline bint is_cell(int64_t key) noexcept nogil:
    return key >> (3 * CLASS_BITS + 3) == CELL


cdef inline int32_t count_of(const Triples *triples, int64_t key) noexcept nogil:
    return triples.counts[find(&triples.index, key)]


cdef inline intp context_of(const Triples *triples, intp cell) noexcept nogil:
    return triples.records[cell].links[<intp> CONTEXT]


cdef inline Row *row_of(const Triples *triples, intp record, intp along) noexcept nogil:
    """The records that differ from this one only along the given axis."""
    return &triples.records[triples.records[record].links[along]].row


cdef inline void count_cell(Triples *triples, intp cell, int change) noexcept nogil:
    triples.counts[cell] += change
    triples.counts[context_of(triples, cell)] += change


cdef inline void _enter(Triples *triples, intp record, intp kind, intp axes, intp side, const intp *classes) noexcept nogil:
    """Enter `record` in its row along each of the first `axes` axes."""
    cdef intp along, tag
    for along in range(axes):
        if classes[along] == 0:  # the boundary is never a candidate
            continue
        tag = triples.tag[classes[along]]
        triples.records[record].links[along] = intern(&triples.index, record_key(
            kind + along,
            side,
            tag if along == ALONG_HEAD else classes[0],
            tag if along == ALONG_PREVIOUS else classes[1],
            tag if along == ALONG_OUTCOME else classes[2],
        ))
        append(&triples.entries, row_of(triples, record, along), classes[along], record)


cdef inline intp cell_of(Triples *triples, intp side, intp head, intp previous, intp outcome) noexcept nogil:
    """The cell of this event, made if it is new."""
    cdef intp known = triples.index.size, context
    cdef intp cell = intern(&triples.index, record_key(CELL, side, head, previous, outcome))
    cdef intp classes[3]
    if cell >= known:
        context = intern(&triples.index, record_key(CELLS_CONTEXT, side, head, previous, 0))
        triples.records[cell].links[<intp> CONTEXT] = context
        classes[0], classes[1], classes[2] = head, previous, outcome
        _enter(triples, cell, _CELL_ROW, 3, side, classes)
        if context >= known:
            classes[2] = 0
            _enter(triples, context, _CONTEXT_ROW, 2, side, classes)
    return cell


cdef inline tuple triple_counts(const Triples *triples):
    """The fields of `Counts`."""
    cdef intp size = triples.index.size, cells = 0, contexts = 0, record
    found = new_int64s(size), new_int64s(size), new_int64s(size)
    cdef int64_t *cell = int64s(found[0])
    cdef int64_t *outcome = int64s(found[1])
    cdef int64_t *context = int64s(found[2])
    for record in range(1, size):
        if triples.counts[record] and is_cell(triples.index.keys[record]):
            cell[cells], outcome[cells] = triples.counts[record], triples.index.keys[record] & CLASS_MASK
            cells += 1
        elif triples.counts[record]:
            context[contexts] = triples.counts[record]
            contexts += 1
    return found[0][:cells], found[1][:cells], found[2][:contexts]
