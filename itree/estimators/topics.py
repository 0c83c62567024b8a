"""What the topic engines' Python classes share: training, loading and inference."""

import logging
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack, nullcontext
from dataclasses import asdict, replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple, Self

import numpy as np
import pyarrow
from scipy import sparse
from sklearn.base import TransformerMixin
from sklearn.utils.validation import check_is_fitted

from itree.data.corpus import Stream, as_words, numbered, say_what_was_read
from itree.data.documents import Documents, as_stream, is_empty
from itree.data.embeddings import CORPUS, ENGLISH, Embedder
from itree.data.files import COMPRESSIONS, PathLike
from itree.data.spool import Spool
from itree.data.tables import Column, TextColumns
from itree.data.text import Counted, TextSettings, WordCounter, count_words, unused_text_settings
from itree.data.writing import is_stream
from itree.engines import TOPICS
from itree.errors import InputError, check_choice
from itree.estimators import preparing
from itree.estimators.base import Estimator, Plan, name_of, warn_of_unused
from itree.estimators.combining import combined
from itree.estimators.preparing import CorpusSettings
from itree.metrics.perplexity import complete_documents
from itree.progress import tracked
from itree.settings import chosen
from itree.store.checkpoints import Checkpoint, restoring
from itree.store.files import CORPUS_EMBEDDING, NOVELTY, WEIGHTS, read_metrics
from itree.store.manifest import Manifest, fingerprint, new_manifest
from itree.topics.codebook import check_seed_words, codebook_warnings, seeds_of
from itree.topics.doc_topics import (
    WeightBlock,
    all_weights,
    count_documents,
    main_topics,
    path_columns,
    table_writer,
    weight_columns,
)
from itree.topics.documents import with_rows
from itree.topics.doubt import measure_doubt
from itree.topics.embedding import TrainingEmbeddings, embedder_like, explained_source, training_embeddings
from itree.topics.engine import Inference, TopicResult, TrainingCounts
from itree.topics.forest import TopicForest
from itree.topics.given import Given
from itree.topics.metadata import MetadataSettings
from itree.topics.misfit import BAD_FIT, Misfit
from itree.topics.model.fitted import ForestInference
from itree.topics.model.novelty import Novelty
from itree.topics.model.sample import Sample, sample_rows
from itree.topics.results import TopicResults, derive, with_scores
from itree.topics.weighing import Sources, Weigher
from itree.training.fit import Run, fit

if TYPE_CHECKING:
    from pandas import DataFrame

_log = logging.getLogger(__name__)
_MANY_FIT_BADLY, _LEAST_TO_WARN = 0.3, 5  # a share, and a number of documents


class Training(NamedTuple):
    """A topic run that is ready to train."""

    engine: Any
    manifest: Manifest
    given: Given
    embeddings: TrainingEmbeddings
    data: TrainingCounts
    source: str


class NewBlock(NamedTuple):
    ids: list[str]
    counts: Any
    unknown: np.ndarray
    embeddings: np.ndarray | None


class TopicEstimator(TransformerMixin, Estimator):
    forest_: TopicForest
    text_column: TextColumns
    id_column: Column
    no_texts: bool
    codebook: Any

    def _check_parameters(self) -> None:
        super()._check_parameters()
        _corpus_settings(self.get_params())
        if self.codebook is not None and not self._new_engine(self.get_params()).takes_codebook:
            raise InputError("the published models take no codebook; leave out --preset paper or --model hlda")

    def _placed(self, engine: Any) -> AbstractContextManager[Any]:
        """The engine as it trains here, with whatever it holds only while it does."""
        return nullcontext(engine)

    def _usual_chains(self) -> int:
        return 1

    def _stream(self, documents: Documents, **reading: Any) -> Stream:
        columns = {"text_column": self.text_column, "id_column": self.id_column}
        return as_stream(documents, **reading | {name: each for name, each in columns.items() if each is not None})

    def fit(
        self,
        documents: Documents,
        y: object = None,
        *,
        vocabulary: Sequence[str] | None = None,
        text_column: TextColumns = None,
        test: Documents | None = None,
        run: PathLike | None = None,
        resume: bool = False,
        overwrite: bool = False,
        progress: bool = False,
    ) -> Self:
        """Train on texts, token lists, a data frame, counts whose columns `vocabulary` names, a path, or a `Corpus`.

        `text_column` sets the model's parameter of that name. `test` documents are scored at the end. With `run`,
        checkpoints and results go to that folder, and `resume` goes on from it. `y` is never read.
        """
        if text_column is not None:
            self.text_column = text_column
        with self._planned(run, resume, overwrite, progress) as plan:
            stream = self._stream(documents, **plan.reading).keep()
            stream.vocabulary = stream.vocabulary if vocabulary is None else as_words(vocabulary)
            test_stream = None if test is None else self._stream(test, **plan.reading)
            training = self._prepare(plan, stream, test_stream)
            finished, found, agreement = self._train(
                plan, training, [*stream._files, *(test_stream._files if test_stream is not None else ())]
            )
            results, metrics = _learned(finished, found, agreement, training)
            self._take(finished, results, metrics)
            self._finish(plan.folder)
        return self

    def _prepare(self, plan: Plan, stream: Stream, test_stream: Stream | None) -> Training:
        """Count and embed the documents, and settle whatever follows from them."""
        settings, resumed = _corpus_settings(plan.values), plan.resumed
        say_what_was_read(stream)
        test = None if test_stream is None else test_stream.whole()
        if test is not None:
            say_what_was_read(test)
        has_texts = next(iter(stream)).texts is not None
        warn_of_unused(unused_text_settings(has_texts, bool(stream.vocabulary), settings.text))

        earlier = preparing.earlier_given(resumed)
        encoding = stream.reading.get("encoding", "utf-8")
        codebook = preparing.take_codebook(plan.values.get("codebook"), encoding, resumed, earlier)
        text = preparing.with_seed_words(settings.text, codebook)
        counted = preparing.count_training(stream, text, resumed, earlier)
        counted = counted.without_quotations() if settings.no_texts else counted
        description = _describe(stream, counted) | preparing.describe_codebook(codebook)
        if resumed:
            resumed.check_data(description)
            description = resumed.manifest["data"]
        given = replace(preparing.gather_given(stream, counted, test, settings, earlier), codebook=codebook)
        preparing.warn_of_lost_test(resumed, given)

        engine = self._new_engine(preparing.corpus_traits(stream, counted) | plan.values)
        recorded = asdict(engine.settings) | asdict(settings.text)
        chains = plan.values.get("chains") or self._usual_chains()
        recorded |= {"chains": chains, "no_texts": settings.no_texts}
        model = resumed.manifest.get("embedding_model") if resumed else None
        kept = TrainingEmbeddings(earlier.embeddings if earlier else None, None, True, model)
        source = plan.values.get("document_embeddings")
        content = stream.with_texts(counted.vocabulary.tokenizer.content)
        embeddings = training_embeddings(recorded, source, content, plan.seed, kept, self._device())
        if embeddings.are_given and embeddings.vectors is not None:
            given = replace(given, embeddings=embeddings.vectors)
            description = description | {"embeddings": fingerprint(embeddings.vectors)}

        reading = plan.reading | stream.reading
        manifest = new_manifest(engine.name, TOPICS, recorded, plan.seed, description, engine.library, reading)
        manifest |= {"trained_on": list(engine.settings.trained_on()), "embedding_model": embeddings.model}
        data = TrainingCounts(counted.counts, counted.vocabulary, embeddings.vectors)
        if codebook:
            check_seed_words(codebook, counted.vocabulary.tokenizer, settings.text.keep_words)
            embed = embedder_like(embeddings, recorded, self._device())
            data = data._replace(seeds=seeds_of(codebook, counted.vocabulary, embed))
        return Training(engine, manifest, given, embeddings, engine.prepared(data), name_of(stream.source.split(", ")))

    def _train(self, plan: Plan, training: Training, inputs: list[Path]) -> tuple[Run, TopicResult, float | None]:
        files = [
            *training.given.files(),
            WEIGHTS,
            NOVELTY,
            *([CORPUS_EMBEDDING] if training.embeddings.learned else []),
        ]
        execution = self._execution(plan, [*inputs, *self._parameter_files()])
        execution = replace(execution, extra_files=files, write_given=training.given.write)
        with self._placed(training.engine) as placed:
            run = fit(placed, training.data, training.manifest, execution)
            run, found, agreement = combined(run, training.data, list(training.given.codebook))
        return replace(run, engine=training.engine), found, agreement

    def _device(self) -> str:
        return self.get_params().get("device", "cpu")

    def _parameter_files(self) -> list[Path]:
        given = map(
            self.get_params().get, ("codebook", "stop_words", "keep_words", "embeddings", "document_embeddings")
        )
        return [Path(name) for name in given if isinstance(name, str | Path) and Path(name).is_file()]

    def _take(self, run: Run, results: TopicResults, metrics: dict[str, Any]) -> None:
        self._adopt(run, results, with_scores(metrics, results), forest_=results.forest)
        self._results, self._weigh = results, _weigher(run, results.forest, results.sources, results.parts)
        self.n_features_in_ = len(results.forest.vocabulary)
        self.__dict__.pop("doc_topics_", None)

    def draw(self) -> str:
        """The forest as the commands print it: each topic's id, share, number of documents and words."""
        self._check_unchanged()
        return self.forest_.draw(count_documents(self.forest_, self._results.weights).tolist())

    @cached_property
    def doc_topics_(self) -> np.ndarray:
        """The training documents' topic weights. They stay on disk until they are asked for."""
        check_is_fitted(self)
        return self._fitted.attributes.setdefault("doc_topics_", all_weights(self._results.weights).weights)

    def fit_transform(self, X: Documents, y: object = None, **options: Any) -> np.ndarray:
        """`fit`, and then `doc_topics_`. The documents are read once."""
        return self.fit(X, y, **options).doc_topics_.copy()

    def transform(self, X: Documents, *, document_embeddings: Any = None) -> np.ndarray:
        """Each document's topic weights, with a column for each of `forest_.ids`. Rows sum to 1.

        A model that was trained with an array of `document_embeddings` needs those of these documents.
        """
        return all_weights(each for each, _ in self._infer(X, document_embeddings)).weights

    def score(self, documents: Documents, y: object = None) -> float:
        """The log probability a word of half of each document, given the other half. Higher is better.

        It is minus the log of the perplexity, and is comparable between models that have the same vocabulary.
        """
        check_is_fitted(self)
        forest = self._results.forest
        counts = count_words(self._new_stream(documents).whole(), forest.vocabulary)
        if (perplexity := complete_documents(forest.distributions().astype(float), counts)[0]) is None:
            raise InputError("the documents have too few known words to score; give more")
        return -float(np.log(perplexity))

    def get_feature_names_out(self, input_features: object = None) -> np.ndarray:
        """The topics' ids, which head the columns of `transform`."""
        check_is_fitted(self)
        return np.array(list(map(str, self.forest_.ids)), object)

    def write_doc_topics(self, documents: Documents, path: PathLike, *, document_embeddings: Any = None) -> None:
        """Write what `transform` gives as a table like `doc_topics.csv`, in constant memory.

        Beside it, `NAME.paths.csv` is like `doc_paths.csv`, with each document's share of `unknown` words and `misfit`.
        """
        with ExitStack() as files:
            weights = files.enter_context(table_writer(Path(path)))
            paths = None if is_stream(Path(path)) else files.enter_context(table_writer(paths_table(Path(path))))
            for block, notes in self._infer(documents, document_embeddings):
                weights(weight_columns(self._results.forest, block))
                if paths:
                    paths(self._path_columns(block, notes))

    def paths(self, documents: Documents, *, document_embeddings: Any = None) -> "DataFrame":
        """Each document's main path, as in `NAME.paths.csv`. One that is like none of the run's has no `topic`."""
        tables = [pyarrow.table(self._path_columns(*each)) for each in self._infer(documents, document_embeddings)]
        table = pyarrow.concat_tables(tables, promote_options="default").to_pandas()
        return table.astype({"topic": "Int64"}).set_index("doc")

    def _path_columns(self, block: WeightBlock, notes: dict[str, np.ndarray]) -> dict[str, Any]:
        more = {name: pyarrow.array(cells.round(4), from_pandas=True) for name, cells in notes.items()}
        return path_columns(self._results.forest, block, notes["misfit"] > BAD_FIT) | more

    @classmethod
    def load(cls, run: PathLike) -> Self:
        """Open a finished run."""
        return cls._load(Path(run))

    @classmethod
    def _load(cls, folder: Path, documents: bool = True, **parameters: Any) -> Self:
        model, run = cls._open(folder, **parameters)
        metrics, outcome = read_metrics(folder), TopicResults.load(folder, documents)
        with restoring(folder):
            model._take(run, outcome, metrics)
            # Arrays that do not fit each other show at once, and not in the middle of the user's documents.
            model._weigh(sparse.csr_array(np.ones((1, model.n_features_in_), np.float32)), None)
        return model

    def _embedder(self, given: Any) -> Embedder | None:
        if (trained := explained_source(self._fitted.run.manifest["settings"])) is None:
            warn_of_unused({} if given is None else {"document_embeddings": "a run that was trained without them"})
            return None
        if trained in (CORPUS, ENGLISH) and given is not None:
            warn_of_unused({"document_embeddings": "a run that makes its own"})
            given = None
        source = self._results.embedding if given is None else given
        return Embedder(source, self._device(), self._fitted.run.manifest.get("embedding_model"))

    def _read(self, documents: Documents, embeddings: Any) -> Iterator[NewBlock]:
        check_is_fitted(self)
        stream, count = self._new_stream(documents), WordCounter(self._results.forest.vocabulary)
        embed, tokenizer = self._embedder(embeddings), self._results.forest.vocabulary.tokenizer
        for block in tracked(stream, "weighing", len(stream) or None):
            content = replace(block, texts=block.texts and list(map(tokenizer.content, block.texts)))
            yield NewBlock(block.ids, *count(block), embed(content) if embed else None)
        if embed:
            embed.check_length(len(stream))
        say_what_was_read(stream)

    def _new_stream(self, documents: Documents) -> Stream:
        """Counts from Python must have the model's words: in its order, or under their names."""
        stream = self._stream(documents)
        if len(getattr(documents, "shape", ())) != 2:
            return stream
        if (corpus := stream.whole()).counts is not None:
            words, known = corpus.counts.shape[1], self._results.forest.vocabulary
            if known == numbered(len(known)):  # the training counts had no names
                corpus.vocabulary = None
            if missing := sorted(set(known) - set(corpus.vocabulary or known)):
                raise InputError(
                    f"the documents have no column {missing[0]!r}; give a column for each of the model's words"
                )
            if not corpus.vocabulary and words != len(known):
                raise InputError(
                    f"X has {words} features, but {type(self).__name__} is expecting {len(known)} features as input; "
                    "give the model's words, in its order"
                )
        return Stream.of(corpus)

    def _infer(self, documents: Documents, embeddings: Any) -> Iterator[tuple[WeightBlock, dict[str, np.ndarray]]]:
        """Each block's weights, and its documents' shares of `unknown` words and `misfit`."""
        check_is_fitted(self)
        results, weighed, bad = self._results, 0, 0
        misfits = Misfit(results.forest, results.findings.fits, results.novelty)
        for ids, counts, unknown, embedded in self._read(documents, embeddings):
            empty, weights = self._weigh(counts, embedded)
            lengths = counts.sum(1) + unknown
            misfit = misfits(counts, unknown, embedded, weights).round(4)
            misfit[empty & (lengths == 0)] = np.nan
            weighed, bad = weighed + (~empty).sum(), bad + (misfit[~empty] > BAD_FIT).sum()
            notes = {"unknown": unknown / lengths.clip(min=1).astype(float), "misfit": misfit}
            yield WeightBlock(ids, empty, weights), notes
        if not weighed:
            _log.warning("No document has a word that the model knows, so each gets the corpus's average weights.")
        elif bad >= max(_MANY_FIT_BADLY * weighed, _LEAST_TO_WARN):
            _log.warning(
                f"{bad:,} of {weighed:,} documents fit worse than {BAD_FIT:.0%} of the training documents, so they get "
                "no path. They may be about other things, or in another language. `update` adds their subjects."
            )

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = tags.input_tags.string = tags.input_tags.positive_only = True
        return tags


def paths_table(weights: Path) -> Path:
    packing = weights.suffix if weights.suffix.lower() in COMPRESSIONS else ""
    return weights.with_name(f"{Path(weights.name.removesuffix(packing)).stem}.paths.csv{packing}")


def _corpus_settings(values: dict[str, Any]) -> CorpusSettings:
    check_choice("no_texts", values["no_texts"], (True, False))
    text, metadata = TextSettings(**chosen(TextSettings, values)), MetadataSettings(**chosen(MetadataSettings, values))
    return CorpusSettings(text, metadata, bool(values["no_texts"]))


def _describe(stream: Stream, counted: Counted) -> dict[str, Any]:
    counts, vocabulary = counted.counts, counted.vocabulary
    languages = () if stream.vocabulary else vocabulary.tokenizer.languages
    return {
        "fingerprint": fingerprint(vocabulary, counts.indptr, counts.indices, counts.data),
        "documents": len(stream),
        "empty_documents": int(is_empty(counts).sum()),
        "words": len(vocabulary),
        "stop_words": ",".join(languages) or "none",
    }


def _learned(
    run: Run, found: TopicResult, agreement: float | None, training: Training
) -> tuple[TopicResults, dict[str, Any]]:
    """The forest with the documents' weights, and the contents of metrics.json."""
    data, given = training.data, training.given
    chains = run.describe(data, agreement)
    forest, sources = found.forest, Sources.of(found.nodes, len(data.vocabulary))
    weigh = _weigher(run, forest, sources, [])
    weights = weigh_documents(weigh, given.documents, data.embeddings)
    embedding = training.embeddings.learned or explained_source(run.manifest["settings"])
    rows, unknown = sample_rows(data.counts), np.concatenate([np.asarray(block.unknown) for block in given.documents])
    main = np.concatenate([main_topics(forest, block.weights)[0] for block in weights])
    novelty = Novelty.of(Sample.of(data, rows), unknown[rows], main[rows])
    results = TopicResults(given, forest, sources, weights, found.adjacency, [], embedding, novelty)
    results = replace(results, doubt=measure_doubt(weigh, data))

    digests = ("fingerprint", "embeddings", "codebook")
    metrics = {name: each for name, each in run.manifest["data"].items() if name not in digests}
    metrics["empty_documents"] = sum(int(block.empty.sum()) for block in weights)
    metrics |= {"source": training.source, "dropped": given.dropped, "topics": len(forest)} | found.metrics | chains
    warnings = [*preparing.copies_warning(data.counts), *found.metrics.get("warnings", []), *chains["warnings"]]
    if given.codebook:
        warnings += codebook_warnings(list(given.codebook), forest, count_documents(forest, weights))
    return derive(results), metrics | {"warnings": warnings}


def weigh_documents(weigh: Weigher, documents: Any, embeddings: np.ndarray | None) -> Spool[WeightBlock]:
    blocks = (
        WeightBlock(block.ids, *weigh(block.counts, None if embeddings is None else embeddings[rows]))
        for block, rows in with_rows(documents)
    )
    return Spool(tracked(blocks, "weighing", sum(len(block.ids) for block in documents)))


def _weigher(run: Run, forest: TopicForest, sources: Sources, parts: Sequence[Checkpoint]) -> Weigher:
    engine: Any = run.engine
    first = engine.inference(run.shown) if 0 in sources.node_parts else None
    return Weigher(forest, sources, [first, *(_part_inference(engine, each) for each in parts)])


def _part_inference(engine: Any, part: Checkpoint) -> Inference:
    """A converted run's part has centres, whichever engine it is of."""
    return (
        ForestInference.by_centres(part.arrays)
        if "centres.slopes" in part.arrays
        else engine.refitting().inference(part)
    )
