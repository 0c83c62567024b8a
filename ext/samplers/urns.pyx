"""A restricted Gibbs scan over Pólya urns: see allocation.py."""

from libc.math cimport exp, lgamma, log

from arrays cimport *

cnp.import_array()

cdef struct Urns:
    int64_t *start
    uint32_t *urn
    int32_t *repeats
    double *prior
    int8_t *sign
    double *counts  # (urns, side)


def scan(urns, order, opens, counts, sides, target, rng):
    """Deal each unit to side s with probability ∝ Π_urns ((n_s + prior)_repeats)^sign, or to its `target` if given.

    Returns the log probability of the result. A little noise lets any division be proposed, and so be merged.
    """
    cdef Urns u = Urns(int64s(urns.start), uint32s(urns.urn), int32s(urns.repeats), doubles(urns.prior), int8s(urns.sign), doubles(counts))
    cdef int64_t *units = int64s(order)
    cdef int64_t *first = int64s(opens)
    cdef int8_t *side = int8s(sides)
    cdef int8_t *wanted = NULL if target is None else int8s(target)
    cdef bitgen_t *bits = bit_generator(rng)
    cdef double log_q = 0, noise = 0.05 / max(len(order), 1), chance
    cdef intp group, unit
    for group in range(len(opens) - 1):
        for unit in units[first[group] : first[group + 1]]:
            if side[unit] >= 0:
                count(&u, unit, side[unit], -1)
        for unit in units[first[group] : first[group + 1]]:
            chance = noise + (1 - 2 * noise) / (1 + odds_of_first(&u, unit))
            side[unit] = wanted[unit] if wanted else random(bits) < chance
            log_q += log(chance if side[unit] else 1 - chance)
            count(&u, unit, side[unit], 1)
    return log_q


cdef inline void count(Urns *u, intp unit, intp side, int change) noexcept nogil:
    cdef intp entry
    for entry in range(u.start[unit], u.start[unit + 1]):
        u.counts[2 * u.urn[entry] + side] += change * u.repeats[entry]


cdef inline double odds_of_first(const Urns *u, intp unit) noexcept nogil:
    cdef double odds = 1, log_odds = 0, above, below
    cdef intp entry, urn, repeats, earlier
    for entry in range(u.start[unit], u.start[unit + 1]):
        urn, repeats = u.urn[entry], u.repeats[entry]
        above, below = u.counts[2 * urn] + u.prior[urn], u.counts[2 * urn + 1] + u.prior[urn]
        if u.sign[urn] < 0:
            above, below = below, above
        if repeats > 6:
            log_odds += lgamma(above + repeats) - lgamma(above) - lgamma(below + repeats) + lgamma(below)
        else:
            for earlier in range(repeats):
                odds *= (above + earlier) / (below + earlier)
        if not 1e-100 < odds < 1e100:
            odds, log_odds = 1, log_odds + log(odds)
    return exp(min(log_odds + log(odds), 700)) if log_odds else odds
