"""What every engine's Python class has: parameters, and a result that can be saved and shown."""

from functools import cached_property
from pathlib import Path
from typing import Any, ClassVar, Generic, TypeVar

from sklearn.base import BaseEstimator
from sklearn.exceptions import NotFittedError

from itree.classes.result import TreeResult
from itree.data.files import PathLike
from itree.engines import MODELS
from itree.errors import check_number, import_extra
from itree.estimators.saving import save_result
from itree.metrics.convergence import late_draws
from itree.report.reading import report_of
from itree.report.report import Report
from itree.store.checkpoints import TraceRow
from itree.store.files import MANIFEST, MAX_CHAINS, reading_run_file
from itree.store.manifest import read_manifest
from itree.topics.result import TopicResult

Result = TypeVar("Result", TopicResult, TreeResult)
Model = TypeVar("Model", bound="Estimator")


class Estimator(BaseEstimator, Generic[Result]):
    """A scikit-learn face for an engine. `fit` and `load` give it a result, which its other methods read."""

    model_name: ClassVar[str]  # in `itree.engines.MODELS`

    @cached_property
    def result_(self) -> Result:
        raise NotFittedError(f"This {type(self).__name__} is not fitted yet; call fit, or load a run")

    def __sklearn_is_fitted__(self) -> bool:
        return "result_" in vars(self)

    @property
    def metrics_(self) -> dict[str, Any]:
        """The contents of metrics.json."""
        return self.result_.run.metrics

    @property
    def trace_(self) -> list[TraceRow]:
        """A dictionary a step, of one chain."""
        return self.result_.run.shown.trace

    def new_engine(self) -> Any:
        """The engine with these parameters, which it checks."""
        check_number("chains", self.get_params()["chains"], 1, MAX_CHAINS, whole=True)
        return MODELS[self.model_name].new_engine(self.get_params())

    def report(self) -> Report:
        """The page, figures and tables that show the result."""
        return report_of(self.result_)

    def save(self, run: PathLike, *, overwrite: bool = False) -> None:
        """Write the run folder that `fit(..., run=)` would have written."""
        save_result(self.result_, Path(run), overwrite)

    def to_arviz(self) -> Any:
        """The last quarter of each chain's trace, as the posterior group of an ArviZ data tree."""
        draws = late_draws(self.result_.run.traces, self.metrics_.get("burn_in", 0))
        return import_extra("arviz_base", "arviz", "to_arviz").from_dict({"posterior": draws})

    def _repr_mimebundle_(self, **options: Any) -> dict[str, str]:
        if not self.__sklearn_is_fitted__():
            return super()._repr_mimebundle_(**options)
        return {"text/plain": repr(self), "text/html": self.report().framed()}


def keep_arguments(arguments: dict[str, Any]) -> None:
    """Each of a constructor's `locals()` becomes an attribute, unchanged, as scikit-learn asks."""
    vars(arguments["self"]).update((name, value) for name, value in arguments.items() if name != "self")


def like_run(model: Model, folder: Path) -> Model:
    """Give an unfitted model the parameters of a stored run, which must be of its kind."""
    manifest = read_manifest(folder, model.new_engine().name)
    with reading_run_file(folder / MANIFEST):
        MODELS[model.model_name].new_engine(manifest["settings"])
    known = manifest["settings"].keys() & model.get_params()
    stored = {name: manifest["settings"][name] for name in known if manifest["settings"][name] != []}
    return model.set_params(**stored, random_state=manifest["seed"])
