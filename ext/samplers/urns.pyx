"""Draws from Pólya urns: their probability, and a restricted Gibbs scan over them (see allocation.py)."""

import numpy as np

from libc.math cimport exp, lgamma, log

from arrays cimport (
    bit_generator, bitgen_t, cnp, doubles, int32_t, int32s, int64_t, int64s, int8_t, int8s, intp, random, uint32_t,
    uint32s, zeros,
)
from items cimport Items, count_item, log_item, view_items
from index cimport Index, intern, new_index


cnp.import_array()

cdef struct Urns:
    int64_t *start
    uint32_t *urn
    int32_t *repeats
    double *prior
    int8_t *sign
    double *counts  # (urns, side)
    Items items  # if the units emit any: one each
    double *statistics  # of the two sides; they follow the counts


def log_draws(urns, prior):
    """log Π_urns (prior)_count, from each draw's urn, which is any whole number, and one prior or each draw's."""
    cdef list owner = [np.ascontiguousarray(urns, np.int64), np.ascontiguousarray(prior, float)]
    cdef int64_t *urn = int64s(owner[0])
    cdef double *priors = doubles(owner[1])
    cdef intp draws = owner[0].size, step = owner[1].size > 1, draw, number
    cdef Index index = new_index(owner, draws + 1)
    cdef int32_t *earlier = <int32_t *> zeros(owner, draws + 1, sizeof(int32_t))
    cdef double total = 0, product = 1, factor
    for draw in range(draws):
        number = intern(&index, urn[draw])
        factor = priors[step * draw] + earlier[number]
        earlier[number] += 1
        if factor > 1e-100 and 1e-100 < product < 1e100:  # a product is much cheaper than a logarithm
            product *= factor
        else:
            total, product = total + log(product) + log(factor), 1
    return total + log(product)


def number_urns(urns):
    """Each draw's urn, numbered from 0; and how many there are."""
    cdef list owner = [np.ascontiguousarray(urns, np.int64)]
    numbers = np.empty(len(urns), np.uint32)
    cdef int64_t *urn = int64s(owner[0])
    cdef uint32_t *number = uint32s(numbers)
    cdef Index index = new_index(owner, len(urns) + 1)
    cdef intp draw
    for draw in range(len(urns)):
        number[draw] = intern(&index, urn[draw]) - 1
    return numbers, index.size - 1


def by_unit(units, urns, intp unit_count, intp urn_count):
    """From each draw's unit and urn, the `start`, `urn` and `repeats` of `Urns`."""
    cdef list owner = []
    cdef intp draws = len(urns), draw, entries = 0, each
    result = np.zeros(unit_count + 1, np.int64), np.empty(draws, np.uint32), np.zeros(draws, np.int32)
    cdef int64_t *unit = int64s(units)
    cdef uint32_t *drawn = uint32s(urns)
    cdef int64_t *start = int64s(result[0])
    cdef uint32_t *urn = uint32s(result[1])
    cdef int32_t *repeats = int32s(result[2])
    # Both hold one more than a place, so that 0 is none.
    cdef intp *last_draw = <intp *> zeros(owner, unit_count, sizeof(intp))
    cdef intp *entry = <intp *> zeros(owner, urn_count, sizeof(intp))
    cdef intp *draw_before = <intp *> zeros(owner, draws, sizeof(intp))
    for draw in range(draws):
        draw_before[draw], last_draw[unit[draw]] = last_draw[unit[draw]], draw + 1
    for each in range(unit_count):
        draw = last_draw[each] - 1
        while draw >= 0:
            if entry[drawn[draw]] <= start[each]:
                urn[entries], entry[drawn[draw]] = drawn[draw], entries + 1
                entries += 1
            repeats[entry[drawn[draw]] - 1] += 1
            draw = draw_before[draw] - 1
        start[each + 1] = entries
    return result[0], result[1][:entries], result[2][:entries]


def scan(urns, order, opens, counts, sides, target, rng):
    """Deal each unit to side s with probability ∝ Π_urns ((n_s + prior)_repeats)^sign, or to its `target` if given.

    Returns the log probability of the result. A little noise lets any division be proposed, and so be merged.
    """
    cdef Urns u = Urns(
        int64s(urns.start), uint32s(urns.urn), int32s(urns.repeats), doubles(urns.prior), int8s(urns.sign),
        doubles(counts), view_items(urns.items), doubles(counts) + 2 * len(urns.prior),
    )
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
            if wanted:
                side[unit] = wanted[unit]
            else:
                side[unit] = random(bits) < chance
            log_q += log(chance if side[unit] else 1 - chance)
            count(&u, unit, side[unit], 1)
    return log_q


cdef inline void count(Urns *u, intp unit, intp side, int change) noexcept nogil:
    cdef intp entry
    for entry in range(u.start[unit], u.start[unit + 1]):
        u.counts[2 * u.urn[entry] + side] += change * u.repeats[entry]
    if u.items.values:
        count_item(&u.items, u.statistics, side, unit, change)


cdef inline double odds_of_first(const Urns *u, intp unit) noexcept nogil:
    cdef double odds = 1, log_odds = 0, above, below
    cdef intp entry, urn, repeats, earlier
    if u.items.values:
        log_odds = log_item(&u.items, u.statistics, 0, unit) - log_item(&u.items, u.statistics, 1, unit)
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
