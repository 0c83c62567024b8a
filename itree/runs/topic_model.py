"""What the topic engines' Python classes share: input, the run folder, scores and inference."""

import logging
from collections.abc import Sequence
from dataclasses import asdict, fields, replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, Self

import numpy as np
from sklearn.base import TransformerMixin
from sklearn.utils.validation import check_is_fitted

from itree.data.corpus import Corpus, as_words
from itree.data.files import PathLike
from itree.data.text import TextSettings, count_words, training_counts
from itree.errors import InputError, check_number
from itree.forest import TopicForest
from itree.metrics.convergence import describe_chains
from itree.metrics.hierarchy import forest_scores
from itree.metrics.matching import match_topics
from itree.runs import folder as run_folder
from itree.runs.chains import MAX_CHAINS, Job, run_job
from itree.runs.documents import Documents, as_corpus, is_empty, write_doc_topics
from itree.runs.folder import Arrays, Checkpoint
from itree.runs.loop import Chain
from itree.runs.model import Model
from itree.runs.seeds import chain_seed, resolve_seed
from itree.runs.topic_results import TopicResults

if TYPE_CHECKING:
    from itree.report.report import Report

_log = logging.getLogger(__name__)


def chosen(kind: Any, given: dict[str, Any]) -> dict[str, Any]:
    """The values in `given` that are set, and are fields of the dataclass `kind`."""
    return {field.name: given[field.name] for field in fields(kind) if given.get(field.name) is not None}


class TopicModel(TransformerMixin, Model):
    """An engine names itself, and fills in the methods that raise NotImplementedError."""

    _engine: ClassVar[str]
    _library: ClassVar[str]
    _total: ClassVar[str]  # the setting that counts steps
    chains: int | None
    workers: int | None
    scheduler: str | None
    random_state: int | None

    def _settings(self) -> Any:
        """The engine's checked settings, as a dataclass."""
        raise NotImplementedError

    def _for_vocabulary(self, settings: Any, size: int) -> Any:
        """The settings with any default that depends on the data filled in."""
        return settings

    def _check_parameters(self) -> tuple[Any, TextSettings]:
        check_number("chains", self.chains, 1, MAX_CHAINS, whole=True)
        return self._settings(), TextSettings(**chosen(TextSettings, self.get_params()))

    def _chain(self, settings: Any, counts: Any, words: list[str], seed: int, stored: Arrays | None) -> Chain:
        """A new chain, or the one that `stored` holds."""
        raise NotImplementedError

    def _read_forest(self, checkpoint: Checkpoint, counts: Any, words: list[str]) -> tuple[TopicForest, dict[str, Any]]:
        """A finished chain's forest, and the engine's own entries of metrics.json."""
        raise NotImplementedError

    def _prepare_inference(self) -> None:
        """Called once `forest_`, `metrics_`, `_manifest` and `_best` are set."""
        raise NotImplementedError

    def _doc_topics(self, counts: Any) -> np.ndarray:
        """Each document's weight on each topic, up to a factor."""
        raise NotImplementedError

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
        settings, text = self._check_parameters()
        folder = None if run is None else Path(run)
        seed = resolve_seed(self.random_state, folder if resume else None)
        corpus = as_corpus(documents)
        if vocabulary is not None:
            corpus = replace(corpus, vocabulary=as_words(vocabulary))
        counts, words, language = training_counts(corpus, text)
        settings = self._for_vocabulary(settings, len(words))
        held_out = None if test is None else as_corpus(test)
        if held_out is not None and not count_words(held_out, words, text.tokenized).nnz:
            raise InputError(f"{held_out.source}: no word of the training documents occurs; check --test")
        sizes = {
            "documents": len(corpus),
            "empty_documents": int(is_empty(counts).sum()),
            "words": len(words),
            "stop_words": language,
        }
        data = {"fingerprint": run_folder.fingerprint(words, counts.indptr, counts.indices, counts.data), **sizes}
        chains = self.chains or 1
        stored = asdict(settings) | asdict(text) | {"chains": chains}
        manifest = run_folder.new_manifest(self._engine, stored, seed, data, [self._library])

        def adopt(checkpoints: list[Checkpoint]) -> None:
            best = self._choose_chain(manifest, checkpoints)
            forests, own = zip(*(self._read_forest(each, counts, words) for each in checkpoints), strict=True)
            traces = [checkpoint.trace for checkpoint in checkpoints]
            agreement = describe_chains(traces, best, forests, lambda *pair: match_topics(*pair).share)
            self.forest_: TopicForest = forests[best]
            self.metrics_ = sizes | {"topics": len(self.forest_)} | own[best] | agreement
            self.metrics_["warnings"] = own[best].get("warnings", []) + agreement["warnings"]
            self._prepare_inference()
            empty, self.doc_topics_ = self._infer_counts(counts)
            self._results = TopicResults.gather(self.forest_, corpus, counts, empty, self.doc_topics_)
            self.metrics_["train"] = forest_scores(self.forest_, Corpus(corpus.ids, counts=counts))
            if held_out is not None:
                self.metrics_["test"] = forest_scores(self.forest_, held_out, tokenized=text.tokenized)
            self._finish(folder)

        # Workers get an unfitted copy, which is small.
        make = partial(type(self)(**self.get_params())._numbered_chain, settings, counts, words, seed)
        job = Job(make, chains, getattr(settings, self._total))
        run_job(
            job,
            folder,
            manifest,
            adopt,
            resume=resume,
            overwrite=overwrite,
            progress=progress,
            workers=self.workers,
            scheduler=self.scheduler,
        )
        return self

    def _numbered_chain(
        self, settings: Any, counts: Any, words: list[str], seed: int, number: int, stored: Arrays | None
    ) -> Chain:
        return self._chain(settings, counts, words, chain_seed(seed, number), stored)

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

    def report(self) -> "Report":
        """The page, figures and tables that show the result."""
        from itree.report.topics import TopicReport

        check_is_fitted(self)
        return TopicReport(self._manifest, self.metrics_, [each.trace for each in self._checkpoints], self._results)

    @classmethod
    def load(cls, run: PathLike) -> Self:
        """Open a finished run."""
        return cls._load(Path(run))

    @classmethod
    def _load(cls, folder: Path, **parameters: Any) -> Self:
        manifest = run_folder.read_manifest(folder, cls._engine)
        with run_folder.reading_run_file(folder / run_folder.MANIFEST):
            model = cls()
            stored = {name: value for name, value in manifest["settings"].items() if name in model.get_params()}
            model.set_params(**stored, **parameters, random_state=manifest["seed"])
        model.metrics_ = run_folder.read_metrics(folder)
        model._results = TopicResults.load(folder)
        model.forest_, model.doc_topics_ = model._results.forest, model._results.weights
        with run_folder.restoring(folder):
            model._choose_chain(manifest, run_folder.read_checkpoints(folder, manifest))
            model._prepare_inference()
        return model

    def _infer(self, corpus: Corpus) -> tuple[np.ndarray, np.ndarray]:
        check_is_fitted(self)
        counts = count_words(corpus, self.forest_.vocabulary, self._manifest["settings"]["tokenized"])
        if not counts.nnz:
            _log.warning("No document has a word that the model knows, so each gets the corpus's average weights.")
        return self._infer_counts(counts)

    def _infer_counts(self, counts: Any) -> tuple[np.ndarray, np.ndarray]:
        """Which documents are empty, and the topic weights of all. An empty one gets the corpus's weights."""
        empty, weights = is_empty(counts), self._doc_topics(counts)
        weights[empty | ~weights.any(1)] = self.forest_.weights
        weights /= weights.sum(1, keepdims=True)
        return empty, weights

    def _write_own_results(self, folder: Path) -> None:
        self._results.save(folder)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = tags.input_tags.string = tags.input_tags.positive_only = True
        return tags
