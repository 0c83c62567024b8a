"""A topic model's fit, step by step."""

from dataclasses import asdict, replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from itree.data.corpus import Stream, say_what_was_read
from itree.data.documents import only_rows
from itree.data.files import name_of
from itree.data.passages import cutting_for, learned_rows
from itree.data.text import Counted, unused_text_settings
from itree.engines import TOPICS
from itree.settings import warn_of_unused
from itree.store.files import CODE_SHARES, CORPUS_EMBEDDING, DOC_CODES, NOVELTY, REVIEW, WEIGHTS
from itree.store.manifest import Manifest, fingerprint, new_manifest
from itree.topics.deriving import derive
from itree.topics.documents.codebook import check_seed_words, codebook_warnings, seeds_of
from itree.topics.documents.embedding import TrainingEmbeddings, embedder_like, explained_source, training_embeddings
from itree.topics.documents.given import Given
from itree.topics.documents.weights import count_documents, main_topics
from itree.topics.engine import Found, TopicEngine, TrainingCounts
from itree.topics.fitting import preparing
from itree.topics.fitting.combining import combined
from itree.topics.inference.doubt import measure_doubt
from itree.topics.inference.weighing import Sources, Weigher
from itree.topics.model.novelty import Novelty
from itree.topics.model.sample import Sample, sample_rows
from itree.topics.opening import given_to
from itree.topics.result import TopicResult
from itree.training.fit import fit
from itree.training.plan import Plan
from itree.training.run import Run

_FILE_PARAMETERS = ("codebook", "stop_words", "keep_words", "embeddings", "document_embeddings")


class Counting(NamedTuple):
    """The documents as words."""

    passages: Stream
    is_learned: np.ndarray
    counted: Counted
    given: Given
    settings: dict[str, Any]  # for run.json, as is the next
    description: dict[str, Any]
    earlier: Given | None  # what a resumed run had


class Training(NamedTuple):
    """All that an engine needs."""

    engine: TopicEngine
    manifest: Manifest
    given: Given
    embeddings: TrainingEmbeddings
    data: TrainingCounts


def fit_topics(plan: Plan, stream: Stream, test: Stream | None) -> TopicResult:
    training = _embed(plan, _count(plan, stream, test))
    run, found = _train(plan, training, [*stream.files, *(() if test is None else test.files)])
    return derive(_weigh(run, found, training, name_of(stream.source.split(", "))))


def _count(plan: Plan, stream: Stream, test_stream: Stream | None) -> Counting:
    settings, resumed = preparing.corpus_settings(plan.values), plan.resumed
    say_what_was_read(stream)
    test = None if test_stream is None else test_stream.whole()
    if test is not None:
        say_what_was_read(test)
    warn_of_unused(unused_text_settings(stream.has_texts, bool(stream.vocabulary), settings.text))

    earlier, encoding = given_to(resumed) if resumed else None, stream.reading.get("encoding", "utf-8")
    codebook = preparing.take_codebook(plan.values.get("codebook"), encoding, resumed, earlier)
    cutting, is_default = cutting_for(stream, settings.passages), plan.model.new_engine(plan.values).is_default
    passages = preparing.cut_training(stream, cutting)
    is_learned = learned_rows(*passages) if is_default else np.ones(len(passages.stream), bool)
    text = preparing.with_seed_words(settings.text, codebook)
    counted = preparing.count_training(passages.stream, is_learned, text, resumed, earlier)
    counted = counted.without_quotations() if settings.no_texts else counted
    if codebook:
        check_seed_words(codebook, counted.vocabulary.tokenizer, settings.text.keep_words)
    description = preparing.describe_counts(stream, counted) | preparing.describe_codebook(codebook)
    if resumed:
        resumed.check_data(description)
        description = resumed.manifest["data"]
    given = replace(preparing.gather_given(stream, passages.cuts, counted, test, settings, earlier), codebook=codebook)
    preparing.warn_of_lost_test(resumed, given)
    recorded = asdict(settings.text) | {
        "no_texts": settings.no_texts,
        "passages": settings.passages,
        "passage_words": cutting,
    }
    return Counting(passages.stream, is_learned, counted, given, recorded, description, earlier)


def _embed(plan: Plan, counting: Counting) -> Training:
    """Which embedding is the default follows from the words."""
    stream, is_learned, counted, given, settings, description, earlier = counting
    engine: TopicEngine = plan.model.new_engine(preparing.corpus_traits(stream, counted) | plan.values)
    settings = asdict(engine.settings) | settings | {"chains": plan.values.get("chains") or engine.usual_chains}

    model, device = (
        plan.resumed.manifest.get("embedding_model") if plan.resumed else None,
        plan.values.get("device", "cpu"),
    )
    kept = TrainingEmbeddings(earlier.embeddings if earlier else None, None, True, model)
    content = stream.with_texts(counted.vocabulary.tokenizer.content)
    embeddings = training_embeddings(settings, plan.values.get("document_embeddings"), content, plan.seed, kept, device)
    if embeddings.are_given and embeddings.vectors is not None:
        given = replace(given, embeddings=embeddings.vectors)
        description = description | {"embeddings": fingerprint(embeddings.vectors)}

    reading = plan.reading | stream.reading
    manifest = new_manifest(engine.name, TOPICS, settings, plan.seed, description, engine.library, reading)
    manifest |= {"trained_on": list(engine.settings.trained_on()), "embedding_model": embeddings.model}
    data = TrainingCounts(only_rows(counted.counts, is_learned), counted.vocabulary, embeddings.vectors)
    if given.codebook:
        embed = embedder_like(embeddings, settings, device)
        data = data._replace(seeds=seeds_of(list(given.codebook), counted.vocabulary, embed))
    return Training(engine, manifest, given, embeddings, engine.prepared(data))


def _train(plan: Plan, training: Training, inputs: list[Path]) -> tuple[Run, Found]:
    """The run's metrics are those of the engine and its chains."""
    engine, manifest, given, embeddings, data = training
    named = (plan.values.get(name) for name in _FILE_PARAMETERS)
    inputs = inputs + [Path(name) for name in named if isinstance(name, str | Path) and Path(name).is_file()]
    files = [
        *given.files(),
        WEIGHTS,
        NOVELTY,
        DOC_CODES,
        CODE_SHARES,
        REVIEW,
        *([CORPUS_EMBEDDING] if embeddings.learned else []),
    ]
    execution = replace(plan.execution(engine, inputs), extra_files=files, write_given=given.write)
    with engine.connected() as connected:
        run = fit(connected, data, manifest, execution)
        run, found, agreement = combined(connected, run, data, list(given.codebook))
    chains = run.describe(data, agreement)
    warnings = [*found.metrics.get("warnings", []), *chains["warnings"]]
    return replace(run, metrics=found.metrics | chains | {"warnings": warnings}), found


def _weigh(run: Run, found: Found, training: Training, source: str) -> TopicResult:
    engine, manifest, given, embeddings, data = training
    forest, sources = found.forest, Sources.of(found.nodes, len(data.vocabulary))
    weigh = Weigher(forest, sources, [engine.inference(run.shown)])
    weights = weigh.blocks(given.documents, data.embeddings)
    rows, unknown = sample_rows(data.counts), np.concatenate([np.asarray(block.unknown) for block in given.documents])
    main = np.concatenate([main_topics(forest, block.weights)[0] for block in weights])
    novelty = Novelty.of(Sample.of(data, rows), unknown[rows], main[rows])

    digests = ("fingerprint", "embeddings", "codebook")
    metrics = {name: each for name, each in manifest["data"].items() if name not in digests}
    metrics |= {"source": source, "dropped": given.dropped, "topics": len(forest)} | run.metrics
    if given.codebook:
        metrics["warnings"] += codebook_warnings(list(given.codebook), forest, count_documents(forest, weights))
    embedding = embeddings.learned or explained_source(manifest["settings"])
    result = TopicResult(replace(run, metrics=metrics), given, forest, sources, weights, found.adjacency)
    return replace(result, embedding=embedding, novelty=novelty, doubt=measure_doubt(weigh, data))
