"""What the topic engines' Python classes share: input, scores and inference."""

import logging
from collections.abc import Callable, Sequence
from dataclasses import asdict, replace
from functools import wraps
from pathlib import Path
from typing import Any, Self

import numpy as np
from sklearn.base import TransformerMixin
from sklearn.utils.validation import check_is_fitted

from itree.data.corpus import Corpus, as_words
from itree.data.documents import Documents, as_corpus, distinct_documents, is_empty
from itree.data.files import PathLike
from itree.data.text import TextSettings, count_words, training_counts, unused_text_settings
from itree.engines import TOPICS
from itree.errors import InputError
from itree.estimators.base import Estimator, warn_of_unused
from itree.metrics.matching import match_topics
from itree.settings import chosen
from itree.store.checkpoints import restoring
from itree.store.files import METRICS, read_metrics, reading_run_file
from itree.store.manifest import fingerprint, new_manifest
from itree.store.migrations import nodes_from_metrics
from itree.topics.doc_topics import write_doc_topics
from itree.topics.engine import TopicResult, TrainingCounts
from itree.topics.forest import TopicForest
from itree.topics.results import TopicResults
from itree.topics.scores import forest_scores
from itree.topics.summaries import summarise
from itree.topics.support import support
from itree.training.fit import fit

_log = logging.getLogger(__name__)
_LEAST_DISTINCT_SHARE = 0.25


class TopicEstimator(TransformerMixin, Estimator):
    forest_: TopicForest
    doc_topics_: np.ndarray

    def _check_parameters(self) -> None:
        super()._check_parameters()
        TextSettings(**chosen(TextSettings, self.get_params()))

    def fit(
        self,
        documents: Documents,
        y: object = None,
        *,
        vocabulary: Sequence[str] | None = None,
        test: Documents | None = None,
        run: PathLike | None = None,
        resume: bool = False,
        overwrite: bool = False,
        progress: bool = False,
    ) -> Self:
        """Train on texts, a matrix of counts whose columns `vocabulary` names, a path, or a `Corpus`.

        `test` documents are scored at the end. With `run`, checkpoints and results go to that folder, and `resume`
        goes on from it. `y` is never read.
        """
        values, seed = self._plan(run, resume)
        text = TextSettings(**chosen(TextSettings, values))
        corpus, held_out = as_corpus(documents), None if test is None else as_corpus(test)
        inputs = [*corpus._files, *(held_out._files if held_out else ())]
        if vocabulary is not None:
            corpus = replace(corpus, vocabulary=as_words(vocabulary))
        warn_of_unused(unused_text_settings(corpus, text))
        counts, words, language = training_counts(corpus, text)
        if held_out is not None and not count_words(held_out, words, text.tokenized).nnz:
            raise InputError(f"{held_out.source}: no word of the training documents occurs; check --test")
        sizes = {
            "documents": len(corpus),
            "empty_documents": int(is_empty(counts).sum()),
            "words": len(words),
            "stop_words": language,
        }
        engine, data = self._new_engine(values | {"vocabulary_size": len(words)}), TrainingCounts(counts, words)
        settings = asdict(engine.settings) | asdict(text) | {"chains": values.get("chains", 1)}
        description = {"fingerprint": fingerprint(words, counts.indptr, counts.indices, counts.data), **sizes}
        manifest = new_manifest(engine.name, TOPICS, settings, seed, description, engine.library)
        execution = self._execution(run, inputs, resume, overwrite, progress)
        with fit(engine, data, manifest, execution) as finished:
            results, chains = finished.results(data, _agreement)
            forest, own = results[finished.best]
            if len(results) > 1:
                forest.support, forest.edge_support = support(forest, [result.forest for result in results])
            metrics = sizes | {"topics": len(forest)} | own | chains
            metrics["warnings"] = [*_copies_warning(counts), *own.get("warnings", []), *chains["warnings"]]
            metrics["train"] = forest_scores(forest, Corpus(corpus.ids, counts=counts))
            if held_out is not None:
                metrics["test"] = forest_scores(forest, held_out, tokenized=text.tokenized)
            self._inference = engine.inference(finished.checkpoints[finished.best])
            empty, weights = self._weigh(forest, counts)
            forest._summaries = summarise(forest, counts, weights)
            outcome = TopicResults.gather(forest, corpus, counts, empty, weights)
            self._adopt(finished, outcome, metrics, forest_=forest, doc_topics_=weights)
            self._finish(execution.folder)
        return self

    def transform(self, documents: Documents) -> np.ndarray:
        """Each document's topic weights, with a column a topic id. Rows sum to 1."""
        check_is_fitted(self)
        shape, words = list(getattr(documents, "shape", ())), len(self.forest_.vocabulary)
        if len(shape) == 2 and shape[1] != words:
            raise InputError(f"the documents have {shape[1]:,} columns; give the model's {words:,} words, in its order")
        return self._infer(as_corpus(documents))[1]

    def get_feature_names_out(self, input_features: object = None) -> np.ndarray:
        """The topics' ids, which head the columns of `transform`."""
        check_is_fitted(self)
        return np.array([str(topic) for topic in range(len(self.forest_))], object)

    def write_doc_topics(self, documents: Documents, path: PathLike) -> None:
        """Write what `transform` gives as a table like `doc_topics.csv`."""
        corpus = as_corpus(documents)
        write_doc_topics(Path(path), corpus.ids, *self._infer(corpus))

    @classmethod
    def load(cls, run: PathLike) -> Self:
        """Open a finished run."""
        return cls._load(Path(run))

    @classmethod
    def _load(cls, folder: Path, **parameters: Any) -> Self:
        model, run = cls._open(folder, **parameters)
        metrics, outcome = read_metrics(folder), TopicResults.load(folder)
        if outcome.forest._nodes is None:
            with reading_run_file(folder / METRICS):
                outcome.forest._nodes = nodes_from_metrics(metrics)
        with restoring(folder):
            model._adopt(run, outcome, metrics, forest_=outcome.forest, doc_topics_=outcome.weights)
            model._inference = run.engine.inference(run.checkpoints[run.best])  # type: ignore[attr-defined]
        return model

    def _count(self, corpus: Corpus) -> Any:
        check_is_fitted(self)
        vocabulary = self._fitted.attributes["forest_"].vocabulary
        return count_words(corpus, vocabulary, self._fitted.run.manifest["settings"]["tokenized"])

    def _infer(self, corpus: Corpus) -> tuple[np.ndarray, np.ndarray]:
        if not (counts := self._count(corpus)).nnz:
            _log.warning("No document has a word that the model knows, so each gets the corpus's average weights.")
        return self._weigh(self._fitted.attributes["forest_"], counts)

    def _weigh(self, forest: TopicForest, counts: Any) -> tuple[np.ndarray, np.ndarray]:
        """Which documents are empty, and the topic weights of all. An empty one gets the corpus's weights."""
        empty, weights = is_empty(counts), self._inference(counts, forest._nodes)
        weights[empty | ~weights.any(1)] = forest.weights
        weights /= weights.sum(1, keepdims=True)
        return empty, weights

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = tags.input_tags.string = tags.input_tags.positive_only = True
        return tags


def _copies_warning(counts: Any) -> list[str]:
    counts = counts[~is_empty(counts)]
    distinct = int(distinct_documents(counts).max()) + 1
    message = (
        f"Only {distinct:,} of the {counts.shape[0]:,} documents differ in their words, so a topic may be one text "
        "and its copies. Remove the copies, or add documents."
    )
    return [message] if distinct <= _LEAST_DISTINCT_SHARE * counts.shape[0] else []


def _agreement(first: TopicResult, second: TopicResult) -> float:
    return match_topics(first.forest.topic_word, second.forest.topic_word).share


def _accepting_documents(transform: Callable[..., Any]) -> Any:
    """scikit-learn wraps `transform` for `set_output`, in a function that knows its argument only as X."""

    @wraps(transform)
    def by_either_name(self: TopicEstimator, *arguments: Any, **named: Any) -> Any:
        return transform(self, *arguments, **{"X" if name == "documents" else name: named[name] for name in named})

    return by_either_name


TopicEstimator.transform = _accepting_documents(TopicEstimator.transform)  # type: ignore[method-assign]
