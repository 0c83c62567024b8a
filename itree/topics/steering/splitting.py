"""Gives a leaf children, by a model of its documents alone. They divide its weight, so no other topic changes."""

import logging
from dataclasses import replace
from typing import Any

import numpy as np
from sklearn.preprocessing import normalize

from itree.data.documents import distinct_documents
from itree.data.spool import Spool
from itree.errors import InputError
from itree.labels import members, renumbered
from itree.topics.documents.blocks import with_rows
from itree.topics.documents.weights import WeightBlock
from itree.topics.engine import Refitted, TrainingCounts
from itree.topics.forest.topic_forest import extended
from itree.topics.model.settings import ModelSettings
from itree.topics.result import TopicResult
from itree.topics.steering.refitting import refit
from itree.training.run import Run

MOST_CHILDREN = 100
_SPARE_LEAVES = (1.5, 3, 6)  # the multiples of a number of children that the model is asked for, until it has enough
_log = logging.getLogger(__name__)


def split(result: TopicResult, topic: int, count: int | None) -> TopicResult:
    """The children are added at the end. With no `count`, they are as many as the documents support."""
    old, key, stored = result.forest, result.forest.ids[topic], result.stored
    if not stored.are_kept:
        raise InputError("a split needs the documents' words, which the run lacks; train it again without --no-texts")
    sample = stored.sample(stored.main_topics(old, result.model_weights) == topic, ModelSettings.most_documents)[1]
    distinct = len(np.unique(distinct_documents(sample.counts))) if sample.counts.shape[0] else 0
    if distinct < (count or 1):
        raise InputError(f"topic {key} has {distinct} distinct documents, too few for that split; choose another")
    part, child = _children(result.run, TrainingCounts(sample.counts, old.vocabulary, sample.embeddings), count)
    if not child.any():
        _log.warning(f"The documents of topic {key} show no subjects, so it is not split; a number splits it anyway.")
        return result

    size, nodes = child.max() + 1, part.result.nodes
    weights, mass, words = Spool[WeightBlock](), np.zeros(size), np.zeros((size, len(old.vocabulary)))
    for (block, span), weighed in zip(with_rows(result.given.passages), result.model_weights, strict=True):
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
    takes = result.sources.node_topics == topic
    sources = result.sources.with_part(nodes, len(old) + child, len(old.vocabulary), takes)
    changes: Any = {"forest": forest, "sources": sources, "model_weights": weights, "adjacency": None}
    return replace(result, parts=[*result.parts, part.checkpoint], **changes)


def _children(run: Run, data: TrainingCounts, count: int | None) -> tuple[Refitted, np.ndarray]:
    """The model, and the child that each of its leaves goes to. The largest comes first.

    A model has about the leaves that it is asked for. For an exact number, those with like words are joined.
    """
    for multiple in _SPARE_LEAVES:
        part = refit(run, data, depth=1, leaves=count and int(multiple * count))
        if len(forest := part.result.forest) >= (count or 1):
            break
    child = np.arange(len(forest))
    if len(forest) > (count or MOST_CHILDREN):
        from sklearn.cluster import KMeans  # which is slow to load, and seldom needed

        groups = KMeans(count or MOST_CHILDREN, n_init=10, random_state=0)
        child = renumbered(groups.fit_predict(np.sqrt(forest.topic_word), sample_weight=forest.weights))
    return part, np.argsort(np.argsort(-np.bincount(child, forest.weights), kind="stable"))[child]
