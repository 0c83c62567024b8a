"""The steps of an update: find the new documents, words and subjects, and add them to a run."""

import logging
import math
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import chain
from typing import Any

import numpy as np

from itree.data.corpus import Corpus, Stream, say_what_was_read
from itree.data.documents import only_rows
from itree.data.passages import Passages, cut_stream, learned_rows
from itree.data.spool import Spool
from itree.data.tables import fold
from itree.data.text import TextSettings, WordCounter, count_stream, training_counts
from itree.data.tokenizer import Vocabulary
from itree.settings import chosen
from itree.topics.applying import cutting_of, embedder_of
from itree.topics.deriving import derive
from itree.topics.documents.blocks import DocumentBlock, document_blocks, with_rows
from itree.topics.documents.embedding import embed_all
from itree.topics.documents.metadata import Metadata, MetadataSettings
from itree.topics.documents.stored import simulated
from itree.topics.documents.weights import PLACED, main_topics
from itree.topics.engine import NO_CATEGORY, Refitted, TrainingCounts
from itree.topics.forest.topic_forest import extended
from itree.topics.inference.weighing import Weigher
from itree.topics.model.misfit import Misfit
from itree.topics.model.novelty import Novelty
from itree.topics.model.sample import Sample, sample_rows
from itree.topics.model.settings import ModelSettings
from itree.topics.result import TopicResult
from itree.topics.steering import grafting
from itree.topics.steering.newcomers import select_newcomers
from itree.topics.steering.refitting import refit

_MOST_OF_EACH = ModelSettings.most_documents // 2  # of the old documents and of the new
_log = logging.getLogger(__name__)


def updated(old: TopicResult, given: Stream, embeddings: Any, day_first: bool | None) -> TopicResult:
    embed = embedder_of(old, embeddings)
    say_what_was_read(given.keep())
    stream, rows = select_newcomers(given, old.given.documents, old.forest.vocabulary)
    if len(rows) < len(given):
        _log.info(f"Left out {len(given) - len(rows):,} documents that the run has already.")
    new = old
    if len(rows):
        passages, vectors = cut_stream(stream, cutting_of(old, embed)), None
        if embed and embed.is_array:  # it has a row for each given document
            vectors = embed_all(given, embed)[rows]
        elif embed:
            vectors = embed_all(passages.stream.with_texts(old.forest.vocabulary.tokenizer.content), embed)
        new = _with_documents(old, stream, passages, vectors, day_first)
    change = {
        "documents": len(rows),
        "new_topics": new.forest.ids[len(old.forest) :],
        "new_words": len(new.forest.vocabulary) - len(old.forest.vocabulary),
    }
    run = replace(new.run, metrics=new.run.metrics | {"new_topics": change["new_topics"]}, inputs=given.files)
    return replace(new, run=run.after({"update": change}))


def _with_documents(
    old: TopicResult, stream: Stream, passages: Passages, embeddings: Any, day_first: bool | None
) -> TopicResult:
    old_size, is_learned = old.run.metrics["documents"], learned_rows(*passages)
    metadata = Metadata.gather(stream, _columns_like(old.given.metadata, next(iter(stream)), day_first))
    counted = count_stream(passages.stream, _extended_vocabulary(old, passages.stream, is_learned))
    data = TrainingCounts(only_rows(counted.counts, is_learned), counted.vocabulary, embeddings)
    documents = Spool(document_blocks(stream, passages.cuts, counted))
    if not counted.counts.nnz:
        _log.warning(f"{stream.source}: no document has a word that the run knows or can add; check the text column.")

    words, parts, inferences, sources = counted.vocabulary, old.parts, list(old.weigh.parts), old.sources
    part, is_new = _with_old_documents(old, data, _misfits(old, passages.stream, data))
    if part and is_new.any():
        forest, sources = grafting.grafted(old.forest, sources, words, part.result, is_new)
        parts, inferences = [*parts, part.checkpoint], [*inferences, part.inference]
    else:
        forest = extended(old.forest, grafting.padded(old.forest.topic_word, len(words)), words, [], old.forest.weights)
    weigh = Weigher(forest, sources, inferences)
    first_weights = weigh.blocks(documents, data.embeddings)
    blocks = (
        (block.counts[~own.empty], own.weights[~own.empty]) for block, own in zip(documents, first_weights, strict=True)
    )
    grafting.admit_words(forest, old.forest, sum(int((~block.empty).sum()) for block in old.model_weights), blocks)

    if "test" in old.run.metrics:
        _log.info("The test scores were those of the old forest, and are left out; itree eval scores the new one.")
    # Old documents keep their weights, and have none on new topics.
    earlier = (block._replace(weights=grafting.padded(block.weights, len(forest))) for block in old.model_weights)
    weights = Spool(chain(earlier, weigh.blocks(documents, data.embeddings)))
    everything = replace(
        old.given,
        vocabulary=forest.vocabulary,
        documents=Spool(chain(_widened(old.given.documents, len(forest.vocabulary)), documents)),
        metadata=(old.given.metadata or Metadata.blank(old_size)).followed_by(metadata) or None,
        test=None,  # its counts lack the new words
        embeddings=None if old.given.embeddings is None else np.vstack([old.given.embeddings, np.asarray(embeddings)]),
    )
    changes: Any = {"forest": forest, "sources": sources, "model_weights": weights, "parts": parts}
    result = replace(old, given=everything, adjacency=None, **changes)
    return derive(replace(result, novelty=_novelty(result)), old)


def _widened(documents: Iterable[DocumentBlock], words: int) -> Iterator[DocumentBlock]:
    for block in documents:
        if block.counts is not None:
            block.counts.resize(block.counts.shape[0], words)
        yield block


def _columns_like(old: Metadata | None, block: Corpus, day_first: bool | None) -> MetadataSettings:
    """The columns of the old documents, as far as the new ones have them."""
    if old is None:
        return MetadataSettings()
    names = {*map(fold, block.columns), *(["label"] if block.labels else [])}
    for name in old.table:
        if fold(name) not in names:
            _log.warning(f"{block.source}: no column {name!r}, so these documents have no such value.")
    date, cluster = (name if name and fold(name) in names else None for name in (old.date, old.cluster))
    groups, shown = ([name for name in own if fold(name) in names] for own in (old.groups, old.shown))
    return MetadataSettings(date, groups, cluster, day_first=day_first, show_column=shown)


def _extended_vocabulary(old: TopicResult, stream: Stream, is_learned: np.ndarray) -> Vocabulary:
    """The old words, and then those that are frequent in the new documents."""
    vocabulary, settings = old.forest.vocabulary, TextSettings(**chosen(TextSettings, old.run.manifest["settings"]))
    candidates = stream.vocabulary or []
    if stream.has_texts:
        # New documents may all be about one new thing, so only the whole corpus tells which words are too common.
        most = min(
            (settings.max_df or 0.5) * (1 + sum(len(block.ids) for block in old.model_weights) / is_learned.sum()), 1
        )
        settings = replace(settings, max_df=most, min_df=settings.min_df or 3)
        candidates = training_counts(stream, settings, vocabulary.tokenizer, is_learned).vocabulary
    excluded = {*vocabulary, *old.given.dropped.get("max_df", ())}
    return Vocabulary([*vocabulary, *(word for word in candidates if word not in excluded)], vocabulary.tokenizer)


def _misfits(old: TopicResult, stream: Stream, data: TrainingCounts) -> np.ndarray:
    """One that cannot be told counts as the worst."""
    count, found = WordCounter(old.forest.vocabulary), []
    misfits = Misfit(old.forest, old.findings.fits, old.novelty)
    for block, rows in with_rows(stream):
        (counts, unknown), embeddings = count(block), None if data.embeddings is None else data.embeddings[rows]
        found.append(misfits(counts, unknown, embeddings, old.weigh(counts, embeddings)[1]))
    return np.nan_to_num(np.concatenate(found), nan=1)


def _with_old_documents(
    old: TopicResult, data: TrainingCounts, misfit: np.ndarray
) -> tuple[Refitted | None, np.ndarray]:
    """The model of old and new documents together, and which of its topics are new."""
    rows = sample_rows(data.counts, _MOST_OF_EACH)
    if (misfit[rows] >= grafting.POOR_FIT).sum() < grafting.LEAST_DOCUMENTS / 2:
        return None, np.zeros(0, bool)
    new = Sample.of(data, rows)
    if old.stored.are_kept:
        known = old.stored.sample(old.stored.main_topics(old.forest, old.model_weights) >= 0, _MOST_OF_EACH)[1]
    else:
        known = simulated(old.forest, math.ceil(np.median(new.counts.sum(1))))[0]
    # An old document is observed at a node, and not at its topic, which edits may have made of several.
    by_entry, (lost, weights) = old.weigh.by_entry(*known), old.weigh(*known)
    is_main = (old.sources.node_topics == main_topics(old.forest, weights)[0][:, None]) | (lost[:, None] != PLACED)
    observed = np.r_[(by_entry * is_main).argmax(1), np.full(len(rows), NO_CATEGORY)]
    known.counts.resize(len(lost), len(data.vocabulary))
    counts, embeddings = known.followed_by(new)
    part = refit(old.run, TrainingCounts(counts, data.vocabulary, embeddings, observed=observed))
    main = part.inference(new.counts, part.result.nodes, new.embeddings).argmax(1)
    return part, grafting.new_leaves(part.result, main, misfit[rows])


def _novelty(result: TopicResult) -> Novelty | None:
    if not (stored := result.stored).are_kept:
        return None
    topics = stored.main_topics(result.forest, result.model_weights)
    rows, sample, unknown = stored.sample(topics >= 0, 2 * _MOST_OF_EACH)
    return Novelty.of(sample, unknown, topics[rows])
