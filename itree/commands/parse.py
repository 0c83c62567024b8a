"""`itree parse`."""

from pathlib import Path

import click

from itree.commands.options import (
    PATH,
    Command,
    encoding_option,
    lines_option,
    output_options,
    own_output,
    raw_option,
)


@click.command(cls=Command)
@click.argument("run", type=PATH)
@click.argument("inputs", type=PATH, nargs=-1, required=True, metavar="INPUT...")
@output_options("OUT.conllu")
@click.option("--unsplit", is_flag=True, help="Ignore the subclasses, to see what they are worth.")
@click.option("--use-tags", is_flag=True, help="Parse with the input's tags instead of choosing them.")
@click.option("--generative", is_flag=True, help="Leave tags and heads to the grammar alone.")
@click.option("--retag", is_flag=True, help="Replace the input's lemmas, tags and features with predicted ones.")
@click.option("--keep-heads", is_flag=True, help="Keep the heads and relations that the input has.")
@raw_option
@lines_option
@click.option("--quiet", is_flag=True, help="Print no progress.")
@encoding_option
def parse(
    run: Path,
    inputs: tuple[Path, ...],
    output: Path,
    overwrite: bool,
    raw: bool,
    lines: bool,
    retag: bool,
    keep_heads: bool,
    generative: bool,
    quiet: bool,
    encoding: str,
    **options: bool,
) -> None:
    """Give sentences lemmas, tags, features and trees like those of RUN's treebank.

    INPUT is a treebank, tokenised text with a sentence a line, or with --raw any text.
    """
    from itree import Parser
    from itree.data.treebank_reader import read_treebank, say_what_was_read

    with own_output([output], [run], inputs):
        tokenised = None if raw or lines else read_treebank(inputs, encoding=encoding)
        parser = Parser(run, generative=generative or None, **options)
        say_what_was_read(treebank := tokenised or parser.read(inputs, raw=True, lines=lines, encoding=encoding))
        parser.parse(treebank, raw=raw or lines, retag=retag, keep_heads=keep_heads, progress=not quiet).write(output)
