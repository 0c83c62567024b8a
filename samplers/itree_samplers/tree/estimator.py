"""`InfiniteTree`, the Python interface."""

from dataclasses import asdict
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Self

import numpy as np
from sklearn.utils.validation import check_is_fitted

from itree import InputError, Treebank, read_treebank, tagging_scores
from itree.data.files import PathLike
from itree.data.treebank_reader import Trees, as_treebank
from itree.metrics.convergence import describe_chains
from itree.parsing.tagger import Tagger, Tagging
from itree.parsing.tree_run import ENGINE, TreeRun
from itree.runs import folder as run_folder
from itree.runs.chains import Job, run_job
from itree.runs.folder import Checkpoint
from itree.runs.model import Model
from itree.runs.seeds import resolve_seed
from itree_samplers.tree.chain import TreeChain
from itree_samplers.tree.data import TrainingData, training_data
from itree_samplers.tree.settings import Settings, resolve_settings
from itree_samplers.tree.summary import class_labels, describe_classes, write_classes

if TYPE_CHECKING:
    from itree.report.report import Report


class InfiniteTree(Model):
    """Learns word classes from dependency trees by Gibbs sampling.

    The parameters are the options of `itree-sample`; None means the preset's value. After `fit`:

    - `labels_`: each word's class, or None in a skipped sentence;
    - `classes_`: each class's `label`, `size`, `words` and `gold` tags;
    - `trace_`: a dictionary a sweep, as in `trace.csv`;
    - `metrics_`: the contents of `metrics.json`.
    """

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
        folder = None if run is None else Path(run)
        seed = resolve_seed(self.random_state, folder if resume else None)
        settings = self._check_parameters()
        treebank = as_treebank(treebank)
        data = training_data(treebank, settings)
        manifest = run_folder.new_manifest(ENGINE, asdict(settings), seed, data.description, ["numba"])

        def adopt(checkpoints: list[Checkpoint]) -> None:
            self._adopt(treebank, data, manifest, checkpoints)
            self._finish(folder)

        job = Job(partial(TreeChain, data, settings, seed), settings.chains, settings.sweeps)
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

    def _check_parameters(self) -> Settings:
        apart = ("random_state", "workers", "scheduler")
        return resolve_settings(**{name: value for name, value in self.get_params().items() if name not in apart})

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

    def report(self) -> "Report":
        """The page, figures and tables that show the result."""
        from itree.report.classes import ClassReport

        check_is_fitted(self)
        return ClassReport(self._manifest, self.metrics_, [each.trace for each in self._checkpoints], self._run)

    @classmethod
    def load(cls, run: PathLike) -> Self:
        """Open a finished run."""
        folder = Path(run)
        manifest = run_folder.read_manifest(folder, ENGINE)
        with run_folder.reading_run_file(folder / run_folder.MANIFEST):
            settings = Settings(**manifest["settings"])
            options = {name: value for name, value in asdict(settings).items() if name in cls().get_params()}
            model = cls(**options, random_state=manifest["seed"])
        treebank = read_treebank(run_folder.result_file(folder, run_folder.TAGGED))
        data = training_data(treebank, settings)
        if data.description != manifest["data"]:
            raise InputError(f"{folder / run_folder.TAGGED}: changed since training; write it again with --resume")
        with run_folder.restoring(folder):
            model._adopt(treebank, data, manifest, run_folder.read_checkpoints(folder, manifest))
        return model

    def _adopt(
        self, treebank: Treebank, data: TrainingData, manifest: run_folder.Manifest, checkpoints: list[Checkpoint]
    ) -> None:
        best, settings = self._choose_chain(manifest, checkpoints), Settings(**manifest["settings"])
        chains = [TreeChain(data, settings, 0, 0, checkpoint.arrays) for checkpoint in checkpoints]
        traces, labellings = [each.trace for each in checkpoints], [each.classes().tolist() for each in chains]
        state = chains[best].state
        names = class_labels(np.array(labellings[best]), state.class_tag, data.tags)
        self.labels_: list[str | None] = [None] * len(treebank.words)
        for position, number in zip(data.positions.tolist(), labellings[best], strict=True):
            self.labels_[position] = names[number]
        self.classes_ = describe_classes(treebank, self.labels_)
        concentrations = {name: getattr(state, name) for name in settings.concentrations}
        samples = np.array([each.samples() for each in chains])
        samples = samples.astype(np.min_scalar_type(samples.max()))
        self._run, self._tagger = TreeRun(treebank, self.labels_, manifest["settings"] | concentrations, samples), None
        self.metrics_ = {
            **{name: value for name, value in manifest["data"].items() if name != "fingerprint"},
            "classes": len(self.classes_),
            "log_joint": self.trace_[-1]["log_joint"],
            "concentrations": concentrations,
            **describe_chains(traces, best, labellings, lambda *pair: tagging_scores(*pair)["v_measure"] / 100),
            **{column: tagging_scores(self.labels_, treebank.tags(column)) for column in treebank.filled_tag_columns()},
        }

    def _write_own_results(self, folder: Path) -> None:
        stale = [None] * len(self.labels_)  # if the input came from `itree tag`
        self._run.treebank.write(folder / run_folder.TAGGED, {"Class": self.labels_, "ClassProb": stale})
        run_folder.write_arrays(folder / run_folder.SAMPLES, {"classes": self._run.samples})
        write_classes(folder / "classes.csv", self.classes_)
