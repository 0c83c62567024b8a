"""What the topic engines' Python classes share: training, loading and inference."""

import logging
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack, nullcontext
from dataclasses import asdict, replace
from functools import cached_property, wraps
from pathlib import Path
from typing import Any, Self

import numpy as np
import pyarrow
from sklearn.base import TransformerMixin
from sklearn.utils.validation import check_is_fitted

from itree.data.corpus import Corpus, Stream, as_words, sample_rows, say_what_was_read
from itree.data.documents import Documents, as_stream, is_empty
from itree.data.embeddings import Embedder
from itree.data.files import PathLike, is_stream
from itree.data.tables import Column
from itree.data.text import TextSettings, WordCounter, count_words, training_counts, unused_text_settings
from itree.engines import TOPICS
from itree.errors import InputError
from itree.estimators.base import Estimator, name_of, warn_of_unused
from itree.metrics.matching import match_topics
from itree.metrics.perplexity import complete_documents
from itree.progress import showing_progress
from itree.settings import chosen
from itree.store.checkpoints import restoring
from itree.store.files import METRICS, read_metrics, reading_run_file
from itree.store.manifest import fingerprint, new_manifest
from itree.store.migrations import nodes_from_metrics
from itree.topics import reading
from itree.topics.doc_topics import Weighed, all_weights, path_columns, table_writer, weight_columns
from itree.topics.embedding import LEAST_SHORT_TEXTS, SHORT_LENGTH, explained_source, training_embeddings
from itree.topics.engine import TopicResult, TrainingCounts
from itree.topics.forest import Sources, TopicForest
from itree.topics.metadata import Metadata, MetadataSettings
from itree.topics.results import METADATA_FILES, TopicResults
from itree.topics.scores import forest_scores
from itree.topics.support import support
from itree.topics.updates import BAD_FIT
from itree.topics.weighing import Weigher, misfits
from itree.training.fit import Run, fit

_log = logging.getLogger(__name__)
_MANY_FIT_BADLY, _LEAST_TO_WARN = 0.3, 5  # a share, and a number of documents


class TopicEstimator(TransformerMixin, Estimator):
    forest_: TopicForest
    text_column: Column
    id_column: Column
    _text_column: Column = None  # as it was given to `fit`

    def _check_parameters(self) -> None:
        super()._check_parameters()
        for kind in (TextSettings, MetadataSettings):
            kind(**chosen(kind, self.get_params()))

    def _placed(self, engine: Any) -> AbstractContextManager[Any]:
        """The engine as it trains here, with whatever it holds only while it does."""
        return nullcontext(engine)

    def _stream(self, documents: Documents, text_column: Column = None) -> Stream:
        given = (column for column in (text_column, self._text_column, self.text_column) if column is not None)
        return as_stream(documents, next(given, None), self.id_column)

    def fit(
        self,
        documents: Documents,
        y: object = None,
        *,
        vocabulary: Sequence[str] | None = None,
        text_column: Column = None,
        test: Documents | None = None,
        run: PathLike | None = None,
        resume: bool = False,
        overwrite: bool = False,
        progress: bool = False,
    ) -> Self:
        """Train on texts, token lists, a data frame, counts whose columns `vocabulary` names, a path, or a `Corpus`.

        `test` documents are scored at the end. With `run`, checkpoints and results go to that folder, and `resume`
        goes on from it. `y` is never read.
        """
        values, seed = self._plan(run, resume)
        text, self._text_column = TextSettings(**chosen(TextSettings, values)), text_column
        with showing_progress(progress):
            stream, held_out = self._stream(documents).keep(), None if test is None else self._stream(test).whole()
            stream.vocabulary = stream.vocabulary if vocabulary is None else as_words(vocabulary)
            say_what_was_read(stream)
            if held_out is not None:
                say_what_was_read(held_out)
            has_texts = next(iter(stream)).texts is not None
            warn_of_unused(unused_text_settings(has_texts, bool(stream.vocabulary), text))
            metadata = Metadata.gather(stream, MetadataSettings(**chosen(MetadataSettings, self.get_params())))
            counts, words, tokenizer, dropped = training_counts(stream, text)
            reading.say_what_was_dropped(dropped)
            if held_out is not None and not count_words(held_out, words, tokenizer).nnz:
                raise InputError(f"{held_out.source}: no word of the training documents occurs; check --test")
            lengths = counts.data.sum(dtype=float) / (~is_empty(counts)).sum()
            short = has_texts and lengths <= SHORT_LENGTH and len(stream) >= LEAST_SHORT_TEXTS
            engine = self._new_engine(
                {"short_texts": bool(short), "vocabulary_size": len(words), "mean_length": lengths} | values
            )
            settings = asdict(engine.settings) | asdict(text) | {"chains": values.get("chains", 1)}
            digest = fingerprint(words, counts.indptr, counts.indices, counts.data)
            resumed = Path(run) if resume and run is not None else None
            embeddings = training_embeddings(
                settings, values.get("document_embeddings"), stream, digest, seed, resumed, self._device()
            )
            sizes = {
                "documents": len(stream),
                "empty_documents": int(is_empty(counts).sum()),
                "words": len(words),
                "stop_words": ",".join(tokenizer.languages * (not stream.vocabulary)) or "none",
            }
            description = {"fingerprint": digest, **sizes} | embeddings.description()
            extra = [*METADATA_FILES * bool(metadata), *embeddings.files()]
            manifest = new_manifest(engine.name, TOPICS, settings, seed, description, engine.library, extra)
            manifest["trained_on"] = list(engine.settings.trained_on())
            files = [*stream._files, *(held_out._files if held_out else ()), *self._parameter_files()]
            execution = replace(self._execution(run, files, resume, overwrite, progress), prepare=embeddings.keep)
            data = TrainingCounts(counts, words, embeddings.vectors)
            with self._placed(engine) as placed, fit(placed, data, manifest, execution) as finished:
                finished = replace(finished, engine=engine)
                data = data if explained_source(settings) else data._replace(embeddings=None)
                metrics, outcome = self._read_results(finished, stream, data, tokenizer)
                metrics = sizes | {"source": name_of(stream.source.split(", ")), "dropped": dropped} | metrics
                outcome.metadata, outcome.embedding = metadata or None, embeddings.learned
                if held_out is not None:
                    metrics["test"] = forest_scores(outcome.forest, held_out)
                self._take(finished, outcome, metrics, named=has_texts or bool(stream.vocabulary))
                self._finish(execution.folder)
        return self

    def _device(self) -> str:
        return self.get_params().get("device", "cpu")

    def _parameter_files(self) -> list[Path]:
        given = (
            self.get_params().get(name) for name in ("stop_words", "keep_words", "embeddings", "document_embeddings")
        )
        return [Path(name) for name in given if isinstance(name, str | Path) and Path(name).is_file()]

    def _read_results(
        self, run: Run, stream: Stream, data: TrainingCounts, tokenizer: Any
    ) -> tuple[dict[str, Any], TopicResults]:
        results, chains = run.results(data, _agreement)
        forest, own = results[run.best]
        forest._tokenizer = tokenizer
        if len(results) > 1:
            forest.support, forest.edge_support = support(forest, [result.forest for result in results])
        metrics = {"topics": len(forest)} | own | chains
        metrics["warnings"] = [*reading.copies_warning(data.counts), *own.get("warnings", []), *chains["warnings"]]
        scored = sample_rows(data.counts, reading.SCORED_DOCUMENTS)
        metrics["train"] = forest_scores(forest, Corpus([""] * scored.shape[0], counts=scored))
        return metrics, reading.gather_results(_weigher(run, forest, []), stream, data)

    def _take(self, run: Run, outcome: TopicResults, metrics: dict[str, Any], named: bool = True) -> None:
        self._adopt(run, outcome, metrics, forest_=outcome.forest)
        self._results, self._weigh, self._named = outcome, _weigher(run, outcome.forest, outcome.parts), named
        self.n_features_in_ = len(outcome.forest.vocabulary)
        self.__dict__.pop("doc_topics_", None)

    @cached_property
    def doc_topics_(self) -> np.ndarray:
        """The training documents' topic weights. They stay on disk until they are asked for."""
        check_is_fitted(self)
        return self._fitted.attributes.setdefault("doc_topics_", all_weights(self._results.documents).weights)

    def fit_transform(self, documents: Documents, y: object = None, **options: Any) -> np.ndarray:
        """`fit`, and then `doc_topics_`. The documents are read once."""
        return self.fit(documents, y, **options).doc_topics_.copy()

    def transform(
        self, documents: Documents, *, text_column: Column = None, document_embeddings: Any = None
    ) -> np.ndarray:
        """Each document's topic weights, with a column for each of `forest_.ids`. Rows sum to 1.

        A model that was trained with an array of `document_embeddings` needs those of these documents.
        """
        return all_weights(each for each, _ in self._infer(documents, text_column, document_embeddings)).weights

    def score(self, documents: Documents, y: object = None) -> float:
        """The log probability a word of half of each document, given the other half. Higher is better.

        It is minus the log of the perplexity, and is comparable between models that have the same vocabulary.
        """
        check_is_fitted(self)
        forest = self._results.forest
        counts = count_words(self._new_stream(documents).whole(), forest.vocabulary, forest._tokenizer)
        if (perplexity := complete_documents(forest._distributions().astype(float), counts)[0]) is None:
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
            for block, notes in self._infer(documents, None, document_embeddings):
                weights(weight_columns(self._results.forest, block))
                if paths:
                    more = {name: pyarrow.array(cells.round(4), from_pandas=True) for name, cells in notes.items()}
                    paths(path_columns(self._results.forest, block) | more)

    @classmethod
    def load(cls, run: PathLike) -> Self:
        """Open a finished run."""
        return cls._load(Path(run))

    @classmethod
    def _load(cls, folder: Path, documents: bool = True, **parameters: Any) -> Self:
        model, run = cls._open(folder, **parameters)
        metrics, outcome = read_metrics(folder), TopicResults.load(folder, documents)
        if not len(outcome.forest._sources.nodes):
            with reading_run_file(folder / METRICS):
                outcome.forest._sources = Sources.of(nodes_from_metrics(metrics), len(outcome.forest.vocabulary))
        with restoring(folder):
            model._take(run, outcome, metrics)
        return model

    def _embedder(self, given: Any) -> Embedder | None:
        if (trained := explained_source(self._fitted.run.manifest["settings"])) is None:
            warn_of_unused({} if given is None else {"document_embeddings": "a run that was trained without them"})
            return None
        if self._results.embedding and given is not None:
            warn_of_unused({"document_embeddings": "a run that learned its own"})
        return Embedder(self._results.embedding or (trained if given is None else given), self._device())

    def _read(self, documents: Documents, text_column: Column, embeddings: Any) -> Iterator[reading.Read]:
        check_is_fitted(self)
        forest, stream = self._results.forest, self._new_stream(documents, text_column)
        yield from reading.read_blocks(
            stream, WordCounter(forest.vocabulary, forest._tokenizer), self._embedder(embeddings)
        )
        say_what_was_read(stream)

    def _new_stream(self, documents: Documents, text_column: Column = None) -> Stream:
        """Counts from Python must have the model's words: in its order, or under their names."""
        stream = self._stream(documents, text_column)
        if len(getattr(documents, "shape", ())) != 2:
            return stream
        if (corpus := stream.whole()).counts is not None:
            words, known = corpus.counts.shape[1], self._results.forest.vocabulary
            corpus.vocabulary = corpus.vocabulary if self._named else None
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

    def _infer(
        self, documents: Documents, text_column: Column, embeddings: Any
    ) -> Iterator[tuple[Weighed, dict[str, np.ndarray]]]:
        """Each block's weights, and its documents' shares of `unknown` words and `misfit`."""
        weighed = bad = 0
        for block, counts, unknown, embedded in self._read(documents, text_column, embeddings):
            empty, weights = self._weigh(counts, embedded)
            misfit = misfits(self._weigh.fits(counts, weights, unknown), self._results.fits)
            misfit[(lengths := counts.sum(1) + unknown) == 0] = np.nan
            weighed, bad = weighed + (~empty).sum(), bad + (misfit[~empty] > BAD_FIT).sum()
            yield (
                Weighed(block.ids, empty, weights),
                {"unknown": unknown / lengths.clip(min=1).astype(float), "misfit": misfit},
            )
        if not weighed:
            _log.warning("No document has a word that the model knows, so each gets the corpus's average weights.")
        elif bad >= max(_MANY_FIT_BADLY * weighed, _LEAST_TO_WARN):
            _log.warning(
                f"The words of {bad:,} of {weighed:,} documents fit worse than those of {BAD_FIT:.0%} of the training "
                "documents, so they may be about other things or in another language. `update` adds their subjects."
            )

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = tags.input_tags.string = tags.input_tags.positive_only = True
        return tags


def paths_table(weights: Path) -> Path:
    return weights.with_name(f"{weights.stem}.paths.csv")


def _weigher(run: Run, forest: TopicForest, parts: Sequence[Any]) -> Weigher:
    engine: Any = run.engine
    return Weigher(forest, [engine.inference(each) for each in (run.checkpoints[run.best], *parts)])


def _agreement(first: TopicResult, second: TopicResult) -> float:
    return match_topics(first.forest.topic_word, second.forest.topic_word).share


def _accepting_documents(method: Callable[..., Any]) -> Any:
    """scikit-learn wraps some methods for `set_output`, in a function that knows their argument only as X."""

    @wraps(method)
    def by_either_name(self: TopicEstimator, *arguments: Any, **named: Any) -> Any:
        return method(self, *arguments, **{"X" if name == "documents" else name: named[name] for name in named})

    return by_either_name


TopicEstimator.transform = _accepting_documents(TopicEstimator.transform)  # type: ignore[method-assign]
TopicEstimator.fit_transform = _accepting_documents(TopicEstimator.fit_transform)  # type: ignore[method-assign]
