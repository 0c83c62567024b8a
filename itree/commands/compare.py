"""`itree compare`."""

from pathlib import Path
from typing import Any

import click

from itree.commands.options import PATH, Command, corpus_options, overwrite_option, own_output
from itree.commands.printing import print_table
from itree.errors import printable


@click.command(cls=Command)
@click.argument("runs", type=PATH, nargs=-1, required=True, metavar="RUN...")
@click.option(
    "--reference", type=PATH, metavar="FILE", help="Held-out documents for topics, or trees for word classes."
)
@click.option("-o", "--output", type=PATH, required=True, metavar="DIR", help="Folder for the JSON, CSV and page.")
@overwrite_option
@corpus_options
def compare(runs: tuple[Path, ...], reference: Path | None, output: Path, overwrite: bool, **reading: Any) -> None:
    """Score topic runs, or word-class runs, alike, and match what they found."""
    from itree import Comparison
    from itree.comparison.comparison import FILES
    from itree.data import corpus, corpus_reader, treebank_reader
    from itree.store.files import TAGGED

    with own_output([output / name for name in FILES], [], filter(None, [reference])):
        data: Any = None
        if reference and any((run / TAGGED).exists() for run in runs):
            treebank_reader.say_what_was_read(
                data := treebank_reader.read_treebank(reference, encoding=reading["encoding"])
            )
        elif reference:
            corpus.say_what_was_read(data := corpus_reader.read_corpus(reference, **reading))
        comparison = Comparison(runs, data)
        comparison.export(output)
    groups, wins = comparison.summary["groups"], comparison.summary["wins"]
    aimed = {name for group in groups for name in (*group["trained_on"], *group["given"])}
    rows = [
        [
            name + " *" * (name in aimed),
            *(group["scores"].get(name, {}).get("mean") for group in groups),
            wins.get(name, ""),
        ]
        for name in comparison.score_names
    ]
    print_table(["mean over seeds", *(f"{group['name']} ({group['seeds']})" for group in groups), "clear lead"], rows)
    if aimed:
        click.echo("* Some run was trained on this score, or given its tags, which flatters it.")
    if ranking := comparison.summary["ranking"]:
        print_table(
            ["held out", "nats a word", "behind the best", "95% from", "to"], [list(row.values()) for row in ranking]
        )
    for sentence in comparison.summary["verdict"]:
        click.echo(printable(sentence))
    click.echo(f"Open {output / 'comparison.html'}")
