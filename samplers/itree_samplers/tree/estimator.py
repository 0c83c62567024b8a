"""`InfiniteTree`, the Python interface."""

from collections.abc import Mapping
from dataclasses import asdict
from pathlib import Path
from typing import Any, Self

import numpy as np
from sklearn.utils.validation import check_is_fitted

from itree import InputError, Treebank, read_treebank, tagging_scores
from itree.classes.consensus import agreement
from itree.classes.summary import WordClass, class_labels, describe_classes
from itree.classes.tagger import Tagger, Tagging
from itree.classes.tree_run import TreeRun
from itree.data.files import PathLike
from itree.data.treebank_reader import Trees, as_treebank
from itree.engines import CLASSES
from itree.estimators.base import Estimator
from itree.settings import chosen
from itree.store.checkpoints import restoring
from itree.store.files import TAGGED, result_file
from itree.store.manifest import new_manifest
from itree.training.fit import Run, fit
from itree_samplers.tree.data import TrainingData, training_data
from itree_samplers.tree.engine import TreeEngine
from itree_samplers.tree.settings import Settings, resolve_settings


class InfiniteTree(Estimator):
    """Learns word classes from dependency trees by Gibbs sampling.

    The parameters are the options of `itree-sample`; None means the preset's value. After `fit`:

    - `labels_`: each word's class, or None in a skipped sentence;
    - `classes_`: each class's `label`, `size`, `words`, `gold` tags and `support`;
    - `trace_`: a dictionary a sweep, as in `trace.csv`;
    - `metrics_`: the contents of `metrics.json`.
    """

    labels_: list[str | None]
    classes_: list[WordClass]

    def __init__(
        self,
        *,
        preset: str = "default",
        children: str | None = None,
        emissions: str | None = None,
        split_tags: str | None = None,
        classes: int | None = None,
        sequence: bool = False,
        rho: float | None = None,
        alpha: float | None = None,
        gamma: float | None = None,
        zeta: float | None = None,
        sweeps: int | None = None,
        initial_classes: int | None = None,
        class_cost: float | None = None,
        skip_invalid: bool = False,
        chains: int | None = None,
        workers: int | None = None,
        scheduler: str | None = None,
        random_state: int | None = None,
    ) -> None:
        self.preset = preset
        self.children = children
        self.emissions = emissions
        self.split_tags = split_tags
        self.classes = classes
        self.sequence = sequence
        self.rho = rho
        self.alpha = alpha
        self.gamma = gamma
        self.zeta = zeta
        self.sweeps = sweeps
        self.initial_classes = initial_classes
        self.class_cost = class_cost
        self.skip_invalid = skip_invalid
        self.chains = chains
        self.workers = workers
        self.scheduler = scheduler
        self.random_state = random_state

    def fit(
        self,
        treebank: Trees,
        y: None = None,
        *,
        run: PathLike | None = None,
        resume: bool = False,
        overwrite: bool = False,
        progress: bool = False,
    ) -> Self:
        """Sample classes for a treebank, or for files and folders that hold one.

        With `run`, checkpoints and results go to that folder, and `resume` goes on from it.
        """
        values, seed = self._plan(run, resume)
        engine, treebank = self._new_engine(values), as_treebank(treebank)
        data = training_data(treebank, engine.settings)
        manifest = new_manifest(engine.name, CLASSES, asdict(engine.settings), seed, data.description, engine.library)
        execution = self._execution(run, treebank._files, resume, overwrite, progress)
        with fit(engine, data, manifest, execution) as finished:
            self._read_classes(treebank, data, finished)
            self._finish(execution.folder)
        return self

    def _new_engine(self, values: Mapping[str, Any]) -> TreeEngine:
        return TreeEngine(resolve_settings(**chosen(Settings, values)))

    def predict(self, treebank: Trees) -> list[str | None]:
        """The likeliest class of each word of new trees."""
        return self.tag(treebank).labels

    def score(self, treebank: Trees, y: None = None) -> float:
        """The log probability a word of new trees and their words, in nats. Higher is better."""
        return self.tag(treebank).log_probability

    def tag(self, treebank: Trees) -> Tagging:
        """`labels`, their `probabilities`, `log_probability` and `unknown_words`, from one pass."""
        check_is_fitted(self)
        self._tagger: Tagger | None = self._tagger or Tagger(self._run)
        return self._tagger.tag(as_treebank(treebank), self.skip_invalid)

    @classmethod
    def load(cls, run: PathLike) -> Self:
        """Open a finished run."""
        folder = Path(run)
        model, finished = cls._open(folder)
        treebank = read_treebank(result_file(folder, TAGGED))
        data = training_data(treebank, finished.engine.settings)
        if data.description != finished.manifest["data"]:
            raise InputError(f"{folder / TAGGED}: changed since training; write it again with --resume")
        with restoring(folder):
            model._read_classes(treebank, data, finished)
        return model

    def _read_classes(self, treebank: Treebank, data: TrainingData, run: Run) -> None:
        results, chains = run.results(data, lambda a, b: agreement(a.classes, b.classes, data.events.tag[data.node]))
        best, labels = results[run.best], list[str | None]([None] * len(treebank.words))
        names = class_labels(best.classes, best.last.class_tag, data.tags)
        for position, number in zip(data.positions.tolist(), best.classes.tolist(), strict=True):
            labels[position] = names[number]
        concentrations = {name: getattr(best.last, name) for name in run.engine.settings.concentrations}
        samples = np.array([each.samples for each in results])
        samples = samples.astype(np.min_scalar_type(samples.max()))
        outcome = TreeRun(treebank, labels, run.manifest["settings"] | concentrations, samples)
        classes = describe_classes(treebank, labels, outcome.support)
        metrics = {
            **{name: value for name, value in run.manifest["data"].items() if name != "fingerprint"},
            "classes": len(classes),
            "log_joint": run.traces[run.best][-1]["log_joint"],
            "concentrations": concentrations,
            **chains,
            **{column: tagging_scores(labels, treebank.tags(column)) for column in treebank.filled_tag_columns()},
        }
        self._run, self._tagger = outcome, None
        self._adopt(run, outcome, metrics, labels_=labels, classes_=classes)
