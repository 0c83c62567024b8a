"""`itree check`."""

from pathlib import Path

import click

from itree.commands.options import PATH, Command, check_output_file


@click.command(cls=Command)
@click.argument("run", type=PATH)
@click.option("-o", "--output", type=PATH, required=True, metavar="SUSPECTS.csv", help="File to write.")
@click.option(
    "--column", type=click.Choice(["upos", "xpos", "feats", "head", "deprel"], False), help="Check only this column."
)
def check(run: Path, output: Path, column: str | None) -> None:
    """List the doubtful tags, features, heads and relations of RUN's treebank, with what would fit and why."""
    import logging

    from itree.classes.checks import write_suspects
    from itree.classes.tree_run import TreeRun

    check_output_file(output, run, [])
    write_suspects(output, suspects := TreeRun.load(run).suspects(column))
    logging.getLogger(__name__).info(f"Wrote {len(suspects):,} suspects to {output}, the most doubtful first.")
