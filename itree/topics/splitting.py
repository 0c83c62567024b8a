"""Gives a leaf children, from its own documents. They divide its weight, so no other topic changes."""

import logging
from collections.abc import Callable
from dataclasses import replace

import numpy as np
from scipy import sparse
from sklearn.cluster import KMeans
from sklearn.preprocessing import normalize
from threadpoolctl import threadpool_limits

from itree.data.corpus import sample_of
from itree.data.documents import distinct_documents, is_empty
from itree.data.spool import Spool
from itree.errors import InputError
from itree.topics.centres import Centres
from itree.topics.doc_topics import WeightBlock, main_topics
from itree.topics.documents import DocumentBlock, with_rows
from itree.topics.forest import extended
from itree.topics.results import TopicResults
from itree.topics.start.directions import find_directions
from itree.topics.start.sample import Sample
from itree.topics.start.search import find_leaves, members, renumbered
from itree.topics.start.settings import StartSettings

MOST_CHILDREN = 100
# From a block, the run's row of its first document and some of its own rows, to their embeddings.
Embed = Callable[[DocumentBlock, int, np.ndarray], np.ndarray | None]
_log = logging.getLogger(__name__)


def split(results: TopicResults, topic: int, count: int | None, embed: Embed, settings: StartSettings) -> TopicResults:
    """The children are added at the end. With no `count`, they are as many as the documents support."""
    old, key = results.forest, results.forest.ids[topic]
    sample = _documents_of(results, topic, embed, settings.most_documents)
    distinct = len(np.unique(distinct_documents(sample.counts))) if sample.counts.shape[0] else 0
    if distinct < (count or 1):
        raise InputError(f"topic {key} has {distinct} distinct documents, too few for that split; choose another")
    child = _children(settings, sample, old.vocabulary, count) if distinct > 1 else np.zeros(1, int)
    if not child.any():
        _log.warning(f"The documents of topic {key} show no subjects, so it is not split; a number splits it anyway.")
        return results

    divider, size = Centres.of(sample, members(child).T.toarray()), child.max() + 1
    weights, mass, words = Spool[WeightBlock](), np.zeros(size), np.zeros((size, len(old.vocabulary)))
    for (block, span), weighed in zip(with_rows(results.given.documents), results.weights, strict=True):
        rows, below = np.flatnonzero(weighed.weights[:, topic] > 0), np.zeros((len(block.ids), size))
        if len(rows):
            shares = divider.shares(block.counts[rows], embed(block, span.start, rows))
            below[rows] = weighed.weights[rows, topic, None] * shares
        mass, words = mass + below.sum(0), words + below.T @ block.counts
        others = weighed.weights * (np.arange(len(old)) != topic)
        weights.append(weighed._replace(weights=np.hstack([others, below])))

    # Each word of the topic goes to the children as its occurrences do. A word that is never seen goes by their sizes.
    topic_word = normalize(old.topic_word[topic] * normalize(words + (mass / mass.sum())[:, None], "l1", axis=0), "l1")
    shares = np.append(old.weights * (np.arange(len(old)) != topic), old.weights[topic] * mass / mass.sum())
    forest = extended(old, np.vstack([old.topic_word, topic_word]), old.vocabulary, [topic] * size, shares)
    sources = results.sources.divided(topic, len(old) + np.arange(size), divider)
    return replace(results, forest=forest, sources=sources, weights=weights, adjacency=None)


def _documents_of(results: TopicResults, topic: int, embed: Embed, most: int) -> Sample:
    forest = results.forest
    if any(block.counts is None for block in results.given.documents):
        raise InputError("a split needs the documents' words, which the run lacks; train it again without --no-texts")
    is_own = np.concatenate(
        [
            (main_topics(forest, weighed.weights)[0] == topic) & ~is_empty(block.counts)
            for block, weighed in zip(results.given.documents, results.weights, strict=True)
        ]
    )
    chosen = np.flatnonzero(is_own)[sample_of(int(is_own.sum()), most)]
    counts, embeddings = [], []
    for block, span in with_rows(results.given.documents):
        rows = chosen[(span.start <= chosen) & (chosen < span.stop)] - span.start
        counts.append(block.counts[rows])
        if len(rows) and (embedded := embed(block, span.start, rows)) is not None:
            embeddings.append(embedded)
    return Sample(sparse.vstack(counts, format="csr"), np.vstack(embeddings) if embeddings else None)


@threadpool_limits.wrap(1)
def _children(settings: StartSettings, sample: Sample, vocabulary: list[str], count: int | None) -> np.ndarray:
    """Each document's. The largest comes first."""
    directions = find_directions(settings, sample, vocabulary, seed=0)
    if count is None:
        child = find_leaves(settings, sample, directions, 0, MOST_CHILDREN, settings.leaf_cost)
    else:
        child = renumbered(KMeans(count, n_init=5, random_state=0).fit_predict(directions))
    return np.argsort(np.argsort(-np.bincount(child), kind="stable"))[child]
