"""The default emission model, in which each word type (with its tag, if tags are split) has one class.

Class k emits tokens by a Pitman–Yor process: a type that it has emitted n_w times with probability
(n_w − d) / (n_k + θ), and a new type with (θ + d T_k) / (n_k + θ). A new type then draws each of its spelling features
from a Dirichlet-multinomial of the class. Spelling is thus counted once a type, however common the word is.
"""

import math
from typing import NamedTuple

import numpy as np
from scipy.special import gammaln

from itree_samplers.allocation import Draws
from itree_samplers.hdp import log_rising
from itree_samplers.kernels.urns import log_draws
from itree_samplers.tree.events import Events
from itree_samplers.tree.settings import Settings


class WordTypes(NamedTuple):
    start: np.ndarray  # (types + 1,) a type's nodes stand together, and change class together
    touch_start: np.ndarray  # (types + 1,) into `touched`
    touched: np.ndarray  # the events that each type takes part in, ascending
    previous: np.ndarray  # (events,) the sibling that is context: the boundary, unless children are Markov
    spelling: np.ndarray  # (types, features) values, numbered across all features
    prior: np.ndarray  # (values,) each value's share of its feature's Dirichlet prior
    spelling_concentration: float  # the total of that prior
    theta: float
    discount: float
    class_cost: float  # nats that the prior charges for each class in use, beyond what γ does


def build_word_types(events: Events, features: np.ndarray, shares: np.ndarray, settings: Settings) -> WordTypes:
    """`features` has a row of values for each word of the vocabulary, and `shares` each value's prior mean."""
    nodes = len(events.word)
    opens = np.append(True, (events.word[1:] != events.word[:-1]) | (events.tag[1:] != events.tag[:-1]))
    start, count = np.append(np.flatnonzero(opens), nodes), len(events.head)
    type_of = np.append(opens.cumsum() - 1, len(start) - 1)  # the boundary comes last
    previous = events.previous if settings.kind.sees_previous else np.full_like(events.previous, nodes)
    pairs = np.unique([type_of[role] * count + np.arange(count) for role in (events.head, previous, events.outcome)])
    touch_start = np.searchsorted(pairs, count * np.arange(len(start)))
    return WordTypes(
        start,
        touch_start,
        (pairs[: touch_start[-1]] % count).astype(np.uint32),
        previous,
        np.ascontiguousarray(features[events.word[opens]], np.uint32),
        settings.spelling_concentration * shares,
        float(settings.spelling_concentration),
        float(events.vocabulary_size * settings.rho),
        float(settings.discount),
        0.0 if settings.classes else settings.class_cost * math.sqrt(nodes),
    )


def one_class_a_type(word_types: WordTypes, z: np.ndarray) -> np.ndarray:
    """A run of format 2 may divide a type between two classes. It goes on with all in the commoner one."""
    z, start = z.copy(), word_types.start
    for divided in np.flatnonzero(np.minimum.reduceat(z[:-1], start[:-1]) != np.maximum.reduceat(z[:-1], start[:-1])):
        own = z[start[divided] : start[divided + 1]]
        own[:] = np.bincount(own).argmax()
    return z


def log_word_types(word_types: WordTypes, z: np.ndarray, first: np.ndarray | None = None) -> float:
    """log p(which tokens share a type, and the types' features | classes), less the costs of classes.

    With the `first` nodes of some types, it is the part of the classes that they make up.
    """
    chosen = np.arange(len(word_types.spelling)) if first is None else np.searchsorted(word_types.start, first)
    classes, features = z[word_types.start[chosen]].astype(np.int64), word_types.spelling[chosen]
    sizes = word_types.start[chosen + 1] - word_types.start[chosen]
    types, theta, discount = np.bincount(classes), word_types.theta, word_types.discount
    earlier_types = np.arange(len(classes)) - np.repeat(types.cumsum() - types, types)
    total = np.log(theta + discount * earlier_types).sum() - log_rising(theta, np.bincount(classes, sizes))
    total += (gammaln(sizes - discount) - gammaln(1 - discount)).sum()
    total += log_draws(classes[:, None] * len(word_types.prior) + features, word_types.prior[features])
    total -= features.shape[1] * log_rising(word_types.spelling_concentration, types)
    return float(total - word_types.class_cost * np.count_nonzero(types))


def type_draws(word_types: WordTypes, unit: np.ndarray, first: np.ndarray) -> list[Draws]:
    """The same as urns, for nodes with these units. `first` has a node of each unit."""
    units, features = np.arange(len(first)), word_types.spelling[np.searchsorted(word_types.start, first)]
    owners, places = np.repeat(units, features.shape[1]), np.tile(np.arange(features.shape[1]), len(units))
    return [
        Draws(unit, np.zeros_like(unit), word_types.theta, -1),
        Draws(units, np.zeros_like(units), word_types.theta / max(word_types.discount, 1e-6)),
        Draws(owners, features.ravel(), word_types.prior[features.ravel()]),
        Draws(owners, places, word_types.spelling_concentration, -1),
    ]
