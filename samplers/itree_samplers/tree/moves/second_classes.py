"""The moves that give a word type a second class, take it away, and move its tokens between the two."""

import math
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from itree_samplers.index import room
from itree_samplers.jit import allocating, kernel, lean, signed
from itree_samplers.metropolis import Acceptance
from itree_samplers.tree.counts.cells import Cells, count_node, new_cells
from itree_samplers.tree.emissions.types import TypeCounts, WordTypes, log_new_type
from itree_samplers.tree.events import Events
from itree_samplers.tree.settings import Settings
from itree_samplers.tree.state import State

MOVES = ("second_class", "one_class")


class _Model(NamedTuple):
    word_types: WordTypes
    counts: TypeCounts  # which leave out the type that is being moved
    class_tag: np.ndarray
    infinite: bool


def move_tokens(
    events: Events,
    word_types: WordTypes,
    state: State,
    settings: Settings,
    rng: np.random.Generator,
    acceptance: Acceptance,
) -> State:
    eligible, classes = np.flatnonzero(np.isfinite(word_types.second_cost)), len(state.beta)
    if not len(eligible):
        return state
    blocks = np.unique(word_types.type_of * classes + state.z[:-1])
    spelled = np.zeros((len(word_types.prior), classes), np.int32)
    np.add.at(spelled, (word_types.spelling[blocks // classes], blocks[:, None] % classes), 1)
    counts = TypeCounts(np.bincount(state.z[:-1], None, classes), np.bincount(blocks % classes, None, classes), spelled)
    model, z = _Model(word_types, counts, state.class_tag, settings.classes is None), state.z.copy()
    spans = np.searchsorted(word_types.type_of, [eligible, eligible + 1]).T.copy()
    offered, trees = rng.random(len(spans)) < settings.second_class_share, (settings.kind.sees_previous, state.alpha)
    for move, taken in _sweep(model, events, z, state.alpha * state.beta, *trees, spans, offered, rng)[offered]:
        acceptance.note(MOVES[move], bool(taken))
    return replace(state, z=z)


@kernel
def _sweep(
    model: _Model,
    events: Events,
    z: np.ndarray,
    mass: np.ndarray,
    markov: bool,
    alpha: float,
    spans: np.ndarray,
    offered: np.ndarray,
    rng: np.random.Generator,
) -> np.ndarray:
    """For the nodes of each type: Gibbs within its two classes, if it has two, and if `offered` one class more or less.

    A token takes class k with probability ∝ p(its events | k) (n_kw − d) / (n_k + θ), unless it is the last of its
    block. Returns for each type whether it had two classes, and whether that changed.
    """
    outcomes, most = np.zeros((len(spans), 2), np.int64), 0
    for node in range(len(z) - 1):
        most = max(most, signed(events.headed[node + 1] - events.headed[node]) + 2)
    cells = new_cells(events, z, markov, mass, alpha, 0)
    for at in range(len(spans)):
        first, last = spans[at, 0], spans[at, 1]
        a, b = _classes_of(z[first:last])
        if not b and not offered[at]:
            continue
        # An event has two keys, and is tried in each class or in each of six passes.
        keys = 2 * len(mass) * most + 12 * (2 * (last - first) + signed(events.headed[last] - events.headed[first]))
        if room(cells.numbers) < keys:
            cells = new_cells(events, z, markov, mass, alpha, 2 * keys)
        _count_type(model, z[first:last], first, -1)
        if b:
            _scan(cells, model, first, last, a, b, 1.0, -model.word_types.discount, z[:0], rng)
        if offered[at]:
            outcomes[at, 0], outcomes[at, 1] = b > 0, _change(cells, model, first, last, a, b, rng)
        _count_type(model, z[first:last], first, 1)
    return outcomes


@allocating
def _classes_of(z: np.ndarray) -> tuple[int, int]:
    """A type's classes; 0 for no second."""
    for k in z:
        if k != z[0]:
            return signed(z[0]), signed(k)
    return signed(z[0]), 0


@allocating
def _change(cells: Cells, model: _Model, first: int, last: int, a: int, b: int, rng: np.random.Generator) -> bool:
    """Metropolis–Hastings between all tokens in class a, and some in b. No class is opened or emptied.

    b is chosen to suit a random token, and restricted Gibbs scans from the first state propose the second.
    """
    old, has_second = cells.z[first:last].copy(), b > 0
    if has_second and rng.random() < 0.5:
        a, b = b, a
    _assign(cells, first, np.full_like(old, a))
    chances = _suitable_classes(cells, model, first + int(rng.random() * len(old)))
    if not has_second and chances.any():
        b = np.searchsorted(chances.cumsum(), rng.random() * chances.sum(), "right")
    divided = has_second
    if chances[b]:
        log_odds = -model.word_types.second_cost[model.word_types.type_of[first]] - math.log(2 * chances[b])
        log_odds += _scan(cells, model, first, last, a, b, 0.0, 0.5 * len(old), old[:0], rng)[0]
        log_odds += _scan(cells, model, first, last, a, b, 1.0, 1.0, old[:0], rng)[0]
        gain, log_q = _scan(cells, model, first, last, a, b, 1.0, 1.0, old[: len(old) * has_second], rng)
        moved = int((cells.z[first:last] == b).sum())
        if 0 < moved < len(old):
            log_odds += gain - log_q - _log_emission(model, first, a, len(old))
            log_odds += _log_emission(model, first, a, len(old) - moved) + _log_emission(model, first, b, moved)
            divided = log_odds > (rng.exponential() if has_second else -rng.exponential())
    if not divided or has_second:
        _assign(cells, first, old if divided else np.full_like(old, a))
    return divided != has_second


@lean
def _scan(
    cells: Cells,
    model: _Model,
    first: int,
    last: int,
    a: int,
    b: int,
    slope: float,
    offset: float,
    target: np.ndarray,
    rng: np.random.Generator,
) -> tuple[float, float]:
    """Redraw a type's tokens, or give them their `target`, with p(w | k) = (slope · n_kw + offset) / (n_k + θ).

    Returns the change in the events' log probability, and the log chance of it.
    """
    z, others, gain, log_q = cells.z, model.counts.tokens, 0.0, 0.0
    in_b = 0
    for node in range(first, last):
        in_b += z[node] == b
    for node in range(first, last):
        old = z[node]
        rest_b = in_b - (old == b)
        rest_a = last - first - 1 - rest_b
        if offset <= 0 and not min(rest_a, rest_b):
            continue
        staying = count_node(cells, node, -1)
        z[node] = a + b - old
        moving = count_node(cells, node, 1)
        odds = (slope * rest_a + offset) / (others[a] + rest_a + model.word_types.theta)
        odds /= (slope * rest_b + offset) / (others[b] + rest_b + model.word_types.theta)
        log_odds = moving - staying + (math.log(odds) if old == b else -math.log(odds))
        moves = target[node - first] != old if len(target) else log_odds > rng.logistic()
        log_q -= np.logaddexp(0.0, -log_odds if moves else log_odds)
        if moves:
            gain, in_b = gain + moving - staying, rest_b + (old == a)
        else:
            count_node(cells, node, -1)
            z[node] = old
            count_node(cells, node, 1)
    return gain, log_q


@allocating
def _suitable_classes(cells: Cells, model: _Model, node: int) -> np.ndarray:
    """The chance of each other class of the node's tag, which follows the probability of the node's events."""
    own, log_p = cells.z[node], np.full(len(cells.mass), -np.inf)
    count_node(cells, node, -1)
    for k in range(1, len(log_p)):
        if k != own and model.class_tag[k] == model.class_tag[own] and (model.counts.types[k] or not model.infinite):
            cells.z[node] = k
            log_p[k] = count_node(cells, node, 1)
            count_node(cells, node, -1)
    cells.z[node] = own
    count_node(cells, node, 1)
    if log_p.max() == -np.inf:
        return np.zeros(len(log_p))
    chances = np.exp(np.maximum(log_p - log_p.max(), -8.0)) * (log_p > -np.inf)
    return chances / chances.sum()


@allocating
def _log_emission(model: _Model, node: int, k: int, tokens: int) -> float:
    """Of a block of this node's type, in a class whose counts leave it out."""
    word_types, discount = model.word_types, model.word_types.discount
    features = word_types.spelling[word_types.type_of[node]]
    return (
        log_new_type(word_types, model.counts, features, tokens, k)
        + math.lgamma(tokens - discount)
        - math.lgamma(1 - discount)
    )


@allocating
def _count_type(model: _Model, z: np.ndarray, first: int, change: int) -> None:
    counts = model.counts
    for k in _classes_of(z):
        if k:
            counts.tokens[k] += change * (z == k).sum()
            counts.types[k] += change
            for value in model.word_types.spelling[model.word_types.type_of[first]]:
                counts.spelled[value, k] += change


@lean
def _assign(cells: Cells, first: int, classes: np.ndarray) -> None:
    for node, k in enumerate(classes, first):
        if cells.z[node] != k:
            count_node(cells, node, -1)
            cells.z[node] = k
            count_node(cells, node, 1)
