"""Topic runs of earlier formats. Those of 1 and 2 kept their documents only in the tables that were made for users."""

from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
import pandas
import pyarrow
import pyarrow.csv
import stopwordsiso
from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS

from itree.data.spool import Spool
from itree.data.stop_words import named_languages, stop_words_of
from itree.data.text import TextSettings, with_word_lists
from itree.data.tokenizer import Tokenizer
from itree.data.writing import as_written
from itree.store.files import DOC_METADATA, DOC_TOPICS, METRICS, Arrays, read_metrics, reading_run_file, result_file
from itree.store.manifest import Manifest
from itree.store.migrations import has_retired_model
from itree.topics.doc_topics import WeightBlock
from itree.topics.documents import DocumentBlock
from itree.topics.findings import Findings
from itree.topics.forest import TopicForest
from itree.topics.given import Given, read_embeddings
from itree.topics.metadata import Metadata
from itree.topics.weighing import Sources

_FIRST_CONTRACTIONS = "ll ve don didn doesn isn wasn aren weren hasn haven hadn couldn wouldn shouldn did does just"


def stored_sources(folder: Path, manifest: Manifest, forest: TopicForest, arrays: Arrays) -> Sources | None:
    """None if they name a retired model: an earlier default, or the way in which earlier formats updated and split."""
    if manifest["format"] > 3:
        return Sources(*(arrays[name] for name in Sources._fields))
    if has_retired_model(manifest) or len(arrays.get("part_words", [])) > 1 or "split0.children" in arrays:
        return None
    if "nodes" in arrays:
        return Sources.of(arrays["nodes"], int(arrays["part_words"][0]))._replace(node_topics=arrays["node_topics"])
    with reading_run_file(folder / METRICS):  # where format 1 kept the engine's number for each topic
        metrics = read_metrics(folder)
        return Sources.of(np.array(metrics.get("nodes") or metrics["sticks"]), len(forest.vocabulary))


def earlier_tokenizer(manifest: Manifest, settings: TextSettings) -> Tokenizer:
    """That of format 1 or 2, with its stop lists. A run that was not finished stored no vocabulary to go by."""
    languages = tuple(named_languages(manifest["data"].get("stop_words", "none")))
    words = stopwordsiso.stopwords([code for code in languages if code != "en"])
    if "en" in languages and settings.tokenizer_rules == 1:
        words |= {*ENGLISH_STOP_WORDS, *_FIRST_CONTRACTIONS.split()}
    elif "en" in languages:
        words |= stop_words_of(["en"])
    stop_words = frozenset(map(Tokenizer(tokenized=True).fold, words))
    if settings.tokenizer_rules == 1:
        return Tokenizer(1, settings.tokenized, languages, stop_words=tuple(sorted(stop_words)))
    segmenter = next((code for code in languages if code in ("zh", "ja") and not settings.tokenized), None)
    return with_word_lists(Tokenizer(2, settings.tokenized, languages, segmenter), settings, stop_words)


def read_tables(
    folder: Path, manifest: Manifest, forest: TopicForest, found: Findings, roles: dict[str, Any] | None
) -> tuple[Given, Spool[WeightBlock]]:
    """Each document's text is as much as the run quoted of it."""
    metrics = read_metrics(folder)
    weights = Spool(_read_doc_topics(folder, forest, metrics["documents"]))
    excerpts = {each["doc"]: each["text"] for topic in found.topics for each in topic["documents"]}
    openings, documents = iter(found.openings), Spool[DocumentBlock]()
    for block in weights:
        own = list(islice(openings, len(block.ids)))
        own += [""] * (len(block.ids) - len(own))
        texts = [_longer(opening, excerpts.get(key, "")) for key, opening in zip(block.ids, own, strict=True)]
        documents.append(DocumentBlock(block.ids, {}, texts))
    metadata = _read_metadata(folder, roles, metrics["documents"]) if roles else None
    embeddings = read_embeddings(folder, manifest)
    return Given(forest.vocabulary, metrics.get("dropped", {}), documents, metadata, None, embeddings), weights


def _longer(opening: str, excerpt: str) -> str:
    """Ids could repeat, so an excerpt must also start as the document does."""
    return excerpt if excerpt.startswith(opening.removesuffix("…")) else opening


def _read_doc_topics(folder: Path, forest: TopicForest, documents: int) -> Iterator[WeightBlock]:
    types = {"doc": pyarrow.string(), "empty": pyarrow.int8()} | dict.fromkeys(map(str, forest.ids), pyarrow.float64())
    options = {
        "read_options": pyarrow.csv.ReadOptions(use_threads=False, block_size=2**23),
        "parse_options": pyarrow.csv.ParseOptions(newlines_in_values=True),
        "convert_options": pyarrow.csv.ConvertOptions(column_types=types, include_columns=list(types)),
    }
    with reading_run_file(result_file(folder, DOC_TOPICS)) as path, pyarrow.csv.open_csv(path, **options) as batches:
        for batch in batches:
            ids, empty, *weights = batch.columns
            documents -= len(ids)
            yield WeightBlock(list(map(as_written, ids.to_pylist())), empty.to_numpy() > 0, np.column_stack(weights))
        if documents:
            raise ValueError("rows are missing")


def _read_metadata(folder: Path, roles: dict[str, Any], documents: int) -> Metadata:
    with reading_run_file(result_file(folder, DOC_METADATA)) as path:
        table = pandas.read_csv(path, dtype=str, keep_default_na=False, usecols=range(1, len(roles["columns"]) + 1))
        if len(table) != documents:
            raise ValueError("rows are missing")
        columns = {name: list(map(as_written, table.iloc[:, at])) for at, name in enumerate(roles["columns"])}
    return Metadata.from_columns([columns], roles)
