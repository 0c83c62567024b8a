"""Words given classes: p(w | k) = (n_kw + ρ) / (n_k + Vρ).

Nodes come in order of word type, so n_kw is one vector, for the current type. No word-by-class table exists.
"""

from typing import NamedTuple

import numpy as np

from itree_samplers.allocation import Draws
from itree_samplers.hdp import log_rising
from itree_samplers.jit import allocating, inner, kernel
from itree_samplers.tree.events import Events


class Emissions(NamedTuple):
    size: np.ndarray  # (slots,) n_k
    of_word: np.ndarray  # (slots,) n_kw for the current word
    span: np.ndarray  # the nodes of the current word: first, and one past the last
    rho: float
    smoothing: np.ndarray  # (slots,) Vρ, with the V of the slot's tag


@allocating
def new_emissions(events: Events, z: np.ndarray, tag: np.ndarray, rho: float) -> Emissions:
    size = np.zeros(len(tag), np.int32)
    for node in range(len(events.word)):
        size[z[node]] += 1
    return Emissions(size, np.zeros_like(size), np.zeros(2, np.int64), rho, events.emitted[tag] * rho)


@inner
def turn_to(emissions: Emissions, events: Events, z: np.ndarray, node: int) -> None:
    """Make the word of `node` the current one. Nodes are visited in ascending order."""
    span = emissions.span
    if node < span[1]:
        return
    for other in range(span[0], span[1]):
        emissions.of_word[z[other]] = 0
    first = last = node
    while first > 0 and events.word[first - 1] == events.word[node]:
        first -= 1
    while last < len(events.word) and events.word[last] == events.word[node]:
        emissions.of_word[z[last]] += 1
        last += 1
    for other in range(first, node):
        emissions.of_word[z[other]] += 1
    span[0], span[1] = first, last


@inner
def count_word(emissions: Emissions, slot: int, change: int) -> None:
    emissions.size[slot] += change
    emissions.of_word[slot] += change


@kernel
def emission_counts(events: Events, z: np.ndarray, class_tag: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """How many (word, class) pairs occur once, twice and so on; and the classes' sizes."""
    emissions = new_emissions(events, z, class_tag, 0.0)
    histogram = np.zeros(len(z), np.int32)
    largest = 0
    for node in range(len(events.word)):
        turn_to(emissions, events, z, node)
        count = emissions.of_word[z[node]]
        histogram[count] += 1
        largest = max(largest, count)
        emissions.of_word[z[node]] = 0
    return histogram[1 : largest + 1], emissions.size


def log_tokens(events: Events, z: np.ndarray, nodes: np.ndarray, rho: float) -> float:
    """log p(words | classes) for the classes that these nodes make up, which are of one tag."""
    classes, smoothing = z[nodes].astype(np.int64), events.emitted[events.tag[nodes[0]]] * rho
    pairs = np.unique(classes * events.vocabulary_size + events.word[nodes], return_counts=True)[1]
    return log_rising(rho, pairs) - log_rising(smoothing, np.bincount(classes))


def token_draws(events: Events, nodes: np.ndarray, rho: float) -> list[Draws]:
    """The same as urns, with each node a unit."""
    units, smoothing = np.arange(len(nodes)), events.emitted[events.tag[nodes[0]]] * rho
    return [Draws(units, events.word[nodes], rho), Draws(units, np.zeros_like(units), smoothing, -1)]
