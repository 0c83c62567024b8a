"""`InfiniteTree`, the Python interface."""

from collections.abc import Iterable
from dataclasses import asdict
from pathlib import Path
from typing import Any, Self

from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_is_fitted

from itree import InputError, Treebank, read_treebank, tagging_scores
from itree.data.files import PathLike, write_json
from itree.runs import folder as run_folder
from itree.runs.loop import run_chain
from itree.runs.seeds import resolve_seed
from itree_samplers.tree.chain import TreeChain
from itree_samplers.tree.data import training_data
from itree_samplers.tree.settings import resolve_settings
from itree_samplers.tree.summary import class_labels, describe_classes, write_classes

ENGINE = "itree-sample"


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
        children: str = "markov",
        split_tags: str | None = None,
        classes: int | None = None,
        sequence: bool = False,
        rho: float | None = None,
        alpha: float | None = None,
        gamma: float | None = None,
        zeta: float | None = None,
        sweeps: int | None = None,
        skip_invalid: bool = False,
        random_state: int | None = None,
    ) -> None:
        self.preset = preset
        self.children = children
        self.split_tags = split_tags
        self.classes = classes
        self.sequence = sequence
        self.rho = rho
        self.alpha = alpha
        self.gamma = gamma
        self.zeta = zeta
        self.sweeps = sweeps
        self.skip_invalid = skip_invalid
        self.random_state = random_state

    def fit(
        self,
        treebank: Treebank | PathLike | Iterable[PathLike],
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
        treebank = treebank if isinstance(treebank, Treebank) else read_treebank(treebank)
        data = training_data(treebank, settings)
        manifest = run_folder.new_manifest(ENGINE, asdict(settings), seed, data.description, ["numba"])
        with run_folder.claim_run(folder, manifest, resume=resume, overwrite=overwrite) as checkpoint:
            with run_folder.restoring(folder, checkpoint) as stored:
                chain = TreeChain(data, settings, seed, stored)
            trace = checkpoint.trace if checkpoint else []
            run_chain(chain, trace, settings.sweeps, folder, progress)
            self._adopt(treebank, manifest, chain, trace)
            if folder:
                self._write_results(folder)
        return self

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
            model = cls(**manifest["settings"], random_state=manifest["seed"])
            settings = resolve_settings(**manifest["settings"])
        treebank = read_treebank(run_folder.result_file(folder, run_folder.TAGGED))
        data = training_data(treebank, settings)
        if data.description != manifest["data"]:
            raise InputError(f"{folder / run_folder.TAGGED}: changed since training; write it again with --resume")
        checkpoint = run_folder.read_checkpoint(folder)
        with run_folder.restoring(folder, checkpoint) as stored:
            model._adopt(treebank, manifest, TreeChain(data, settings, manifest["seed"], stored), checkpoint.trace)
        return model

    def _adopt(
        self, treebank: Treebank, manifest: run_folder.Manifest, chain: TreeChain, trace: list[run_folder.TraceRow]
    ) -> None:
        self._treebank, self._manifest, self._chain = treebank, manifest, chain
        names = class_labels(chain.state, chain.data.tags)
        self.labels_: list[str | None] = [None] * len(treebank.words)
        for position, number in zip(
            chain.data.positions.tolist(), chain.state.z[chain.data.node].tolist(), strict=True
        ):
            self.labels_[position] = names[number]
        self.classes_ = describe_classes(treebank, self.labels_)
        self.trace_ = trace
        self.metrics_: dict[str, Any] = {
            **{name: value for name, value in manifest["data"].items() if name != "fingerprint"},
            "classes": len(self.classes_),
            "log_joint": trace[-1]["log_joint"],
            **{column: tagging_scores(self.labels_, treebank.tags(column)) for column in treebank.filled_tag_columns()},
        }

    def _write_results(self, folder: Path) -> None:
        self._treebank.write(folder / run_folder.TAGGED, {"Class": self.labels_})
        write_classes(folder / "classes.csv", self.classes_)
        write_json(folder / run_folder.METRICS, self.metrics_)
