"""The exact probability of a block's events, for every class that the block could take.

Write an event with a wildcard wherever a node of the block stands: that is its *pattern*. A cell pattern that occurs r
times contributes the rising factorial (n + αβ_o)_r, and a context pattern 1 / (n + α)_r, read along the pattern's
row of the counts. Two patterns can become one when the wildcard takes a class that they name. Those few cases are
then corrected, so that their events are counted one after another.
"""

from libc.math cimport lgamma, log
from libc.string cimport memset

from arrays cimport int32_t, int64_t, intp, uint32_t, zeros
from events cimport CLASS_BITS, CLASS_MASK
from index cimport Index, buckets_for, find, intern, new_index
from rows cimport Entry, Row
from slots cimport Slots
from triples cimport (
    ALONG_HEAD, ALONG_OUTCOME, ALONG_PREVIOUS, CELL, CELLS_CONTEXT, Triples, context_of, count_of, is_cell, key_classes,
    record_key, row_of,
)


cdef enum:
    # Set in a class's bits: alone it is the wildcard, and with class k it marks where the wildcard and k fall together.
    WILD = 1 << (CLASS_BITS - 1)
    _KEYS_PER_EVENT = 7  # an event has two patterns, which name five classes at most
    _LONGEST_PRODUCT = 6

cdef struct Patterns:
    Triples *triples
    Slots *slots
    Index index
    int32_t *repeats  # by pattern
    uint32_t *record  # by pattern: a record that it matches, for finding its row
    double *log_weights  # by slot: the result
    double *product  # by slot: the part of each weight that is not yet in its logarithm


cdef inline Patterns new_patterns(list owner, Triples *triples, Slots *slots, intp most_events):
    cdef intp capacity = _KEYS_PER_EVENT * most_events + 2
    return Patterns(
        triples,
        slots,
        new_index(owner, capacity),
        <int32_t *> zeros(owner, capacity, sizeof(int32_t)),
        <uint32_t *> zeros(owner, capacity, sizeof(uint32_t)),
        <double *> zeros(owner, slots.count, sizeof(double)), <double *> zeros(owner, slots.count, sizeof(double)),
    )


cdef inline void start_block(Patterns *p, intp events) noexcept nogil:
    """A small block uses only the start of the table, which stays in the cache and is quick to clear."""
    p.index.mask = buckets_for(_KEYS_PER_EVENT * events + 2) - 1


cdef inline void tally(Patterns *p, intp cell, int repeats, intp side, intp head, intp previous, intp outcome) noexcept nogil:
    cdef intp pattern = intern(&p.index, record_key(CELL, side, head, previous, outcome))
    p.repeats[pattern], p.record[pattern] = p.repeats[pattern] + repeats, cell
    pattern = intern(&p.index, record_key(CELLS_CONTEXT, side, head, previous, 0))
    p.repeats[pattern], p.record[pattern] = p.repeats[pattern] + repeats, context_of(p.triples, cell)


cdef inline void weigh_block(Patterns *p, intp low, intp high) noexcept nogil:
    """Put the tallied events' log probability in `log_weights[low:high]`, up to a constant, and clear the tally."""
    cdef intp tallied = p.index.size, pattern, head, previous, outcome, k
    for k in range(low, high):
        p.product[k], p.log_weights[k] = 1, 0
    for pattern in range(1, tallied):
        _multiply_row(p, pattern, low, high)
        head, previous, outcome = key_classes(p.index.keys[pattern])
        if low <= head < high:
            _count_in_turn(p, pattern, head)
        if low <= previous < high and previous != head:
            _count_in_turn(p, pattern, previous)
        if low <= outcome < high and outcome != head and outcome != previous:
            _count_in_turn(p, pattern, outcome)
    for k in range(low, high):
        if p.slots.mass[k]:
            p.log_weights[k] += log(p.product[k])
    memset(p.repeats, 0, p.index.size * sizeof(p.repeats[0]))
    memset(p.index.buckets, 0, (p.index.mask + 1) * sizeof(uint32_t))
    p.index.size = 1


cdef inline int64_t replaced(int64_t key, int64_t old, int64_t new) noexcept nogil:
    cdef int place
    for place in range(3):
        if key >> place * CLASS_BITS & CLASS_MASK == old:
            key ^= (new ^ old) << place * CLASS_BITS
    return key


cdef inline void _multiply(Patterns *p, intp k, double above, double below, intp repeats) noexcept nogil:
    """Multiply weight k by (above)_r / (below)_r. Short products are much cheaper than logarithms."""
    cdef double numerator = above, denominator = below, product
    cdef intp step = 1
    if repeats > _LONGEST_PRODUCT:
        p.log_weights[k] += lgamma(above + repeats) - lgamma(above) - lgamma(below + repeats) + lgamma(below)
        return
    while step < repeats:
        numerator *= above + step
        denominator *= below + step
        step += 1
    product = p.product[k] * numerator / denominator
    if not 1e-150 < product < 1e150:
        p.log_weights[k] += log(product)
        product = 1
    p.product[k] = product


cdef inline void _multiply_row(Patterns *p, intp pattern, intp low, intp high) noexcept nogil:
    """One pattern's factor, as if it met no other, relative to that of a class with no counts."""
    cdef int64_t key = p.index.keys[pattern]
    cdef intp repeats = p.repeats[pattern], head, previous, outcome, k
    head, previous, outcome = key_classes(key)
    cdef intp wildcards = (head == WILD) + (previous == WILD) + (outcome == WILD)
    cdef Row *row
    cdef Entry entry
    if outcome == WILD:
        for k in range(low, high):
            if p.slots.mass[k]:
                _multiply(p, k, p.slots.mass[k], 1, repeats)
    if wildcards == 1:
        row = row_of(p.triples, p.record[pattern], ALONG_HEAD if head == WILD else ALONG_PREVIOUS if previous == WILD else ALONG_OUTCOME)
        for entry in p.triples.entries.cells[row.start : row.start + row.length]:
            _multiply_count(p, key, entry.slot, p.triples.counts[entry.record], repeats)
    elif wildcards > 1:
        for k in range(low, high):
            _multiply_count(p, key, k, count_of(p.triples, replaced(key, WILD, k)), repeats)


cdef inline void _multiply_count(Patterns *p, int64_t key, intp k, intp count, intp repeats) noexcept nogil:
    cdef double mass
    if count and is_cell(key):
        mass = p.slots.mass[k if key & CLASS_MASK == WILD else key & CLASS_MASK]
        _multiply(p, k, mass + count, mass, repeats)
    elif count:
        _multiply(p, k, p.slots.alpha, p.slots.alpha + count, repeats)


cdef inline void _count_in_turn(Patterns *p, intp pattern, intp k) noexcept nogil:
    """Correct weight k for the patterns before this one that become the same record when the wildcard is k."""
    cdef int64_t key = p.index.keys[pattern], general = replaced(key, k, WILD), record = replaced(key, WILD, k)
    cdef intp group = intern(&p.index, replaced(general, WILD, WILD + k))
    # The group's one member that does not name k is never visited for k, so it counts as the first.
    cdef intp earlier = p.repeats[group] if p.repeats[group] else p.repeats[find(&p.index, general)]
    cdef double start
    p.repeats[group] = earlier + p.repeats[pattern]
    if earlier and is_cell(key):
        start = count_of(p.triples, record) + p.slots.mass[record & CLASS_MASK]
        _multiply(p, k, start + earlier, start, p.repeats[pattern])
    elif earlier:
        start = count_of(p.triples, record) + p.slots.alpha
        _multiply(p, k, start, start + earlier, p.repeats[pattern])
