"""What the topic engines' Python classes share: input, the run folder, scores and inference."""

import json
from collections.abc import Callable, Sequence
from dataclasses import asdict, fields, replace
from pathlib import Path
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils.validation import check_is_fitted

from itree.data.corpus import Corpus
from itree.data.files import PathLike, write_json
from itree.data.text import TextSettings, count_words, training_counts
from itree.errors import InputError
from itree.forest import TopicForest
from itree.metrics.hierarchy import forest_scores
from itree.runs import folder as run_folder
from itree.runs.documents import Documents, as_corpus, is_empty, read_doc_topics, write_doc_topics
from itree.runs.loop import Chain, run_chain
from itree.runs.seeds import resolve_seed

Arrays = dict[str, np.ndarray]


def chosen(kind: Any, given: dict[str, Any]) -> dict[str, Any]:
    """The values in `given` that are set, and are fields of the dataclass `kind`."""
    return {field.name: given[field.name] for field in fields(kind) if given.get(field.name) is not None}


class TopicModel(TransformerMixin, BaseEstimator):
    """An engine names itself, and fills in the methods that raise NotImplementedError."""

    _engine: ClassVar[str]
    _library: ClassVar[str]
    random_state: int | None

    def _settings(self) -> Any:
        """The engine's checked settings, as a dataclass."""
        raise NotImplementedError

    def _chain(self, settings: Any, counts: Any, words: list[str], seed: int, stored: Arrays | None) -> Chain:
        """A new chain, or the one that `stored` holds."""
        raise NotImplementedError

    def _until(self, settings: Any, chain: Any) -> int | Callable[[], bool]:
        """When training ends, as `run_chain` takes it."""
        raise NotImplementedError

    def _read_forest(self, chain: Any, counts: Any, words: list[str]) -> tuple[TopicForest, dict[str, Any]]:
        """The finished chain's forest, and the engine's own entries of metrics.json."""
        raise NotImplementedError

    def _prepare_inference(self) -> None:
        """Called once `forest_`, `metrics_`, `trace_`, `_manifest` and `_arrays` are set."""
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
        settings, text = self._settings(), TextSettings(**chosen(TextSettings, self.get_params()))
        folder = None if run is None else Path(run)
        seed = resolve_seed(self.random_state, folder if resume else None)
        corpus = as_corpus(documents)
        if vocabulary is not None:
            corpus = replace(corpus, vocabulary=[str(word) for word in vocabulary])
        counts, words, language = training_counts(corpus, text)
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
        manifest = run_folder.new_manifest(self._engine, asdict(settings) | asdict(text), seed, data, [self._library])
        # Made before the folder is claimed, so that a chain that cannot start costs no earlier run.
        fresh = not (resume and folder and (folder / run_folder.CHECKPOINT).exists())
        start = self._chain(settings, counts, words, seed, None) if fresh else None
        with run_folder.claim_run(folder, manifest, resume=resume, overwrite=overwrite) as checkpoint:
            with run_folder.restoring(folder, checkpoint) as stored:
                chain = start if start and stored is None else self._chain(settings, counts, words, seed, stored)
            self.trace_ = checkpoint.trace if checkpoint else []
            run_chain(chain, self.trace_, self._until(settings, chain), folder, progress)

            self._manifest, self._arrays = manifest, chain.arrays()
            self.forest_, own = self._read_forest(chain, counts, words)
            self.metrics_: dict[str, Any] = sizes | {"topics": len(self.forest_)} | own
            self._prepare_inference()
            self._ids, (self._empty, self.doc_topics_) = corpus.ids, self._infer_counts(counts)
            self.metrics_["train"] = forest_scores(self.forest_, Corpus(corpus.ids, counts=counts))
            if held_out is not None:
                self.metrics_["test"] = forest_scores(self.forest_, held_out, tokenized=text.tokenized)
            if folder:
                self._write_results(folder)
                run_folder.write_usage(folder)
        return self

    def transform(self, documents: Documents) -> np.ndarray:
        """Each document's topic weights, with a column a topic id. Rows sum to 1."""
        return self._infer(as_corpus(documents))[1]

    def get_feature_names_out(self, input_features: object = None) -> np.ndarray:
        """The topics' ids, which head the columns of `transform`."""
        check_is_fitted(self)
        return np.array([str(topic) for topic in range(len(self.forest_))], object)

    def write_doc_topics(self, documents: Documents, path: PathLike) -> None:
        """Write what `transform` gives as a table like `doc_topics.csv`."""
        corpus = as_corpus(documents)
        write_doc_topics(Path(path), corpus.ids, *self._infer(corpus))

    def save(self, run: PathLike, *, overwrite: bool = False) -> None:
        """Write the run folder that `fit(..., run=)` would have written."""
        check_is_fitted(self)
        with run_folder.claim_run(Path(run), self._manifest, overwrite=overwrite):
            run_folder.write_checkpoint(Path(run), run_folder.Checkpoint(self._arrays, self.trace_))
            self._write_results(Path(run))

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
        with run_folder.reading_run_file(run_folder.result_file(folder, run_folder.METRICS)) as path:
            model.metrics_ = json.loads(path.read_bytes())
        checkpoint = run_folder.read_checkpoint(folder)
        model._manifest, model._arrays, model.trace_ = manifest, checkpoint.arrays, checkpoint.trace
        model.forest_ = TopicForest.load(folder)
        with run_folder.restoring(folder, checkpoint):
            model._prepare_inference()
        model._ids, model._empty, model.doc_topics_ = read_doc_topics(folder)
        return model

    def _infer(self, corpus: Corpus) -> tuple[np.ndarray, np.ndarray]:
        check_is_fitted(self)
        return self._infer_counts(count_words(corpus, self.forest_.vocabulary, self._manifest["settings"]["tokenized"]))

    def _infer_counts(self, counts: Any) -> tuple[np.ndarray, np.ndarray]:
        """Which documents are empty, and the topic weights of all. An empty one gets the corpus's weights."""
        empty, weights = is_empty(counts), self._doc_topics(counts)
        weights[empty | ~weights.any(1)] = self.forest_.weights
        weights /= weights.sum(1, keepdims=True)
        return empty, weights

    def _write_results(self, folder: Path) -> None:
        self.forest_.save(folder)
        write_doc_topics(folder / run_folder.DOC_TOPICS, self._ids, self._empty, self.doc_topics_)
        write_json(folder / run_folder.METRICS, self.metrics_)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = tags.input_tags.string = tags.input_tags.positive_only = True
        return tags
