"""The Metropolis–Hastings kernel that moves all tokens of a word type at once, for simultaneous children."""

import numpy as np

from itree_samplers.jit import inner, kernel, signed
from itree_samplers.tree.counts.pairs import Pairs, pair_counts
from itree_samplers.tree.counts.seating import (
    Seating,
    can_reseat,
    chance_to_join,
    log_seats,
    new_seating,
    seat,
    seat_again,
    unseat,
)
from itree_samplers.tree.counts.slots import Slots
from itree_samplers.tree.emissions.types import WordTypes
from itree_samplers.tree.events import Events
from itree_samplers.tree.moves.types_gibbs import (
    TypeModel,
    assign,
    count_all_events,
    has_room,
    new_type_model,
    propose,
    settle,
)
from itree_samplers.tree.state import Counts


@kernel
def sweep_types_simultaneous(
    events: Events,
    word_types: WordTypes,
    z: np.ndarray,
    slots: Slots,
    pairs: Pairs,
    table: np.ndarray,
    zeta: float,
    capacity: int,
    first: int,
    last: int,
    weights: np.ndarray,
    rng: np.random.Generator,
) -> tuple[int, Counts]:
    """Reseat every list, then offer each of types `first:last` a move. Returns the type reached.

    A type's many lists cannot be summed over all their seatings. So k′ is proposed from the conditional q of
    independent children, and its lists are seated one by one, with W the product of their predictives. The move is
    taken with probability min(1, [W(k′) / q(k′)] / [W(k) / q(k)]), where the emission cancels. This is exact.
    """
    model, seating = new_type_model(events, word_types, z, slots, capacity), new_seating(events, z, table, pairs)
    reached = first
    if count_all_events(model):
        scratch = np.empty((2, len(table)), np.int64)
        reached = _move(model, seating, zeta, first, last, weights, scratch[0], scratch[1], rng)
    return reached, pair_counts(pairs, len(events.head))


@inner
def _move(
    model: TypeModel,
    seating: Seating,
    zeta: float,
    first: int,
    last: int,
    weights: np.ndarray,
    lists: np.ndarray,
    old_tables: np.ndarray,
    rng: np.random.Generator,
) -> int:
    events, word_types, z = model.events, model.word_types, model.z
    for which in range(len(seating.table) if first == 0 else 0):
        unseat(seating, events, z, which)
        _seat_by_chance(model, seating, zeta, which, rng)

    for word_type in range(first, last):
        count = 0
        for event in word_types.touched[word_types.touch_start[word_type] : word_types.touch_start[word_type + 1]]:
            if count == 0 or lists[count - 1] != events.list_of[event]:
                lists[count] = events.list_of[event]
                count += 1
        if not has_room(model, word_type) or not can_reseat(seating, count):
            return word_type
        old = z[word_types.start[word_type]]
        new, empty, rest = propose(model, word_type, weights, rng)
        if new != old:
            log_ratio = model.log_events[old] - model.log_events[new]
            assign(model, word_type, old)
            for place in range(count - 1, -1, -1):
                old_tables[place] = seating.table[lists[place]]
                unseat(seating, events, z, lists[place])
                log_ratio -= _log_predictive(model, seating, zeta, lists[place])
            assign(model, word_type, new)
            for which in lists[:count]:
                log_ratio += _log_predictive(model, seating, zeta, which)
                _seat_by_chance(model, seating, zeta, which, rng)
            if not np.log(rng.random()) < log_ratio:
                for place in range(count - 1, -1, -1):
                    unseat(seating, events, z, lists[place])
                new = signed(old)
                assign(model, word_type, new)
                for place in range(count):
                    seat_again(seating, events, z, lists[place], old_tables[place])
        settle(model, word_type, old, new, empty, rest)
    return last


@inner
def _log_predictive(model: TypeModel, seating: Seating, zeta: float, which: int) -> float:
    events, z = model.events, model.z
    start = events.list_start[which]
    log_join, log_open = log_seats(seating, events, z, model.slots, zeta, which)
    return np.logaddexp(log_join, log_open) - np.log(seating.total[events.side[start], z[events.head[start]]] + zeta)


@inner
def _seat_by_chance(model: TypeModel, seating: Seating, zeta: float, which: int, rng: np.random.Generator) -> None:
    join = rng.random() < chance_to_join(seating, model.events, model.z, model.slots, zeta, which)
    seat(seating, model.events, model.z, which, join, rng.random())
