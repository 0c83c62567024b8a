"""An emission model as two C functions, which Numba or gaussian.pyx supplies. See tree/emissions/items.py."""

from arrays cimport doubles, intp

# Each takes a class's statistics, an item and its length. A class with no items has statistics of 0.
ctypedef void (*Change)(double *, const double *, intp, int) noexcept nogil
ctypedef double (*LogPredictive)(const double *, const double *, intp) noexcept nogil

cdef struct Items:
    double *values  # (distinct items, length), or NULL if words are emitted
    intp length, statistics
    Change change
    LogPredictive log_predictive


cdef inline Items view_items(items):
    if items is None:
        return Items(NULL, 0, 0, NULL, NULL)
    cdef size_t change, log_predictive
    change, log_predictive = items.emission.addresses
    cdef intp length = items.values.shape[1]
    return Items(doubles(items.values), length, items.emission.size(length), <Change> change, <LogPredictive> log_predictive)


cdef inline void count_item(const Items *items, double *statistics, intp slot, intp item, int change) noexcept nogil:
    items.change(statistics + slot * items.statistics, items.values + item * items.length, items.length, change)


cdef inline double log_item(const Items *items, const double *statistics, intp slot, intp item) noexcept nogil:
    return items.log_predictive(statistics + slot * items.statistics, items.values + item * items.length, items.length)
