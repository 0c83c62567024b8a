"""Places documents anew among a forest's topics, once a person has given some their topic.

The tree is fixed, and those documents' paths are observed. Each topic is a mixture of *groups*, whose centres are
fitted by EM to the documents' own directions. A document moves only to a topic that was given, so the rest stays.
"""

from typing import Any, NamedTuple, Self

import numpy as np
from sklearn.preprocessing import normalize

from itree.labels import members
from itree.store.files import Arrays
from itree.topics.model.fitted import Centres, named_arrays, stored_record
from itree.topics.model.places import PlaceMap
from itree.topics.model.settings import ModelSettings

SURE_ENOUGH = 0.35  # the probability at which a document moves
_PRECISION = 2 * ModelSettings.usual_precision
# Of a topic's group, for staying with it. One example cannot outvote it, unless only the model put it in its family.
_OWN_VOTES, _OWN_VOTES_IN_A_FAMILY, _OWN_VOTES_A_DOCUMENT = 1.05, 0.2, 0.005
_STEPS = 5


class Examples(NamedTuple):
    """A column is a topic."""

    directions: np.ndarray
    may_be_at: np.ndarray  # a row each. One that was given a parent may be at any of its leaves
    families: np.ndarray  # for each topic, the lowest that was given, of itself and its ancestors; or else itself
    is_open: np.ndarray  # whether documents may move to it


def fitted_groups(directions: np.ndarray, topics: np.ndarray, examples: Examples) -> tuple[Centres, np.ndarray]:
    """The groups' centres and topics, given the present `topics` of the documents that nobody coded.

    Each topic's documents are a group. It goes to another topic if several of its typical examples were given that. The
    examples that lie in another topic's group start a second group of their own.
    """
    count, sizes = len(examples.is_open), np.bincount(topics, minlength=len(examples.is_open))
    means = normalize(members(topics, count) @ directions)
    cosines, usual = examples.directions @ means.T, np.einsum("nd,nd->n", directions, means[topics])
    given, nearest = (np.where(allowed, cosines, -2).argmax(1) for allowed in (examples.may_be_at, sizes > 0))
    own_votes = np.where(examples.families == np.arange(count), _OWN_VOTES, _OWN_VOTES_IN_A_FAMILY)
    votes = np.diag(own_votes + _OWN_VOTES_A_DOCUMENT * sizes)
    for own, group, topic in zip(cosines, nearest, given, strict=True):
        # A person mends mostly the strays at a group's edge, which say little of the rest.
        votes[group, topic] += examples.is_open[topic] * min(3 * np.mean(usual[topics == group] < own[group]), 1)
    topic_of = np.r_[votes.argmax(1), np.arange(count)]
    may_be_in, family_of = examples.may_be_at[:, topic_of], examples.families[topic_of]
    groups, observed = topics, np.where(may_be_in[np.arange(len(given)), nearest], nearest, count + given)
    for _ in range(_STEPS):
        sums = members(groups, 2 * count) @ directions
        sums += ModelSettings.example_copies * members(observed, 2 * count) @ examples.directions
        used = np.union1d(groups, observed)
        # A group is drawn half way to the others of its family, as a leaf's vector is to its parent's.
        means = normalize(normalize(sums) + normalize(members(family_of, count) @ sums)[family_of])[used]
        best = used[(directions @ means.T).argmax(1)]
        groups = np.where(examples.is_open[topic_of[best]], best, topics)
        observed = used[np.where(may_be_in[:, used], examples.directions @ means.T, -2).argmax(1)]
    return Centres(_PRECISION * means.T, np.zeros(len(used))), topic_of[used]


class Correction(NamedTuple):
    """As an `Inference`, whose nodes are the topics' rows at the time."""

    place_map: PlaceMap
    centres: Centres
    topics: np.ndarray  # of each centre

    def arrays(self) -> Arrays:
        return (
            named_arrays("map", self.place_map) | named_arrays("centres", self.centres) | {"centre_topics": self.topics}
        )

    @classmethod
    def stored(cls, arrays: Arrays) -> Self:
        return cls(
            stored_record("map", PlaceMap, arrays), stored_record("centres", Centres, arrays), arrays["centre_topics"]
        )

    def __call__(self, counts: Any, nodes: np.ndarray, embeddings: np.ndarray | None) -> np.ndarray:
        return self.centres.chances(self.place_map.directions(counts, embeddings)) @ (self.topics[:, None] == nodes)

    def draws(self, counts: Any, nodes: np.ndarray, embeddings: np.ndarray | None, count: int, seed: int) -> np.ndarray:
        return np.array([self(counts, nodes, embeddings)] * count)
