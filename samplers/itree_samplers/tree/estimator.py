"""`InfiniteTree`, the Python interface."""

import copy
import logging
import os
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas

from itree import InputError, Treebank
from itree.classes import tables
from itree.classes.checks import Suspect
from itree.classes.drawing import draw_treebank
from itree.classes.editing import edited
from itree.classes.frames import frame_counts, lemma_counts
from itree.classes.result import TreeResult
from itree.classes.summary import WordClass
from itree.classes.tagger import Tagger, Tagging
from itree.data.files import PathLike
from itree.data.items import holds_items, treebank_of_items, vectors_of
from itree.data.treebank_reader import Trees, as_treebank
from itree.errors import check_number
from itree.estimators.base import Estimator, keep_arguments, like_run
from itree.estimators.saving import finish_fit
from itree.store.files import TAGGED, reading_run_file
from itree.training.plan import planned
from itree.training.seeds import resolve_seed
from itree_samplers.kernels.predictives import add_in_turn, log_predictives
from itree_samplers.posterior import Posterior, continued, thinned
from itree_samplers.tree.emissions.items import Emission
from itree_samplers.tree.fitting import data_of, description_of, fit_classes
from itree_samplers.tree.parameters import Parameters
from itree_samplers.tree.settings import CUSTOM, Settings

Data = Trees | Sequence[Any] | np.ndarray
_log = logging.getLogger(__name__)


class InfiniteTree(Estimator[TreeResult]):
    """Learns word classes from dependency trees by Gibbs sampling.

    The parameters are the options of `itree-sample`; None means the preset's value. After `fit`:

    - `labels_`: each word's class, or None in a skipped sentence;
    - `classes_`: each class's `label`, `size`, `words`, `gold` tags and `support`;
    - `trace_`: a dictionary a sweep, as in `trace.csv`;
    - `metrics_`: the contents of `metrics.json`.
    """

    model_name = "infinite-tree"
    skip_invalid: bool
    emissions: str | Emission | None

    def __init__(
        self,
        *,
        preset: str = "default",
        children: str | None = None,
        emissions: str | Emission | None = None,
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
        codebook: PathLike | pandas.DataFrame | None = None,
        text: PathLike | Sequence[PathLike] | None = None,
        skip_invalid: bool = False,
        chains: int | None = None,
        workers: int | None = None,
        threads: int | None = None,
        shards: int | None = None,
        scheduler: str | None = None,
        random_state: int | None = None,
    ) -> None:
        keep_arguments(locals())

    def fit(
        self,
        treebank: Data,
        y: None = None,
        *,
        run: PathLike | None = None,
        resume: bool = False,
        overwrite: bool = False,
        progress: bool = False,
    ) -> Self:
        """Sample classes for a treebank, for files and folders that hold one, or for lists of words.

        Other data are a list of trees, each a pair of values and heads; or with `sequence`, a list of lists of values.
        A value is any symbol, or with Gaussian or your own `emissions` a number or a row of them.

        With `run`, checkpoints and results go to that folder, and `resume` goes on from it.
        """
        with planned(self, run, resume, overwrite, progress) as plan:
            if holds_items(treebank := _listed(treebank)):
                plan = replace(plan, values=plan.values | {"items": True})
            self.result_ = fit_classes(
                plan, _treebank(treebank, plan.model.new_engine(plan.values).settings, **plan.reading)
            )
            self.__dict__.pop("_tagger", None)
            finish_fit(self.result_)
        return self

    @property
    def labels_(self) -> list[str | None]:
        return self.result_.labels

    @property
    def classes_(self) -> list[WordClass]:
        return self.result_.classes

    def predict(self, treebank: Data) -> list[str | None]:
        """The likeliest class of each word of new trees."""
        return self.tag(treebank).labels

    def score(self, treebank: Data, y: None = None) -> float:
        """The log probability a word of new trees and their words, in nats. Higher is better."""
        return self.tag(treebank).log_probability

    def tag(self, treebank: Data) -> Tagging:
        """`labels`, their `probabilities`, `log_probability` and `unknown_words`, from one pass."""
        trees = _treebank(_listed(treebank), settings := self.result_.run.engine.settings)
        if not settings.emits_vectors:
            return self._tagger.tag(trees, self.skip_invalid)
        data = data_of(self.result_, self.emissions)
        items: Any = data.events.items
        statistics = add_in_turn(items, data.events.word[data.node], self.result_.numbered[1])[0]
        log_p = log_predictives(items.like(vectors_of(trees.words, trees.sentences[0].file)), statistics)
        return self._tagger.tag(trees, self.skip_invalid, log_p - np.log(items.scale).sum())

    @cached_property
    def _tagger(self) -> Tagger:
        return Tagger(self.result_)

    def word_posteriors(self) -> pandas.DataFrame:
        """A row for each training word and each class that another seed may give it, with its `probability`.

        A word's last row has no class: it stands for those that this run lacks.
        """
        if self.result_.witnesses is None:
            _log.warning("These are the shares of one chain's samples, which are too sure; train with --chains 4.")
        return tables.word_posteriors(self.result_)

    def posterior(self, draws: int = 25, *, thinning: int = 2) -> Posterior:
        """Draws of each training word's class, and of β, π and φ. Each chain goes on for `thinning` sweeps a draw."""
        words, data = tables.trained_words(self.result_), data_of(self.result_, self.emissions)
        states = thinned(continued(self.result_.run, data, lambda state: state.sample), len(words), draws, thinning)
        assignments = np.array([[state.z[data.node] for state in chain] for chain in states], np.int32)
        labels = [each.label for each in self.classes_]
        classes = pandas.Index(labels).get_indexer(self.result_.trained(self.labels_))
        parameters = Parameters(data, self.result_.run.engine.settings, labels, classes)
        return Posterior(assignments, words, parameters.described(), states)

    def class_words(self) -> pandas.DataFrame:
        """A row for each class and word, with its `count` and its `share` of the class."""
        return tables.class_words(self.result_)

    def frames(self) -> pandas.DataFrame:
        """What each subclass takes: a row for each `class` and `frame`, with its commonest `lemmas`."""
        return frame_counts(self.result_.frame_uses)

    def lemma_classes(self) -> pandas.DataFrame:
        """A row for each `lemma` and `class`, with its commonest `frames`."""
        return lemma_counts(self.result_.uses)

    def transitions(self) -> pandas.DataFrame:
        """Which class generates which: a row for each context and child (or stop) that training had."""
        return tables.transitions(self._tagger)

    def bit_strings(self) -> dict[str, str]:
        """Each class's path in a binary hierarchy of the classes, as in Brown clustering."""
        return self.result_.hierarchy.bit_strings()

    def cut(self, classes: int) -> list[str | None]:
        """`labels_`, with the hierarchy cut at so many classes. Each is named by its bit string."""
        check_number("classes", classes, 1, len(self.result_.hierarchy.names), whole=True)
        coarse = self.result_.hierarchy.bit_strings(classes)
        return [None if label is None else coarse[label] for label in self.labels_]

    def edit(self, *, merge: Sequence[Sequence[int | str]] = (), name: Mapping[Any, str] | None = None) -> Self:
        """A new model with these changes, by label. The first of each `merge` keeps its own, and a name replaces it."""
        model = copy.copy(self)
        model.result_ = edited(self.result_, merge, {} if name is None else name)
        model.__dict__.pop("_tagger", None)
        return model

    def sample(self, sentences: int = 10, *, random_state: int | None = None) -> Treebank:
        """Draw trees and their words from the fitted model. Each word's `Class` is in MISC."""
        check_number("sentences", sentences, 1, whole=True)
        return draw_treebank(self._tagger, sentences, np.random.default_rng(resolve_seed(random_state)))

    def suspects(self, column: str | None = None) -> pandas.DataFrame:
        """The doubtful tags, features, heads and relations, as `itree check` lists them."""
        return pandas.DataFrame(self.result_.suspects(column), columns=Suspect._fields)

    @classmethod
    def load(cls, run: PathLike, *, emissions: Emission | None = None) -> Self:
        """Open a finished run. One that had your own `emissions` needs them again to predict, or to draw."""
        model = like_run(cls(), Path(run))
        model.result_ = result = TreeResult.load(Path(run))
        if result.settings["emissions"] == CUSTOM:
            model.emissions = emissions or CUSTOM
        elif emissions:
            raise InputError(f"{run}: its emissions are {result.settings['emissions']}; leave out emissions=")
        with reading_run_file(Path(run) / TAGGED) as path:
            if not description_of(result).items() <= result.run.manifest["data"].items():
                raise InputError(f"{path}: changed since training; write it again with --resume")
        return model


def _listed(data: Any) -> Any:
    return list(data) if isinstance(data, Iterator) else data


def _treebank(data: Any, settings: Settings, encoding: str = "utf-8") -> Treebank:
    is_file = isinstance(data, Treebank | str | os.PathLike) or (
        isinstance(data, list) and data and all(isinstance(each, str | os.PathLike) for each in data)
    )
    if not is_file and (settings.items or holds_items(data)):
        return treebank_of_items(data, sequence=settings.sequence, vectors=settings.emits_vectors)
    return as_treebank(data, encoding)
