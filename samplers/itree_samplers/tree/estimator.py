"""`InfiniteTree`, the Python interface."""

import copy
import logging
from collections.abc import Mapping, Sequence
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
from itree.data.treebank_reader import Trees, as_treebank
from itree.errors import check_number
from itree.estimators.base import Estimator, keep_arguments, like_run
from itree.estimators.saving import finish_fit
from itree.store.files import TAGGED, reading_run_file
from itree.training.plan import planned
from itree.training.seeds import resolve_seed
from itree_samplers.posterior import Posterior, continued, draw_posterior
from itree_samplers.tree.fitting import data_of, fit_classes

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
        codebook: PathLike | pandas.DataFrame | None = None,
        text: PathLike | Sequence[PathLike] | None = None,
        skip_invalid: bool = False,
        chains: int | None = None,
        workers: int | None = None,
        scheduler: str | None = None,
        random_state: int | None = None,
    ) -> None:
        keep_arguments(locals())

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
        with planned(self, run, resume, overwrite, progress) as plan:
            self.result_ = fit_classes(plan, as_treebank(treebank, **plan.reading))
            self.__dict__.pop("_tagger", None)
            finish_fit(self.result_)
        return self

    @property
    def labels_(self) -> list[str | None]:
        return self.result_.labels

    @property
    def classes_(self) -> list[WordClass]:
        return self.result_.classes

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
        return Tagger(self.result_)

    def word_posteriors(self) -> pandas.DataFrame:
        """A row for each training word and each class that another seed may give it, with its `probability`.

        A word's last row has no class: it stands for those that this run lacks.
        """
        if self.result_.witnesses is None:
            _log.warning("These are the shares of one chain's samples, which are too sure; train with --chains 4.")
        return tables.word_posteriors(self.result_)

    def posterior(self, draws: int = 25, *, thinning: int = 2) -> Posterior:
        """Draws of each training word's class. Each chain goes on from its end, for `thinning` sweeps a draw."""
        words, data = tables.trained_words(self.result_), data_of(self.result_)
        chains = continued(self.result_.run, data, lambda state: state.sample.z[data.node])
        return draw_posterior(chains, words, draws, thinning)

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
        vars(model).pop("_tagger", None)
        return model

    def sample(self, sentences: int = 10, *, random_state: int | None = None) -> Treebank:
        """Draw trees and their words from the fitted model. Each word's `Class` is in MISC."""
        check_number("sentences", sentences, 1, whole=True)
        return draw_treebank(self._tagger, sentences, np.random.default_rng(resolve_seed(random_state)))

    def suspects(self, column: str | None = None) -> pandas.DataFrame:
        """The doubtful tags, features, heads and relations, as `itree check` lists them."""
        return pandas.DataFrame(self.result_.suspects(column), columns=Suspect._fields)

    @classmethod
    def load(cls, run: PathLike) -> Self:
        """Open a finished run."""
        model = like_run(cls(), Path(run))
        model.result_ = TreeResult.load(Path(run))
        with reading_run_file(Path(run) / TAGGED) as path:
            if not data_of(model.result_).description.items() <= model.result_.run.manifest["data"].items():
                raise InputError(f"{path}: changed since training; write it again with --resume")
        return model
