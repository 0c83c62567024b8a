"""hLDA's Gibbs steps: a document draws its path, and then each of its tokens a level."""

import numpy as np

from libc.string cimport memcpy

from arrays cimport (
    bit_generator, bitgen_t, cnp, doubles, int32_t, int32s, int64_t, int64s, intp, random, uint32_t, uint32s, uint64_t,
    uint8_t, uint8s, zeros,
)
from machine cimport vectorised


cnp.import_array()

cdef enum:
    FACTORS = 16  # a product of this many counts, or the ratio of two such products, stays within the range of a float
    MANTISSA = 52
    BIAS = 1023

cdef struct Model:  # with `Tree`, as in topics/hlda/sampler.py
    intp documents, depth, slots, reached
    int32_t *word
    int64_t *start
    uint8_t *levels
    uint32_t *paths
    int64_t *first
    uint32_t *parent
    int32_t *passing
    double *sizes
    int32_t *word_node
    double alpha, gamma, eta
    uint32_t *free  # a free slot at each level below the root
    double *exponent  # by slot, like the next two
    double *weights
    double *factor
    double *in_document  # by level, like the next
    double *cumulative


def redraw_documents(tokens, levels, paths, intp first, intp last, tree, priors, rng):
    """Redraw documents `first:last`, stopping early if a level has no free slot.

    `tree` comes with no counts, and `priors` are α, γ and η. Returns the document reached, and the weights that the
    last path was drawn from.
    """
    cdef list owner = []
    cdef intp depth = paths.shape[1], slots = len(tree.parent)
    weights = np.zeros(slots)
    cdef Model m = Model(
        len(paths), depth, slots, first, int32s(tokens.word), int64s(tokens.start), uint8s(levels), uint32s(paths),
        int64s(tree.first), uint32s(tree.parent), int32s(tree.documents), doubles(tree.sizes), int32s(tree.word_node),
        priors[0], priors[1], priors[2], <uint32_t *> zeros(owner, depth, sizeof(uint32_t)),
        <double *> zeros(owner, slots, sizeof(double)),
        doubles(weights),
        <double *> zeros(owner, slots, sizeof(double)),
        <double *> zeros(owner, depth, sizeof(double)), <double *> zeros(owner, depth, sizeof(double)),
    )
    cdef bitgen_t *bits = bit_generator(rng)
    with nogil:
        redraw(&m, last, bits)
    return m.reached, weights


cdef vectorised redraw(Model *m, intp last, bitgen_t *rng) noexcept nogil:
    cdef intp d
    for d in range(m.documents):
        move_document(m, d, 1)
    while m.reached < last and find_free(m):
        move_document(m, m.reached, -1)
        weigh_paths(m, m.reached)
        draw_path(m, m.paths + m.reached * m.depth, random(rng))
        move_document(m, m.reached, 1)
        draw_levels(m, m.reached, rng)
        m.reached += 1


cdef inline void move_document(Model *m, intp d, int amount) noexcept nogil:
    cdef const uint32_t *path = m.paths + d * m.depth
    cdef intp level, i
    for level in range(m.depth):
        m.passing[path[level]] += amount
    for i in range(m.start[d], m.start[d + 1]):
        m.word_node[m.word[i] * m.slots + path[m.levels[i]]] += amount
        m.sizes[path[m.levels[i]]] += amount


cdef inline bint find_free(Model *m) noexcept nogil:
    cdef intp level
    for level in range(1, m.depth):
        m.free[level] = m.first[level]
        while m.passing[m.free[level]]:
            m.free[level] += 1
            if m.free[level] == m.first[level + 1]:
                return False
    return True


cdef inline double from_bits(uint64_t bits) noexcept nogil:
    cdef double value
    memcpy(&value, &bits, sizeof(double))
    return value


cdef inline void normalise(Model *m, intp low, intp high) noexcept nogil:
    """Divide, and move the exponent out. Reading it from a float's bits vectorises, and a logarithm does not."""
    cdef double *exponent = m.exponent
    cdef double *above = m.weights
    cdef double *below = m.factor
    cdef double ratio
    cdef uint64_t bits
    cdef intp k
    for k in range(low, high):
        ratio = above[k] / below[k]
        memcpy(&bits, &ratio, sizeof(double))
        exponent[k] += <int32_t> (bits >> MANTISSA) - BIAS
        above[k], below[k] = from_bits(bits & (1ULL << MANTISSA) - 1 | <uint64_t> BIAS << MANTISSA), 1


cdef inline void weigh_level(Model *m, intp d, intp level) noexcept nogil:
    """Π_i (n_kw + η + r_i) / (n_k + Vη + i) for the level's slots k, as `weights` times 2 to the `exponent`.

    The product is over the document's tokens at this level, and r_i of the earlier ones are the same word.
    """
    cdef intp low = m.first[level], high = m.first[level + 1], seen = 0, previous = -1, repeats = 0, i, k
    cdef const int32_t *counts
    cdef double prior
    for k in range(low, high):
        m.exponent[k], m.weights[k], m.factor[k] = 0, 1, 1
    for i in range(m.start[d], m.start[d + 1]):
        if m.levels[i] == level:
            repeats = repeats + 1 if m.word[i] == previous else 0
            previous, counts, prior = m.word[i], m.word_node + m.word[i] * m.slots, m.eta + repeats
            for k in range(low, high):
                m.weights[k] *= counts[k] + prior
                m.factor[k] *= m.sizes[k] + seen
            seen += 1
            if seen % FACTORS == 0:
                normalise(m, low, high)
    normalise(m, low, high)


cdef inline void weigh_paths(Model *m, intp d) noexcept nogil:
    """Each node gets the weight of the path whose last known node it is.

    That is Π m_child / (m_parent + γ) down to the node, γ / (m + γ) if it is no leaf, and each level's likelihood.
    """
    cdef double *exponent = m.exponent
    cdef double *weights = m.weights
    cdef double *factor = m.factor
    cdef double gamma = m.gamma, best = 0, new_exponent, new_mantissa
    cdef intp level, k, parent
    for level in range(1, m.depth):
        weigh_level(m, d, level)
    # Each node's likelihood is taken relative to a new node's, so the levels below a path's end need no factor.
    exponent[0], factor[0] = 0, 1
    for level in range(1, m.depth):
        new_exponent, new_mantissa = exponent[m.free[level]], weights[m.free[level]]
        for k in range(m.first[level], m.first[level + 1]):
            parent = m.parent[k]
            exponent[k] += exponent[parent] - new_exponent
            factor[k] = factor[parent] * weights[k] * m.passing[k] / (new_mantissa * (m.passing[parent] + gamma))
            best = max(best, exponent[k] if m.passing[k] else 0)
    for k in range(m.slots):
        weights[k] = factor[k] * from_bits(<uint64_t> <int32_t> min(max(exponent[k] - best + BIAS, 0.0), <double> BIAS) << MANTISSA)
    for k in range(m.first[m.depth - 1]):
        weights[k] *= gamma / (m.passing[k] + gamma)


cdef inline void draw_path(Model *m, uint32_t *path, double uniform) noexcept nogil:
    cdef double left = 0
    cdef intp k = 0, slot, level
    for slot in range(m.slots):
        left += m.weights[slot]
    left *= uniform
    for slot in range(m.slots):
        if m.weights[slot]:
            left, k = left - m.weights[slot], slot
            if left < 0:
                break
    for level in reversed(range(m.depth)):
        if k >= m.first[level]:
            path[level], k = k, m.parent[k]
        else:
            path[level] = m.free[level]
    for level in range(1, m.depth):
        m.parent[path[level]] = path[level - 1]


cdef inline void draw_levels(Model *m, intp d, bitgen_t *rng) noexcept nogil:
    """p(level = l) ∝ (n_dl + α) (n_kw + η) / (n_k + Vη), for the path's node k at l."""
    cdef const uint32_t *path = m.paths + d * m.depth
    cdef int32_t *counts
    cdef intp level, i, chosen
    cdef double total
    for level in range(m.depth):
        m.in_document[level] = m.alpha
    for i in range(m.start[d], m.start[d + 1]):
        m.in_document[m.levels[i]] += 1
    for i in range(m.start[d], m.start[d + 1]):
        counts, chosen, total = m.word_node + m.word[i] * m.slots, m.levels[i], 0
        m.in_document[chosen] -= 1
        counts[path[chosen]] -= 1
        m.sizes[path[chosen]] -= 1
        for level in range(m.depth):
            total = m.cumulative[level] = total + m.in_document[level] * (counts[path[level]] + m.eta) / m.sizes[path[level]]
        total, chosen = random(rng) * total, 0
        for level in range(m.depth - 1):
            chosen += m.cumulative[level] <= total
        m.levels[i] = chosen
        m.in_document[chosen] += 1
        counts[path[chosen]] += 1
        m.sizes[path[chosen]] += 1
