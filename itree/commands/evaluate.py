"""`itree eval`."""

import json
from pathlib import Path

import click

from itree.errors import InputError
from itree.runs.options import PATH, Command, encoding_option


@click.command("eval", cls=Command)
@click.argument("result", type=PATH)
@click.option("--gold", type=click.Choice(["upos", "xpos"]), help="Gold tags.  [default: xpos if filled, else upos]")
@encoding_option
def evaluate(result: Path, gold: str | None, encoding: str) -> None:
    """Print the scores of RESULT as JSON.

    RESULT is a run folder, or a CoNLL-U file with Class= in MISC.
    """
    click.echo(json.dumps(_score_classes(result, gold, encoding), indent=2))


def _score_classes(result: Path, gold: str | None, encoding: str) -> dict[str, object]:
    from itree import read_treebank, tagging_scores
    from itree.runs.folder import TAGGED, read_manifest, result_file

    if result.is_dir():
        read_manifest(result)
        result, encoding = result_file(result, TAGGED), "utf-8"
    treebank = read_treebank(result, encoding=encoding)
    filled = treebank.filled_tag_columns()
    if not filled:
        raise InputError(f"{result}: no gold tags to score against; fill the UPOS or XPOS column")
    if gold and gold not in filled:
        raise InputError(f"{result}: the {gold.upper()} column is empty; use --gold {filled[0]}")
    labels = treebank.misc("Class")
    if not any(labels):
        raise InputError(f"{result}: no word has Class= in MISC; give a run folder or its {TAGGED}")
    gold = gold or filled[-1]
    return {"gold": gold, **tagging_scores(labels, treebank.tags(gold))}
