"""`InfiniteTree`, the Python interface."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import asdict, replace
from functools import cached_property
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas
from sklearn.utils.validation import check_is_fitted

from itree import InputError, Treebank, tagging_scores
from itree.classes import tables
from itree.classes.checks import Suspect
from itree.classes.consensus import estimate
from itree.classes.drawing import draw_treebank
from itree.classes.frames import frame_counts, lemma_counts
from itree.classes.summary import WordClass, class_labels, describe_classes
from itree.classes.tagger import Tagger, Tagging
from itree.classes.text_classes import TextClasses
from itree.classes.tree_run import TreeRun
from itree.data.files import PathLike, as_paths
from itree.data.treebank_reader import Trees, as_treebank
from itree.engines import CLASSES
from itree.errors import check_number
from itree.estimators.base import Estimator, Plan, name_of
from itree.parsing.raw_text import read_plain_text
from itree.settings import chosen
from itree.store.files import METRICS, TAGGED, TEXT_CLASSES, read_metrics, reading_run_file, result_file
from itree.store.manifest import fingerprint, new_manifest
from itree.training.fit import Run, fit
from itree.training.seeds import resolve_seed
from itree_samplers.posterior import Posterior, continued, draw_posterior
from itree_samplers.tree.data import TrainingData, training_data
from itree_samplers.tree.engine import TreeEngine
from itree_samplers.tree.settings import Settings, resolve_settings
from itree_samplers.tree.text import learn_text_classes

_log = logging.getLogger(__name__)


class InfiniteTree(Estimator):
    """Learns word classes from dependency trees by Gibbs sampling.

    The parameters are the options of `itree-sample`; None means the preset's value. After `fit`:

    - `labels_`: each word's class, or None in a skipped sentence;
    - `classes_`: each class's `label`, `size`, `words`, `gold` tags and `support`;
    - `trace_`: a dictionary a sweep, as in `trace.csv`;
    - `metrics_`: the contents of `metrics.json`.
    """

    text: PathLike | Sequence[PathLike] | None
    skip_invalid: bool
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
        text: PathLike | Sequence[PathLike] | None = None,
        skip_invalid: bool = False,
        chains: int | None = None,
        workers: int | None = None,
        scheduler: str | None = None,
        random_state: int | None = None,
    ) -> None:
        self._keep(locals())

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
        """Sample classes for a treebank, for files and folders that hold one, or for lists of words.

        With `run`, checkpoints and results go to that folder, and `resume` goes on from it.
        """
        with self._planned(run, resume, overwrite, progress) as plan:
            engine, treebank = self._new_engine(plan.values), as_treebank(treebank, **plan.reading)
            data, reading = training_data(treebank, engine.settings), {"encoding": treebank.encoding}
            execution = self._execution(plan, [*treebank._files, *as_paths(self.text or ())])
            text, source = self._text_classes(plan, treebank, engine.settings)
            if text and data.word_types:  # whose spelling has the text's classes too
                data = training_data(treebank, engine.settings, text=text)
            if text:
                execution = replace(execution, write_given=lambda folder: text.save(folder / TEXT_CLASSES))
            settings, description = asdict(engine.settings), data.description | source
            manifest = new_manifest(engine.name, CLASSES, settings, plan.seed, description, engine.library, reading)
            finished = fit(engine, data, manifest, execution)
            outcome = replace(_estimated(treebank, data, finished), text=text)
            self._take(finished, outcome, data, _metrics(outcome, data, finished))
            self._finish(plan.folder)
        return self

    def _text_classes(
        self, plan: Plan, treebank: Treebank, settings: Settings
    ) -> tuple[TextClasses | None, dict[str, Any]]:
        """And what run.json says of the text. A resumed run has its classes already, and needs no text."""
        sentences = read_plain_text(self.text, treebank, treebank.encoding) if self.text else []
        source: dict[str, Any] = {
            "text": fingerprint(list(map(" ".join, sentences))),
            "text_words": sum(map(len, sentences)),
        }
        if not plan.resumed:
            return (
                (learn_text_classes(sentences, treebank, settings, plan.seed, self.workers), source)
                if sentences
                else (None, {})
            )
        stored = {name: value for name, value in plan.resumed.manifest["data"].items() if name in source}
        if sentences and stored != source:
            raise InputError(f"{plan.folder}: the run has other --text; resume it with none, or choose another folder")
        return TextClasses.load(result_file(plan.resumed.folder, TEXT_CLASSES)) if stored else None, stored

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
        return self._tagger.tag(as_treebank(treebank), self.skip_invalid)

    @cached_property
    def _tagger(self) -> Tagger:
        return Tagger(self._finished)

    @property
    def _finished(self) -> TreeRun:
        check_is_fitted(self)
        return self._run

    def word_posteriors(self) -> pandas.DataFrame:
        """A row for each training word and each class that another seed may give it, with its `probability`.

        A word's last row has no class: it stands for those that this run lacks.
        """
        if self._finished.witnesses is None:
            _log.warning("These are the shares of one chain's samples, which are too sure; train with --chains 4.")
        return tables.word_posteriors(self._finished)

    def posterior(self, draws: int = 25, *, thinning: int = 2) -> Posterior:
        """Draws of each training word's class. Each chain goes on from its end, for `thinning` sweeps a draw."""
        words, data = tables.trained_words(self._finished), self._data
        chains = continued(self._fitted.run, data, lambda state: state.sample.z[data.node])
        return draw_posterior(chains, words, draws, thinning)

    def class_words(self) -> pandas.DataFrame:
        """A row for each class and word, with its `count` and its `share` of the class."""
        return tables.class_words(self._finished)

    def frames(self) -> pandas.DataFrame:
        """What each subclass takes: a row for each `class` and `frame`, with its commonest `lemmas`."""
        return frame_counts(self._finished.frames)

    def lemma_classes(self) -> pandas.DataFrame:
        """A row for each `lemma` and `class`, with its commonest `frames`."""
        return lemma_counts(self._finished.frames)

    def transitions(self) -> pandas.DataFrame:
        """Which class generates which: a row for each context and child (or stop) that training had."""
        return tables.transitions(self._tagger)

    def bit_strings(self) -> dict[str, str]:
        """Each class's path in a binary hierarchy of the classes, as in Brown clustering."""
        return self._finished.hierarchy.bit_strings()

    def cut(self, classes: int) -> list[str | None]:
        """`labels_`, with the hierarchy cut at so many classes. Each is named by its bit string."""
        check_number("classes", classes, 1, len(self._finished.hierarchy.names), whole=True)
        coarse = self._finished.hierarchy.bit_strings(classes)
        return [None if label is None else coarse[label] for label in self.labels_]

    def sample(self, sentences: int = 10, *, random_state: int | None = None) -> Treebank:
        """Draw trees and their words from the fitted model. Each word's `Class` is in MISC."""
        check_number("sentences", sentences, 1, whole=True)
        return draw_treebank(self._tagger, sentences, np.random.default_rng(resolve_seed(random_state)))

    def suspects(self, column: str | None = None) -> pandas.DataFrame:
        """The doubtful tags, features, heads and relations, as `itree check` lists them."""
        return pandas.DataFrame(self._finished.suspects(column), columns=Suspect._fields)

    @classmethod
    def load(cls, run: PathLike) -> Self:
        """Open a finished run."""
        folder = Path(run)
        model, finished = cls._open(folder)
        stored = TreeRun.load(folder)
        treebank, settings = stored.treebank, finished.engine.settings
        with reading_run_file(folder / TAGGED):
            data = training_data(treebank, settings, stored.split_tags if settings.split_tags else None, stored.text)
        if not data.description.items() <= finished.manifest["data"].items():
            raise InputError(f"{folder / TAGGED}: changed since training; write it again with --resume")
        with reading_run_file(folder / METRICS):
            model._take(finished, stored, data, read_metrics(folder))
        return model

    def _take(self, run: Run, outcome: TreeRun, data: TrainingData, metrics: dict[str, Any]) -> None:
        self._run, self._data = outcome, data
        self.__dict__.pop("_tagger", None)
        classes = describe_classes(outcome.treebank, outcome.labels, outcome.support)
        self._adopt(run, outcome, metrics, labels_=outcome.labels, classes_=classes)


def _estimated(treebank: Treebank, data: TrainingData, run: Run) -> TreeRun:
    """One labelling from all chains."""
    results, settings = [run.engine.result(data, each) for each in run.checkpoints], run.engine.settings
    kept = min(len(each.samples) for each in results)  # a resume with a lower total may end chains apart
    samples, tags = np.array([each.samples[-kept:] for each in results]), data.events.tag[data.node]
    classes = estimate(samples, tags, fixed_count=bool(settings.classes))
    names = class_labels(classes, [data.tags[tag] for tag in tags[np.unique(classes, return_index=True)[1]]])
    labels = list[str | None]([None] * len(treebank.words))
    for position, number in zip(data.positions.tolist(), classes.tolist(), strict=True):
        labels[position] = names[number]
    last = {name: float(np.median([getattr(each.last, name) for each in results])) for name in settings.concentrations}
    return TreeRun(treebank, labels, run.manifest["settings"] | last, samples.astype(np.min_scalar_type(samples.max())))


def _metrics(outcome: TreeRun, data: TrainingData, run: Run) -> dict[str, Any]:
    treebank, labels, settings = outcome.treebank, outcome.labels, run.engine.settings
    metrics = {
        **{name: value for name, value in run.manifest["data"].items() if name not in ("fingerprint", "text")},
        "source": name_of(sorted(treebank._files)),
        "classes": len(outcome.numbered[0]),
        "log_joint": run.shown.trace[-1]["log_joint"],
        "concentrations": {name: outcome.settings[name] for name in settings.concentrations},
        **run.describe(data, outcome.agreement()),
        **{column: tagging_scores(labels, treebank.tags(column)) for column in treebank.filled_tag_columns()},
    }
    if settings.split_tags:
        unknown = outcome.trained(treebank.tags(settings.split_tags)).count("_")
        metrics["inferred_tags"] = unknown if settings.infers_tags else 0
    return metrics
