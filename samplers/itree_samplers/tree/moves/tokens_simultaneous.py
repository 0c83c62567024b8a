"""The Gibbs kernel for simultaneous children."""

from typing import NamedTuple

import numpy as np

from itree_samplers.jit import inner, kernel, signed
from itree_samplers.tree.counts.pairs import Pairs, earlier_repeats, multiply_predictive, pair_counts
from itree_samplers.tree.counts.seating import (
    HEAD_PLACE,
    Seating,
    can_reseat,
    chance_to_join,
    count_list,
    customers_of,
    dish_key,
    key_part,
    log_new_table,
    log_seats,
    new_seating,
    seat,
    unseat,
)
from itree_samplers.tree.counts.slots import Slots, candidates, is_full, occupy
from itree_samplers.tree.emissions.frames import count_frames
from itree_samplers.tree.emissions.tokens import Emissions, count_word, new_emissions, turn_to
from itree_samplers.tree.events import BOUNDARY, Events
from itree_samplers.tree.state import Counts
from itree_samplers.weights import FACTORS_BETWEEN_RESCALING, draw, rescale

_LARGEST_LOG = 600.0


class _Model(NamedTuple):
    events: Events
    z: np.ndarray
    slots: Slots
    seating: Seating
    emissions: Emissions
    zeta: float
    scratch: np.ndarray
    denominator: (
        np.ndarray
    )  # (slots,) of the word, the frame and the node's two lists; each side of class k has n_k lists
    empty: np.ndarray  # (side, slots) N_hl + ζ L_h(l) for the empty list
    frames: np.ndarray  # (frames, slots) n_kf
    frame_mass: float  # Σa


@kernel
def sweep_simultaneous(
    events: Events,
    z: np.ndarray,
    slots: Slots,
    pairs: Pairs,
    table: np.ndarray,
    zeta: float,
    rho: float,
    first: int,
    last: int,
    weights: np.ndarray,
    rng: np.random.Generator,
) -> tuple[int, Counts]:
    """Redraw the classes of nodes `first:last`, each with the seats of its three lists. Returns the node reached.

    A list l under head class h has the predictive r(l | h) = (N_hl + ζ L_h(l)) / (N_h + ζ), where N counts lists and
    L_h(l) is the probability of l as independent children, counted over tables. For a node with parent p and with its
    lists unseated, p(z = k | rest) is proportional to

        (n_kw + ρ) / (n_k + Vρ) · [(n_kf + a_f) / (n_k + Σa)]^copies
            · r(its siblings, with k in its place | p) · r(left list | k) · r(right list | k).

    For k = p two of these share a restaurant, and both seats of the first are summed over. `weights` is left holding
    the last node's conditional.
    """
    emissions = new_emissions(events, z, slots.tag, rho)
    seating, count = new_seating(events, z, table, pairs), len(weights)
    scratch = np.empty(count, np.uint32), np.empty(count), np.empty((2, count))
    model = _Model(
        events, z, slots, seating, emissions, zeta, *scratch, count_frames(events, z, count), events.frame_prior.sum()
    )
    for slot in range(count):
        _refresh(model, slot)
    reached = _redraw(model, first, last, weights, np.zeros(len(weights)), rng)
    return reached, pair_counts(pairs, len(events.head))


@inner
def _refresh(model: _Model, k: int) -> None:
    """What all nodes of class k share."""
    pairs, slots, size = model.seating.pairs, model.slots, model.emissions.size[k]
    model.denominator[k] = 1 / ((size + model.emissions.smoothing[k]) * (size + model.zeta) ** 2)
    for _ in range(model.events.frame_copies):
        model.denominator[k] /= size + model.frame_mass
    for side in range(2):
        stop = (pairs.by_outcome[side, BOUNDARY, k] + slots.mass[BOUNDARY]) / (pairs.total[side, k] + slots.alpha)
        model.empty[side, k] = model.seating.childless[side, k] + model.zeta * stop


@inner
def _redraw(
    model: _Model, first: int, last: int, weights: np.ndarray, factor: np.ndarray, rng: np.random.Generator
) -> int:
    events, z, slots, seating, emissions, zeta = model[:6]
    for node in range(first, last):
        tag, own = events.tag[node], events.own[node]
        if is_full(slots, tag) or not can_reseat(seating, 3):
            return node
        turn_to(emissions, events, z, node)
        siblings, parent = signed(events.list_of[own]), z[events.head[own]]
        lists = (siblings, 2 * node + events.side[own], 2 * node + 1 - events.side[own])
        for which in lists:
            unseat(seating, events, z, which)
        count_word(emissions, z[node], -1)
        model.frames[events.frame[node], z[node]] -= 1
        _refresh(model, z[node])

        low, high = candidates(slots, tag)
        log_scale = _conditional(model, node, low, weights[low:high], factor[low:high])
        joined_with_parents_class = 0.0
        if low <= parent < high:
            z[node] = parent
            log_weight, joined_with_parents_class = _with_parents_class(model, events.frame[node], parent, lists)
            weights[parent] = np.exp(min(log_weight - log_scale, _LARGEST_LOG))
        z[node] = low + draw(weights[low:high], rng.random())
        occupy(slots, tag, z[node], rng)

        count_word(emissions, z[node], 1)
        model.frames[events.frame[node], z[node]] += 1
        for which in lists:
            shared = which == siblings and z[node] == parent
            join = rng.random() < (
                joined_with_parents_class if shared else chance_to_join(seating, events, z, slots, zeta, which)
            )
            seat(seating, events, z, which, join, rng.random())
        _refresh(model, z[node])
        _refresh(model, parent)
    return last


@inner
def _with_parents_class(model: _Model, frame: int, parent: int, lists: tuple[int, int, int]) -> tuple[float, float]:
    """The log weight of k = p, and the chance then that the siblings' list joins a table."""
    events, z, slots, seating, emissions, zeta = model[:6]
    siblings, same_side, other_side = lists
    log_join, log_open = log_seats(seating, events, z, slots, zeta, siblings)
    key = dish_key(events, z, same_side)
    log_customers = np.log(float(customers_of(seating, key) + (key == dish_key(events, z, siblings))))
    log_join += np.logaddexp(log_customers, log_new_table(events, z, slots, seating.pairs, zeta, same_side))
    count_list(seating.pairs, events, z, siblings, 1)
    log_open += np.logaddexp(log_customers, log_new_table(events, z, slots, seating.pairs, zeta, same_side))
    count_list(seating.pairs, events, z, siblings, -1)
    log_both = np.logaddexp(log_join, log_open)
    other_join, other_open = log_seats(seating, events, z, slots, zeta, other_side)
    word = (emissions.of_word[parent] + emissions.rho) * model.denominator[parent]
    for _ in range(events.frame_copies):
        word *= model.frames[frame, parent] + events.frame_prior[frame]
    return log_both + np.logaddexp(other_join, other_open) + np.log(word), np.exp(log_join - log_both)


@inner
def _conditional(model: _Model, node: int, low: int, weights: np.ndarray, factor: np.ndarray) -> float:
    """Fill in the weights of all classes but the parent's. Returns the log of the scale that they are in."""
    events, z, slots, seating, emissions, zeta = model[:6]
    pairs, own = seating.pairs, events.own[node]
    denominator, of_word = model.denominator[low:], emissions.of_word[low:]
    of_frame, prior = model.frames[events.frame[node], low:], events.frame_prior[events.frame[node]]
    for k in range(len(weights)):
        weights[k] = (of_word[k] + emissions.rho) * denominator[k]
    for _ in range(events.frame_copies):
        for k in range(len(weights)):
            weights[k] *= of_frame[k] + prior

    # L_p of the siblings' list depends on k through one factor, if the node is counted last.
    siblings, side, parent = events.list_of[own], events.side[own], z[events.head[own]]
    start, end = events.list_start[siblings], events.list_start[siblings + 1]
    drawn, mass = pairs.by_head[side, parent, low:], slots.mass[low:]
    for k in range(len(factor)):
        factor[k] = drawn[k] + mass[k]
    for event in range(start, end):
        if event != own and low <= z[events.outcome[event]] < low + len(factor):
            factor[z[events.outcome[event]] - low] += 1
    log_factor = log_new_table(events, z, slots, pairs, zeta, siblings) - np.log(factor[z[node] - low])
    log_scale = _multiply_list(model, node, siblings, own - start, drawn, low, weights, factor, log_factor)

    for side in range(2):
        start, end = events.list_start[2 * node + side], events.list_start[2 * node + side + 1]
        if end == start + 1:
            empty = model.empty[side, low:]
            for k in range(len(weights)):
                weights[k] *= empty[k]
            continue
        factor[:] = 1.0
        log_factor = np.log(zeta)
        for event in range(start, end):
            outcome = z[events.outcome[event]]
            above = slots.mass[outcome] + earlier_repeats(events, z, start, event)
            cells, totals = pairs.by_outcome[side, outcome, low:], pairs.total[side, low:]
            multiply_predictive(factor, cells, totals, above, slots.alpha + (event - start))
            if (event - start + 1) % FACTORS_BETWEEN_RESCALING == 0:
                log_factor += np.log(rescale(factor))
        served = pairs.by_outcome[side, z[events.outcome[start]], low:]
        log_scale += _multiply_list(model, node, 2 * node + side, HEAD_PLACE, served, low, weights, factor, log_factor)
    return log_scale


@inner
def _multiply_list(
    model: _Model,
    node: int,
    which: int,
    place: int,
    served: np.ndarray,
    low: int,
    weights: np.ndarray,
    factor: np.ndarray,
    log_factor: float,
) -> float:
    """Multiply by N_hl + exp(log_factor) · factor, with each class in turn at `place` of the list. Returns a log scale.

    Only a class with a positive count in `served` can complete a dish, which saves most look-ups.
    """
    seating, side = model.seating, model.events.side[model.events.list_start[which]]
    rest = dish_key(model.events, model.z, which) ^ key_part(side, place, model.z[node])
    possible = 0
    for k in range(len(weights)):  # gathered without a branch, which would be mispredicted
        model.scratch[possible] = k
        possible += served[k] > 0
    for k in model.scratch[:possible]:
        customers = customers_of(seating, rest ^ key_part(side, place, low + k))
        if customers:
            if log_factor:  # the first dish found sets the scale, so that very long lists cannot overflow
                scale = np.exp(log_factor)
                for other in range(len(factor)):
                    factor[other] *= scale
                log_factor = 0.0
            factor[k] += customers
    for k in range(len(weights)):
        weights[k] *= factor[k]
    return log_factor + np.log(rescale(weights))
