"""The moves that change which tokens of a word share a sense. They open and empty no class."""

from libc.math cimport INFINITY, exp, log

from arrays cimport bitgen_t, cnp, int64_t, intp, random, uint32_t, zeros
from events cimport Events
from index cimport room
from patterns cimport WILD
from slots cimport Sweep, view_sweep
from triples cimport CELL, CELLS_CONTEXT, RECORDS_PER_EVENT, count_cell, count_of, record_key, triple_counts
from type_model cimport TypeModel, count_all_events, find_cell, start_model
from word_types cimport WordTypes, count_spelling, log_emission

cnp.import_array()

cdef struct Model:
    TypeModel *by_type
    Events *events
    bitgen_t *rng
    intp most_senses, fewest_tokens
    double sense_cost, token_cost, sense_power
    intp word_type, senses  # the word in hand, and how many it has
    intp *uses  # (slots,) its tokens in each class
    intp *options  # (slots,) the classes that a token chooses among
    double *weights  # (slots,) by option
    uint32_t *dealt  # (nodes,) the tokens of a split or join, in the order of dealing
    uint32_t *before  # (nodes,) and their classes before it
    uint32_t *ready  # (events,) those of one token that have no other token lifted out
    int64_t *keys  # (events, 2) and their records


def sweep(call):
    """For each of some words, offer a split or a join, then redraw each token among the word's senses.

    With e over a token's events, counted in turn, and u_k the word's other tokens in class k, its weight is

        (u_k − d)^power / (θ + n_k) · Π_e (n_cell + αβ_o) / (n_context + α),

    where a new sense has its spelling and the prior's charge in place of the first factor.

    A split or join picks two tokens (Dahl and Newcomb, 2022). Their senses' tokens are lifted out and dealt again in
    random order: the first keeps its class, the second takes any that the word lacks, and each other one of those
    two. With W the product of the dealt tokens' total weights, the odds of the split are W(two senses) / W(one).
    """
    cdef list owner = []
    cdef TypeModel by_type
    cdef Sweep span = view_sweep(call)
    types = call.word_types
    start_model(&by_type, owner, call.events, types, call.state.z, call.slots, call.capacity)
    cdef intp slots = by_type.slots.count, nodes = by_type.events.nodes, events = by_type.events.count
    cdef Model m = Model(
        &by_type, &by_type.events, span.rng, types.most_senses, types.fewest_tokens, types.sense_cost, types.token_cost, types.sense_power,
        0, 0,
        <intp *> zeros(owner, slots, sizeof(intp)),
        <intp *> zeros(owner, slots, sizeof(intp)),
        span.weights,
        <uint32_t *> zeros(owner, nodes, sizeof(uint32_t)),
        <uint32_t *> zeros(owner, nodes, sizeof(uint32_t)),
        <uint32_t *> zeros(owner, events, sizeof(uint32_t)),
        <int64_t *> zeros(owner, 2 * events, sizeof(int64_t)),
    )
    with nogil:
        if count_all_events(&by_type):
            while span.reached < span.last and move_word(&m, by_type.types.type_of[span.reached]):
                span.reached = by_type.types.start[m.word_type + 1]
    return span.reached, triple_counts(&by_type.triples)


cdef bint move_word(Model *m, intp word_type) noexcept nogil:
    """False if the records might run out."""
    cdef intp first = m.by_type.types.start[word_type], last = m.by_type.types.start[word_type + 1], node, slot
    cdef intp events = 2 * (last - first) + m.events.headed[last] - m.events.headed[first], options = 0
    m.word_type, m.senses = word_type, 0
    if room(&m.by_type.triples.index) < 2 * RECORDS_PER_EVENT * events:
        return False
    for slot in m.events.z[first:last]:
        m.senses += m.uses[slot] == 0
        m.uses[slot] += 1
    if last - first >= m.fewest_tokens:
        split_or_join(m, first, last)
    if m.senses > 1:
        for slot in range(m.by_type.slots.count):
            m.options[options] = slot
            options += m.uses[slot] > 0
        for node in range(first, last):
            if m.uses[m.events.z[node]] > 1 and not m.by_type.types.seed[node]:
                lift(m, node)
                place(m, node, m.options[drawn(m, options, weigh(m, node, options))])
    for slot in m.events.z[first:last]:
        m.uses[slot] = 0
    return True


cdef void split_or_join(Model *m, intp first, intp last) noexcept nogil:
    cdef uint32_t *z = m.events.z
    cdef intp one = first + below(m, last - first), other = first + below(m, last - first - 1), count = 2, node, at
    other += other >= one
    cdef intp kept = z[one], second = z[other]
    cdef bint splits = kept == second
    if m.senses + splits > m.most_senses or (not splits and m.by_type.types.tokens[second] == m.uses[second]):
        return
    m.dealt[0], m.dealt[1] = one, other
    for node in range(first, last):
        if node != one and node != other and (z[node] == kept or z[node] == second):
            at = 2 + below(m, count - 1)
            m.dealt[count] = m.dealt[at]
            m.dealt[at], count = node, count + 1
    for at in range(count):
        m.before[at] = z[m.dealt[at]]

    # Lifting in reverse meets each token as dealing would. The move is taken if this ends below 0.
    cdef double log_odds = log(random(m.rng))
    cdef double log_total
    cdef intp options
    for at in range(count - 1, 0, -1):
        lift(m, m.dealt[at])
        log_odds += weigh(m, m.dealt[at], offer(m, at, kept, second, not splits))
    for at in range(1, count):
        options = offer(m, at, kept, z[other], splits)
        log_total = weigh(m, m.dealt[at], options)
        log_odds -= log_total
        if log_total == -INFINITY:
            break
        place(m, m.dealt[at], m.options[drawn(m, options, log_total)])
    if not log_odds < 0:
        for at in range(1, count):
            if z[m.dealt[at]] != m.before[at]:
                if z[m.dealt[at]] != WILD:
                    lift(m, m.dealt[at])
                place(m, m.dealt[at], m.before[at])


cdef inline intp below(Model *m, intp count) noexcept nogil:
    return <intp> (random(m.rng) * count)


cdef inline intp offer(Model *m, intp at, intp kept, intp second, bint is_split) noexcept nogil:
    """Fill in the options of the token that is dealt `at` this place, and return their number."""
    cdef intp tag = m.events.tag[m.dealt[0]], options = 0, slot
    if not is_split or at > 1:
        m.options[0], m.options[1] = kept, second
        return 1 + is_split
    for slot in range(m.by_type.slots.start[tag], m.by_type.slots.free[tag]):
        m.options[options] = slot
        options += m.by_type.types.tokens[slot] > 0 and m.uses[slot] == 0
    return options


cdef inline double weigh(Model *m, intp node, intp options) noexcept nogil:
    """Put each option's log weight in `weights`, and return the log of their total."""
    cdef intp events = find_ready(m, node), seed = m.by_type.types.seed[node], option, slot
    cdef double largest = -INFINITY, total = 0
    for option in range(options):
        slot = m.events.z[node] = m.options[option]
        m.weights[option] = log_events(m, events) + log_word(m, slot)
        if seed and m.by_type.types.class_seed[slot] != seed:
            m.weights[option] = -INFINITY
        largest = max(largest, m.weights[option])
    m.events.z[node] = WILD
    if options == 1 or largest == -INFINITY:
        return largest
    for option in range(options):
        total += exp(m.weights[option] - largest)
    return largest + log(total)


cdef inline intp drawn(Model *m, intp options, double log_total) noexcept nogil:
    cdef intp option, chosen = 0
    cdef double left = random(m.rng)
    for option in range(options * (options > 1)):
        if m.weights[option] > -INFINITY:
            chosen, left = option, left - exp(m.weights[option] - log_total)
            if left < 0:
                break
    return chosen


cdef inline double log_word(Model *m, intp slot) noexcept nogil:
    cdef WordTypes *types = &m.by_type.types
    cdef intp tokens = types.start[m.word_type + 1] - types.start[m.word_type]
    if m.uses[slot] == 0:
        return log_emission(types, m.word_type, 1, slot) - m.sense_cost - m.token_cost * tokens
    return m.sense_power * log(m.uses[slot] - types.discount) - log(types.theta + types.tokens[slot])


cdef inline double log_events(Model *m, intp events) noexcept nogil:
    cdef Events *e = m.events
    cdef intp place, event, earlier, outcome
    cdef double total = 0, product = 1, cell, context
    for place in range(events):
        event = m.ready[place]
        outcome = e.z[e.outcome[event]]
        m.keys[2 * place] = record_key(CELL, e.side[event], e.z[e.head[event]], e.z[e.previous[event]], outcome)
        m.keys[2 * place + 1] = record_key(CELLS_CONTEXT, e.side[event], e.z[e.head[event]], e.z[e.previous[event]], 0)
        cell = count_of(&m.by_type.triples, m.keys[2 * place]) + m.by_type.slots.mass[outcome]
        context = count_of(&m.by_type.triples, m.keys[2 * place + 1]) + m.by_type.slots.alpha
        for earlier in range(place):
            cell += m.keys[2 * earlier] == m.keys[2 * place]
            context += m.keys[2 * earlier + 1] == m.keys[2 * place + 1]
        product *= cell / context
        if product < 1e-150:
            total, product = total + log(product), 1
    return total + log(product)


cdef inline intp find_ready(Model *m, intp node) noexcept nogil:
    """An event is counted only while all its tokens have a class."""
    cdef Events *e = m.events
    cdef intp own = e.own[node], event, count = note_if_ready(m, node, own, 0)
    if own + 1 < e.count and e.previous[own + 1] == node:
        count = note_if_ready(m, node, own + 1, count)
    for event in range(e.headed[node], e.headed[node + 1]):
        count = note_if_ready(m, node, event, count)
    return count


cdef inline intp note_if_ready(Model *m, intp node, intp event, intp count) noexcept nogil:
    cdef Events *e = m.events
    if is_lifted(e, e.head[event], node) or is_lifted(e, e.previous[event], node) or is_lifted(e, e.outcome[event], node):
        return count
    m.ready[count] = event
    return count + 1


cdef inline bint is_lifted(const Events *e, intp other, intp node) noexcept nogil:
    return other != node and e.z[other] == WILD


cdef inline void lift(Model *m, intp node) noexcept nogil:
    count_token(m, node, -1)
    m.events.z[node] = WILD


cdef inline void place(Model *m, intp node, intp slot) noexcept nogil:
    m.events.z[node] = slot
    count_token(m, node, 1)


cdef inline void count_token(Model *m, intp node, int change) noexcept nogil:
    cdef intp slot = m.events.z[node], event
    for event in m.ready[: find_ready(m, node)]:
        if change > 0:
            find_cell(m.by_type, event)
        count_cell(&m.by_type.triples, m.by_type.cell[event], change)
    m.by_type.types.tokens[slot] += change
    m.uses[slot] += change
    if m.uses[slot] == (change > 0):
        count_spelling(&m.by_type.types, m.word_type, slot, change)
        m.senses += change
