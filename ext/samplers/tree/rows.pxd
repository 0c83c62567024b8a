"""Sparse rows that only grow. A full row moves to a stretch twice as long."""

from arrays cimport intp, uint32_t, zeros

cdef enum:
    CELLS_AN_ENTRY = 4  # the most that doubling uses up

cdef struct Entry:
    uint32_t slot, record

cdef struct Row:
    uint32_t start, length, capacity

cdef struct Entries:
    Entry *cells
    intp used


cdef inline Entries new_entries(list owner, intp most):
    return Entries(<Entry *> zeros(owner, CELLS_AN_ENTRY * most, sizeof(Entry)), 0)


cdef inline void append(Entries *entries, Row *row, intp slot, intp record) noexcept nogil:
    cdef intp place
    if row.length == row.capacity:
        for place in range(row.length):
            entries.cells[entries.used + place] = entries.cells[row.start + place]
        row.start, row.capacity = entries.used, max(2, 2 * row.capacity)
        entries.used += row.capacity
    entries.cells[row.start + row.length] = Entry(slot, record)
    row.length += 1
