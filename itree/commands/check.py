"""`itree check`."""

from pathlib import Path

import click

from itree.commands.options import PATH, Command, output_options, own_output


@click.command(cls=Command)
@click.argument("run", type=PATH)
@output_options("SUSPECTS.csv")
@click.option(
    "--column", type=click.Choice(["upos", "xpos", "feats", "head", "deprel"], False), help="Check only this column."
)
def check(run: Path, output: Path, overwrite: bool, column: str | None) -> None:
    """List the doubtful tags, features, heads and relations of RUN's treebank, with what would fit and why."""
    import logging

    from itree.classes.checks import write_suspects
    from itree.classes.result import TreeResult

    with own_output([output], [run]):
        write_suspects(output, suspects := TreeResult.load(run).suspects(column))
    logging.getLogger(__name__).info(f"Wrote {len(suspects):,} suspects to {output}, the most doubtful first.")
