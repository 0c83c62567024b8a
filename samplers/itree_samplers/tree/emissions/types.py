"""The default emission model, in which each word type (with its tag, if tags are split) has one class.

Class k emits tokens by a Pitman–Yor process: a type that it has emitted n_w times with probability
(n_w − d) / (n_k + θ), and a new type with (θ + d T_k) / (n_k + θ). A new type then draws each of its spelling features
from a Dirichlet-multinomial of the class. Spelling is thus counted once a type, however common the word is.
"""

import math
from typing import NamedTuple

import numpy as np
from scipy.special import gammaln

from itree_samplers.hdp import log_rising
from itree_samplers.jit import allocating, inner
from itree_samplers.tree.events import Events
from itree_samplers.tree.settings import Settings


class WordTypes(NamedTuple):
    """The observed side. A *block* is the nodes of one type, which change class together."""

    start: np.ndarray  # (blocks + 1,) block b is nodes start[b]:start[b + 1]
    touch_start: np.ndarray  # (blocks + 1,) likewise into `touched`
    touched: np.ndarray  # the events that each block takes part in, ascending
    previous: np.ndarray  # (events,) the sibling that is context: the boundary, unless children are Markov
    features: np.ndarray  # (blocks, features) values, numbered across all features
    prior: np.ndarray  # (values,) each value's share of its feature's Dirichlet prior
    spelling_concentration: float  # the total of that prior
    theta: float
    discount: float
    class_cost: float  # nats that the prior charges for each class in use, beyond what γ does


class TypeCounts(NamedTuple):
    tokens: np.ndarray  # (slots,) n_k
    types: np.ndarray  # (slots,) T_k
    spelled: np.ndarray  # (values, slots)


def build_word_types(events: Events, features: np.ndarray, shares: np.ndarray, settings: Settings) -> WordTypes:
    """`features` has a row of values for each word of the vocabulary, and `shares` each value's prior mean."""
    nodes, count = len(events.word), len(events.head)
    opens = np.append(True, (events.word[1:] != events.word[:-1]) | (events.tag[1:] != events.tag[:-1]))
    start = np.append(np.flatnonzero(opens), nodes)
    block = np.append(opens.cumsum() - 1, len(start) - 1)
    previous = events.previous if settings.kind.sees_previous else np.full_like(events.previous, nodes)
    roles = (events.head, previous, events.outcome)
    pairs = np.unique(np.concatenate([block[role] * count + np.arange(count) for role in roles]))
    touch_start = np.searchsorted(pairs // count, np.arange(len(start)))
    touched = (pairs[: touch_start[-1]] % count).astype(np.uint32)
    spelled = np.ascontiguousarray(features[events.word[start[:-1]]], np.uint32)
    spelling, theta = float(settings.spelling_concentration), float(events.vocabulary_size * settings.rho)
    cost = 0.0 if settings.classes else settings.class_cost * math.sqrt(nodes)
    return WordTypes(
        start,
        touch_start,
        touched,
        previous,
        spelled,
        spelling * shares,
        spelling,
        theta,
        float(settings.discount),
        cost,
    )


@allocating
def new_type_counts(word_types: WordTypes, z: np.ndarray, slot_count: int) -> TypeCounts:
    tokens, types = np.zeros(slot_count, np.int64), np.zeros(slot_count, np.int64)
    counts = TypeCounts(tokens, types, np.zeros((len(word_types.prior), slot_count), np.int32))
    for block in range(len(word_types.features)):
        count_block(word_types, counts, block, z[word_types.start[block]], 1)
    return counts


@inner
def count_block(word_types: WordTypes, counts: TypeCounts, block: int, slot: int, change: int) -> None:
    counts.tokens[slot] += change * (word_types.start[block + 1] - word_types.start[block])
    counts.types[slot] += change
    for value in word_types.features[block]:
        counts.spelled[value, slot] += change


@inner
def log_emission(word_types: WordTypes, counts: TypeCounts, block: int, slot: int) -> float:
    """log of (θ + d T_k) / (θ + n_k)_n · Π_f (c_kf + prior_f) / (T_k + s), for a block of n tokens."""
    size, types = word_types.theta + counts.tokens[slot], counts.types[slot]
    tokens = word_types.start[block + 1] - word_types.start[block]
    above, below = word_types.theta + word_types.discount * types, 1.0
    for value in word_types.features[block]:
        above *= counts.spelled[value, slot] + word_types.prior[value]
        below *= types + word_types.spelling_concentration
    if tokens > 16:
        return math.log(above / below) + math.lgamma(size) - math.lgamma(size + tokens)
    for earlier in range(tokens):
        below *= size + earlier
    return math.log(above / below)


def log_word_types(word_types: WordTypes, z: np.ndarray) -> float:
    """log p(which tokens share a type, and the types' features | classes), less the cost of the classes."""
    classes, sizes = z[word_types.start[:-1]].astype(int), np.diff(word_types.start)
    types, theta, discount = np.bincount(classes), word_types.theta, word_types.discount
    earlier_types = np.arange(len(classes)) - np.repeat(types.cumsum() - types, types)
    total = np.log(theta + discount * earlier_types).sum() - log_rising(theta, np.bincount(classes, sizes))
    total += (gammaln(sizes - discount) - gammaln(1 - discount)).sum()
    cells, counts = np.unique(classes[:, None] * len(word_types.prior) + word_types.features, return_counts=True)
    total += log_rising(word_types.prior[cells % max(len(word_types.prior), 1)], counts)
    total -= word_types.features.shape[1] * log_rising(word_types.spelling_concentration, types)
    return float(total - word_types.class_cost * np.count_nonzero(types))
