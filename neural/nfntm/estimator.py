"""`NFNTM`, the Python interface."""

import json
import os
from collections.abc import Sequence
from dataclasses import asdict, fields, replace
from pathlib import Path
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils.validation import check_is_fitted

from itree import Corpus, InputError, TopicForest, forest_scores
from itree.data.files import PathLike, write_json
from itree.data.text import TextSettings, count_words, training_counts
from itree.runs import folder as run_folder
from itree.runs.documents import Documents, as_corpus, is_empty, read_doc_topics, write_doc_topics
from itree.runs.loop import run_chain
from itree.runs.seeds import resolve_seed
from nfntm.inference import Inference
from nfntm.settings import Settings
from nfntm.training import Trainer, check_device, restore_network, start_network

ENGINE = "nfntm"
STICKS = "sticks"


class NFNTM(TransformerMixin, BaseEstimator):
    """Learns a forest of topics from texts or word counts.

    The parameters are the options of `nfntm train`; None means the preset's value. After `fit`:

    - `forest_`: the `TopicForest`;
    - `doc_topics_`: the training documents' topic weights;
    - `trace_`: a dictionary an epoch, as in `trace.csv`;
    - `metrics_`: the contents of `metrics.json`.
    """

    def __init__(
        self,
        *,
        preset: str = "default",
        epochs: int | None = None,
        batch_size: int | None = None,
        learning_rate: float | None = None,
        max_topics: int | None = None,
        concentration: float | None = None,
        posterior: str = "sticks",
        structure: str = "attention",
        embeddings: PathLike = "corpus",
        language: str = "auto",
        tokenized: bool = False,
        min_df: int | None = None,
        max_df: float | None = None,
        max_words: int = 5000,
        device: str = "cpu",
        random_state: int | None = None,
    ) -> None:
        self.preset = preset
        self.epochs = epochs
        self.batch_size = batch_size
        self.learning_rate = learning_rate
        self.max_topics = max_topics
        self.concentration = concentration
        self.posterior = posterior
        self.structure = structure
        self.embeddings = embeddings
        self.language = language
        self.tokenized = tokenized
        self.min_df = min_df
        self.max_df = max_df
        self.max_words = max_words
        self.device = device
        self.random_state = random_state

    def _settings(self) -> tuple[Settings, TextSettings]:
        given = self.get_params() | {"embeddings": os.fspath(self.embeddings)}

        def chosen(kind: Any) -> Any:
            return kind(**{field.name: given[field.name] for field in fields(kind) if given[field.name] is not None})

        return chosen(Settings), chosen(TextSettings)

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
        (settings, text), device = self._settings(), check_device(self.device)
        folder = None if run is None else Path(run)
        seed = resolve_seed(self.random_state, folder if resume else None)
        corpus = as_corpus(documents)
        if vocabulary is not None:
            corpus = replace(corpus, vocabulary=[str(word) for word in vocabulary])
        counts, words, language = training_counts(corpus, text)
        held_out = None if test is None else as_corpus(test)
        if held_out is not None and not count_words(held_out, words, text.tokenized).nnz:
            raise InputError(f"{held_out.source}: no word of the training documents occurs; check --test")
        data = {
            "fingerprint": run_folder.fingerprint(words, counts.indptr, counts.indices, counts.data),
            "documents": len(corpus),
            "empty_documents": int(is_empty(counts).sum()),
            "words": len(words),
            "stop_words": language,
        }
        manifest = run_folder.new_manifest(ENGINE, asdict(settings) | asdict(text), seed, data, ["torch"])
        # Made before the folder is claimed, so that a bad source of vectors costs no earlier run.
        fresh = not (resume and folder and (folder / run_folder.CHECKPOINT).exists())
        start = start_network(settings, counts, words, seed) if fresh else None
        with run_folder.claim_run(folder, manifest, resume=resume, overwrite=overwrite) as checkpoint:
            with run_folder.restoring(folder, checkpoint) as stored:
                network, schedule = start if stored is None and start else restore_network(settings, stored or {})
                trainer = Trainer(network, schedule, counts, settings, seed, device)
                if stored:
                    trainer.restore_optimizer(stored)
            self.trace_ = checkpoint.trace if checkpoint else []
            run_chain(trainer, self.trace_, settings.epochs, folder, progress)

            self._manifest, self._arrays = manifest, trainer.arrays()
            self._inference = Inference(network, schedule.stage(len(self.trace_) - 1), device)
            self.forest_, self._sticks = self._inference.forest(counts, words)
            self._ids, self._empty = corpus.ids, is_empty(counts)
            self.doc_topics_ = self._inference.doc_topics(counts, self._sticks, self.forest_.weights)
            self.metrics_ = self._score(Corpus(corpus.ids, counts=counts), held_out)
            if folder:
                self._write_results(folder)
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
    def load(cls, run: PathLike, *, device: str = "cpu") -> Self:
        """Open a finished run on `device`, whichever it was trained on."""
        folder = Path(run)
        manifest = run_folder.read_manifest(folder, ENGINE)
        with run_folder.reading_run_file(folder / run_folder.MANIFEST):
            model = cls(**manifest["settings"], device=device, random_state=manifest["seed"])
        with run_folder.reading_run_file(run_folder.result_file(folder, run_folder.METRICS)) as path:
            model.metrics_ = json.loads(path.read_bytes())
            model._sticks = np.array(model.metrics_[STICKS])
        checkpoint = run_folder.read_checkpoint(folder)
        with run_folder.restoring(folder, checkpoint):
            network, schedule = restore_network(model._settings()[0], checkpoint.arrays)
        model._manifest, model._arrays, model.trace_ = manifest, checkpoint.arrays, checkpoint.trace
        model._inference = Inference(network, schedule.stage(len(model.trace_) - 1), check_device(device))
        model.forest_ = TopicForest.load(folder)
        model._ids, model._empty, model.doc_topics_ = read_doc_topics(folder)
        return model

    def _infer(self, corpus: Corpus) -> tuple[np.ndarray, np.ndarray]:
        """Which documents are empty, and the topic weights of all."""
        check_is_fitted(self)
        counts = count_words(corpus, self.forest_.vocabulary, self._manifest["settings"]["tokenized"])
        return is_empty(counts), self._inference.doc_topics(counts, self._sticks, self.forest_.weights)

    def _score(self, train: Corpus, test: Corpus | None) -> dict[str, Any]:
        metrics = {name: value for name, value in self._manifest["data"].items() if name != "fingerprint"}
        metrics |= {"topics": len(self.forest_), STICKS: self._sticks.tolist()}
        metrics["train"] = forest_scores(self.forest_, train)
        if test is not None:
            metrics["test"] = forest_scores(self.forest_, test, tokenized=self.tokenized)
        return metrics

    def _write_results(self, folder: Path) -> None:
        self.forest_.save(folder)
        write_doc_topics(folder / run_folder.DOC_TOPICS, self._ids, self._empty, self.doc_topics_)
        write_json(folder / run_folder.METRICS, self.metrics_)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = tags.input_tags.string = tags.input_tags.positive_only = True
        return tags
