"""`itree report`."""

from pathlib import Path
from typing import Any

import click

from itree.commands.options import PATH, Command, encoding_option, metadata_options
from itree.commands.topics import load_topics
from itree.errors import InputError


@click.command(cls=Command)
@click.argument("run", type=PATH)
@click.option("--export", type=PATH, metavar="DIR", help="Also write figures, tables, GraphML and DOT here.")
@click.option("--figure-format", type=click.Choice(["svg", "pdf"], False), help="Of exported figures.  [default: svg]")
@click.option("--metadata", type=PATH, metavar="TABLE", help="Give a topic run columns of this table, joined by id.")
@click.option("--id-column", metavar="C", help="Of that table.  [default: 'id' or 'doc', or else row numbers]")
@metadata_options
@encoding_option
def report(
    run: Path, export: Path | None, figure_format: str | None, metadata: Path | None, encoding: str, **columns: Any
) -> None:
    """Write report.html in the finished RUN again, after giving it any dates and groups."""
    from itree import read_corpus, read_report
    from itree.store.files import METRICS, REPORT, reading_run_file

    if figure_format and not export:
        raise InputError("--figure-format is for exported figures; add --export DIR")
    if metadata or any(value not in (None, ()) for value in columns.values()):
        table = metadata and read_corpus(
            metadata, text_column=1, id_column=columns["id_column"], header=True, encoding=encoding
        )
        load_topics(run).with_metadata(table, **columns)._write_metadata(run, [metadata] if metadata else [])
    found = read_report(run)
    with reading_run_file(run / METRICS):
        if export:
            found.export(export, figure_format or "svg")
        found.write(run / REPORT)
    click.echo(f"Open {run / REPORT}")
