"""`itree report`."""

from pathlib import Path

import click

from itree.commands.options import PATH, Command
from itree.errors import InputError


@click.command(cls=Command)
@click.argument("run", type=PATH)
@click.option("--export", type=PATH, metavar="DIR", help="Also write figures, tables, GraphML and DOT here.")
@click.option("--figure-format", type=click.Choice(["svg", "pdf"], False), help="Of exported figures.  [default: svg]")
def report(run: Path, export: Path | None, figure_format: str | None) -> None:
    """Write report.html in the finished RUN again."""
    from itree import read_report
    from itree.store.files import METRICS, REPORT, reading_run_file

    if figure_format and not export:
        raise InputError("--figure-format is for exported figures; add --export DIR")
    found = read_report(run)
    with reading_run_file(run / METRICS):
        if export:
            found.export(export, figure_format or "svg")
        found.write(run / REPORT)
    click.echo(f"Open {run / REPORT}")
