"""What several commands print."""

from collections.abc import Sequence
from typing import Any

import click

from itree.errors import printable
from itree.numerals import number


def say(text: str) -> None:
    """Print lines that may hold users' words or paths."""
    click.echo("\n".join(map(printable, text.split("\n"))))


def print_table(header: Sequence[str], rows: Sequence[Sequence[Any]]) -> None:
    lines = [[printable(number(cell)) for cell in row] for row in (header, *rows)]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    for first, *rest in lines:
        click.echo("  ".join([first.ljust(widths[0]), *map(str.rjust, rest, widths[1:])]).rstrip())


def print_chains(metrics: dict[str, Any]) -> None:
    if chains := metrics.get("chains"):
        click.echo(f"The result draws on {chains['count']} chains, which agree by {chains['agreement']:.0%}.")
