"""What every engine's Python class has: its chains, saving, and the report."""

import logging
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_is_fitted

from itree.data.files import PathLike, write_json
from itree.errors import import_extra
from itree.metrics.convergence import late_draws
from itree.runs import folder as run_folder
from itree.runs.folder import Checkpoint, Manifest

if TYPE_CHECKING:
    from itree.report.report import Report

_log = logging.getLogger(__name__)


class Model(BaseEstimator):
    """A fitted model has `metrics_`, and `trace_` from its best chain."""

    metrics_: dict[str, Any]
    _manifest: Manifest
    _checkpoints: list[Checkpoint]

    def report(self) -> "Report":
        """The page, figures and tables that show the result."""
        raise NotImplementedError

    def _write_own_results(self, folder: Path) -> None:
        raise NotImplementedError

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "metrics_")

    def _choose_chain(self, manifest: Manifest, checkpoints: list[Checkpoint]) -> int:
        """The best has the highest last log joint, or the lowest last training loss."""
        last = [checkpoint.trace[-1] for checkpoint in checkpoints]
        best = int(np.argmax([row["log_joint"] if "log_joint" in row else -row["loss"] for row in last]))
        self._manifest, self._checkpoints = manifest, checkpoints
        self._best, self.trace_ = checkpoints[best], checkpoints[best].trace
        return best

    def _finish(self, folder: Path | None) -> None:
        for warning in self.metrics_["warnings"]:
            _log.warning(warning)
        if folder:
            self._write_results(folder)
            run_folder.write_usage(folder)

    def _write_results(self, folder: Path) -> None:
        """metrics.json comes last, as the sign of a finished run."""
        if len(self._checkpoints) > 1:
            run_folder.write_checkpoint(folder, self._best)
        self._write_own_results(folder)
        self.report().write(folder / run_folder.REPORT)
        write_json(folder / run_folder.METRICS, self.metrics_)

    def save(self, run: PathLike, *, overwrite: bool = False) -> None:
        """Write the run folder that `fit(..., run=)` would have written."""
        check_is_fitted(self)
        with run_folder.claim_run(Path(run), self._manifest, overwrite=overwrite):
            homes = run_folder.chain_folders(Path(run), len(self._checkpoints))
            for home, checkpoint in zip(homes, self._checkpoints, strict=True):
                run_folder.write_checkpoint(home, checkpoint)
            self._write_results(Path(run))

    def to_arviz(self) -> Any:
        """The last quarter of each chain's trace, as the posterior group of an ArviZ data tree."""
        check_is_fitted(self)
        draws = late_draws([checkpoint.trace for checkpoint in self._checkpoints])
        return import_extra("arviz_base", "arviz", "to_arviz").from_dict({"posterior": draws})

    def _repr_mimebundle_(self, **options: Any) -> dict[str, str]:
        if not self.__sklearn_is_fitted__():
            return super()._repr_mimebundle_(**options)
        return {"text/plain": repr(self), "text/html": self.report()._repr_html_()}
