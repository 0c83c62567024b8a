"""What every engine's Python class has: settings, saving, and the report."""

import inspect
import logging
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_is_fitted

from itree.data.files import PathLike
from itree.errors import InputError, check_number, import_extra
from itree.estimators.saving import write_run
from itree.metrics.convergence import late_draws
from itree.progress import showing_progress
from itree.report.reading import FinishedRun
from itree.report.report import Report
from itree.store.checkpoints import read_checkpoints, restoring
from itree.store.files import MANIFEST, measure_usage, reading_run_file
from itree.store.folder import check_vacant, locked
from itree.store.manifest import PATH_SETTINGS, read_manifest
from itree.store.resuming import TOTALS, Resumed, find_resumed
from itree.training.chains import MAX_CHAINS
from itree.training.fit import Execution, Run
from itree.training.seeds import resolve_seed

_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Plan:
    """What a fit is to do."""

    values: dict[str, Any]  # the parameters that are set; a resumed run supplies the others
    seed: int
    folder: Path | None
    resumed: Resumed | None

    @property
    def reading(self) -> dict[str, Any]:
        """The options that a resumed run's input was read with."""
        return self.resumed.manifest["reading"] if self.resumed else {}


@dataclass
class Fitted:
    """All that a fit leaves behind."""

    run: Run
    outcome: Any  # a TreeRun or TopicResults
    attributes: dict[str, Any]  # those of the estimator that show `outcome`


class Estimator(BaseEstimator):
    """A scikit-learn face for an engine. A fitted one has `metrics_`, and `trace_` from one of its chains."""

    metrics_: dict[str, Any]
    chains: int | None
    workers: int | None
    scheduler: str | None
    random_state: int | None
    _fitted: Fitted
    _inputs: Sequence[Path] = ()  # which no run may replace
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

    @contextmanager
    def _planned(self, run: PathLike | None, resume: bool, overwrite: bool, progress: bool) -> Iterator[Plan]:
        """Check the parameters, and hold the run's folder for as long as the fit takes."""
        self._check_parameters()
        if resume and overwrite:
            raise InputError("--resume keeps a run and --overwrite replaces it; give one of them")
        if resume and run is None:
            raise InputError("resume needs the run's folder; give it as run=")
        folder = None if run is None else Path(run)
        values = {name: value for name, value in self.get_params().items() if value is not None}
        engine = self._new_engine(values)
        with locked(folder) if folder else nullcontext(), showing_progress(progress):
            resumed = find_resumed(folder, engine.name) if folder and resume else None
            if resumed:
                values = resumed.options() | self._without_defaults(values)
            else:
                if folder and not overwrite:
                    check_vacant(folder)
                warn_of_unused({name: cause for name, cause in engine.settings.unused().items() if name in values})
            yield Plan(values, resolve_seed(values.get("random_state")), folder, resumed)

    def _without_defaults(self, values: dict[str, Any]) -> dict[str, Any]:
        """A parameter at its default was left open, unless it is the total."""
        defaults = {name: each.default for name, each in inspect.signature(type(self)).parameters.items()}
        return {
            name: value
            for name, value in values.items()
            if name in TOTALS or defaults[name] is None or value != defaults[name]
        }

    def _execution(self, plan: Plan, inputs: Sequence[Path]) -> Execution:
        self._inputs = [path.absolute() for path in inputs]
        return Execution(plan.folder, plan.resumed, self._workers(), self._scheduler(), self._inputs)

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
        moved = {name: parameters[name] for name in PATH_SETTINGS if name in parameters}
        with reading_run_file(folder / MANIFEST):
            manifest["settings"] |= {name: str(Path(path).resolve()) for name, path in moved.items()}
            stored = {
                name: value
                for name, value in manifest["settings"].items()
                if name in model.get_params() and value != []
            }
            model.set_params(**stored, random_state=manifest["seed"])
            engine = model._new_engine(manifest["settings"])
        with restoring(folder):
            return model, Run(engine, manifest, *read_checkpoints(folder, manifest))

    def _adopt(self, run: Run, outcome: Any, metrics: dict[str, Any], **attributes: Any) -> None:
        self._fitted, self.metrics_, self.trace_ = Fitted(run, outcome, attributes), metrics, run.shown.trace
        self.__dict__.update(attributes)

    def _finish(self, folder: Path | None) -> None:
        for warning in self.metrics_["warnings"]:
            _log.warning(warning)
        if folder:
            self._write(folder, measure_usage())

    def _finished_run(self, usage: dict[str, int]) -> FinishedRun:
        self._check_unchanged()
        run = self._fitted.run
        return FinishedRun(run.manifest, run.checkpoints, run.shown, self.metrics_, self._fitted.outcome, usage)

    def _write(self, folder: Path, usage: dict[str, int]) -> None:
        write_run(folder, self._finished_run(usage), self._inputs)
        self._name = folder.resolve().name

    def _check_unchanged(self) -> None:
        check_is_fitted(self)
        for name, value in self._fitted.attributes.items():
            if getattr(self, name) is not value:
                raise InputError(
                    f"{name} was replaced, and the rest of the run belongs to the fitted one; "
                    "put that back, and write yours apart, as with forest_.save(FOLDER)"
                )

    def report(self) -> Report:
        """The page, figures and tables that show the result."""
        return self._finished_run({}).report(self._name)

    def save(self, run: PathLike, *, overwrite: bool = False) -> None:
        """Write the run folder that `fit(..., run=)` would have written."""
        self._check_unchanged()
        with locked(Path(run)):
            if not overwrite:
                check_vacant(Path(run))
            self._write(Path(run), {})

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
    return ", ".join(names[:3]) + (f" and {len(names) - 3:,} more" if len(names) > 3 else "")


def warn_of_unused(causes: Mapping[str, str]) -> None:
    for name, cause in causes.items():
        _log.warning(f"--{name.replace('_', '-')} has no effect with {cause}, and is ignored.")
