"""`itree parse`."""

from pathlib import Path
from typing import TYPE_CHECKING

import click

from itree.commands.options import PATH, Command, check_output_file, conllu_output_option, encoding_option, raw_option

if TYPE_CHECKING:
    from itree import Treebank


@click.command(cls=Command)
@click.argument("run", type=PATH)
@click.argument("inputs", type=PATH, nargs=-1, required=True, metavar="INPUT...")
@conllu_output_option
@click.option("--unsplit", is_flag=True, help="Ignore the subclasses, to see what they are worth.")
@click.option("--use-tags", is_flag=True, help="Keep the input's tags instead of choosing them.")
@click.option("--generative", is_flag=True, help="Leave out the discriminative rescoring of tags and arcs.")
@raw_option
@click.option("--quiet", is_flag=True, help="Print no progress.")
@encoding_option
def parse(
    run: Path,
    inputs: tuple[Path, ...],
    output: Path,
    raw: bool,
    generative: bool,
    quiet: bool,
    encoding: str,
    **options: bool,
) -> None:
    """Tag and parse sentences with the grammar of RUN.

    INPUT is a treebank, whose heads are ignored, tokenised text with a sentence a line, or with --raw any text.
    """
    from itree import Parser

    check_output_file(output, run, inputs)
    treebank = read_sentences(run, inputs, raw, encoding)
    Parser(run, generative=generative or None, **options).parse(treebank, raw=raw, progress=not quiet).write(output)


def read_sentences(run: Path, inputs: tuple[Path, ...], raw: bool, encoding: str) -> "Treebank":
    from itree.classes.tree_run import TreeRun
    from itree.data.treebank_reader import read_treebank, say_what_was_read
    from itree.parsing.parser import read_raw

    treebank = read_raw(TreeRun.load(run), inputs, encoding) if raw else read_treebank(inputs, encoding=encoding)
    say_what_was_read(treebank)
    return treebank
