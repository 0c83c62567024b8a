"""The default emission model, in which each word type (with its tag, if tags are split) has one class, or two.

Class k emits tokens by a Pitman–Yor process: a type that it has emitted n_w times with probability
(n_w − d) / (n_k + θ), and a new type with (θ + d T_k) / (n_k + θ). A new type then draws each of its spelling features
from a Dirichlet-multinomial of the class. Spelling is thus counted once a type, however common the word is. A type
with two classes is a new type to each.
"""

import math
from typing import Any, NamedTuple

import numpy as np
from scipy.special import gammaln

from itree_samplers.allocation import Draws
from itree_samplers.hdp import log_rising
from itree_samplers.jit import allocating, inner
from itree_samplers.tree.events import CLASS_BITS, CLASS_MASK, Events
from itree_samplers.tree.settings import Settings


class Blocks(NamedTuple):
    """A *block* is the nodes that one type has in one class. They change class together."""

    start: np.ndarray  # (blocks + 1,) block b is member[start[b] : start[b + 1]]
    member: np.ndarray  # (nodes,) in order of type, like the nodes themselves
    rival: np.ndarray  # (blocks,) a node of the type's other block, or the boundary
    touch_start: np.ndarray  # (blocks + 1,) into `touched`
    touched: np.ndarray  # the events that each block takes part in, ascending
    features: np.ndarray  # (blocks, features)


class WordTypes(NamedTuple):
    blocks: Blocks
    type_of: np.ndarray  # (nodes,) ascending
    previous: np.ndarray  # (events,) the sibling that is context: the boundary, unless children are Markov
    spelling: np.ndarray  # (types, features) values, numbered across all features
    prior: np.ndarray  # (values,) each value's share of its feature's Dirichlet prior
    spelling_concentration: float  # the total of that prior
    theta: float
    discount: float
    class_cost: float  # nats that the prior charges for each class in use, beyond what γ does
    second_cost: np.ndarray  # (types,) and for a type's second class; infinite if it may have none


class TypeCounts(NamedTuple):
    tokens: np.ndarray  # (slots,) n_k
    types: np.ndarray  # (slots,) T_k
    spelled: np.ndarray  # (values, slots)


def build_word_types(events: Events, features: np.ndarray, shares: np.ndarray, settings: Settings) -> WordTypes:
    """`features` has a row of values for each word of the vocabulary, and `shares` each value's prior mean."""
    nodes = len(events.word)
    opens = np.append(True, (events.word[1:] != events.word[:-1]) | (events.tag[1:] != events.tag[:-1]))
    type_of, spelling = opens.cumsum() - 1, np.ascontiguousarray(features[events.word[opens]], np.uint32)
    previous = events.previous if settings.kind.sees_previous else np.full_like(events.previous, nodes)
    sizes, (fixed, by_token) = np.bincount(type_of), settings.second_class_cost
    may_have_second = settings.has_second_classes & (sizes >= settings.least_for_second)
    return WordTypes(
        _blocks(events, type_of, np.zeros(nodes, bool), previous, spelling),
        type_of,
        previous,
        spelling,
        settings.spelling_concentration * shares,
        float(settings.spelling_concentration),
        float(events.vocabulary_size * settings.rho),
        float(settings.discount),
        0.0 if settings.classes else settings.class_cost * math.sqrt(nodes),
        np.where(may_have_second, fixed + by_token * sizes, np.inf),
    )


def with_blocks(events: Events, word_types: WordTypes, z: np.ndarray) -> WordTypes:
    """With the blocks that these classes make. Their order does not depend on which classes those are."""
    type_of = word_types.type_of
    second = z[:-1] != z[np.flatnonzero(np.diff(type_of, prepend=-1))][type_of]
    if not second.any() and len(word_types.blocks.rival) == len(word_types.spelling):
        return word_types
    return word_types._replace(blocks=_blocks(events, type_of, second, word_types.previous, word_types.spelling))


def _blocks(events: Events, type_of: np.ndarray, second: np.ndarray, previous: np.ndarray, spelling: Any) -> Blocks:
    nodes, count, key = len(type_of), len(events.head), 2 * type_of + second
    member = np.argsort(key, kind="stable")
    opens = np.diff(key[member], prepend=-1) > 0
    start, first = np.append(np.flatnonzero(opens), nodes), member[opens]
    block, rival, later = np.full(nodes + 1, len(first)), np.full(len(first), nodes), np.flatnonzero(second[first])
    block[member], rival[later], rival[later - 1] = opens.cumsum() - 1, first[later - 1], first[later]
    pairs = np.sort([block[role] * count + np.arange(count) for role in (events.head, previous, events.outcome)], None)
    pairs = pairs[np.diff(pairs, prepend=-1) > 0]
    touch_start = np.searchsorted(pairs, count * np.arange(len(start)))
    touched = (pairs[: touch_start[-1]] % count).astype(np.uint32)
    return Blocks(start, member.astype(np.uint32), rival, touch_start, touched, spelling[type_of[first]])


@inner
def block_class(word_types: WordTypes, z: np.ndarray, block: int) -> int:
    return z[word_types.blocks.member[word_types.blocks.start[block]]]


@allocating
def new_type_counts(word_types: WordTypes, z: np.ndarray, slot_count: int) -> TypeCounts:
    tokens, types = np.zeros(slot_count, np.int64), np.zeros(slot_count, np.int64)
    counts = TypeCounts(tokens, types, np.zeros((len(word_types.prior), slot_count), np.int32))
    for block in range(len(word_types.blocks.features)):
        count_block(word_types, counts, block, block_class(word_types, z, block), 1)
    return counts


@inner
def count_block(word_types: WordTypes, counts: TypeCounts, block: int, slot: int, change: int) -> None:
    counts.tokens[slot] += change * (word_types.blocks.start[block + 1] - word_types.blocks.start[block])
    counts.types[slot] += change
    for value in word_types.blocks.features[block]:
        counts.spelled[value, slot] += change


@inner
def log_emission(word_types: WordTypes, counts: TypeCounts, block: int, slot: int) -> float:
    blocks = word_types.blocks
    return log_new_type(word_types, counts, blocks.features[block], blocks.start[block + 1] - blocks.start[block], slot)


@inner
def log_new_type(word_types: WordTypes, counts: TypeCounts, features: np.ndarray, tokens: int, slot: int) -> float:
    """log of (θ + d T_k) / (θ + n_k)_n · Π_f (c_kf + prior_f) / (T_k + s), for a block of n tokens."""
    size, types = word_types.theta + counts.tokens[slot], counts.types[slot]
    above, below = word_types.theta + word_types.discount * types, 1.0
    for value in features:
        above *= counts.spelled[value, slot] + word_types.prior[value]
        below *= types + word_types.spelling_concentration
    if tokens > 16:
        return math.log(above / below) + math.lgamma(size) - math.lgamma(size + tokens)
    for earlier in range(tokens):
        below *= size + earlier
    return math.log(above / below)


def log_word_types(word_types: WordTypes, z: np.ndarray, nodes: np.ndarray | slice = slice(None)) -> float:
    """log p(which tokens share a type, and the types' features | classes), less the costs of classes.

    With `nodes`, it is the part of the classes that they make up.
    """
    blocks, sizes = np.unique(word_types.type_of[nodes] << CLASS_BITS | z[:-1][nodes], return_counts=True)
    classes, type_of = blocks & CLASS_MASK, blocks >> CLASS_BITS
    features, seconds = word_types.spelling[type_of], type_of[1:][np.diff(type_of) == 0]
    types, theta, discount = np.bincount(classes), word_types.theta, word_types.discount
    earlier_types = np.arange(len(classes)) - np.repeat(types.cumsum() - types, types)
    total = np.log(theta + discount * earlier_types).sum() - log_rising(theta, np.bincount(classes, sizes))
    total += (gammaln(sizes - discount) - gammaln(1 - discount)).sum()
    cells, counts = np.unique(classes[:, None] * len(word_types.prior) + features, return_counts=True)
    total += log_rising(word_types.prior[cells % max(len(word_types.prior), 1)], counts)
    total -= word_types.blocks.features.shape[1] * log_rising(word_types.spelling_concentration, types)
    return float(total - word_types.class_cost * np.count_nonzero(types) - word_types.second_cost[seconds].sum())


def type_draws(word_types: WordTypes, unit: np.ndarray, first: np.ndarray) -> list[Draws]:
    """The same as urns, for nodes with these units. `first` has a node of each unit."""
    units, features = np.arange(len(first)), word_types.spelling[word_types.type_of[first]]
    owners, places = np.repeat(units, features.shape[1]), np.tile(np.arange(features.shape[1]), len(units))
    return [
        Draws(unit, np.zeros_like(unit), word_types.theta, -1),
        Draws(units, np.zeros_like(units), word_types.theta / max(word_types.discount, 1e-6)),
        Draws(owners, features.ravel(), word_types.prior[features.ravel()]),
        Draws(owners, places, word_types.spelling_concentration, -1),
    ]
