"""`itree compare`."""

from pathlib import Path
from typing import Any

import click

from itree.commands.options import PATH, Command, corpus_options
from itree.commands.printing import print_table


@click.command(cls=Command)
@click.argument("runs", type=PATH, nargs=-1, required=True, metavar="RUN...")
@click.option("--reference", type=PATH, metavar="CORPUS", help="Held-out documents, to compare topics on.")
@click.option("-o", "--output", type=PATH, required=True, metavar="DIR", help="Folder for the JSON, CSV and page.")
@corpus_options
def compare(runs: tuple[Path, ...], reference: Path | None, output: Path, **reading: Any) -> None:
    """Score topic runs, or word-class runs, alike, and match what they found."""
    from itree import Comparison, read_corpus

    output.mkdir(parents=True, exist_ok=True)
    comparison = Comparison(runs, reference and read_corpus(reference, **reading))
    comparison.export(output)
    groups, wins = comparison.summary["groups"], comparison.summary["wins"]
    rows = [
        [name, *(group["scores"].get(name, {}).get("mean") for group in groups), wins.get(name, "")]
        for name in comparison._names
    ]
    print_table(["mean over seeds", *(f"{group['name']} ({group['seeds']})" for group in groups), "clear lead"], rows)
    click.echo(f"Open {output / 'comparison.html'}")
