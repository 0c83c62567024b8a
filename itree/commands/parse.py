"""`itree parse`."""

from pathlib import Path

import click

from itree.commands.options import PATH, Command, check_output_file, conllu_output_option, encoding_option


@click.command(cls=Command)
@click.argument("run", type=PATH)
@click.argument("inputs", type=PATH, nargs=-1, required=True, metavar="INPUT...")
@conllu_output_option
@click.option("--unsplit", is_flag=True, help="Ignore the subclasses, to see what they are worth.")
@click.option("--use-tags", is_flag=True, help="Keep the input's tags instead of choosing them.")
@click.option("--quiet", is_flag=True, help="Print no progress.")
@encoding_option
def parse(
    run: Path, inputs: tuple[Path, ...], output: Path, unsplit: bool, use_tags: bool, quiet: bool, encoding: str
) -> None:
    """Tag and parse sentences with the grammar of RUN.

    INPUT is a treebank, whose heads are ignored, or tokenised text with a sentence a line.
    """
    from itree import Parser, read_treebank

    check_output_file(output, run, inputs)
    treebank = read_treebank(inputs, encoding=encoding)
    Parser(run, unsplit=unsplit, use_tags=use_tags).parse(treebank, progress=not quiet).write(output)
