"""Simultaneous children: a whole list is one draw from DP(ζ, L), where L generates independent children."""

from dataclasses import replace
from typing import Any

import numpy as np

from itree.classes.lists import WholeListModel
from itree_samplers.tree import moves
from itree_samplers.tree.children.kind import Children, Redraw
from itree_samplers.tree.events import Events
from itree_samplers.tree.franchise import ListSource
from itree_samplers.tree.state import State


def _seating(call: Redraw) -> dict[str, Any]:
    return {"pairs": call.new_pairs(), "table": call.state.table, "zeta": call.state.zeta, **call.common()}


def _list_customers(events: Events, state: State) -> np.ndarray:
    """How many lists each restaurant has: two restaurants a class, and the root's."""
    sizes = np.bincount(state.z[:-1])
    sizes = sizes[sizes > 0]
    return np.concatenate([sizes, sizes, [len(state.table) - 2 * len(events.word)]])


def _sample_zeta(events: Events, state: State, settings: Any, rng: np.random.Generator) -> State:
    from itree_samplers.hdp import sample_concentration

    if settings.zeta is not None:
        return state
    customers, opened = _list_customers(events, state), int(np.count_nonzero(np.bincount(state.table)))
    return replace(state, zeta=sample_concentration(state.zeta, customers, opened, settings.concentration_prior, rng))


def log_seating(events: Events, state: State) -> float:
    """log Π_restaurants ζ^tables Π_tables (size − 1)! / (ζ)_customers."""
    from scipy.special import gammaln

    from itree_samplers.hdp import log_rising

    sizes = np.bincount(state.table)
    sizes = sizes[sizes > 0]
    opening = len(sizes) * np.log(state.zeta) + gammaln(sizes).sum()
    return opening - log_rising(state.zeta, _list_customers(events, state))


def _draw_list(grammar: ListSource, head: int, side: int) -> tuple[list[int], list[int]]:
    table = grammar.lists.seat((head, side), lambda: grammar.draw_in_turn(head, side))
    return grammar.lists.dishes[table], [table]


SIMULTANEOUS = Children(
    "simultaneous",
    sees_previous=False,
    list_model=lambda lists, mass, settings: WholeListModel(lists, mass, settings["zeta"]),
    redraw_tokens=lambda call: moves.sweep_simultaneous(rho=call.rho, **_seating(call)),
    redraw_types=lambda call: moves.sweep_types_simultaneous(
        word_types=call.word_types, capacity=call.capacity, **_seating(call)
    ),
    emits_frames=True,
    burns_in_as="independent",
    weigh=lambda events, state, touched, markov, rng: moves.weigh_lists(events, state, touched, rng),
    concentrations=("zeta",),
    first_seating=lambda events: np.arange(len(events.list_start) - 1, dtype=np.int32),
    update=_sample_zeta,
    log_joint=log_seating,
    draw_list=_draw_list,
)
