"""The seats of simultaneous children's lists: their probability, and new ones for a split–merge move."""

from dataclasses import replace

import numpy as np
from scipy.special import gammaln

from itree.classes.lexicon import ranges
from itree_samplers.hdp import log_rising, sample_crp
from itree_samplers.kernels.urns import number_urns
from itree_samplers.tree.children.kind import log_events
from itree_samplers.tree.events import EventKeys, Events, event_keys
from itree_samplers.tree.state import State


def list_customers(events: Events, state: State) -> np.ndarray:
    """How many lists each restaurant has: two restaurants a class, and the root's."""
    sizes = np.bincount(state.z[:-1])
    sizes = sizes[sizes > 0]
    return np.concatenate([sizes, sizes, [len(state.table) - 2 * len(events.word)]])


def log_seating(events: Events, state: State) -> float:
    """log Π_restaurants ζ^tables Π_tables (size − 1)! / (ζ)_customers."""
    sizes = np.bincount(state.table)
    sizes = sizes[sizes > 0]
    opening = len(sizes) * np.log(state.zeta) + gammaln(sizes).sum()
    return opening - log_rising(state.zeta, list_customers(events, state))


def weigh_lists(
    events: Events, state: State, touched: np.ndarray, rng: np.random.Generator | None
) -> tuple[State, float]:
    """The lists that hold one dish are seated by a Chinese restaurant, whose concentration guesses ζL(dish)."""
    keys = event_keys(events, state.z, np.arange(len(events.head)), markov=False)
    lists = np.unique(events.list_of[touched])
    dishes = _dishes(events, keys)
    lists = lists[np.argsort(dishes[lists], kind="stable")]
    _, first, dish, customers = np.unique(dishes[lists], True, True, True)
    concentration = (state.zeta * np.exp(_log_guess(events, state, keys, dishes)[lists[first]])).clip(min=1e-200)
    if rng:
        table = state.table.copy()
        table[lists] = len(table) + sample_crp(customers, concentration, rng)
        state = replace(state, table=np.unique(table, return_inverse=True)[1].astype(np.int32))
    _, opener, sizes = np.unique(state.table[lists], return_index=True, return_counts=True)
    log_q = np.log(concentration[dish[opener]]).sum() + gammaln(sizes).sum() - log_rising(concentration, customers)
    served = _one_of_each(events, state.table)
    return state, log_events(EventKeys(*(key[served] for key in keys)), state) + log_seating(events, state) - log_q


def _dishes(events: Events, keys: EventKeys) -> np.ndarray:
    """A 64-bit hash of each list's head, side and classes."""
    place = np.arange(len(keys.cell)) - events.list_start[events.list_of]
    factors = np.random.default_rng(0).integers(2**63, size=place.max() + 1, dtype=np.uint64) * 2 + 1
    return np.add.reduceat((keys.cell.astype(np.uint64) + 1) * factors[place], events.list_start[:-1].astype(int))


def _one_of_each(events: Events, groups: np.ndarray) -> np.ndarray:
    """The events of one list of each group."""
    numbers, count = number_urns(groups)
    chosen = np.empty(count, np.int64)
    chosen[numbers] = np.arange(len(groups))
    return ranges(events.list_start[chosen].astype(int), events.list_start[chosen + 1].astype(int))[1]


def _log_guess(events: Events, state: State, keys: EventKeys, dishes: np.ndarray) -> np.ndarray:
    """log L of each list, if every dish had one table."""
    served = _one_of_each(events, dishes)
    cells, contexts = (number_urns(key[served])[0] for key in (keys.cell, keys.context))
    above = np.bincount(cells)[cells] + state.alpha * state.beta[keys.outcome[served]]
    numbers = number_urns(dishes)[0]
    return np.bincount(
        numbers[events.list_of[served]], np.log(above / (np.bincount(contexts)[contexts] + state.alpha))
    )[numbers]
