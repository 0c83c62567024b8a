"""Words given classes: p(w | k) = (n_kw + ρ) / (n_k + Vρ). Or items, by their own model's predictive.

Nodes come in order of word type, so the numerator is one vector, for the current type. No word-by-class table exists.
A token may emit its frame too, as in tree/emissions/frames.py.
"""

from libc.math cimport exp

from arrays cimport doubles, int32_t, intp, uint32_t, uint32s, zeros
from events cimport Events
from items cimport Items, count_item, log_item, view_items

cdef enum:
    _RANGE = 50  # nats by which a predictive may move before all are scaled anew

cdef struct Emissions:
    intp slots
    int32_t *size  # n_k
    double *of_word  # n_kw for the current word; or its predictive, over exp(`log_scale`)
    intp first, last  # the nodes of the current word
    double rho  # 0 for items
    double *smoothing  # Vρ, with the V of the slot's tag
    Items items
    double *statistics  # (slots + 1, as many as the items need); the last class stays empty
    intp item
    double log_scale
    bint is_stale
    uint32_t *frame  # of each node
    int32_t *frames  # (frames, slots) n_kf
    double *frame_prior
    double frame_mass  # Σa
    intp frame_copies


cdef inline Emissions new_emissions(list owner, const Events *events, call):
    cdef intp slots = len(call.slots.mass), node
    cdef Items items = view_items(call.events.items)
    smoothing = call.events.emitted[call.slots.tag] * call.rho
    owner.append(smoothing)
    cdef Emissions emissions = Emissions(
        slots, <int32_t *> zeros(owner, slots, sizeof(int32_t)), <double *> zeros(owner, slots, sizeof(double)), 0, 0,
        0 if items.values else call.rho, doubles(smoothing),
        items, <double *> zeros(owner, (slots + 1) * items.statistics, sizeof(double)), 0, 0, True,
        uint32s(call.events.frame), <int32_t *> zeros(owner, len(call.events.frame_prior) * slots, sizeof(int32_t)),
        doubles(call.events.frame_prior), call.events.frame_prior.sum(), call.events.frame_copies,
    )
    for node in range(events.nodes):
        emissions.size[events.z[node]] += 1
        emissions.frames[emissions.frame[node] * slots + events.z[node]] += 1
        if items.values:
            count_item(&items, emissions.statistics, events.z[node], events.word[node], 1)
    return emissions


cdef inline double denominator(const Emissions *emissions, intp slot) noexcept nogil:
    cdef double below = 1 if emissions.items.values else emissions.size[slot] + emissions.smoothing[slot]
    cdef intp copy
    for copy in range(emissions.frame_copies):
        below *= emissions.size[slot] + emissions.frame_mass
    return below


cdef inline void multiply_frame(const Emissions *emissions, intp node, intp low, intp count, double *weights) noexcept nogil:
    """By the numerators of the node's frame, for `count` classes from `low`."""
    cdef const int32_t *of_frame = emissions.frames + emissions.frame[node] * emissions.slots + low
    cdef double prior = emissions.frame_prior[emissions.frame[node]]
    cdef intp copy, k
    for copy in range(emissions.frame_copies):
        for k in range(count):
            weights[k] *= of_frame[k] + prior


cdef inline void turn_to(Emissions *emissions, const Events *events, intp node) noexcept nogil:
    """Make the word of `node` the current one. Nodes are visited in ascending order."""
    cdef intp other, first = node, last = node
    if emissions.items.values:
        emissions.is_stale |= emissions.item != events.word[node]
        emissions.item = events.word[node]
        return
    if node < emissions.last:
        return
    for other in range(emissions.first, emissions.last):
        emissions.of_word[events.z[other]] = 0
    while first > 0 and events.word[first - 1] == events.word[node]:
        first -= 1
    while last < events.nodes and events.word[last] == events.word[node]:
        last += 1
    for other in range(first, last):
        emissions.of_word[events.z[other]] += 1
    emissions.first, emissions.last = first, last


cdef inline void count_word(Emissions *emissions, intp node, intp slot, int change) noexcept nogil:
    """After a removal, `of_word` is ready for the conditional."""
    emissions.size[slot] += change
    if emissions.frame_copies:
        emissions.frames[emissions.frame[node] * emissions.slots + slot] += change
    if not emissions.items.values:
        emissions.of_word[slot] += change
        return
    count_item(&emissions.items, emissions.statistics, slot, emissions.item, change)
    cdef double old = emissions.of_word[slot], new
    if not emissions.is_stale:
        new = emissions.of_word[slot] = exp(log_item(&emissions.items, emissions.statistics, slot, emissions.item) - emissions.log_scale)
        emissions.is_stale = new > exp(_RANGE) or (old > exp(-_RANGE) and new < old * exp(-_RANGE))
    if emissions.is_stale and change < 0:
        _predict(emissions)


cdef inline void _predict(Emissions *emissions) noexcept nogil:
    cdef double empty = log_item(&emissions.items, emissions.statistics, emissions.slots, emissions.item)
    cdef intp slot
    emissions.log_scale, emissions.is_stale = empty, False
    for slot in range(emissions.slots):
        if emissions.size[slot]:
            emissions.of_word[slot] = log_item(&emissions.items, emissions.statistics, slot, emissions.item)
            emissions.log_scale = max(emissions.log_scale, emissions.of_word[slot])
    empty = exp(empty - emissions.log_scale)
    for slot in range(emissions.slots):
        emissions.of_word[slot] = exp(emissions.of_word[slot] - emissions.log_scale) if emissions.size[slot] else empty
