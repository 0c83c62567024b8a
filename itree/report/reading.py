"""Opens a finished run of any engine, and its report, without loading the engine."""

from pathlib import Path

from itree.classes.result import TreeResult
from itree.data.files import PathLike
from itree.engines import CLASSES
from itree.report.classes import ClassReport
from itree.report.report import Report
from itree.report.topics import TopicReport
from itree.store.manifest import read_manifest
from itree.topics.opening import open_topics
from itree.topics.result import TopicResult


def read_result(folder: Path) -> TopicResult | TreeResult:
    return TreeResult.load(folder) if read_manifest(folder)["learns"] == CLASSES else open_topics(folder)


def report_of(result: TopicResult | TreeResult, name: str | None = None) -> Report:
    title = name or result.run.name
    return ClassReport(result, title) if isinstance(result, TreeResult) else TopicReport(result, title)


def read_report(run: PathLike) -> Report:
    """The report of a finished run."""
    return report_of(read_result(Path(run)))
