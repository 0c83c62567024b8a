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
    DESKS = 4

# A node that the document visits. Slot 0 stands above node 0.
cdef struct Slot:
    uint32_t node, up, first
    double mass, stopping, going, scale  # its node's
    double stopped, passed, leave, running

# A document that is being redrawn.
cdef struct Desk:
    intp document, token, end
    uint64_t stream
    Slot *slots
    intp used, chosen
    uint16_t *slot_of  # each node's, or 0

cdef struct Pass:
    Node *nodes
    intp count, depth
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
    uint64_t seed
    intp first_document, next_document, last_document


def redraw_documents(tokens, z, number, intp low, intp high, topics, uint64_t seed, tally):
    """Redraw these documents' tokens in place, whose nodes now have a new `number`. Returns the long visits listed."""
    cdef list owner = []
    cdef intp count = len(topics.nodes), each
    cdef Pass p = Pass(
        view_nodes(topics.nodes), count, topics.depth, topics.alpha, topics.kappa,
        floats(topics.gammas), floats(topics.below), int32s(tokens.word), int64s(tokens.start), uint16s(z),
        uint16s(number), int32s(tally.words), int32s(tally.short), int64s(tally.long), tally.short.shape[1] - 1, 0,
        seed, tokens.first_document, low, high,
    )
    cdef Desk desks[DESKS]
    for each in range(DESKS):
        desks[each].slots = <Slot *> zeros(owner, count + 1, sizeof(Slot))
        desks[each].slot_of, desks[each].slots[0].leave = <uint16_t *> zeros(owner, count, 2), 1
    with nogil:
        redraw(&p, desks)
    return p.listed


cdef void redraw(Pass *p, Desk *desks) noexcept nogil:
    """Each step of a token waits for the one before. So several documents take turns, and their waits overlap."""
    cdef intp busy = 0, each
    while busy < DESKS and take_document(p, desks + busy):
        busy += 1
    while busy:
        for each in range(busy):
            lift_token(p, desks + each)
        for each in range(busy):
            weigh_slots(p, desks + each)
        for each in range(busy):
            desks[each].chosen = draw_slot(p, desks + each)
        for each in range(busy):
            place_token(p, desks + each)
        for each in reversed(range(busy)):
            if not find_token(p, desks + each) and not take_document(p, desks + each):
                busy -= 1
                desks[each] = desks[busy]


cdef inline bint take_document(Pass *p, Desk *desk) noexcept nogil:
    """The next that has a token to move, if any has."""
    while p.next_document < p.last_document:
        open_document(p, desk, p.next_document)
        p.next_document += 1
        if find_token(p, desk):
            return True
    return False


cdef inline bint find_token(Pass *p, Desk *desk) noexcept nogil:
    """The next that may move. If there is none, the document is closed."""
    while desk.token < desk.end:
        if p.z[desk.token] == UNASSIGNED or p.nodes[p.z[desk.token]].scale:
            return True
        desk.token += 1
    close_document(p, desk)
    return False


cdef inline void lift_token(Pass *p, Desk *desk) noexcept nogil:
    if p.z[desk.token] != UNASSIGNED:
        add_walk(p, desk.slots, desk.slot_of[p.z[desk.token]], -1)


cdef inline void place_token(Pass *p, Desk *desk) noexcept nogil:
    p.z[desk.token] = desk.slots[desk.chosen].node
    prefetch(p.words + p.word[desk.token] * p.count + p.z[desk.token])
    add_walk(p, desk.slots, desk.chosen, 1)
    desk.token += 1


cdef inline void add_walk(Pass *p, Slot *slots, intp at, double amount) noexcept nogil:
    """It always takes `depth` steps, as a loop whose length varied would be mispredicted. Spare ones hit slot 0."""
    cdef Slot *slot = slots + at
    cdef intp level
    slot.stopped += amount
    for level in range(p.depth):
        slot = slots + slot.up
        slot.passed += amount


cdef inline intp slot_for(Pass *p, Desk *desk, intp k) noexcept nogil:
    """Node k is given a slot if it has none, after any ancestors that lack one."""
    cdef Node *node
    cdef intp top
    while not desk.slot_of[k]:
        top = k
        while top and not desk.slot_of[p.nodes[top].parent]:
            top = p.nodes[top].parent
        node = p.nodes + top
        desk.slots[desk.used] = Slot(
            top, desk.slot_of[node.parent], node.first, node.mass, node.stopping, node.going, node.scale, 0, 0, 0, 0
        )
        desk.slot_of[top] = desk.used
        desk.used += 1
    return desk.slot_of[k]


cdef inline void open_document(Pass *p, Desk *desk, intp document) noexcept nogil:
    cdef Slot *slots = desk.slots
    cdef intp i, at
    desk.document, desk.token, desk.end = document, p.start[document], p.start[document + 1]
    desk.stream, desk.used = open_stream(p.seed, p.first_document + document), 1
    slot_for(p, desk, 0)
    for i in range(desk.token, desk.end):
        if p.z[i] != UNASSIGNED:
            p.z[i] = p.number[p.z[i]]
            at = slot_for(p, desk, p.z[i])
            slots[at].stopped += 1
    for at in range(desk.used - 1, 0, -1):
        slots[slots[at].up].passed += slots[at].stopped + slots[at].passed


cdef inline void close_document(Pass *p, Desk *desk) noexcept nogil:
    cdef intp i, at
    cdef Slot *slot
    for i in range(p.start[desk.document], desk.end):
        p.words[p.word[i] * p.count + p.z[i]] += 1
    for at in range(1, desk.used):
        slot = desk.slots + at
        count_visit(p, slot.node, <intp> (slot.stopped + slot.passed))
        count_visit(p, p.count + slot.node, <intp> slot.stopped)
        count_visit(p, 2 * p.count + slot.node, <intp> slot.passed)
        desk.slot_of[slot.node] = 0


cdef inline void count_visit(Pass *p, intp row, intp walks) noexcept nogil:
    if walks <= p.longest_short:
        p.short_visits[row * (p.longest_short + 1) + walks] += 1
    else:
        p.long_visits[2 * p.listed], p.long_visits[2 * p.listed + 1] = row, walks
        p.listed += 1


cdef inline void weigh_slots(Pass *p, Desk *desk) noexcept nogil:
    """p(z = k) ∝ φ_kw stop_dk Π over the edges p → c above k of go_dp (n_dc + αβ_c) / (n_dp + α).

    With n = stopped + passed, a walk enters a node with weight n + αβ, and stops with (stopped + κs) / (n + κ).
    """
    cdef intp row = p.word[desk.token] * p.count, next_row = p.word[min(desk.token + 2, desk.end - 1)] * p.count, at
    cdef double total = 0, alpha = p.alpha, kappa = p.kappa, through, leaving, share, stay
    cdef Slot *slot
    for at in range(1, desk.used):
        slot = desk.slots + at
        prefetch(p.gammas + next_row + slot.node)
        prefetch(p.below + next_row + slot.first)
        through, leaving = slot.stopped + slot.passed, slot.passed + alpha
        share = desk.slots[slot.up].leave * ((through + slot.mass) / ((through + kappa) * leaving))
        stay, slot.leave = leaving * (slot.stopped + slot.stopping) * slot.scale, share * (slot.passed + slot.going)
        total += share * stay * p.gammas[row + slot.node] + slot.leave * p.below[row + slot.first]
        slot.running = total


cdef inline intp draw_slot(Pass *p, Desk *desk) noexcept nogil:
    """A slot's sum over its children counts those that have slots again, so a draw that lands on one is repeated."""
    cdef intp row = p.word[desk.token] * p.count, at, chosen, k
    cdef Slot *slots = desk.slots
    cdef double left
    while True:
        left, chosen = uniform(&desk.stream) * slots[desk.used - 1].running, 1
        for at in range(1, desk.used - 1):
            chosen += slots[at].running <= left
        if slots[chosen].running - left > slots[chosen].leave * p.below[row + slots[chosen].first]:
            return chosen
        k = descend(p, desk, slots[chosen].node, p.gammas + row, p.below + row)
        if k:
            return slot_for(p, desk, k)


cdef inline intp descend(Pass *p, Desk *desk, intp k, const float *gammas, const float *below) noexcept nogil:
    """Where a new walk stops under node k, given its word. 0 if it enters a node that has a slot."""
    cdef Node *nodes = p.nodes
    cdef intp end, middle
    cdef double left
    while below[nodes[k].first] > 0:
        k, end = nodes[k].first, nodes[k].last
        left = uniform(&desk.stream) * below[k]
        while end - k > 1:
            middle = (k + end) // 2
            if below[middle] > left:
                k = middle
            else:
                end = middle
        if desk.slot_of[k]:
            break
        if k + 1 < nodes[nodes[k].parent].last:
            left -= below[k + 1]
        if left * p.kappa < nodes[k].mass * nodes[k].stopping * nodes[k].scale * gammas[k]:
            return k
    return 0
