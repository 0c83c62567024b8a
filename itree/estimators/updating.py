"""The steps of an update: find the new documents, words and subjects, and add them to a run."""

import logging
import math
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import chain
from typing import Any

import numpy as np

from itree.data.corpus import Corpus, Stream
from itree.data.documents import is_empty
from itree.data.embeddings import Embedder
from itree.data.spool import Spool
from itree.data.tables import fold
from itree.data.text import TextSettings, WordCounter, count_stream, training_counts
from itree.data.tokenizer import Vocabulary
from itree.estimators.combining import refitter
from itree.estimators.topics import weigh_documents
from itree.settings import chosen
from itree.topics import updates
from itree.topics.doc_topics import main_topics
from itree.topics.documents import DocumentBlock, document_blocks, with_rows
from itree.topics.embedding import embed_all
from itree.topics.engine import NO_CATEGORY, Refitted, TrainingCounts
from itree.topics.forest import extended
from itree.topics.metadata import Metadata, MetadataSettings
from itree.topics.misfit import Misfit
from itree.topics.model.novelty import Novelty
from itree.topics.model.sample import Sample, sample_rows
from itree.topics.model.settings import ModelSettings
from itree.topics.newcomers import select_newcomers
from itree.topics.results import TopicResults, derive
from itree.topics.stored_documents import simulated
from itree.topics.weighing import Weigher
from itree.training.fit import Run

_MOST_OF_EACH = ModelSettings.most_documents // 2  # of the old documents and of the new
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

    words, parts, inferences, sources = counted.vocabulary, old.parts, list(weigh.parts), old.sources
    part, is_new = _with_old_documents(old, run, weigh, data, _misfits(old, weigh, stream, data))
    if part and is_new.any():
        forest, sources = updates.grafted(old.forest, sources, words, part.result, is_new)
        parts, inferences = [*parts, part.checkpoint], [*inferences, part.inference]
    else:
        forest = extended(old.forest, updates.padded(old.forest.topic_word, len(words)), words, [], old.forest.weights)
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
    changes: Any = {"forest": forest, "sources": sources, "weights": weights, "parts": parts}
    results = replace(old, given=everything, adjacency=None, **changes)
    return derive(replace(results, novelty=_novelty(results)), old)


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
        Misfit(old.forest, old.findings.fits, old.novelty),
        [],
    )
    for block, rows in with_rows(stream):
        (counts, unknown), embeddings = count(block), None if data.embeddings is None else data.embeddings[rows]
        found.append(misfits(counts, unknown, embeddings, weigh(counts, embeddings)[1]))
    return np.nan_to_num(np.concatenate(found), nan=1)


def _with_old_documents(
    old: TopicResults, run: Run, weigh: Weigher, data: TrainingCounts, misfit: np.ndarray
) -> tuple[Refitted | None, np.ndarray]:
    """The model of old and new documents together, and which of its topics are new."""
    rows = sample_rows(data.counts, _MOST_OF_EACH)
    if (misfit[rows] >= updates.POOR_FIT).sum() < updates.LEAST_DOCUMENTS / 2:
        return None, np.zeros(0, bool)
    new = Sample.of(data, rows)
    if old.stored.are_kept:
        known = old.stored.sample(
            np.concatenate([~is_empty(each.counts) for each in old.given.documents]), _MOST_OF_EACH
        )[1]
    else:
        known = simulated(old.forest, math.ceil(np.median(new.counts.sum(1))))[0]
    # An old document is observed at a node, and not at its topic, which edits may have made of several.
    by_entry, (lost, weights) = weigh.by_entry(*known), weigh(*known)
    is_main = (old.sources.node_topics == main_topics(old.forest, weights)[0][:, None]) | lost[:, None]
    observed = np.r_[(by_entry * is_main).argmax(1), np.full(len(rows), NO_CATEGORY)]
    known.counts.resize(len(lost), len(data.vocabulary))
    counts, embeddings = known.followed_by(new)
    part = refitter(run)(TrainingCounts(counts, data.vocabulary, embeddings, observed=observed))
    main = part.inference(new.counts, part.result.nodes, new.embeddings).argmax(1)
    return part, updates.new_leaves(part.result, main, misfit[rows])


def _novelty(results: TopicResults) -> Novelty | None:
    if not (stored := results.stored).are_kept:
        return None
    topics = stored.main_topics(results.forest, results.weights)
    rows, sample, unknown = stored.sample(topics >= 0, 2 * _MOST_OF_EACH)
    return Novelty.of(sample, unknown, topics[rows])
