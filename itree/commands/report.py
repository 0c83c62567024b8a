"""`itree report`."""

import os
from contextlib import nullcontext
from dataclasses import replace
from pathlib import Path
from typing import Any

import click

from itree.commands.options import PATH, Command, encoding_option, metadata_options, overwrite_option, own_output
from itree.errors import InputError

_WAIT_SECONDS = 20  # for another report on the same run


@click.command(cls=Command)
@click.argument("run", type=PATH)
@click.option("--export", type=PATH, metavar="DIR", help="Also write figures, tables, GraphML and DOT here.")
@click.option("--figure-format", type=click.Choice(["svg", "pdf"], False), help="Of exported figures.  [default: svg]")
@overwrite_option
@click.option("--workbook", type=PATH, metavar="FILE.xlsx", help="Also write topics, documents and a sample to code.")
@click.option("--sample-size", type=int, metavar="N", help="Of the workbook's sample.  [default: 200]")
@click.option("--metadata", type=PATH, metavar="TABLE", help="Give a topic run columns of this table, joined by id.")
@click.option("--id-column", metavar="C", help="Of that table.  [default: 'id' or 'doc', or else row numbers]")
@metadata_options
@encoding_option
def report(
    run: Path,
    export: Path | None,
    figure_format: str | None,
    overwrite: bool,
    workbook: Path | None,
    sample_size: int | None,
    metadata: Path | None,
    id_column: str | None,
    encoding: str,
    **columns: Any,
) -> None:
    """Make the tables and page of the finished RUN again, after giving it any dates and groups."""
    from itree import read_corpus
    from itree.engines import TOPICS
    from itree.estimators.saving import write_run
    from itree.report.reading import read_result, report_of
    from itree.store.files import MANIFEST, METRICS, PENDING, REPORT, reading_run_file
    from itree.store.folder import locked
    from itree.store.manifest import read_manifest
    from itree.store.migrations import FORMAT
    from itree.topics.deriving import derive
    from itree.topics.documents.metadata import MetadataSettings
    from itree.topics.steering.workbook import SAMPLE_SIZE, write_workbook

    if figure_format and not export:
        raise InputError("--figure-format is for exported figures; add --export DIR")
    if sample_size is not None and not workbook:
        raise InputError("--sample-size is for a workbook; add --workbook FILE.xlsx")
    has_topics, inputs = read_manifest(run)["learns"] == TOPICS, [metadata] if metadata else []
    settings = MetadataSettings(**columns)
    adds_columns = bool(metadata) or settings != MetadataSettings()
    if (adds_columns or workbook) and not has_topics:
        raise InputError(
            f"{run}: word classes have no dates or groups, and no workbook; give a run of nfntm or itree-topics"
        )
    table = metadata and read_corpus(metadata, text_column=1, id_column=id_column, header=True, encoding=encoding)

    is_writable = os.access(run, os.W_OK)  # a read-only run can still be exported
    with locked(run, _WAIT_SECONDS) if is_writable else nullcontext():
        if adds_columns and (run / PENDING / MANIFEST).exists():
            raise InputError(f"{run}: its training was stopped; finish that with --resume, or delete {run / PENDING}")
        result: Any = read_result(run)
        result = replace(result, run=replace(result.run, inputs=inputs))
        if has_topics:
            given = result.given.with_metadata(table, settings) if adds_columns else result.given
            result = derive(replace(result, given=given), result)
            if workbook:
                write_workbook(workbook, result, SAMPLE_SIZE if sample_size is None else sample_size)
        with reading_run_file(run / METRICS):
            if export:
                writers = report_of(result).exports(figure_format or "svg")
                with own_output([export / name for name in writers], [run], inputs):
                    for name, write in writers.items():
                        write(export / name)
            # Writing a split run stores its parser, if that is missing. An earlier format's files stay as they are.
            if has_topics or (result.settings["split_tags"] and result.run.manifest["format"] == FORMAT):
                write_run(result, run, result.run.usage, keep_pending=True)
            else:
                report_of(result).write(run / REPORT)
    click.echo(f"Open {run / REPORT}" + (f" and {workbook}" if workbook else ""))
