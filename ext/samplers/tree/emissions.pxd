"""Words given classes: p(w | k) = (n_kw + ρ) / (n_k + Vρ).

Nodes come in order of word type, so n_kw is one vector, for the current type. No word-by-class table exists.
"""

from arrays cimport doubles, int32_t, intp, zeros
from events cimport Events

cdef struct Emissions:
    int32_t *size  # n_k
    int32_t *of_word  # n_kw for the current word
    intp first, last  # the nodes of the current word
    double rho
    double *smoothing  # Vρ, with the V of the slot's tag


cdef inline Emissions new_emissions(list owner, const Events *events, call):
    cdef intp slots = len(call.slots.mass), node
    cdef int32_t *size = <int32_t *> zeros(owner, slots, sizeof(int32_t))
    for node in range(events.nodes):
        size[events.z[node]] += 1
    smoothing = call.events.emitted[call.slots.tag] * call.rho
    owner.append(smoothing)
    return Emissions(size, <int32_t *> zeros(owner, slots, sizeof(int32_t)), 0, 0, call.rho, doubles(smoothing))


cdef inline void turn_to(Emissions *emissions, const Events *events, intp node) noexcept nogil:
    """Make the word of `node` the current one. Nodes are visited in ascending order."""
    cdef intp other, first = node, last = node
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


cdef inline void count_word(Emissions *emissions, intp slot, int change) noexcept nogil:
    emissions.size[slot] += change
    emissions.of_word[slot] += change
