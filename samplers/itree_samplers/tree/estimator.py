"""`InfiniteTree`, the Python interface."""

from dataclasses import asdict
from pathlib import Path
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_is_fitted

from itree import InputError, Treebank, read_treebank, tagging_scores
from itree.data.files import PathLike, write_json
from itree.data.treebank_reader import Trees, as_treebank
from itree.parsing.tagger import Tagger, Tagging
from itree.parsing.tree_run import ENGINE, TreeRun
from itree.runs import folder as run_folder
from itree.runs.loop import run_chain
from itree.runs.seeds import resolve_seed
from itree_samplers.tree.chain import TreeChains
from itree_samplers.tree.data import training_data
from itree_samplers.tree.settings import Settings, resolve_settings
from itree_samplers.tree.summary import class_labels, describe_classes, write_classes


class InfiniteTree(BaseEstimator):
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
        chains: int | None = None,
        skip_invalid: bool = False,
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
        self.chains = chains
        self.skip_invalid = skip_invalid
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
        options = self.get_params()
        folder = None if run is None else Path(run)
        seed = resolve_seed(options.pop("random_state"), folder if resume else None)
        settings = resolve_settings(**options)
        treebank = as_treebank(treebank)
        data = training_data(treebank, settings)
        manifest = run_folder.new_manifest(ENGINE, asdict(settings), seed, data.description, ["numba"])
        with run_folder.claim_run(folder, manifest, resume=resume, overwrite=overwrite) as checkpoint:
            with run_folder.restoring(folder, checkpoint) as stored:
                chain = TreeChains(data, settings, seed, stored)
            trace = checkpoint.trace if checkpoint else []
            run_chain(chain, trace, settings.sweeps, folder, progress)
            self._adopt(treebank, manifest, chain, trace)
            if folder:
                self._write_results(folder)
                run_folder.write_usage(folder)
        return self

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

    def save(self, run: PathLike, *, overwrite: bool = False) -> None:
        """Write the run folder that `fit(..., run=)` would have written."""
        check_is_fitted(self)
        with run_folder.claim_run(Path(run), self._manifest, overwrite=overwrite):
            run_folder.write_checkpoint(Path(run), run_folder.Checkpoint(self._chain.arrays(), self.trace_))
            self._write_results(Path(run))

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
        checkpoint = run_folder.read_checkpoint(folder)
        with run_folder.restoring(folder, checkpoint) as stored:
            model._adopt(treebank, manifest, TreeChains(data, settings, manifest["seed"], stored), checkpoint.trace)
        return model

    def _adopt(
        self, treebank: Treebank, manifest: run_folder.Manifest, chain: TreeChains, trace: list[run_folder.TraceRow]
    ) -> None:
        self._manifest, self._chain = manifest, chain
        classes, state = chain.best.classes(), chain.best.state
        names = class_labels(classes, state.class_tag, chain.data.tags)
        self.labels_: list[str | None] = [None] * len(treebank.words)
        for position, number in zip(chain.data.positions.tolist(), classes.tolist(), strict=True):
            self.labels_[position] = names[number]
        self.classes_ = describe_classes(treebank, self.labels_)
        self.trace_ = trace
        concentrations = {name: getattr(state, name) for name in chain.best.settings.concentrations}
        samples = np.array([each.samples() for each in chain.chains])
        samples = samples.astype(np.min_scalar_type(samples.max()))
        self._run, self._tagger = TreeRun(treebank, self.labels_, manifest["settings"] | concentrations, samples), None
        self.metrics_: dict[str, Any] = {
            **{name: value for name, value in manifest["data"].items() if name != "fingerprint"},
            "classes": len(self.classes_),
            "log_joint": trace[-1]["log_joint"],
            "concentrations": concentrations,
            **{column: tagging_scores(self.labels_, treebank.tags(column)) for column in treebank.filled_tag_columns()},
        }

    def _write_results(self, folder: Path) -> None:
        stale = [None] * len(self.labels_)  # if the input came from `itree tag`
        self._run.treebank.write(folder / run_folder.TAGGED, {"Class": self.labels_, "ClassProb": stale})
        run_folder.write_arrays(folder / run_folder.SAMPLES, {"classes": self._run.samples})
        write_classes(folder / "classes.csv", self.classes_)
        write_json(folder / run_folder.METRICS, self.metrics_)
