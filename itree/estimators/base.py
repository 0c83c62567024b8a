"""What every engine's Python class has: settings, saving, and the report."""

import logging
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, Protocol, Self

from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_is_fitted

from itree.data.files import PathLike, write_json
from itree.errors import InputError, check_number, import_extra
from itree.metrics.convergence import late_draws
from itree.store.checkpoints import read_checkpoints, restoring, write_checkpoint
from itree.store.files import MANIFEST, METRICS, REPORT, chain_folders, reading_run_file, write_usage
from itree.store.folder import claim_run
from itree.store.manifest import read_manifest
from itree.training.chains import MAX_CHAINS
from itree.training.engine import total_name
from itree.training.fit import Execution, Run
from itree.training.seeds import resolve_seed

if TYPE_CHECKING:
    from itree.report.report import Report

_log = logging.getLogger(__name__)


class Outcome(Protocol):
    """A run's results as they are written and shown."""

    def save(self, folder: Path) -> None: ...


@dataclass
class Fitted:
    """All that a fit leaves behind."""

    run: Run
    outcome: Outcome
    attributes: dict[str, Any]  # those of the estimator that show `outcome`


class Estimator(BaseEstimator):
    """A scikit-learn face for an engine. A fitted one has `metrics_`, and `trace_` from its best chain."""

    metrics_: dict[str, Any]
    chains: int | None
    workers: int | None
    scheduler: str | None
    random_state: int | None
    _fitted: Fitted
    _name = ""  # of the folder that it was last read from or written to

    def _new_engine(self, values: Mapping[str, Any]) -> Any:
        """The engine with these parameters or stored settings, which it checks."""
        raise NotImplementedError

    def _keep(self, arguments: dict[str, Any]) -> None:
        """Each argument of the constructor becomes an attribute, unchanged, as scikit-learn asks."""
        self.__dict__.update((name, value) for name, value in arguments.items() if name != "self")

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "metrics_")

    def _check_parameters(self) -> None:
        check_number("chains", self.chains, 1, MAX_CHAINS, whole=True)
        self._new_engine(self.get_params())

    def _plan(self, run: PathLike | None, resume: bool) -> tuple[dict[str, Any], int]:
        """The values that are set, and the seed. A resumed run supplies whatever is left open, except its total."""
        self._check_parameters()
        values = {name: value for name, value in self.get_params().items() if value is not None}
        engine, stored = self._new_engine(values), None
        if resume and run is not None and (Path(run) / MANIFEST).exists():
            stored = read_manifest(Path(run), engine.name)
            values = stored["settings"] | {total_name(engine): None} | values
        else:
            warn_of_unused({name: cause for name, cause in engine.settings.unused().items() if name in values})
        return values, resolve_seed(self.random_state, stored)

    def _execution(
        self, run: PathLike | None, inputs: Sequence[Path], resume: bool, overwrite: bool, progress: bool
    ) -> Execution:
        self._inputs = [path.absolute() for path in inputs]
        folder = None if run is None else Path(run)
        return Execution(folder, inputs, resume, overwrite, progress, self._workers(), self._scheduler())

    def _workers(self) -> int | None:
        """None leaves it to the number of cores, or to Dask."""
        return self.workers

    def _scheduler(self) -> str | None:
        """The cluster that whole chains go to."""
        return self.scheduler

    @classmethod
    def _open(cls, folder: Path, **parameters: Any) -> tuple[Self, Run]:
        """An unfitted model with a stored run's parameters, and that run's chains."""
        model = cls(**parameters)
        model._name = folder.resolve().name
        manifest = read_manifest(folder, model._new_engine(model.get_params()).name)
        with reading_run_file(folder / MANIFEST):
            stored = {
                name: value
                for name, value in manifest["settings"].items()
                if name in model.get_params() and value != []
            }
            model.set_params(**stored, random_state=manifest["seed"])
            engine = model._new_engine(manifest["settings"])
        with restoring(folder):
            return model, Run(engine, manifest, read_checkpoints(folder, manifest))

    def _adopt(self, run: Run, outcome: Outcome, metrics: dict[str, Any], **attributes: Any) -> None:
        self._fitted, self.metrics_, self.trace_ = Fitted(run, outcome, attributes), metrics, run.traces[run.best]
        self.__dict__.update(attributes)

    def _finish(self, folder: Path | None) -> None:
        for warning in self.metrics_["warnings"]:
            _log.warning(warning)
        if folder:
            self._write_results(folder)
            write_usage(folder)

    def _write_results(self, folder: Path) -> None:
        """metrics.json comes last, as the sign of a finished run."""
        run, self._name = self._fitted.run, folder.resolve().name
        if len(run.checkpoints) > 1:
            write_checkpoint(folder, run.checkpoints[run.best])
        self._fitted.outcome.save(folder)
        self.report().write(folder / REPORT)
        write_json(folder / METRICS, self.metrics_)

    def _check_unchanged(self) -> None:
        check_is_fitted(self)
        for name, value in self._fitted.attributes.items():
            if getattr(self, name) is not value:
                raise InputError(
                    f"{name} was replaced, and the rest of the run belongs to the fitted one; "
                    "put that back, and write yours apart, as with forest_.save(FOLDER)"
                )

    def report(self) -> "Report":
        """The page, figures and tables that show the result."""
        from itree.report.reading import new_report

        self._check_unchanged()
        return new_report(
            self._fitted.run.manifest, self.metrics_, self._fitted.run.traces, self._fitted.outcome, self._name
        )

    def save(self, run: PathLike, *, overwrite: bool = False) -> None:
        """Write the run folder that `fit(..., run=)` would have written."""
        self._check_unchanged()
        folder, checkpoints = Path(run), self._fitted.run.checkpoints
        with claim_run(folder, self._fitted.run.manifest, inputs=getattr(self, "_inputs", ()), overwrite=overwrite):
            for home, checkpoint in zip(chain_folders(folder, len(checkpoints)), checkpoints, strict=True):
                write_checkpoint(home, checkpoint)
            self._write_results(folder)

    def to_arviz(self) -> Any:
        """The last quarter of each chain's trace, as the posterior group of an ArviZ data tree."""
        check_is_fitted(self)
        draws = late_draws(self._fitted.run.traces, self.metrics_.get("burn_in", 0))
        return import_extra("arviz_base", "arviz", "to_arviz").from_dict({"posterior": draws})

    def _repr_mimebundle_(self, **options: Any) -> dict[str, str]:
        if not self.__sklearn_is_fitted__():
            return super()._repr_mimebundle_(**options)
        return {"text/plain": repr(self), "text/html": self.report()._repr_html_()}


def name_of(files: Iterable[object]) -> str:
    """Of a run's data, for its page. It names no folder of its maker's."""
    names = [Path(str(file)).name or str(file) for file in files]
    return ", ".join(names[:3]) + f" and {len(names) - 3:,} more" * (len(names) > 3)


def warn_of_unused(causes: Mapping[str, str]) -> None:
    for name, cause in causes.items():
        _log.warning(f"--{name.replace('_', '-')} has no effect with {cause}, and is ignored.")
