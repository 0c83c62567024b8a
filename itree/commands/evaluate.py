"""`itree eval`."""

import json
from pathlib import Path
from typing import Any

import click

from itree.commands.options import PATH, Command, corpus_options
from itree.engines import TOPICS
from itree.errors import InputError


@click.command("eval", cls=Command)
@click.argument("result", type=PATH)
@click.option("--gold", type=click.Choice(["upos", "xpos"]), help="Gold tags.  [default: xpos if filled, else upos]")
@click.option("--reference", type=PATH, metavar="FILE", help="Gold trees for a parse; documents for topics.")
@corpus_options
def evaluate(result: Path, gold: str | None, reference: Path | None, **reading: Any) -> None:
    """Print the scores of RESULT as JSON.

    Word classes (a run, or a CoNLL-U file with Class= in MISC) are scored against its gold tags. A parse is
    scored against the --reference trees, and a topic run on the --reference documents.
    """
    from itree.store.files import TAGGED, result_file
    from itree.store.manifest import read_manifest

    manifest = read_manifest(result) if result.is_dir() else None
    if manifest and manifest["learns"] == TOPICS:
        if reference is None:
            raise InputError(f"{result}: topics are scored on documents; name held-out ones with --reference")
        scores = _score_topics(result, reference, reading)
    elif manifest and reference:
        raise InputError(f"{result}: a run's classes need no --reference; to score a parse, give itree parse's output")
    elif reference:
        scores = _score_parse(result, reference, reading["encoding"])
    elif manifest:
        scores = _score_classes(result_file(result, TAGGED), gold, "utf-8")
    else:
        scores = _score_classes(result, gold, reading["encoding"])
    click.echo(json.dumps(scores, indent=2))


def _score_topics(run: Path, reference: Path, reading: dict[str, Any]) -> dict[str, Any]:
    from itree import TopicForest, forest_scores, read_corpus
    from itree.data.corpus import say_what_was_read

    say_what_was_read(corpus := read_corpus(reference, **reading))
    return forest_scores(TopicForest.load(run), corpus)


def _score_parse(path: Path, reference: Path, encoding: str) -> dict[str, Any]:
    from itree import attachment_scores, read_treebank
    from itree.data.treebank_reader import say_what_was_read

    say_what_was_read(gold := read_treebank(reference, encoding=encoding))
    return attachment_scores(gold, read_treebank(path))


def _score_classes(path: Path, gold: str | None, encoding: str) -> dict[str, Any]:
    from itree import read_treebank, tagging_scores
    from itree.data.treebank_reader import say_what_was_read

    say_what_was_read(treebank := read_treebank(path, encoding=encoding))
    filled = treebank.filled_tag_columns()
    if not filled:
        raise InputError(f"{path}: no gold tags to score against; fill the UPOS or XPOS column")
    if gold and gold not in filled:
        raise InputError(f"{path}: the {gold.upper()} column is empty; use --gold {filled[0]}")
    labels = treebank.misc("Class")
    if not any(labels):
        raise InputError(f"{path}: no word has Class= in MISC; give a run folder or its tagged.conllu")
    gold = gold or filled[-1]
    return {"gold": gold, **tagging_scores(labels, treebank.tags(gold))}
