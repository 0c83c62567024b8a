"""Writes a finished run. Every command that makes or changes one ends here."""

from collections.abc import Iterable
from pathlib import Path

from itree.classes.tree_run import TreeRun
from itree.data.writing import write_json
from itree.parsing.pipeline import store_parser
from itree.report.reading import FinishedRun
from itree.store.checkpoints import write_checkpoint
from itree.store.files import METRICS, USAGE, chain_folders
from itree.store.folder import replacing_run


def write_run(folder: Path, run: FinishedRun, inputs: Iterable[Path] = (), *, keep_pending: bool = False) -> None:
    """Any run in `folder`, which the caller has locked, stays until this one is whole."""
    with replacing_run(folder, run.manifest, inputs, later=[USAGE], keep_pending=keep_pending) as staging:
        for each, checkpoint in zip(chain_folders(staging, len(run.checkpoints)), run.checkpoints, strict=True):
            write_checkpoint(each, checkpoint)
        if len(run.checkpoints) > 1:
            write_checkpoint(staging, run.shown)
        run.outcome.save(staging)
        if isinstance(run.outcome, TreeRun):
            store_parser(run.outcome, staging, folder)
        run.report(folder.resolve().name)._write_into(staging)
        write_json(staging / METRICS, run.metrics)
        if run.usage:
            write_json(staging / USAGE, run.usage)
