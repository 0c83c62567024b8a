"""Opens the report of a run of any engine, without loading the engine."""

from pathlib import Path
from typing import Any

from itree.data.files import PathLike
from itree.parsing.tree_run import ENGINE, TreeRun
from itree.report.classes import ClassReport
from itree.report.report import Report
from itree.report.topics import TopicReport
from itree.runs import folder as run_folder
from itree.runs.topic_results import TopicResults


def read_report(run: PathLike) -> Report:
    """The report of a finished run."""
    folder = Path(run)
    manifest, metrics = run_folder.read_manifest(folder), run_folder.read_metrics(folder)
    with run_folder.restoring(folder):
        traces: Any = [checkpoint.trace for checkpoint in run_folder.read_checkpoints(folder, manifest)]
    if manifest["engine"] == ENGINE:
        return ClassReport(manifest, metrics, traces, TreeRun.load(folder))
    return TopicReport(manifest, metrics, traces, TopicResults.load(folder))
