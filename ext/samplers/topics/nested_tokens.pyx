"""The nested HDP's Gibbs step: each token draws the node at which its walk down the forest stops.

The word distributions φ are given, so documents are independent. A token weighs only the nodes that its document
visits, and under each of them one sum over all the rest, which is tabulated for every word.
"""

from arrays cimport *
from machine cimport *
from nested_terms cimport *
from streams cimport *

cnp.import_array()

cdef enum:
    UNASSIGNED = 0xFFFF
    AHEAD = 3

# A node that the document visits. Slot 0 stands above node 0.
cdef struct Slot:
    uint32_t node, up, first
    double mass, stopping, going, scale  # its node's
    double stopped, passed, stay, onward, leave

cdef struct Pass:
    Node *nodes
    Slot *slots
    double *running  # the sum of the weights, up to each slot
    intp count, used, depth
    double alpha, kappa
    float *gammas
    float *below
    int32_t *word
    int64_t *start
    uint16_t *z
    uint16_t *number
    int32_t *words  # the tally
    int32_t *short_visits
    int64_t *long_visits
    intp longest_short, listed


def redraw_documents(tokens, z, number, intp low, intp high, topics, uint64_t seed, tally):
    """Redraw these documents' tokens in place, whose nodes now have a new `number`. Returns the long visits listed."""
    cdef list owner = [topics.nodes.copy()]
    cdef intp count = len(topics.nodes), first = tokens.first_document
    cdef Pass p = Pass(
        view_nodes(owner[0]), <Slot *> zeros(owner, count + 1, sizeof(Slot)), <double *> zeros(owner, count + 1, 8),
        count, 1, topics.depth, topics.alpha, topics.kappa, floats(topics.gammas), floats(topics.below),
        int32s(tokens.word), int64s(tokens.start), uint16s(z), uint16s(number),
        int32s(tally.words), int32s(tally.short), int64s(tally.long), tally.short.shape[1] - 1, 0,
    )
    p.slots[0].leave = 1
    with nogil:
        redraw(&p, low, high, seed, first)
    return p.listed


cdef vectorised redraw(Pass *p, intp low, intp high, uint64_t seed, intp first_document) noexcept nogil:
    cdef intp d, i, k, at, ahead, last = p.start[high] - 1
    cdef uint64_t stream
    for d in range(low, high):
        stream = open_stream(seed, first_document + d)
        open_document(p, d)
        for i in range(p.start[d], p.start[d + 1]):
            k = p.z[i]
            if k != UNASSIGNED:
                if not p.nodes[k].scale:
                    continue
                add_walk(p, p.nodes[k].slot, -1)
            ahead = p.word[min(i + AHEAD, last)] * p.count
            at = draw_slot(p, &stream, p.word[i] * p.count, ahead)
            p.z[i] = p.slots[at].node
            prefetch(p.words + p.word[i] * p.count + p.z[i])
            add_walk(p, at, 1)
        close_document(p, d)


cdef inline void refresh(Slot *slot, double alpha, double kappa) noexcept nogil:
    """With n = stopped + passed, a walk enters with weight n + αβ, and stops with (stopped + κs) / (n + κ)."""
    cdef double through = slot.stopped + slot.passed, leaving = slot.passed + alpha
    cdef double share = (through + slot.mass) / ((through + kappa) * leaving)
    slot.stay = share * (leaving * (slot.stopped + slot.stopping) * slot.scale)
    slot.onward = share * (slot.passed + slot.going)


cdef inline void add_walk(Pass *p, intp at, double amount) noexcept nogil:
    """It always takes `depth` steps, as a loop whose length varied would be mispredicted. Spare ones hit slot 0."""
    cdef Slot *slot = p.slots + at
    cdef double alpha = p.alpha, kappa = p.kappa
    cdef intp level
    slot.stopped += amount
    refresh(slot, alpha, kappa)
    for level in range(p.depth):
        slot = p.slots + slot.up
        slot.passed += amount
        refresh(slot, alpha, kappa)


cdef inline intp slot_of(Pass *p, intp k) noexcept nogil:
    """Node k is given a slot if it has none, after any ancestors that lack one."""
    cdef Node *nodes = p.nodes
    cdef Node *node
    cdef intp top
    while not nodes[k].slot:
        top = k
        while top and not nodes[nodes[top].parent].slot:
            top = nodes[top].parent
        node = nodes + top
        p.slots[p.used] = Slot(top, nodes[node.parent].slot, node.first, node.mass, node.stopping, node.going, node.scale, 0, 0, 0, 0, 0)
        refresh(p.slots + p.used, p.alpha, p.kappa)
        node.slot = p.used
        p.used += 1
    return nodes[k].slot


cdef inline void open_document(Pass *p, intp d) noexcept nogil:
    cdef intp i, at
    p.used = 1
    slot_of(p, 0)
    for i in range(p.start[d], p.start[d + 1]):
        if p.z[i] != UNASSIGNED:
            p.z[i] = p.number[p.z[i]]
            at = slot_of(p, p.z[i])
            p.slots[at].stopped += 1
    for at in range(p.used - 1, 0, -1):
        refresh(p.slots + at, p.alpha, p.kappa)
        p.slots[p.slots[at].up].passed += p.slots[at].stopped + p.slots[at].passed


cdef inline void close_document(Pass *p, intp d) noexcept nogil:
    cdef intp i, at
    cdef Slot *slot
    for i in range(p.start[d], p.start[d + 1]):
        p.words[p.word[i] * p.count + p.z[i]] += 1
    for at in range(1, p.used):
        slot = p.slots + at
        count_visit(p, slot.node, <intp> (slot.stopped + slot.passed))
        count_visit(p, p.count + slot.node, <intp> slot.stopped)
        count_visit(p, 2 * p.count + slot.node, <intp> slot.passed)
        p.nodes[slot.node].slot = 0


cdef inline void count_visit(Pass *p, intp row, intp walks) noexcept nogil:
    if walks <= p.longest_short:
        p.short_visits[row * (p.longest_short + 1) + walks] += 1
    else:
        p.long_visits[2 * p.listed], p.long_visits[2 * p.listed + 1] = row, walks
        p.listed += 1


cdef inline intp draw_slot(Pass *p, uint64_t *stream, intp row, intp later_row) noexcept nogil:
    """p(z = k) ∝ φ_kw stop_dk Π over the edges p → c above k of go_dp (n_dc + αβ_c) / (n_dp + α).

    A slot's sum over its children counts those that have slots again, so a draw that lands on one is repeated.
    """
    cdef const float *gammas = p.gammas + row
    cdef const float *below = p.below + row
    cdef double *running = p.running
    cdef double total = 0, arriving, left
    cdef intp at, chosen, k
    cdef Slot *slot
    for at in range(1, p.used):
        slot = p.slots + at
        prefetch(p.gammas + later_row + slot.node)
        prefetch(p.below + later_row + slot.first)
        arriving = p.slots[slot.up].leave
        slot.leave = arriving * slot.onward
        total = running[at] = total + arriving * (slot.stay * gammas[slot.node] + slot.onward * below[slot.first])
    while True:
        left, chosen = uniform(stream) * total, 1
        for at in range(1, p.used - 1):
            chosen += running[at] <= left
        slot = p.slots + chosen
        if running[chosen] - left > slot.leave * below[slot.first]:
            return chosen
        k = descend(p, stream, slot.node, gammas, below)
        if k:
            return slot_of(p, k)


cdef inline intp descend(Pass *p, uint64_t *stream, intp k, const float *gammas, const float *below) noexcept nogil:
    """Where a new walk stops under node k, given its word. 0 if it enters a node that has a slot."""
    cdef Node *nodes = p.nodes
    cdef intp end, middle
    cdef double left
    while below[nodes[k].first] > 0:
        k, end = nodes[k].first, nodes[k].last
        left = uniform(stream) * below[k]
        while end - k > 1:
            middle = (k + end) // 2
            if below[middle] > left:
                k = middle
            else:
                end = middle
        if nodes[k].slot:
            break
        if k + 1 < nodes[nodes[k].parent].last:
            left -= below[k + 1]
        if left * p.kappa < nodes[k].mass * nodes[k].stopping * nodes[k].scale * gammas[k]:
            return k
    return 0
