"""Gives a leaf children, by a model of its documents alone. They divide its weight, so no other topic changes."""

import logging
from dataclasses import replace
from typing import Any

import numpy as np
from sklearn.cluster import KMeans
from sklearn.preprocessing import normalize

from itree.data.documents import distinct_documents
from itree.data.spool import Spool
from itree.errors import InputError
from itree.labels import members, renumbered
from itree.topics.doc_topics import WeightBlock
from itree.topics.documents import with_rows
from itree.topics.engine import Refit, Refitted, TrainingCounts
from itree.topics.forest import extended
from itree.topics.model.settings import ModelSettings
from itree.topics.results import TopicResults

MOST_CHILDREN = 100
_SPARE_LEAVES = (1.5, 3, 6)  # the multiples of a number of children that the model is asked for, until it has enough
_log = logging.getLogger(__name__)


def split(results: TopicResults, topic: int, count: int | None, refit: Refit) -> TopicResults:
    """The children are added at the end. With no `count`, they are as many as the documents support."""
    old, key, stored = results.forest, results.forest.ids[topic], results.stored
    if not stored.are_kept:
        raise InputError("a split needs the documents' words, which the run lacks; train it again without --no-texts")
    sample = stored.sample(stored.main_topics(old, results.weights) == topic, ModelSettings.most_documents)[1]
    distinct = len(np.unique(distinct_documents(sample.counts))) if sample.counts.shape[0] else 0
    if distinct < (count or 1):
        raise InputError(f"topic {key} has {distinct} distinct documents, too few for that split; choose another")
    part, child = _children(TrainingCounts(sample.counts, old.vocabulary, sample.embeddings), count, refit)
    if not child.any():
        _log.warning(f"The documents of topic {key} show no subjects, so it is not split; a number splits it anyway.")
        return results

    size, nodes = child.max() + 1, part.result.nodes
    weights, mass, words = Spool[WeightBlock](), np.zeros(size), np.zeros((size, len(old.vocabulary)))
    for (block, span), weighed in zip(with_rows(results.given.documents), results.weights, strict=True):
        rows, below = np.flatnonzero(weighed.weights[:, topic] > 0), np.zeros((len(block.ids), size))
        if len(rows):
            shares = part.inference(block.counts[rows], nodes, stored.embeddings(block, span.start, rows))
            below[rows] = weighed.weights[rows, topic, None] * (shares @ members(child).T)
        mass, words = mass + below.sum(0), words + below.T @ block.counts
        others = weighed.weights * (np.arange(len(old)) != topic)
        weights.append(weighed._replace(weights=np.hstack([others, below])))

    # Each word of the topic goes to the children as its occurrences do. A word that is never seen goes by their sizes.
    topic_word = normalize(old.topic_word[topic] * normalize(words + (mass / mass.sum())[:, None], "l1", axis=0), "l1")
    shares = np.append(old.weights * (np.arange(len(old)) != topic), old.weights[topic] * mass / mass.sum())
    forest = extended(old, np.vstack([old.topic_word, topic_word]), old.vocabulary, [topic] * size, shares)
    takes = results.sources.node_topics == topic
    sources = results.sources.with_part(nodes, len(old) + child, len(old.vocabulary), takes)
    changes: Any = {"forest": forest, "sources": sources, "weights": weights, "adjacency": None}
    return replace(results, parts=[*results.parts, part.checkpoint], **changes)


def _children(data: TrainingCounts, count: int | None, refit: Refit) -> tuple[Refitted, np.ndarray]:
    """The model, and the child that each of its leaves goes to. The largest comes first.

    A model has about the leaves that it is asked for. For an exact number, those with like words are joined.
    """
    for multiple in _SPARE_LEAVES:
        part = refit(data, depth=1, leaves=count and int(multiple * count))
        if len(forest := part.result.forest) >= (count or 1):
            break
    child = np.arange(len(forest))
    if len(forest) > (count or MOST_CHILDREN):
        groups = KMeans(count or MOST_CHILDREN, n_init=10, random_state=0)
        child = renumbered(groups.fit_predict(np.sqrt(forest.topic_word), sample_weight=forest.weights))
    return part, np.argsort(np.argsort(-np.bincount(child, forest.weights), kind="stable"))[child]
