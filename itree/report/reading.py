"""Opens a finished run of any engine, and its report, without loading the engine."""

from pathlib import Path
from typing import Any, NamedTuple, Self

from itree.classes.tree_run import TreeRun
from itree.data.files import PathLike
from itree.engines import CLASSES, TOPICS
from itree.report.classes import ClassReport
from itree.report.report import Report
from itree.report.topics import TopicReport
from itree.store.checkpoints import Checkpoint, read_checkpoints, restoring
from itree.store.files import read_metrics, read_usage
from itree.store.manifest import Manifest, read_manifest
from itree.topics.results import TopicResults

# By what a run learns: its report, and how its results are read.
_KINDS: dict[str, tuple[Any, Any]] = {CLASSES: (ClassReport, TreeRun.load), TOPICS: (TopicReport, TopicResults.load)}


class FinishedRun(NamedTuple):
    manifest: Manifest
    checkpoints: list[Checkpoint]
    shown: Checkpoint
    metrics: dict[str, Any]
    outcome: Any  # a TreeRun or TopicResults
    usage: dict[str, int]

    @classmethod
    def read(cls, folder: Path) -> Self:
        manifest, metrics = read_manifest(folder), read_metrics(folder)
        with restoring(folder):
            checkpoints, shown = read_checkpoints(folder, manifest)
        return cls(manifest, checkpoints, shown, metrics, _KINDS[manifest["learns"]][1](folder), read_usage(folder))

    def report(self, name: str) -> Report:
        traces = [checkpoint.trace for checkpoint in self.checkpoints]
        return _KINDS[self.manifest["learns"]][0](self.manifest, self.metrics, traces, name, self.outcome)


def read_report(run: PathLike) -> Report:
    """The report of a finished run."""
    return FinishedRun.read(Path(run)).report(Path(run).resolve().name)
