"""Topic runs of earlier formats. Those of 1 and 2 kept their documents only in the tables that were made for users."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
import pandas
import pyarrow
import pyarrow.csv
from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS

from itree.data.earlier_tokenizers import FirstTokenizer, SecondTokenizer
from itree.data.spool import Spool
from itree.data.stop_words import named_languages, stop_words_of
from itree.data.text import TextSettings, with_word_lists
from itree.data.tokenizer import Tokenizer
from itree.data.writing import as_written
from itree.errors import import_extra
from itree.store.files import DOC_METADATA, DOC_TOPICS, Arrays, reading_run_file, result_file
from itree.store.manifest import Manifest
from itree.store.migrations import has_retired_model
from itree.topics.documents.blocks import DocumentBlock
from itree.topics.documents.given import Given, read_embeddings
from itree.topics.documents.metadata import Metadata
from itree.topics.documents.weights import WeightBlock
from itree.topics.engine import NO_NODE
from itree.topics.forest.topic_forest import TopicForest
from itree.topics.inference.weighing import Sources
from itree.topics.result import TopicResult
from itree.training.run import Run

FIRST_WITH_DOCUMENTS = 3
_FIRST_CONTRACTIONS = "ll ve don didn doesn isn wasn aren weren hasn haven hadn couldn wouldn shouldn did does just"


def sources_of(run: Run, arrays: Arrays) -> Sources:
    """It has no entries if they name a retired model: an earlier default, or an earlier way to update and split."""
    words = len(arrays["vocabulary"])
    if has_retired_model(run.manifest) or len(arrays.get("part_words", [])) > 1 or "split0.children" in arrays:
        return Sources.of(np.array([NO_NODE]), words)
    if "nodes" in arrays:
        return Sources.of(arrays["nodes"], int(arrays["part_words"][0]))._replace(node_topics=arrays["node_topics"])
    return Sources.of(np.array(run.metrics.get("nodes") or run.metrics["sticks"]), words)  # as format 1 kept them


def first_tokenizer(manifest: Manifest, settings: TextSettings) -> Tokenizer | None:
    """That of an unfinished run of format 1 or 2, which stored no vocabulary to go by."""
    rules = manifest["settings"].get("tokenizer_rules")
    if rules not in (1, 2):
        return None
    languages, words = tuple(named_languages(manifest["data"].get("stop_words", "none"))), set[str]()
    if others := [code for code in languages if code != "en"]:
        words |= import_extra("stopwordsiso", "old-runs", "Resuming an unfinished run of 0.1 or 0.2").stopwords(others)
    if "en" in languages:
        words |= {*ENGLISH_STOP_WORDS, *_FIRST_CONTRACTIONS.split()} if rules == 1 else stop_words_of(["en"])
    stop_words = frozenset(map(Tokenizer(tokenized=True).fold, words))
    if rules == 1:
        return FirstTokenizer(1, settings.tokenized, languages, stop_words=tuple(sorted(stop_words)))
    segmenter = next((code for code in languages if code in ("zh", "ja") and not settings.tokenized), None)
    return with_word_lists(SecondTokenizer(2, settings.tokenized, languages, segmenter), settings, stop_words)


def with_documents(result: TopicResult, roles: dict[str, Any] | None) -> TopicResult:
    """From the tables that were made for users. Each document's text is as much as the run quoted of it."""
    folder, metrics, found = result.run.folder, result.run.metrics, result.findings
    assert folder
    weights = Spool(_read_doc_topics(folder, result.forest, metrics["documents"]))
    excerpts = {each["doc"]: each["text"] for topic in found.topics for each in topic["documents"]}
    openings, documents = iter(found.openings), Spool[DocumentBlock]()
    for block in weights:
        own = list(islice(openings, len(block.ids)))
        own += [""] * (len(block.ids) - len(own))
        texts = [_longer(opening, excerpts.get(key, "")) for key, opening in zip(block.ids, own, strict=True)]
        documents.append(DocumentBlock(block.ids, {}, texts))
    metadata = _read_metadata(folder, roles, metrics["documents"]) if roles else None
    embeddings = read_embeddings(folder, result.run.manifest)
    given = Given(result.forest.vocabulary, metrics.get("dropped", {}), documents, metadata, None, embeddings)
    return replace(result, given=given, model_weights=weights)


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
