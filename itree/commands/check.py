"""`itree check`."""

from pathlib import Path

import click

from itree.commands.options import PATH, Command, encoding_option, output_options, own_output


@click.command(cls=Command)
@click.argument("inputs", type=PATH, nargs=-1, required=True, metavar="TREEBANK...|RUN")
@output_options("SUSPECTS.csv")
@click.option(
    "--column", type=click.Choice(["upos", "xpos", "feats", "head", "deprel"], False), help="Check only this column."
)
@encoding_option
def check(inputs: tuple[Path, ...], encoding: str, output: Path, overwrite: bool, column: str | None) -> None:
    """List the doubtful tags, features, heads and relations of a treebank, or a run's, with what would fit and why."""
    import logging

    from itree.classes.checks import find_suspects, wanted_columns, write_suspects
    from itree.classes.result import TreeResult
    from itree.data.treebank_reader import read_treebank, say_what_was_read
    from itree.store.files import MANIFEST

    is_run = len(inputs) == 1 and (inputs[0] / MANIFEST).exists()
    with own_output([output], inputs if is_run else [], [] if is_run else inputs):
        if is_run:
            suspects = TreeResult.load(inputs[0]).suspects(column)
        else:
            say_what_was_read(treebank := read_treebank(inputs, encoding=encoding))
            suspects = find_suspects(treebank, wanted_columns(treebank, column))
        write_suspects(output, suspects)
    logging.getLogger(__name__).info(f"Wrote {len(suspects):,} suspects to {output}, the most doubtful first.")
