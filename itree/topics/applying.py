"""A finished run's weights, paths and misfits for documents that it was not trained on."""

import logging
from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pyarrow

from itree.data.corpus import Stream, numbered, say_what_was_read
from itree.data.embeddings import CORPUS, ENGLISH, Embedder
from itree.data.files import COMPRESSIONS
from itree.data.text import WordCounter
from itree.data.writing import is_stream
from itree.errors import InputError
from itree.progress import tracked
from itree.settings import warn_of_unused
from itree.topics.documents.embedding import explained_source
from itree.topics.documents.weights import WeightBlock, path_columns, table_writer, weight_columns
from itree.topics.forest.topic_forest import TopicForest
from itree.topics.model.misfit import BAD_FIT, Misfit
from itree.topics.result import TopicResult

_MANY_FIT_BADLY, _LEAST_TO_WARN = 0.3, 5  # a share, and a number of documents
_log = logging.getLogger(__name__)


class NewBlock(NamedTuple):
    ids: list[str]
    counts: Any
    unknown: np.ndarray
    embeddings: np.ndarray | None


class Inferred(NamedTuple):
    block: WeightBlock
    unknown: np.ndarray  # each document's share of words that the run lacks
    misfit: np.ndarray

    def path_columns(self, forest: TopicForest) -> dict[str, Any]:
        notes = {"unknown": self.unknown, "misfit": self.misfit}
        more = {name: pyarrow.array(cells.round(4), from_pandas=True) for name, cells in notes.items()}
        return path_columns(forest, self.block, self.misfit > BAD_FIT) | more


def embedder_of(result: TopicResult, given: Any = None) -> Embedder | None:
    """`given` is an array for the new documents, or the place to which the run's model has moved."""
    manifest = result.run.manifest
    if (trained := explained_source(manifest["settings"])) is None:
        warn_of_unused({} if given is None else {"document_embeddings": "a run that was trained without them"})
        return None
    if trained in (CORPUS, ENGLISH) and given is not None:
        warn_of_unused({"document_embeddings": "a run that makes its own"})
        given = None
    source = result.embedding if given is None else given
    return Embedder(source, result.run.hardware.get("device", "cpu"), manifest.get("embedding_model"))


def checked_counts(stream: Stream, known: list[str], model: str) -> Stream:
    """Counts from Python must have the `model`'s words: in its order, or under their names."""
    if (corpus := stream.whole()).counts is not None:
        if known == numbered(len(known)):  # the training counts had no names
            corpus.vocabulary = None
        if missing := sorted(set(known) - set(corpus.vocabulary or known)):
            raise InputError(
                f"the documents have no column {missing[0]!r}; give a column for each of the model's words"
            )
        if not corpus.vocabulary and corpus.counts.shape[1] != len(known):
            raise InputError(
                f"X has {corpus.counts.shape[1]} features, but {model} is expecting {len(known)} features as input; "
                "give the model's words, in its order"
            )
    return Stream.of(corpus)


def read_new(result: TopicResult, stream: Stream, embeddings: Any) -> Iterator[NewBlock]:
    vocabulary, embed = result.forest.vocabulary, embedder_of(result, embeddings)
    count = WordCounter(vocabulary)
    for block in tracked(stream, "weighing", len(stream) or None):
        content = replace(block, texts=block.texts and list(map(vocabulary.tokenizer.content, block.texts)))
        yield NewBlock(block.ids, *count(block), embed(content) if embed else None)
    if embed:
        embed.check_length(len(stream))
    say_what_was_read(stream)


def infer(result: TopicResult, stream: Stream, embeddings: Any) -> Iterator[Inferred]:
    weigh, misfits, weighed, bad = result.weigh, Misfit(result.forest, result.findings.fits, result.novelty), 0, 0
    for ids, counts, unknown, embedded in read_new(result, stream, embeddings):
        empty, weights = weigh(counts, embedded)
        lengths = counts.sum(1) + unknown
        misfit = misfits(counts, unknown, embedded, weights).round(4)
        misfit[empty & (lengths == 0)] = np.nan
        weighed, bad = weighed + (~empty).sum(), bad + (misfit[~empty] > BAD_FIT).sum()
        yield Inferred(WeightBlock(ids, empty, weights), unknown / lengths.clip(min=1).astype(float), misfit)
    if not weighed:
        _log.warning("No document has a word that the model knows, so each gets the corpus's average weights.")
    elif bad >= max(_MANY_FIT_BADLY * weighed, _LEAST_TO_WARN):
        _log.warning(
            f"{bad:,} of {weighed:,} documents fit worse than {BAD_FIT:.0%} of the training documents, so they get "
            "no path. They may be about other things, or in another language. `update` adds their subjects."
        )


def write_inferred(result: TopicResult, stream: Stream, path: Path, embeddings: Any) -> None:
    with ExitStack() as files:
        weights = files.enter_context(table_writer(path))
        paths = None if is_stream(path) else files.enter_context(table_writer(paths_table(path)))
        for each in infer(result, stream, embeddings):
            weights(weight_columns(result.forest, each.block))
            if paths:
                paths(each.path_columns(result.forest))


def paths_table(weights: Path) -> Path:
    packing = weights.suffix if weights.suffix.lower() in COMPRESSIONS else ""
    return weights.with_name(f"{Path(weights.name.removesuffix(packing)).stem}.paths.csv{packing}")
