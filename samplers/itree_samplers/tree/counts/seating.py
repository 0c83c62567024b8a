"""The restaurants of simultaneous children: one for each head class and side, whose dishes are whole lists.

Each table sends its list's events to the pair counts, once. A dish is known by a 64-bit hash of its side, head and
classes; two dishes are confused with probability 2⁻⁶⁴.
"""

from typing import NamedTuple

import numpy as np

from itree_samplers.index import Index, find, intern, new_index, room, scramble
from itree_samplers.jit import allocating, inner, lean, signed
from itree_samplers.tree.counts import groups
from itree_samplers.tree.counts.groups import Groups
from itree_samplers.tree.counts.pairs import Pairs, count_events, earlier_repeats
from itree_samplers.tree.counts.slots import Slots
from itree_samplers.tree.events import Events

HEAD_PLACE = -1


class Seating(NamedTuple):
    table: np.ndarray  # (lists,) where each list sits; there are as many tables as lists, most of them empty
    size: np.ndarray  # (tables,)
    dish: np.ndarray  # (tables,)
    next_empty: np.ndarray  # (tables + 1,) the empty tables, linked from the last element
    dishes: Index
    customers: Groups  # each dish's lists
    seen: np.ndarray  # a bit for each value of a key's low bits, set once such a dish is served; it fits the cache
    total: np.ndarray  # (side, slots) each restaurant's customers
    childless: np.ndarray  # (side, slots) the customers of the empty list, which nearly every restaurant serves
    pairs: Pairs


@inner
def key_part(side: int, place: int, slot: int) -> int:
    """A dish's key is the XOR of these over its places, so one class can be swapped for another in constant time."""
    return scramble((((place + 1) * 2 + side) << 32) + slot)


@inner
def dish_key(events: Events, z: np.ndarray, which: int) -> int:
    start = events.list_start[which]
    side = events.side[start]
    key = key_part(side, HEAD_PLACE, z[events.head[start]])
    for place in range(signed(events.list_start[which + 1] - start) - 1):
        key ^= key_part(side, place, z[events.outcome[start + place]])
    return key


@inner
def count_list(pairs: Pairs, events: Events, z: np.ndarray, which: int, change: int) -> None:
    count_events(pairs, events, z, events.list_start[which], events.list_start[which + 1], change)


@inner
def customers_of(seating: Seating, key: int) -> int:
    if not seating.seen[(key >> 3) & (len(seating.seen) - 1)] >> (key & 7) & 1:
        return 0
    return seating.customers.size[find(seating.dishes, key)]


@inner
def _count_customer(seating: Seating, events: Events, z: np.ndarray, which: int, change: int) -> None:
    table, start = seating.table[which], events.list_start[which]
    seating.size[table] += change
    seating.total[events.side[start], z[events.head[start]]] += change
    if events.list_start[which + 1] == start + 1:
        seating.childless[events.side[start], z[events.head[start]]] += change


@inner
def _sit(seating: Seating, events: Events, z: np.ndarray, which: int, dish: int, table: int) -> None:
    if seating.size[table] == 0:
        seating.dish[table] = dish
        count_list(seating.pairs, events, z, which, 1)
        key = seating.dishes.keys[dish]
        seating.seen[(key >> 3) & (len(seating.seen) - 1)] |= 1 << (key & 7)
    seating.table[which] = table
    groups.add(seating.customers, dish, which)
    _count_customer(seating, events, z, which, 1)


@allocating
def new_seating(events: Events, z: np.ndarray, table: np.ndarray, pairs: Pairs) -> Seating:
    lists = len(table)
    capacity = 2 * lists + 4  # every list a dish of its own, and as many again for dishes that come and go
    dishes = new_index(capacity)
    seating = Seating(
        table,
        np.zeros(lists, np.int32),
        np.zeros(lists, np.uint32),
        np.zeros(lists + 1, np.int32),
        dishes,
        groups.new_groups(capacity, lists),
        np.zeros(len(dishes.buckets) // 8, np.uint8),
        np.zeros_like(pairs.total),
        np.zeros_like(pairs.total),
        pairs,
    )
    for which in range(lists):
        _sit(seating, events, z, which, intern(seating.dishes, dish_key(events, z, which)), table[which])
    for unused in range(lists):
        if seating.size[unused] == 0:
            seating.next_empty[unused], seating.next_empty[-1] = seating.next_empty[-1], unused
    return seating


@inner
def can_reseat(seating: Seating, lists: int) -> bool:
    return room(seating.dishes) >= lists and groups.can_place_all(seating.customers)


@inner
def unseat(seating: Seating, events: Events, z: np.ndarray, which: int) -> None:
    table = seating.table[which]
    groups.remove(seating.customers, seating.dish[table], which)
    _count_customer(seating, events, z, which, -1)
    if not seating.size[table]:
        count_list(seating.pairs, events, z, which, -1)
        seating.next_empty[table], seating.next_empty[-1] = seating.next_empty[-1], table


@inner
def seat(seating: Seating, events: Events, z: np.ndarray, which: int, join: bool, uniform: float) -> None:
    """Seat a list at a new table, or `join` one that serves it, chosen in proportion to its size."""
    dish = intern(seating.dishes, dish_key(events, z, which))
    if join:
        table = seating.table[groups.any_member(seating.customers, dish, uniform)]
    else:
        table = seating.next_empty[-1]
        seating.next_empty[-1] = seating.next_empty[table]
    _sit(seating, events, z, which, dish, table)


@inner
def seat_again(seating: Seating, events: Events, z: np.ndarray, which: int, table: int) -> None:
    """Undo the latest `unseat` that is not yet undone."""
    if seating.size[table] == 0:
        seating.next_empty[-1] = seating.next_empty[table]
    _sit(seating, events, z, which, intern(seating.dishes, dish_key(events, z, which)), table)


@lean
def log_new_table(events: Events, z: np.ndarray, slots: Slots, pairs: Pairs, zeta: float, which: int) -> float:
    """log ζ L_h(l)."""
    start = events.list_start[which]
    side, head = events.side[start], z[events.head[start]]
    product, log_rest = zeta, 0.0
    for event in range(start, events.list_start[which + 1]):
        outcome = z[events.outcome[event]]
        above = pairs.by_head[side, head, outcome] + slots.mass[outcome] + earlier_repeats(events, z, start, event)
        product *= above / (pairs.total[side, head] + slots.alpha + (event - start))
        if product < 1e-200:
            product, log_rest = 1.0, log_rest + np.log(product)
    return log_rest + np.log(product)


@inner
def log_seats(
    seating: Seating, events: Events, z: np.ndarray, slots: Slots, zeta: float, which: int
) -> tuple[float, float]:
    """The log weights of joining a table and of opening one: N_hl and ζ L_h(l)."""
    customers = customers_of(seating, dish_key(events, z, which))
    return np.log(float(customers)), log_new_table(events, z, slots, seating.pairs, zeta, which)


@inner
def chance_to_join(seating: Seating, events: Events, z: np.ndarray, slots: Slots, zeta: float, which: int) -> float:
    log_join, log_open = log_seats(seating, events, z, slots, zeta, which)
    return 1 / (1 + np.exp(log_open - log_join))
