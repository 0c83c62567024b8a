"""Simultaneous children: a whole list is one draw from DP(ζ, L), where L generates independent children."""

from dataclasses import replace
from typing import Any

import numpy as np

from itree.classes.lists import WholeListModel
from itree_samplers.hdp import sample_concentration
from itree_samplers.kernels import simultaneous, types_metropolis
from itree_samplers.tree.children.kind import Children
from itree_samplers.tree.children.seating import list_customers, log_seating, weigh_lists
from itree_samplers.tree.events import Events
from itree_samplers.tree.franchise import ListSource
from itree_samplers.tree.state import State


def _sample_zeta(events: Events, state: State, settings: Any, rng: np.random.Generator) -> State:
    if settings.zeta is not None:
        return state
    customers, opened = list_customers(events, state), int(np.count_nonzero(np.bincount(state.table)))
    return replace(state, zeta=sample_concentration(state.zeta, customers, opened, settings.concentration_prior, rng))


def _draw_list(grammar: ListSource, head: int, side: int) -> tuple[list[int], list[int]]:
    table = grammar.lists.seat((head, side), lambda: grammar.draw_in_turn(head, side))
    return grammar.lists.dishes[table], [table]


SIMULTANEOUS = Children(
    "simultaneous",
    sees_previous=False,
    list_model=lambda lists, mass, settings: WholeListModel(lists, mass, settings["zeta"]),
    redraw_tokens=simultaneous.sweep,
    redraw_types=types_metropolis.sweep,
    has_senses=False,
    emits_frames=True,
    burns_in_as="independent",
    weigh=lambda events, state, touched, markov, rng: weigh_lists(events, state, touched, rng),
    concentrations=("zeta",),
    first_seating=lambda events: np.arange(len(events.list_start) - 1, dtype=np.int32),
    update=_sample_zeta,
    log_joint=log_seating,
    draw_list=_draw_list,
)
