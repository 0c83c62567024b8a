"""What a fit is to do: its parameters, joined with those of any run that it resumes."""

import inspect
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from itree.data.files import PathLike
from itree.engines import MODELS, Registered
from itree.errors import InputError
from itree.progress import showing_progress
from itree.settings import warn_of_unused
from itree.store.folder import check_vacant, locked
from itree.store.resuming import TOTALS, Resumed, find_resumed
from itree.training.engine import Engine
from itree.training.fit import Execution
from itree.training.run import HARDWARE
from itree.training.seeds import resolve_seed


@dataclass(frozen=True)
class Plan:
    model: Registered
    values: dict[str, Any]  # the parameters that are set; a resumed run supplies the others
    seed: int
    folder: Path | None
    resumed: Resumed | None

    @property
    def reading(self) -> dict[str, Any]:
        """The options that a resumed run's input was read with."""
        return self.resumed.manifest["reading"] if self.resumed else {}

    def execution(self, engine: Engine, inputs: Sequence[Path]) -> Execution:
        workers, scheduler = engine.chain_places(self.values.get("workers"), self.values.get("scheduler"))
        hardware = {name: self.values[name] for name in HARDWARE if name in self.values}
        return Execution(self.folder, self.resumed, workers, scheduler, [path.absolute() for path in inputs], hardware)


@contextmanager
def planned(estimator: Any, run: PathLike | None, resume: bool, overwrite: bool, progress: bool) -> Iterator[Plan]:
    """Check the parameters, and hold the run's folder for as long as the fit takes."""
    engine = estimator.new_engine()
    if resume and overwrite:
        raise InputError("--resume keeps a run and --overwrite replaces it; give one of them")
    if resume and run is None:
        raise InputError("resume needs the run's folder; give it as run=")
    folder = None if run is None else Path(run)
    values = {name: value for name, value in estimator.get_params().items() if value is not None}
    with locked(folder) if folder else nullcontext(), showing_progress(progress):
        resumed = find_resumed(folder, engine.name) if folder and resume else None
        if resumed:
            values = resumed.options() | _without_defaults(type(estimator), values)
        else:
            if folder and not overwrite:
                check_vacant(folder)
            warn_of_unused({name: cause for name, cause in engine.settings.unused().items() if name in values})
        yield Plan(MODELS[estimator.model_name], values, resolve_seed(values.get("random_state")), folder, resumed)


def _without_defaults(kind: type, values: dict[str, Any]) -> dict[str, Any]:
    """A parameter at its default was left open, unless it is the total."""
    defaults = {name: each.default for name, each in inspect.signature(kind).parameters.items()}
    return {
        name: value
        for name, value in values.items()
        if name in TOTALS or defaults[name] is None or value != defaults[name]
    }
