"""`WordTypes`, as in tree/emissions/types.py, with each class's counts."""

from libc.math cimport lgamma, log

from arrays cimport doubles, int32_t, int64_t, int64s, intp, uint32_t, uint32s, zeros


cdef struct WordTypes:
    intp count, features, values, touches, slots
    int64_t *start
    int64_t *touch_start
    uint32_t *touched
    uint32_t *spelling
    double *prior
    double spelling_concentration, theta, discount, class_cost
    int64_t *tokens  # n_k
    int64_t *types  # T_k
    int32_t *spelled  # (values, slots)


cdef inline WordTypes count_word_types(list owner, w, const uint32_t *z, intp slots):
    cdef WordTypes types = WordTypes(
        len(w.spelling), w.spelling.shape[1], len(w.prior), len(w.touched), slots,
        int64s(w.start), int64s(w.touch_start), uint32s(w.touched), uint32s(w.spelling), doubles(w.prior),
        w.spelling_concentration, w.theta, w.discount, w.class_cost,
        <int64_t *> zeros(owner, slots, sizeof(int64_t)),
        <int64_t *> zeros(owner, slots, sizeof(int64_t)),
        <int32_t *> zeros(owner, len(w.prior) * slots, sizeof(int32_t)),
    )
    cdef intp word_type
    for word_type in range(types.count):
        count_type(&types, word_type, z[types.start[word_type]], 1)
    return types


cdef inline void count_type(WordTypes *w, intp word_type, intp slot, int change) noexcept nogil:
    cdef intp feature
    w.tokens[slot] += change * (w.start[word_type + 1] - w.start[word_type])
    w.types[slot] += change
    for feature in range(w.features):
        w.spelled[w.spelling[word_type * w.features + feature] * w.slots + slot] += change


cdef inline double log_emission(const WordTypes *w, intp word_type, intp slot) noexcept nogil:
    """log of (θ + d T_k) / (θ + n_k)_n · Π_f (c_kf + prior_f) / (T_k + s), for a type with n tokens."""
    cdef intp tokens = w.start[word_type + 1] - w.start[word_type], feature, value, earlier
    cdef double size = w.theta + w.tokens[slot], above = w.theta + w.discount * w.types[slot], below = 1
    for feature in range(w.features):
        value = w.spelling[word_type * w.features + feature]
        above *= w.spelled[value * w.slots + slot] + w.prior[value]
        below *= w.types[slot] + w.spelling_concentration
    if tokens > 16:
        return log(above / below) + lgamma(size) - lgamma(size + tokens)
    for earlier in range(tokens):
        below *= size + earlier
    return log(above / below)
