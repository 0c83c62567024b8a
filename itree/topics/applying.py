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
from itree.data.passages import Cutting, cut_block
from itree.data.spool import Spool
from itree.data.text import WordCounter
from itree.data.writing import is_stream
from itree.errors import InputError
from itree.progress import tracked
from itree.settings import warn_of_unused
from itree.topics.documents.blocks import DocumentBlock
from itree.topics.documents.embedding import explained_source
from itree.topics.documents.weights import WeightBlock, passage_columns, path_columns, table_writer, weight_columns
from itree.topics.forest.topic_forest import TopicForest
from itree.topics.model.misfit import BAD_FIT, Misfit
from itree.topics.result import TopicResult

_MANY_FIT_BADLY, _LEAST_TO_WARN = 0.3, 5  # a share, and a number of documents
_log = logging.getLogger(__name__)


class Inferred(NamedTuple):
    block: WeightBlock
    passages: WeightBlock
    lengths: list[int]  # of the texts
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


def cutting_of(result: TopicResult, embed: Embedder | None) -> Cutting | None:
    """An array of embeddings has a row a document. Earlier formats cut nothing."""
    words = result.run.manifest["settings"].get("passage_words")
    return Cutting(*words) if words and not (embed and embed.is_array) else None


def read_new(result: TopicResult, stream: Stream, embeddings: Any) -> Iterator[tuple[DocumentBlock, np.ndarray | None]]:
    """Each block, with its passages' embeddings."""
    vocabulary, embed = result.forest.vocabulary, embedder_of(result, embeddings)
    count, cutting = WordCounter(vocabulary), cutting_of(result, embed)
    for block in tracked(stream, "weighing", len(stream) or None):
        passages, cuts = cut_block(block, cutting)
        content = replace(passages, texts=passages.texts and list(map(vocabulary.tokenizer.content, passages.texts)))
        yield DocumentBlock(block.ids, {}, block.texts, *count(passages), None, cuts), embed(content) if embed else None
    if embed:
        embed.check_length(len(stream))
    say_what_was_read(stream)


def infer(result: TopicResult, stream: Stream, embeddings: Any) -> Iterator[Inferred]:
    weigh, misfits, weighed, bad = result.weigh, Misfit(result.forest, result.findings.fits, result.novelty), 0, 0
    for documents, embedded in read_new(result, stream, embeddings):
        passages, counts, unknown = weigh.block(documents, embedded), documents.counts, np.asarray(documents.unknown)
        misfit, lengths = misfits(counts, unknown, embedded, passages.weights), counts.sum(1) + unknown
        if cuts := documents.cuts:
            misfit = cuts.means(~passages.empty) @ misfit
            unknown, lengths = np.bincount(cuts.owners, unknown), np.bincount(cuts.owners, lengths)
        block = passages.by_document(result.forest.weights)
        misfit = np.where(block.empty & (lengths == 0), np.nan, misfit.round(4))
        weighed, bad = weighed + (~block.empty).sum(), bad + (misfit[~block.empty] > BAD_FIT).sum()
        sizes = list(map(len, documents.texts or [""] * len(block.ids)))
        yield Inferred(block, passages, sizes, unknown / lengths.clip(min=1).astype(float), misfit)
    if not weighed:
        _log.warning("No document has a word that the model knows, so each gets the corpus's average weights.")
    elif bad >= max(_MANY_FIT_BADLY * weighed, _LEAST_TO_WARN):
        _log.warning(
            f"{bad:,} of {weighed:,} documents fit worse than {BAD_FIT:.0%} of the training documents, so they get "
            "no path. They may be about other things, or in another language. `update` adds their subjects."
        )


def write_inferred(result: TopicResult, stream: Stream, path: Path, embeddings: Any) -> None:
    """The table of passages is written only if a document is cut."""
    forest, rows, is_cut = result.forest, Spool[dict[str, Any]](), False
    with ExitStack() as files:
        weights, *paths = (files.enter_context(table_writer(each)) for each in inferred_tables(path)[:2])
        for each in infer(result, stream, embeddings):
            weights(weight_columns(forest, each.block))
            for write in paths:
                write(each.path_columns(forest))
                rows.append(passage_columns(forest, each.passages, each.lengths))
                is_cut |= bool(each.passages.cuts)
        if is_cut:
            write = files.enter_context(table_writer(inferred_tables(path)[2]))
            for columns in rows:
                write(columns)


def inferred_tables(weights: Path) -> list[Path]:
    """That of the weights, and beside a file those of the paths and the passages."""
    packing = weights.suffix if weights.suffix.lower() in COMPRESSIONS else ""
    stem = Path(weights.name.removesuffix(packing)).stem
    return [
        weights,
        *(weights.with_name(f"{stem}.{name}.csv{packing}") for name in ("paths", "passages") if not is_stream(weights)),
    ]
