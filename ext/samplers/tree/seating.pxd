"""The restaurants of simultaneous children: one for each head class and side, whose dishes are whole lists.

Each table sends its list's events to the pair counts, once. A dish is known by a 64-bit hash of its side, head and
classes; two dishes are confused with probability 2⁻⁶⁴.
"""

from libc.math cimport INFINITY, exp, fabs, log, log1p

from arrays cimport bitgen_t, int32_t, int32s, int64_t, intp, random, uint32_t, zeros
from events cimport Events, earlier_repeats, is_childless
from groups cimport Groups, add_member, any_member, can_place_all, new_groups, remove_member
from index cimport Index, intern, new_index, room, scramble
from pairs cimport Pairs, by_head, count_events, new_pairs, totals
from slots cimport Slots


cdef enum:
    HEAD_PLACE = -1

cdef struct Table:
    int32_t size
    uint32_t dish  # or for an empty table, the next empty one

cdef struct Seating:
    Events *events
    Slots *slots
    double zeta
    int32_t *table_of  # each list's; there are as many tables as lists, most of them empty
    Table *tables
    intp first_empty
    Index dishes
    Groups customers  # each dish's lists
    int32_t *total  # (slots, side) each restaurant's customers
    int32_t *childless  # (slots, side) the customers of the empty list, which nearly every restaurant serves
    Pairs pairs


cdef inline Seating new_seating(list owner, Events *events, Slots *slots, state):
    cdef Seating s
    cdef intp capacity = 2 * events.lists + 4  # every list a dish of its own, and as many again that come and go
    cdef intp which, table
    s.events, s.slots, s.zeta, s.table_of, s.first_empty = events, slots, state.zeta, int32s(state.table), 0
    s.tables, s.pairs = <Table *> zeros(owner, events.lists, sizeof(Table)), new_pairs(owner, slots.count)
    s.dishes, s.customers = new_index(owner, capacity), new_groups(owner, capacity, events.lists)
    s.total = <int32_t *> zeros(owner, 2 * slots.count, sizeof(int32_t))
    s.childless = <int32_t *> zeros(owner, 2 * slots.count, sizeof(int32_t))
    for which in range(events.lists):
        _sit(&s, which, dish_of(&s, which), s.table_of[which])
    for table in range(events.lists):
        if s.tables[table].size == 0:
            s.tables[table].dish, s.first_empty = s.first_empty, table
    return s


cdef inline int64_t key_part(int64_t side, int64_t place, int64_t slot) noexcept nogil:
    """A dish's key is the XOR of these over its places, so one class can be taken out in constant time."""
    return scramble(((place + 1) * 2 + side << 32) + slot)


cdef inline int64_t dish_key(const Events *events, intp which) noexcept nogil:
    cdef intp start = events.list_start[which], side = events.side[start], event = start
    cdef int64_t key = key_part(side, HEAD_PLACE, events.z[events.head[start]])
    while event + 1 < events.list_start[which + 1]:
        key ^= key_part(side, event - start, events.z[events.outcome[event]])
        event += 1
    return key


cdef inline intp dish_of(Seating *s, intp which) noexcept nogil:
    """Made if it is new."""
    return intern(&s.dishes, dish_key(s.events, which))


cdef inline intp restaurant_of(const Events *events, intp which) noexcept nogil:
    cdef intp start = events.list_start[which]
    return 2 * events.z[events.head[start]] + events.side[start]


cdef inline void count_list(Seating *s, intp which, int change) noexcept nogil:
    count_events(&s.pairs, s.events, s.events.list_start[which], s.events.list_start[which + 1], change)


cdef inline intp customers_of(const Seating *s, intp dish) noexcept nogil:
    return s.customers.rows[dish].length


cdef inline void _count_customer(Seating *s, intp which, int change) noexcept nogil:
    s.tables[s.table_of[which]].size += change
    s.total[restaurant_of(s.events, which)] += change
    s.childless[restaurant_of(s.events, which)] += change * is_childless(s.events, which)


cdef inline void _sit(Seating *s, intp which, intp dish, intp table) noexcept nogil:
    if s.tables[table].size == 0:
        s.first_empty, s.tables[table].dish = s.tables[table].dish, dish
        count_list(s, which, 1)
    s.table_of[which] = table
    add_member(&s.customers, dish, which)
    _count_customer(s, which, 1)


cdef inline bint can_reseat(const Seating *s, intp lists) noexcept nogil:
    return room(&s.dishes) >= lists and can_place_all(&s.customers)


cdef inline intp unseat(Seating *s, intp which) noexcept nogil:
    """Returns the dish that it had."""
    cdef intp table = s.table_of[which], dish = s.tables[table].dish
    remove_member(&s.customers, dish, which)
    _count_customer(s, which, -1)
    if not s.tables[table].size:
        count_list(s, which, -1)
        s.tables[table].dish, s.first_empty = s.first_empty, table
    return dish


cdef inline void seat(Seating *s, intp which, intp dish, double chance_to_join, bitgen_t *rng) noexcept nogil:
    """Seat a list at a new table, or at one that serves its dish, chosen in proportion to its size."""
    cdef bint joins = random(rng) < chance_to_join
    cdef double uniform = random(rng)
    _sit(s, which, dish, s.table_of[any_member(&s.customers, dish, uniform)] if joins else s.first_empty)


cdef inline void seat_again(Seating *s, intp which, intp table) noexcept nogil:
    """Undo the latest `unseat` that is not yet undone."""
    _sit(s, which, dish_of(s, which), table)


cdef inline (double, double) new_table(const Seating *s, intp which) noexcept nogil:
    """ζ L_h(l), as a factor and the logarithm of the rest, which is 0 unless the list is very long."""
    cdef Events *events = s.events
    cdef intp start = events.list_start[which], side = events.side[start], head = events.z[events.head[start]]
    cdef intp event, outcome
    cdef double product = s.zeta, log_rest = 0, above
    for event in range(start, events.list_start[which + 1]):
        outcome = events.z[events.outcome[event]]
        above = by_head(&s.pairs, side, head)[outcome] + s.slots.mass[outcome] + earlier_repeats(events, start, event)
        product *= above / (totals(&s.pairs, side)[head] + s.slots.alpha + (event - start))
        if product < 1e-200:
            product, log_rest = 1, log_rest + log(product)
    return product, log_rest


cdef inline double log_new_table(const Seating *s, intp which) noexcept nogil:
    cdef double product, log_rest
    product, log_rest = new_table(s, which)
    return log_rest + log(product)


cdef inline double log_any_table(const Seating *s, intp which, intp customers) noexcept nogil:
    """log (N_hl + ζ L_h(l)), given N_hl."""
    cdef double product, log_rest
    product, log_rest = new_table(s, which)
    if customers:
        return log(customers + (0 if log_rest else product))
    return log_rest + log(product)


cdef inline double chance_to_join(const Seating *s, intp which, intp dish) noexcept nogil:
    """N_hl / (N_hl + ζ L_h(l))."""
    cdef double customers = customers_of(s, dish), product, log_rest
    if not customers:
        return 0
    product, log_rest = new_table(s, which)
    return customers / (customers + (0 if log_rest else product))


cdef inline double log_add(double first, double second) noexcept nogil:
    if first == -INFINITY:
        return second
    return max(first, second) + log1p(exp(-fabs(first - second)))
