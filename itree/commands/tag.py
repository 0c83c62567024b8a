"""`itree tag`."""

import json
from pathlib import Path

import click

from itree.commands.options import PATH, Command, check_output_file, conllu_output_option, encoding_option


@click.command(cls=Command)
@click.argument("run", type=PATH)
@click.argument("treebanks", type=PATH, nargs=-1, required=True, metavar="TREEBANK...")
@conllu_output_option
@click.option("--skip-invalid", is_flag=True, help="Leave sentences that are no trees unlabelled.")
@encoding_option
def tag(run: Path, treebanks: tuple[Path, ...], output: Path, skip_invalid: bool, encoding: str) -> None:
    """Label new trees with the classes of RUN, and print their log probability a word.

    A --sequence run needs no trees, and also takes tokenised text.
    """
    from itree import read_treebank
    from itree.classes.tagger import Tagger
    from itree.classes.tree_run import TreeRun

    check_output_file(output, run, treebanks)
    treebank = read_treebank(treebanks, encoding=encoding)
    tagging = Tagger(TreeRun.load(run)).tag(treebank, skip_invalid)
    tagging.write(treebank, output)
    unlabelled = tagging.labels.count(None)
    summary = {"words": len(tagging.labels) - unlabelled, "unlabelled": unlabelled, "unknown": tagging.unknown_words}
    click.echo(json.dumps(summary | {"log_probability_per_word": tagging.log_probability}, indent=2))
