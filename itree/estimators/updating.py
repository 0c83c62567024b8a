"""The steps of an update: find the new documents, words and subjects, and add them to a run."""

import logging
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import chain
from typing import Any

import numpy as np

from itree.data.corpus import Corpus, Stream, sample_of
from itree.data.documents import is_empty
from itree.data.embeddings import Embedder
from itree.data.spool import Spool
from itree.data.tables import fold
from itree.data.text import Counted, TextSettings, WordCounter, count_stream, training_counts
from itree.data.tokenizer import Vocabulary
from itree.estimators.combining import one_more_chain
from itree.estimators.topics import weigh_documents
from itree.settings import chosen
from itree.store.checkpoints import Checkpoint
from itree.topics import updates
from itree.topics.doc_topics import main_topics
from itree.topics.documents import DocumentBlock, document_blocks, with_rows
from itree.topics.embedding import embed_all
from itree.topics.engine import TopicResult, TrainingCounts
from itree.topics.forest import extended
from itree.topics.metadata import Metadata, MetadataSettings
from itree.topics.misfit import BAD_FIT, Misfit
from itree.topics.neighbours import MOST_KEPT, Neighbours
from itree.topics.newcomers import select_newcomers
from itree.topics.results import TopicResults, derive
from itree.topics.start.sample import Sample
from itree.topics.start.settings import StartSettings
from itree.topics.weighing import Sources, Weigher
from itree.training.fit import Run

_LEAST_TO_LEARN_FROM = 10  # documents that fit badly
_log = logging.getLogger(__name__)


def updated(
    old: TopicResults, run: Run, weigh: Weigher, given: Stream, embed: Embedder | None, day_first: bool | None
) -> TopicResults:
    stream, rows = select_newcomers(given, old.given.documents, old.forest.vocabulary)
    if len(rows) < len(given):
        _log.info(f"Left out {len(given) - len(rows):,} documents that the run has already.")
    if not len(rows):
        return old
    old_size = sum(len(block.ids) for block in old.weights)
    metadata = Metadata.gather(stream, _columns_like(old.given.metadata, next(iter(stream)), day_first))
    counted = count_stream(stream, _extended_vocabulary(old, run, stream, old_size))
    embeddings = embed_all(given.with_texts(counted.vocabulary.tokenizer.content), embed)[rows] if embed else None
    data = TrainingCounts(counted.counts, counted.vocabulary, embeddings)
    documents = Spool(document_blocks(stream, counted))
    if not counted.counts.nnz:
        _log.warning(f"{stream.source}: no document has a word that the run knows or can add; check the text column.")

    engine: Any = run.engine
    words, parts, inferences = counted.vocabulary, old.parts, list(weigh.parts)
    rows, subjects = _new_subjects(old, run, weigh, data, _misfits(old, weigh, stream, data))
    if len(rows):
        leaves = subjects.leaf[subjects.leaf != updates.NOT_NEW]
        found, checkpoint, own_weights = _learn(run, data, rows, leaves)
        forest, sources = updates.grafted(old.forest, old.sources, words, subjects, found, own_weights)
        parts, inferences = [*parts, checkpoint], [*inferences, engine.inference(checkpoint)]
    else:
        topic_word = updates.padded(old.forest.topic_word, len(words))
        forest, sources = extended(old.forest, topic_word, words, [], old.forest.weights), old.sources
    weigh = Weigher(forest, sources, inferences)
    first_weights = weigh_documents(weigh, documents, data.embeddings)
    blocks = (
        (block.counts[~own.empty], own.weights[~own.empty]) for block, own in zip(documents, first_weights, strict=True)
    )
    updates.admit_words(forest, old.forest, sum(int((~block.empty).sum()) for block in old.weights), blocks)
    forest.summaries[: len(old.forest)] = old.forest.summaries  # users know the old topics by them

    if "test" in old.scores:
        _log.info("The test scores were those of the old forest, and are left out; itree eval scores the new one.")
    # Old documents keep their weights, and have none on new topics.
    earlier = (block._replace(weights=updates.padded(block.weights, len(forest))) for block in old.weights)
    weights = Spool(chain(earlier, weigh_documents(weigh, documents, data.embeddings)))
    everything = replace(
        old.given,
        vocabulary=forest.vocabulary,
        documents=Spool(chain(_widened(old.given.documents, len(forest.vocabulary)), documents)),
        metadata=(old.given.metadata or Metadata.blank(old_size)).followed_by(metadata) or None,
        test=None,  # its counts lack the new words
        embeddings=None if old.given.embeddings is None else np.vstack([old.given.embeddings, np.asarray(embeddings)]),
    )
    neighbours = _all_neighbours(old.neighbours, counted, embeddings) if old.neighbours else None
    changes: Any = {"forest": forest, "sources": sources, "weights": weights, "parts": parts, "neighbours": neighbours}
    return derive(replace(old, given=everything, adjacency=None, **changes), old)


def _widened(documents: Iterable[DocumentBlock], words: int) -> Iterator[DocumentBlock]:
    for block in documents:
        if block.counts is not None:
            block.counts.resize(len(block.ids), words)
        yield block


def _columns_like(old: Metadata | None, block: Corpus, day_first: bool | None) -> MetadataSettings:
    """The columns of the old documents, as far as the new ones have them."""
    if old is None:
        return MetadataSettings()
    names = {*map(fold, block.columns), *(["label"] if block.labels else [])}
    for name in old.table:
        if fold(name) not in names:
            _log.warning(f"{block.source} has no column {name!r}, so its documents have no such value.")
    date, cluster = (name if name and fold(name) in names else None for name in (old.date, old.cluster))
    groups, shown = ([name for name in own if fold(name) in names] for own in (old.groups, old.shown))
    return MetadataSettings(date, groups, cluster, day_first=day_first, show_column=shown)


def _extended_vocabulary(old: TopicResults, run: Run, stream: Stream, old_size: int) -> Vocabulary:
    """The old words, and then those that are frequent in the new documents."""
    vocabulary, settings = old.forest.vocabulary, TextSettings(**chosen(TextSettings, run.manifest["settings"]))
    candidates = stream.vocabulary or []
    if next(iter(stream)).texts is not None:
        # New documents may all be about one new thing, so only the whole corpus tells which words are too common.
        most = min((settings.max_df or 0.5) * (1 + old_size / len(stream)), 1)
        settings = replace(settings, max_df=most, min_df=settings.min_df or 3)
        candidates = training_counts(stream, settings, vocabulary.tokenizer).vocabulary
    excluded = {*vocabulary, *old.given.dropped.get("max_df", ())}
    return Vocabulary([*vocabulary, *(word for word in candidates if word not in excluded)], vocabulary.tokenizer)


def _misfits(old: TopicResults, weigh: Weigher, stream: Stream, data: TrainingCounts) -> np.ndarray:
    """One that cannot be told counts as the worst."""
    count, misfits, found = (
        WordCounter(old.forest.vocabulary),
        Misfit(old.forest, old.findings.fits, old.neighbours),
        [],
    )
    for block, rows in with_rows(stream):
        (counts, unknown), embeddings = count(block), None if data.embeddings is None else data.embeddings[rows]
        found.append(misfits(counts, unknown, embeddings, weigh(counts, embeddings)[1]))
    return np.nan_to_num(np.concatenate(found), nan=1)


def _new_subjects(
    old: TopicResults, run: Run, weigh: Weigher, data: TrainingCounts, misfit: np.ndarray
) -> tuple[np.ndarray, updates.Subjects]:
    """The rows of the documents that they are learned from, and the subjects."""
    engine: Any = run.engine
    rows = np.flatnonzero(~is_empty(data.counts))
    if (misfit[rows] > BAD_FIT).sum() < _LEAST_TO_LEARN_FROM:
        return rows[:0], updates.Subjects(rows[:0], rows[:0], {})
    settings = engine.settings if engine.takes_leaves else StartSettings()
    size = settings.size()
    rows = rows[sample_of(len(rows), min(MOST_KEPT, settings.most_documents))]
    both, old_topics = Sample(data.counts, data.embeddings).rows(rows), np.zeros(0, int)
    if old.neighbours:
        known = old.neighbours.sample(len(old.forest.vocabulary))
        old_topics = main_topics(old.forest, weigh(*known)[1])[0]
        both = old.neighbours.sample(len(data.vocabulary)).followed_by(both)
    else:
        old_size = sum(len(block.ids) for block in old.weights)
        size = size._replace(leaf_cost=size.cost_within(len(misfit) / (len(misfit) + old_size)))
    subjects = updates.find_subjects(settings, both, old_topics, misfit[rows], old.forest, size)
    return rows[subjects.leaf != updates.NOT_NEW], subjects


def _learn(
    run: Run, data: TrainingCounts, rows: np.ndarray, leaves: np.ndarray
) -> tuple[TopicResult, Checkpoint, np.ndarray]:
    """A model of these documents that starts from their leaves, its checkpoint, and its weights of them."""
    engine: Any = run.engine
    counts, embeddings = Sample(data.counts, data.embeddings).rows(rows)
    own = TrainingCounts(counts, data.vocabulary, embeddings, leaves)
    checkpoint = one_more_chain(run, own)
    found = engine.result(own, checkpoint)
    weigh = Weigher(found.forest, Sources.of(found.nodes, len(data.vocabulary)), [engine.inference(checkpoint)])
    return found, checkpoint, weigh(counts, embeddings)[1]


def _all_neighbours(old: Neighbours, counted: Counted, embeddings: np.ndarray | None) -> Neighbours:
    """Old and new documents get equal room, as far as they need it."""
    new = Neighbours.of(counted.counts, embeddings, counted.unknown, max(MOST_KEPT - len(old), MOST_KEPT // 2))
    words, kept = len(counted.vocabulary), sample_of(len(old), MOST_KEPT - len(new))
    both = old.sample(words).rows(kept).followed_by(new.sample(words))
    return Neighbours.of(*both, np.append(old.unknown[kept], new.unknown))
