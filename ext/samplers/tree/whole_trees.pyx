"""Draws all classes of a tree at once, given π and φ, for independent children and for sequences."""

import numpy as np

from arrays cimport cnp, doubles, int64_t, int64s, intp, uint32_t, uint32s, zeros
from events cimport Events, view_events
from machine cimport vectorised
from weights cimport draw, rescale

cnp.import_array()

cdef struct Model:
    uint32_t *word  # (nodes,), like the next three
    uint32_t *parent
    uint32_t *side
    uint32_t *z
    bint sequence
    intp width  # of every vector over classes: whole blocks, with the boundary first
    int64_t *order
    double *by_head  # (side, head, outcome) π
    double *by_outcome  # (side, outcome, head)
    double *emitted  # (words, class) φ, and in a tree times the class's two stops
    double *rank  # (nodes,)
    double *least_rank  # (class,)
    double *uniform  # (nodes,)
    uint32_t *place  # (nodes,) in `order`
    double *inside  # (nodes in hand + 1, class); the last row is for working in


def count_pairs(events, z, intp width, intp first, intp last):
    """n[side, head's class, outcome] for a range of events."""
    cdef Events e = view_events(events, z)
    result = np.zeros((2, width, width), np.int64)
    cdef int64_t *counts = int64s(result)
    cdef intp event
    with nogil:
        for event in range(first, last):
            counts[(e.side[event] * width + e.z[e.head[event]]) * width + e.z[e.outcome[event]]] += 1
    return result


def redraw(trees, z, drawn, intp first, intp last):
    """Redraw the nodes `trees.order[first:last]`, which are whole trees, each with its heads before their children.

    Going up, inside_t(k) = φ_k(w_t) π_k(stops) Π_children Σ_j π_k(j) inside_child(j). Going down, a node with a head
    of class h takes k with probability ∝ π_h(k) inside_t(k). A node may not take a class whose least rank is above its
    own, and the node that has that rank keeps its class.
    """
    cdef list owner = []
    cdef intp width = drawn.pi.shape[1]
    by_outcome = np.ascontiguousarray(drawn.pi.transpose(0, 2, 1))
    cdef Model m = Model(
        uint32s(trees.word), uint32s(trees.parent), uint32s(trees.side), uint32s(z), trees.sequence, width,
        int64s(trees.order), doubles(drawn.pi), doubles(by_outcome), doubles(drawn.emitted),
        doubles(drawn.rank), doubles(drawn.least_rank), doubles(drawn.uniform), uint32s(trees.place),
        <double *> zeros(owner, (trees.longest + 1) * width, sizeof(double)),
    )
    cdef intp nodes = len(trees.word), longest = trees.longest, start = first, stop
    with nogil:
        while start < last:
            stop = start + 1
            while stop < last and m.parent[m.order[stop]] != nodes:
                stop += 1
            redraw_tree(&m, start, stop, m.inside + longest * width)
            start = stop


cdef vectorised redraw_tree(Model *m, intp start, intp stop, double *work) noexcept nogil:
    cdef intp width = m.width, at, node, k, j
    cdef double *own
    cdef double *above
    cdef const double *row
    cdef double rank
    for at in range(start, stop):
        node, own = m.order[at], m.inside + (at - start) * width
        row, rank = m.emitted + m.word[node] * width, m.rank[node]
        for k in range(width):
            own[k] = row[k] * (rank > m.least_rank[k])
        if rank == m.least_rank[m.z[node]]:
            for k in range(width):
                own[k] = k == m.z[node]
    if m.sequence:  # only its last node stops
        for k in range(width):
            m.inside[(stop - 1 - start) * width + k] *= m.by_outcome[k]
    for at in range(stop - 1, start, -1):
        node, own = m.order[at], m.inside + (at - start) * width
        above = m.inside + (m.place[m.parent[node]] - start) * width
        for k in range(width):
            work[k] = 0
        for j in range(1, width):
            if own[j]:
                row = m.by_outcome + (m.side[node] * width + j) * width
                for k in range(width):
                    work[k] += own[j] * row[k]
        for k in range(width):
            above[k] *= work[k]
        rescale(above, width)
    for at in range(start, stop):
        node, own = m.order[at], m.inside + (at - start) * width
        row = m.by_head + (m.side[node] * width + m.z[m.parent[node]]) * width
        for k in range(width):
            work[k] = row[k] * own[k]
        m.z[node] = draw(work, width, m.uniform[node])
