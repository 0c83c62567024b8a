"""The default emission model. A word type (with its tag, if tags are split) has a few *senses*, each in one class.

Class k emits tokens by a Pitman–Yor process: a sense that it has emitted n_s times with probability
(n_s − d) / (n_k + θ), and a new sense with (θ + d T_k) / (n_k + θ). A new sense then draws each of its spelling
features from a Dirichlet-multinomial of the class. Spelling is thus counted once a sense, however common the word is.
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
    start: np.ndarray  # (types + 1,) a type's nodes stand together
    type_of: np.ndarray  # (nodes,)
    seed: np.ndarray  # (nodes,) from 1, or 0. The nodes of one seed are observed in one class, which has no other seed
    previous: np.ndarray  # (events,) the sibling that is context: the boundary, unless children are Markov
    spelling: np.ndarray  # (types, features) values, numbered across all features
    prior: np.ndarray  # (values,) each value's share of its feature's Dirichlet prior
    spelling_concentration: float  # the total of that prior
    theta: float
    discount: float
    class_cost: float  # nats that the prior charges for each class in use, beyond what γ does
    sense_cost: float  # nats for each sense beyond a word's first
    token_cost: float  # and more, for each of that word's tokens
    sense_power: float  # to which the choice among a word's senses is raised
    most_senses: int
    fewest_tokens: int  # of a word that may have several


def build_word_types(events: Events, features: np.ndarray, shares: np.ndarray, settings: Settings) -> WordTypes:
    """`features` has a row of values for each word of the vocabulary, and `shares` each value's prior mean."""
    nodes = len(events.word)
    opens = np.append(True, (events.word[1:] != events.word[:-1]) | (events.tag[1:] != events.tag[:-1]))
    return WordTypes(
        np.append(np.flatnonzero(opens), nodes),
        (opens.cumsum() - 1).astype(np.uint32),
        np.zeros(nodes, np.uint32),
        events.previous if settings.kind.sees_previous else np.full_like(events.previous, nodes),
        np.ascontiguousarray(features[events.word[opens]], np.uint32),
        settings.spelling_concentration * shares,
        float(settings.spelling_concentration),
        float(events.vocabulary_size * settings.rho),
        float(settings.discount),
        0.0 if settings.classes else settings.class_cost * math.sqrt(nodes),
        settings.sense_cost * math.sqrt(nodes),
        float(settings.token_cost),
        float(settings.sense_power),
        settings.senses if settings.kind.has_senses else 1,
        settings.fewest_tokens,
    )


def log_word_types(word_types: WordTypes, z: np.ndarray) -> float:
    """log p(which tokens share a sense, and the senses' features | classes), less the prior's charges."""
    senses = word_types.type_of.astype(np.int64) << 32 | z[:-1]
    senses, sizes = np.unique(senses, return_counts=True)
    types, whole = senses >> 32, np.diff(word_types.start)
    charges = (np.bincount(types) - 1) @ (word_types.sense_cost + word_types.token_cost * whole)
    choices = log_rising(1 - word_types.discount, sizes - 1) - log_rising(1 - word_types.discount, whole - 1)
    log_p = log_senses(word_types, types, senses & 0xFFFFFFFF, sizes)
    return float(log_p - charges - (1 - word_types.sense_power) * choices)


def log_senses(word_types: WordTypes, types: np.ndarray, classes: np.ndarray, sizes: np.ndarray) -> float:
    """The part of that which belongs to some classes, given each of their senses' type, class and tokens."""
    classes, features = classes.astype(np.int64), word_types.spelling[types]
    senses, theta, discount = np.bincount(classes), word_types.theta, word_types.discount
    earlier_senses = np.arange(len(classes)) - np.repeat(senses.cumsum() - senses, senses)
    total = np.log(theta + discount * earlier_senses).sum() + (gammaln(sizes - discount) - gammaln(1 - discount)).sum()
    total -= log_rising(theta, np.bincount(classes, sizes))
    total += log_draws(classes[:, None] * len(word_types.prior) + features, word_types.prior[features])
    total -= features.shape[1] * log_rising(word_types.spelling_concentration, senses)
    return float(total - word_types.class_cost * np.count_nonzero(senses))


def can_merge(word_types: WordTypes, nodes: np.ndarray, classes: np.ndarray) -> bool:
    """Whether two classes' nodes have no word in common, whose senses no split could part again, and one seed."""
    same_type = np.diff(word_types.type_of[nodes]) == 0
    return not (same_type & (classes[1:] != classes[:-1])).any() and not parts_seeds(word_types, nodes, classes)


def parts_seeds(word_types: WordTypes, nodes: np.ndarray, classes: np.ndarray) -> bool:
    return len(np.unique(classes[word_types.seed[nodes] > 0])) > 1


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
