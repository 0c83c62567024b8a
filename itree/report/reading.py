"""Opens the report of a run of any engine, without loading the engine."""

from pathlib import Path
from typing import Any

from itree.classes.tree_run import TreeRun
from itree.data.files import PathLike
from itree.engines import CLASSES, TOPICS
from itree.report.classes import ClassReport
from itree.report.report import Report
from itree.report.topics import TopicReport
from itree.store.checkpoints import read_checkpoints, restoring
from itree.store.files import read_metrics
from itree.store.manifest import Manifest, read_manifest
from itree.topics.results import TopicResults

# By what a run learns: its report, and how its results are read.
_KINDS: dict[str, tuple[Any, Any]] = {CLASSES: (ClassReport, TreeRun.load), TOPICS: (TopicReport, TopicResults.load)}


def read_report(run: PathLike) -> Report:
    """The report of a finished run."""
    folder = Path(run)
    manifest, metrics = read_manifest(folder), read_metrics(folder)
    with restoring(folder):
        traces: Any = [checkpoint.trace for checkpoint in read_checkpoints(folder, manifest)]
    return new_report(manifest, metrics, traces, _KINDS[manifest["learns"]][1](folder), folder.resolve().name)


def new_report(manifest: Manifest, metrics: dict[str, Any], traces: Any, outcome: Any, name: str) -> Report:
    return _KINDS[manifest["learns"]][0](manifest, metrics, traces, name, outcome)
