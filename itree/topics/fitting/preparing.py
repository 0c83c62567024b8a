"""From a user's documents to what a topic run is given. A resumed run keeps what it had."""

import json
import logging
from collections.abc import Iterator, Mapping
from dataclasses import replace
from itertools import islice
from typing import Any, NamedTuple

import numpy as np

from itree.data.codebook import Category, read_codebook
from itree.data.corpus import Corpus, Stream
from itree.data.documents import is_empty
from itree.data.embeddings import ARRAY, source_name
from itree.data.passages import NONE, Cuts, Cutting, Passages, checked_setting, cut_stream
from itree.data.spool import Spool
from itree.data.text import Counted, TextSettings, check_enough_to_learn, count_stream, count_words, training_counts
from itree.data.tokenizer import Tokenizer, Vocabulary
from itree.errors import InputError, check_choice
from itree.settings import chosen
from itree.store.files import METRICS, read_metrics
from itree.store.manifest import fingerprint
from itree.store.resuming import Resumed
from itree.topics.documents.blocks import DocumentBlock, document_blocks
from itree.topics.documents.codebook import seed_entries
from itree.topics.documents.embedding import LEAST_SHORT_TEXTS, SHORT_LENGTH
from itree.topics.documents.given import Given
from itree.topics.documents.metadata import Metadata, MetadataSettings
from itree.topics.earlier.formats import first_tokenizer

_log = logging.getLogger(__name__)


class CorpusSettings(NamedTuple):
    text: TextSettings
    metadata: MetadataSettings
    no_texts: bool
    passages: str | int


def corpus_settings(values: Mapping[str, Any]) -> CorpusSettings:
    check_choice("no_texts", values["no_texts"], (True, False))
    text, metadata = TextSettings(**chosen(TextSettings, values)), MetadataSettings(**chosen(MetadataSettings, values))
    passages = checked_setting(values.get("passages", NONE))  # an earlier format's run has none
    if source_name(values.get("document_embeddings")) == ARRAY:
        if isinstance(passages, int):
            raise InputError("an array of embeddings has a row a document; leave out --passages, or give a model")
        passages = NONE
    return CorpusSettings(text, metadata, bool(values["no_texts"]), passages)


def cut_training(stream: Stream, cutting: Cutting | None) -> Passages:
    passages = cut_stream(stream, cutting)
    if sizes := [size for cuts in passages.cuts if cuts for size in np.bincount(cuts.owners).tolist() if size > 1]:
        _log.info(f"Cut {len(sizes):,} long documents into {sum(sizes):,} passages. --passages none keeps them whole.")
    return passages


def take_codebook(source: Any, encoding: str, resumed: Resumed | None, earlier: Given | None) -> list[Category]:
    codebook = list(earlier.codebook if earlier else []) if source is None else read_codebook(source, encoding)
    if resumed and resumed.manifest["data"].get("codebook") != describe_codebook(codebook).get("codebook"):
        raise InputError(
            f"{resumed.run}: the run has another codebook; resume it with its own, or choose another folder"
        )
    return codebook


def describe_codebook(codebook: list[Category]) -> dict[str, str]:
    return {"codebook": fingerprint([json.dumps(codebook)])} if codebook else {}


def describe_counts(stream: Stream, counted: Counted) -> dict[str, Any]:
    counts, vocabulary = counted.counts, counted.vocabulary
    languages = () if stream.vocabulary else vocabulary.tokenizer.languages
    return {
        "fingerprint": fingerprint(vocabulary, counts.indptr, counts.indices, counts.data),
        "documents": len(stream),
        "empty_documents": int(is_empty(counts).sum()),
        "words": len(vocabulary),
        "stop_words": ",".join(languages) or "none",
    }


def with_seed_words(text: TextSettings, codebook: list[Category]) -> TextSettings:
    """No cut-off drops a seed word, and a seed of several words becomes a phrase."""
    entries = seed_entries(codebook, Tokenizer(tokenized=text.tokenized)).values()
    return replace(text, keep_words=[*text.keep_words, *filter(None, entries)])


def count_training(
    stream: Stream, is_learned: np.ndarray, text: TextSettings, resumed: Resumed | None, earlier: Given | None
) -> Counted:
    if earlier:
        counted = count_stream(stream, earlier.vocabulary)._replace(dropped=earlier.dropped)
    else:
        tokenizer = first_tokenizer(resumed.manifest, text) if resumed else None
        counted = training_counts(stream, text, tokenizer, None if tokenizer else is_learned)
        reasons = {"stop_words": "as stop words", "max_df": "for --max-df"}
        lists = [f"{reasons[why]}: {', '.join(words[:15])}" for why, words in counted.dropped.items() if why in reasons]
        if lists:
            _log.info(f"The commonest words dropped {'; '.join(lists)}. --keep-words keeps any.")
        if repeats := counted.vocabulary.tokenizer.boilerplate:
            shown = ", ".join(repr(sentence[:60]) for sentence in repeats[:5])
            _log.info(
                f"Set aside text that many documents repeat ({len(repeats):,}): {shown}. --keep-repeats keeps it."
            )
    check_enough_to_learn(stream, counted.counts)
    return counted


def count_test(test: Corpus, vocabulary: Vocabulary) -> Corpus:
    """Over the run's words, and any that the test corpus names itself."""
    if not count_words(test, vocabulary).nnz:
        raise InputError(f"{test.source}: no word of the training documents occurs; check --test")
    words = Vocabulary(dict.fromkeys([*(test.vocabulary or []), *vocabulary]).keys(), vocabulary.tokenizer)
    return Corpus(test.ids, None, count_words(test, words), words)


def gather_given(
    stream: Stream,
    cuts: list[Cuts | None],
    counted: Counted,
    test: Corpus | None,
    settings: CorpusSettings,
    earlier: Given | None,
) -> Given:
    blocks = document_blocks(stream, cuts, counted)
    metadata = Metadata.gather(stream, settings.metadata)
    test = None if test is None else count_test(test, counted.vocabulary)
    if earlier:
        blocks = blocks if "id_column" in stream.reading else _with_ids_of(earlier, blocks)
        test = earlier.test if test is None else test
        if earlier.metadata:
            metadata = earlier.metadata.beside(metadata) if settings.metadata.wanted() else earlier.metadata
            if settings.metadata.period:
                metadata = metadata.with_period(settings.metadata.period)
    return Given(counted.vocabulary, counted.dropped, Spool(blocks), metadata or None, test, None, settings.no_texts)


def _with_ids_of(earlier: Given, blocks: Iterator[DocumentBlock]) -> Iterator[DocumentBlock]:
    ids = (key for block in earlier.documents for key in block.ids)
    return (block._replace(ids=list(islice(ids, len(block.ids)))) for block in blocks)


def warn_of_lost_test(resumed: Resumed | None, given: Given) -> None:
    if resumed and given.test is None and (resumed.run / METRICS).exists() and "test" in read_metrics(resumed.run):
        _log.warning("The run did not store its test documents; to score them, resume it again with --test.")


def corpus_traits(stream: Stream, counted: Counted) -> dict[str, Any]:
    """What an engine's defaults may follow."""
    counts = counted.counts
    length = float(counts.data.sum(dtype=float) / (~is_empty(counts)).sum())
    short = stream.has_texts and length <= SHORT_LENGTH and len(stream) >= LEAST_SHORT_TEXTS
    english = stream.has_texts and counted.vocabulary.tokenizer.languages == ("en",)
    mixed = stream.has_texts and len(counted.vocabulary.tokenizer.languages) > 1
    return {"short_texts": short, "english_texts": english, "mixed_languages": mixed}
