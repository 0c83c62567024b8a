"""`WordTypes`, as in tree/emissions/types.py, with each class's counts."""

from libc.math cimport lgamma, log

from arrays cimport doubles, int32_t, int64_t, int64s, intp, uint32_t, uint32s, zeros


cdef struct WordTypes:
    intp count, features, values, slots
    int64_t *start
    uint32_t *type_of
    uint32_t *spelling
    uint32_t *seed
    double *prior
    double spelling_concentration, theta, discount, class_cost
    int64_t *tokens  # n_k
    int64_t *senses  # T_k
    int32_t *spelled  # (values, slots)
    uint32_t *class_seed  # that is observed in each class, or 0


cdef inline WordTypes view_word_types(list owner, w, intp slots):
    return WordTypes(
        len(w.spelling), w.spelling.shape[1], len(w.prior), slots,
        int64s(w.start), uint32s(w.type_of), uint32s(w.spelling), uint32s(w.seed), doubles(w.prior),
        w.spelling_concentration, w.theta, w.discount, w.class_cost,
        <int64_t *> zeros(owner, slots, sizeof(int64_t)),
        <int64_t *> zeros(owner, slots, sizeof(int64_t)),
        <int32_t *> zeros(owner, len(w.prior) * slots, sizeof(int32_t)),
        <uint32_t *> zeros(owner, slots, sizeof(uint32_t)),
    )


cdef inline void count_spelling(WordTypes *w, intp word_type, intp slot, int change) noexcept nogil:
    cdef intp feature
    w.senses[slot] += change
    for feature in range(w.features):
        w.spelled[w.spelling[word_type * w.features + feature] * w.slots + slot] += change


cdef inline double log_emission(const WordTypes *w, intp word_type, intp tokens, intp slot) noexcept nogil:
    """log of (θ + d T_k) / (θ + n_k)_n · Π_f (c_kf + prior_f) / (T_k + s), for a new sense with n tokens."""
    cdef intp feature, value, earlier
    cdef double size = w.theta + w.tokens[slot], above = w.theta + w.discount * w.senses[slot], below = 1
    for feature in range(w.features):
        value = w.spelling[word_type * w.features + feature]
        above *= w.spelled[value * w.slots + slot] + w.prior[value]
        below *= w.senses[slot] + w.spelling_concentration
    if tokens > 16:
        return log(above / below) + lgamma(size) - lgamma(size + tokens)
    for earlier in range(tokens):
        below *= size + earlier
    return log(above / below)
