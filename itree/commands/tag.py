"""`itree tag`."""

import json
from pathlib import Path

import click

from itree.commands.options import PATH, Command, check_output_file, conllu_output_option, encoding_option, raw_option
from itree.commands.parse import read_sentences


@click.command(cls=Command)
@click.argument("run", type=PATH)
@click.argument("treebanks", type=PATH, nargs=-1, required=True, metavar="INPUT...")
@conllu_output_option
@click.option("--skip-invalid", is_flag=True, help="Leave sentences that are no trees unlabelled.")
@raw_option
@encoding_option
def tag(run: Path, treebanks: tuple[Path, ...], output: Path, skip_invalid: bool, raw: bool, encoding: str) -> None:
    """Label new trees with the classes of RUN, and print their log probability a word.

    INPUT is a treebank, tokenised text, or with --raw any text. Text is parsed first, unless RUN is of a --sequence.
    """
    from itree import Parser
    from itree.classes.tagger import Tagger
    from itree.classes.tree_run import TreeRun
    from itree.data.surface import well_formed
    from itree.data.treebank import NO_HEAD
    from itree.parsing.splitter import warn_if_untokenised

    check_output_file(output, run, treebanks)
    treebank, trained = read_sentences(run, treebanks, raw, encoding), TreeRun.load(run)
    if max(treebank.heads) == NO_HEAD and not trained.settings["sequence"]:
        has_tags = trained.settings["split_tags"] in treebank.filled_tag_columns()
        treebank = Parser(run, use_tags=has_tags).parse(treebank, raw=raw)
    elif raw:
        treebank = well_formed(treebank)
    else:
        warn_if_untokenised(treebank, set(trained.entries.vocabulary))
    tagging = Tagger(trained).tag(treebank, skip_invalid)
    tagging.write(treebank, output)
    unlabelled = tagging.labels.count(None)
    summary = {"words": len(tagging.labels) - unlabelled, "unlabelled": unlabelled, "unknown": tagging.unknown_words}
    click.echo(json.dumps(summary | {"log_probability_per_word": tagging.log_probability}, indent=2))
