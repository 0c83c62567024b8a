"""Writes a result as a run folder. Every command that makes or changes one ends here."""

import logging
from pathlib import Path

from itree.classes.result import TreeResult
from itree.data.writing import write_json
from itree.parsing.pipeline import store_parser
from itree.report.reading import report_of
from itree.store.checkpoints import write_checkpoint
from itree.store.files import METRICS, USAGE, chain_folders, measure_usage
from itree.store.folder import check_vacant, locked, replacing_run
from itree.topics.result import TopicResult

Result = TopicResult | TreeResult


def finish_fit(result: Result) -> None:
    for warning in result.run.metrics["warnings"]:
        logging.getLogger(__name__).warning(warning)
    if result.run.folder:
        write_run(result, result.run.folder, measure_usage())


def save_result(result: Result, folder: Path, overwrite: bool) -> None:
    with locked(folder):
        if not overwrite:
            check_vacant(folder)
        write_run(result, folder, {})


def write_run(result: Result, folder: Path, usage: dict[str, int], *, keep_pending: bool = False) -> None:
    """Any run in `folder`, which the caller has locked, stays until this one is whole."""
    run = result.run
    with replacing_run(folder, run.manifest, run.inputs, later=[USAGE], keep_pending=keep_pending) as staging:
        for each, checkpoint in zip(chain_folders(staging, len(run.checkpoints)), run.checkpoints, strict=True):
            write_checkpoint(each, checkpoint)
        if len(run.checkpoints) > 1:
            write_checkpoint(staging, run.shown)
        result.save(staging)
        if isinstance(result, TreeResult):
            store_parser(result, staging, folder)
        report_of(result, folder.resolve().name).write_into(staging)
        write_json(staging / METRICS, run.metrics)
        if usage:
            write_json(staging / USAGE, usage)
