"""Documents as a topic model reads them: counted, embedded and weighed, a block at a time."""

import logging
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from itree.data.corpus import Corpus, Stream, sample_of, sample_rows
from itree.data.documents import distinct_documents, is_empty
from itree.data.embeddings import Embedder
from itree.data.spool import Spool
from itree.data.text import WordCounter
from itree.progress import tracked
from itree.topics.doc_topics import Weighed
from itree.topics.engine import TrainingCounts
from itree.topics.evidence import Evidence
from itree.topics.results import TopicResults
from itree.topics.summaries import summarise
from itree.topics.weighing import Weigher

SCORED_DOCUMENTS, _FITTED_DOCUMENTS = 15_000, 3000  # of a larger training corpus, a sample is scored
_LEAST_DISTINCT_SHARE = 0.25


class Read(NamedTuple):
    block: Corpus
    counts: Any
    unknown: np.ndarray  # each document's words that are neither in the vocabulary nor stop words
    embeddings: np.ndarray | None


def read_blocks(stream: Stream, count: WordCounter, embed: Embedder | None) -> Iterator[Read]:
    for block in tracked(stream, "weighing", len(stream) or None):
        yield Read(block, *count(block), embed(block) if embed else None)
    if embed:
        embed.check_length(len(stream))


def with_rows(stream: Stream, data: TrainingCounts) -> Iterator[tuple[Corpus, Any, np.ndarray | None]]:
    """Each block, with its counts and embeddings."""
    done = 0
    for block in tracked(stream, "weighing", len(stream)):
        rows = slice(done, done := done + len(block))
        yield block, data.counts[rows], None if data.embeddings is None else data.embeddings[rows]


def gather_results(weigh: Weigher, stream: Stream, data: TrainingCounts) -> TopicResults:
    """Weigh the training documents, and keep what they tell of the topics. The forest gets its summaries."""
    forest, evidence, documents, fits = weigh.forest, Evidence(weigh.forest), Spool[Weighed](), []
    count = WordCounter(forest.vocabulary, forest._tokenizer)
    for block, counts, embeddings in with_rows(stream, data):
        documents.append(weighed := Weighed(block.ids, *weigh(counts, embeddings)))
        evidence.add(weighed, counts)
        rows = sample_of(len(block), 1 + _FITTED_DOCUMENTS * len(block) // len(stream))
        some = Corpus([""] * len(rows), block.texts and [block.texts[row] for row in rows])
        unknown = np.zeros(len(rows)) if block.texts is None else count(some)[1]
        fits += weigh.fits(counts[rows], weighed.weights[rows], unknown)[~weighed.empty[rows]].tolist()
    forest._holders, forest._summaries = evidence.holders, summarise(forest, evidence.holders)
    topics, openings = evidence.describe(stream, data.counts, sample_rows(data.counts, SCORED_DOCUMENTS))
    percentiles = np.percentile(fits, range(101)).round(4).tolist() if fits else []
    return TopicResults(forest, documents, topics, openings, percentiles)


def copies_warning(counts: Any) -> list[str]:
    numbers = distinct_documents(counts)[~is_empty(counts)]
    message = (
        f"Only {(distinct := len(np.unique(numbers))):,} of the {len(numbers):,} documents differ in their words, so a "
        "topic may be one text and its copies. Remove the copies, or add documents."
    )
    return [message] if distinct <= _LEAST_DISTINCT_SHARE * len(numbers) else []


def say_what_was_dropped(dropped: dict[str, list[str]]) -> None:
    reasons = {"stop_words": "as stop words", "max_df": "for --max-df"}
    if lists := [f"{reasons[why]}: {', '.join(words[:15])}" for why, words in dropped.items() if why in reasons]:
        logging.getLogger(__name__).info(f"The commonest words dropped {'; '.join(lists)}. --keep-words keeps any.")
