"""An emission model's predictive probabilities, outside a sweep."""

import numpy as np

from arrays cimport cnp, doubles, int64_t, int64s, intp
from items cimport Items, count_item, log_item, view_items

cnp.import_array()


def add_in_turn(items, words, classes):
    """Add item `words[i]` to `classes[i]`. Returns each class's statistics, and Σ_i log p(item_i | the earlier ones)."""
    cdef Items model = view_items(items)
    words, classes = np.ascontiguousarray(words, np.int64), np.ascontiguousarray(classes, np.int64)
    result = np.zeros((classes.max(initial=0) + 1, model.statistics))
    cdef double *statistics = doubles(result)
    cdef int64_t *word = int64s(words)
    cdef int64_t *slot = int64s(classes)
    cdef double total = 0
    cdef intp at
    for at in range(len(words)):
        total += log_item(&model, statistics, slot[at], word[at])
        count_item(&model, statistics, slot[at], word[at], 1)
    return result, total


def log_predictives(items, statistics):
    """A row for each item, and a column for each class."""
    cdef Items model = view_items(items)
    result = np.empty((len(items.values), len(statistics)))
    cdef double *found = doubles(result)
    cdef double *counted = doubles(statistics)
    cdef intp classes = len(statistics), item, slot
    for item in range(len(items.values)):
        for slot in range(classes):
            found[item * classes + slot] = log_item(&model, counted, slot, item)
    return result
