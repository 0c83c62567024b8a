"""`Children`: all that differs between the kinds of children."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from itree.classes.lists import ChainModel, ClassList, WholeListModel
from itree_samplers.kernels import types_gibbs
from itree_samplers.kernels.urns import log_draws
from itree_samplers.tree.events import EventKeys, Events, event_keys
from itree_samplers.tree.franchise import ListSource
from itree_samplers.tree.slots import Slots
from itree_samplers.tree.state import State


@dataclass(frozen=True)
class Redraw:
    """One call of a kernel, which changes `state` in place."""

    events: Events
    state: State  # whose classes are slots
    slots: Slots
    units: range  # of nodes
    capacity: int  # of the sparse tables
    rho: float
    word_types: Any  # `WordTypes`, if emissions are by type
    weights: np.ndarray  # left holding the last unit's conditional
    rng: np.random.Generator


# It returns the unit that it reached, and the fields of `Counts`.
Kernel = Callable[[Redraw], tuple[int, tuple[np.ndarray, np.ndarray, np.ndarray]]]


def log_events(keys: EventKeys, state: State) -> float:
    """log Π_cells (αβ_o)_n / Π_contexts (α)_n."""
    return log_draws(keys.cell, state.alpha * state.beta[keys.outcome]) - log_draws(keys.context, state.alpha)


def _weigh_events(
    events: Events, state: State, touched: np.ndarray, markov: bool, rng: np.random.Generator | None
) -> tuple[State, float]:
    return state, log_events(event_keys(events, state.z, touched, markov), state)


@dataclass(frozen=True)
class Children:
    """The defaults suit a kind whose children are drawn one at a time, and which has no variables of its own."""

    name: str
    sees_previous: bool  # whether the previous sibling's class is part of a child's context
    # Tagging: the predictive model of one side's lists, from those of training, αβ and the run's settings.
    list_model: Callable[[list[ClassList], np.ndarray, Mapping[str, Any]], ChainModel | WholeListModel]
    redraw_tokens: Kernel
    redraw_types: Kernel = types_gibbs.sweep
    has_senses: bool = True  # whether a word may have several, whose moves draw children one at a time
    emits_frames: bool = False  # whether its kernel by token does
    burns_in_as: str | None = None  # another kind for the burn-in, if this one's kernels are slow to move
    # Split–merge: the log probability of the trees, up to a term in which the `touched` events have no part. Given a
    # generator, it first proposes its own variables anew. Either way it is divided by the chance of proposing them.
    weigh: Callable[[Events, State, np.ndarray, bool, np.random.Generator | None], tuple[State, float]] = _weigh_events
    # Its own variables: their names among the concentrations, the first seating, their update and their log density.
    concentrations: tuple[str, ...] = ()
    first_seating: Callable[[Events], np.ndarray] = lambda events: np.zeros(0, np.int32)
    update: Callable[[Events, State, Any, np.random.Generator], State] = lambda events, state, settings, rng: state
    log_joint: Callable[[Events, State], float] = lambda events, state: 0.0
    # Simulation: the classes of a head's children on a side, and the tables that the list took.
    draw_list: Callable[[ListSource, int, int], tuple[list[int], list[int]]] = lambda grammar, head, side: (
        grammar.draw_in_turn(head, side),
        [],
    )
