"""`itree tag`."""

import json
from functools import cache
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
@click.argument("treebanks", type=PATH, nargs=-1, required=True, metavar="INPUT...")
@output_options("OUT.conllu")
@click.option("--skip-invalid", is_flag=True, help="Leave sentences that are no trees unlabelled.")
@raw_option
@lines_option
@encoding_option
def tag(
    run: Path,
    treebanks: tuple[Path, ...],
    output: Path,
    overwrite: bool,
    skip_invalid: bool,
    raw: bool,
    lines: bool,
    encoding: str,
) -> None:
    """Label new trees with the classes of RUN, and print their log probability a word.

    INPUT is a treebank, tokenised text, or with --raw any text. Text is parsed first, unless RUN is of a --sequence.
    """
    from itree import Parser
    from itree.classes.result import TreeResult
    from itree.classes.tagger import Tagger
    from itree.data.surface import well_formed
    from itree.data.treebank import NO_HEAD
    from itree.data.treebank_reader import read_treebank, say_what_was_read
    from itree.data.writing import is_stream
    from itree.parsing.raw_text import read_raw, warn_if_untokenised
    from itree.parsing.splitter import Splitter

    with own_output([output], [run], treebanks):
        trained, raw = TreeResult.load(run), raw or lines
        parser = cache(lambda use_tags: Parser(run, use_tags=use_tags))
        if not raw:
            treebank = read_treebank(treebanks, encoding=encoding)
        elif trained.settings["sequence"]:
            treebank = read_raw(Splitter(trained.treebank), treebanks, lines, encoding)
        else:
            treebank = parser(False).read(treebanks, raw=True, lines=lines, encoding=encoding)
        say_what_was_read(treebank)
        if max(treebank.heads) == NO_HEAD and not trained.settings["sequence"]:
            has_tags = trained.settings["split_tags"] in treebank.filled_tag_columns()
            treebank = parser(has_tags).parse(treebank, raw=raw)
        elif raw:
            treebank = well_formed(treebank)
        else:
            warn_if_untokenised(treebank, set(trained.entries.vocabulary))
        tagging = Tagger(trained).tag(treebank, skip_invalid)
        tagging.write(treebank, output)
    unlabelled = tagging.labels.count(None)
    summary = {"words": len(tagging.labels) - unlabelled, "unlabelled": unlabelled, "unknown": tagging.unknown_words}
    click.echo(
        json.dumps(summary | {"log_probability_per_word": tagging.log_probability}, indent=2), err=is_stream(output)
    )
