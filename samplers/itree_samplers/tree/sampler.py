"""The direct-assignment sampler as `init` and `step`: classes, then table counts, concentrations and β."""

from dataclasses import replace
from itertools import pairwise
from math import isqrt
from typing import NamedTuple

import numpy as np

from itree_samplers.hdp import sample_concentration, sample_stick, sample_table_counts
from itree_samplers.kernels import sense_moves
from itree_samplers.tree.children.kind import Kernel, Redraw
from itree_samplers.tree.emissions.types import WordTypes
from itree_samplers.tree.events import Events
from itree_samplers.tree.settings import Settings
from itree_samplers.tree.slots import Slots, lay_out, taken
from itree_samplers.tree.state import Counts, State, without_empty_classes


class Sweep(NamedTuple):
    """What a step computed on its way, for diagnostics."""

    counts: Counts
    tables: np.ndarray  # m_·k


def init(
    events: Events, settings: Settings, rng: np.random.Generator, overshoot: float = 1.0, seed: np.ndarray | None = None
) -> State:
    """Put each word type in a random class, under a uniform β. The infinite tree of words starts with √V classes.

    That of other items starts with one, as a chain splits a class far sooner than it joins two that are alike.
    A node with a `seed` goes to the class of that number, and its word's other nodes follow their commonest seed.
    """
    usual = settings.initial_subclasses if settings.split_tags else isqrt(events.vocabulary_size)
    per_tag = settings.classes or settings.initial_classes or (1 if settings.items else usual)
    per_tag = int(per_tag * overshoot) if settings.classes else per_tag
    seed = np.zeros_like(events.word) if seed is None else seed
    per_tag = max(per_tag, int(seed.max()))
    class_of_word = 1 + rng.integers(per_tag, size=events.vocabulary_size)
    pairs, counts = np.unique(np.c_[events.word, seed][seed > 0], axis=0, return_counts=True)
    np.put(class_of_word, *pairs[counts.argsort(kind="stable")].T)
    z = np.append(np.where(seed, seed, events.tag * per_tag + class_of_word[events.word]), 0).astype(np.uint32)
    share = 0.5 / (events.tag_count * (per_tag + (settings.classes is None)))
    return State(
        z=z,
        class_tag=np.append(-1, np.repeat(np.arange(events.tag_count), per_tag)),
        beta=np.append(0.5, np.full(events.tag_count * per_tag, share)),
        unused=np.full(events.tag_count, 0.0 if settings.classes else share),
        table=settings.kind.first_seating(events),
        alpha=float(settings.alpha or settings.initial_concentration),
        gamma=float(settings.gamma or settings.initial_concentration),
        zeta=float(settings.zeta or settings.initial_concentration),
    )


def step(
    events: Events,
    state: State,
    settings: Settings,
    rng: np.random.Generator,
    word_types: WordTypes | None = None,
) -> tuple[State, Sweep]:
    """One sweep: over nodes, or over the senses of `word_types`."""
    if word_types and word_types.most_senses > 1:
        state, _ = sample_classes(sense_moves.sweep, events, state, settings, rng, word_types)
    kernel = settings.kind.redraw_types if word_types else settings.kind.redraw_tokens
    state, counts = sample_classes(kernel, events, state, settings, rng, word_types)
    if settings.classes is None:
        number = np.bincount(state.z, minlength=len(state.beta)).astype(bool).cumsum() - 1
        state, counts = without_empty_classes(state), counts._replace(outcome=number[counts.outcome])
    return redraw_weights(events, state, settings, counts, rng)


def redraw_weights(
    events: Events, state: State, settings: Settings, counts: Counts, rng: np.random.Generator
) -> tuple[State, Sweep]:
    """The table counts, the concentrations and β, given the classes."""
    cell_tables = sample_table_counts(counts.cell, state.alpha * state.beta[counts.outcome], rng)
    tables = np.bincount(counts.outcome, cell_tables, len(state.beta))
    state = _sample_concentrations(events, state, settings, counts, tables, rng)
    return _sample_beta(state, settings, tables, rng), Sweep(counts, tables)


def sample_classes(
    kernel: Kernel,
    events: Events,
    state: State,
    settings: Settings,
    rng: np.random.Generator,
    word_types: WordTypes | None,
) -> tuple[State, Counts]:
    """It takes one native call, and another each time births fill the tables."""
    done, units = 0, len(events.word)
    capacity = 2 * len(events.head) + 1024
    while True:
        slots, slot = lay_out(state.class_tag, state.beta, state.unused, state.alpha, state.gamma, not settings.classes)
        state = replace(state, z=slot[state.z], table=state.table.copy())
        reached, counts, _ = run_kernel(
            kernel, events, state, settings, slots, range(done, units), capacity, rng, word_types
        )
        kept = taken(slots)
        number = np.zeros(len(slots.mass), np.uint32)
        number[kept] = np.arange(len(kept))
        state = replace(
            state,
            z=number[state.z],
            class_tag=slots.tag[kept],
            beta=slots.mass[kept] / state.alpha,
            unused=slots.mass[slots.free] / state.alpha if slots.infinite else state.unused,
        )
        if reached == units:
            return state, counts._replace(outcome=number[counts.outcome])
        if reached == done:
            capacity *= 2
        done = reached


def run_kernel(
    kernel: Kernel,
    events: Events,
    state: State,
    settings: Settings,
    slots: Slots,
    units: range,
    capacity: int,
    rng: np.random.Generator,
    word_types: WordTypes | None = None,
) -> tuple[int, Counts, np.ndarray]:
    """Redraw a range of nodes in place, for a state whose classes are slots.

    Returns the unit reached, the counts, and the weights that the last unit was drawn from.
    """
    weights = np.zeros(len(slots.mass))
    call = Redraw(events, state, slots, units, capacity, float(settings.rho), word_types, weights, rng)
    reached, counts = kernel(call)
    return reached, Counts(*counts), weights


def _sample_concentrations(
    events: Events, state: State, settings: Settings, counts: Counts, tables: np.ndarray, rng: np.random.Generator
) -> State:
    """Update those that were not given. That of γ integrates β out, so β must be drawn next."""
    alpha, gamma, prior = state.alpha, state.gamma, settings.concentration_prior
    if settings.alpha is None:
        alpha = sample_concentration(alpha, counts.context, int(tables.sum()), prior, rng)
    if settings.gamma is None and settings.classes is None:
        gamma = sample_concentration(gamma, np.bincount(state.class_tag[1:], tables[1:]), len(tables) - 1, prior, rng)
    return settings.kind.update(events, replace(state, alpha=alpha, gamma=gamma), settings, rng)


def _sample_beta(state: State, settings: Settings, tables: np.ndarray, rng: np.random.Generator) -> State:
    """The stop and the tags share the mass by a flat Dirichlet; each tag's stick divides its share among classes."""
    tags = len(state.unused)
    shares = rng.dirichlet(1 + np.bincount(state.class_tag + 1, tables, tags + 1))
    beta, unused = shares[state.class_tag + 1], np.zeros(tags)
    if settings.classes:
        beta[1:] /= (len(beta) - 1) // tags
    else:
        for tag, (low, high) in enumerate(pairwise(np.searchsorted(state.class_tag, np.arange(tags + 1)))):
            stick = sample_stick(tables[low:high], state.gamma, rng)
            beta[low:high] *= stick[:-1]
            unused[tag] = shares[tag + 1] * stick[-1]
    return replace(state, beta=beta, unused=unused)
