"""`itree grid`."""

from pathlib import Path

import click

from itree.commands.options import PATH, Command, overwrite_option, worker_options
from itree.commands.printing import print_table


@click.command(cls=Command)
@click.argument("file", type=PATH, metavar="FILE.toml")
@worker_options
@overwrite_option
def grid(file: Path, workers: int | None, scheduler: str | None, overwrite: bool) -> None:
    """Train a run for each combination of settings that is not finished yet, and print one table."""
    from itree.training.grid import run_grid

    print_table(*run_grid(file, workers, scheduler, overwrite, lambda line: click.echo(line, err=True)))
