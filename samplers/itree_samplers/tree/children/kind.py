"""`Children`: all that differs between the kinds of children."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from itree.classes.lists import ChainModel, ClassList, WholeListModel
from itree_samplers.tree import moves
from itree_samplers.tree.events import CLASS_MASK, EventKeys, Events, event_keys
from itree_samplers.tree.franchise import ListSource
from itree_samplers.tree.state import Counts, State

if TYPE_CHECKING:
    from itree_samplers.tree.counts.pairs import Pairs
    from itree_samplers.tree.counts.slots import Slots


@dataclass(frozen=True)
class Redraw:
    """One call of a kernel, which changes `state` in place."""

    events: Events
    state: State  # whose classes are slots
    slots: "Slots"
    units: range  # nodes, or the word types
    capacity: int  # of the sparse tables
    rho: float
    word_types: Any  # `WordTypes`, if emissions are by type
    weights: np.ndarray  # left holding the last unit's conditional
    rng: np.random.Generator

    def common(self) -> dict[str, Any]:
        """The arguments that every kernel takes."""
        span = {"first": self.units.start, "last": self.units.stop, "weights": self.weights, "rng": self.rng}
        return {"events": self.events, "z": self.state.z, "slots": self.slots, **span}

    def new_pairs(self) -> "Pairs":
        from itree_samplers.tree.counts.pairs import new_pairs

        return new_pairs(len(self.weights))


def _gibbs_by_type(call: Redraw) -> tuple[int, Counts]:
    return moves.sweep_types(word_types=call.word_types, capacity=call.capacity, **call.common())


def log_events(keys: EventKeys, state: State) -> float:
    """log Π_cells (αβ_o)_n / Π_contexts (α)_n."""
    from itree_samplers.hdp import log_rising

    cells, counts = np.unique(keys.cell, return_counts=True)
    contexts = np.unique(keys.context, return_counts=True)[1]
    return log_rising(state.alpha * state.beta[cells & CLASS_MASK], counts) - log_rising(state.alpha, contexts)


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
    # Kernels. Each returns the unit reached, and the counts.
    redraw_tokens: Callable[[Redraw], tuple[int, Counts]]
    redraw_types: Callable[[Redraw], tuple[int, Counts]] = _gibbs_by_type
    emits_frames: bool = False  # whether its kernel by token does
    burns_in_as: str | None = None  # another kind for the burn-in, if this one's kernel moves types too seldom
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
