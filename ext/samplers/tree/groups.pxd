"""Items in groups that grow and shrink, so that adding, removing and drawing a member take constant time."""

from arrays cimport intp, uint32_t, zeros
from rows cimport CELLS_AN_ENTRY, Row

cdef struct Groups:
    Row *rows  # each group's stretch of `cells`
    uint32_t *place  # of each item in its group
    uint32_t *cells
    intp items, used


cdef inline Groups new_groups(list owner, intp groups, intp items):
    """With the cells to place every item three times."""
    cdef Row *rows = <Row *> zeros(owner, groups, sizeof(Row))
    return Groups(
        rows,
        <uint32_t *> zeros(owner, items, sizeof(uint32_t)),
        <uint32_t *> zeros(owner, 3 * CELLS_AN_ENTRY * items, sizeof(uint32_t)),
        items,
        0,
    )


cdef inline bint can_place_all(const Groups *groups) noexcept nogil:
    return groups.used <= 2 * CELLS_AN_ENTRY * groups.items


cdef inline void add_member(Groups *groups, intp group, intp item) noexcept nogil:
    cdef Row *row = groups.rows + group
    cdef intp place
    if row.length == row.capacity:
        for place in range(row.length):
            groups.cells[groups.used + place] = groups.cells[row.start + place]
        row.start, row.capacity = groups.used, max(2 * row.length, 1)
        groups.used += row.capacity
    groups.cells[row.start + row.length], groups.place[item] = item, row.length
    row.length += 1


cdef inline void remove_member(Groups *groups, intp group, intp item) noexcept nogil:
    cdef Row *row = groups.rows + group
    row.length -= 1
    cdef intp last = groups.cells[row.start + row.length]
    groups.cells[row.start + groups.place[item]], groups.place[last] = last, groups.place[item]


cdef inline intp any_member(const Groups *groups, intp group, double uniform) noexcept nogil:
    return groups.cells[groups.rows[group].start + <intp> (uniform * groups.rows[group].length)]
