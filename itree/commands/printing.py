"""What several commands print."""

from collections.abc import Sequence
from typing import Any

import click

from itree.errors import printable
from itree.report.numbers import number


def say(text: str) -> None:
    """Print lines that may hold users' words or paths."""
    click.echo("\n".join(map(printable, text.split("\n"))))


def print_table(header: Sequence[str], rows: Sequence[Sequence[Any]]) -> None:
    lines = [[printable(number(cell)) for cell in row] for row in (header, *rows)]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    for first, *rest in lines:
        click.echo("  ".join([first.ljust(widths[0]), *map(str.rjust, rest, widths[1:])]).rstrip())


def print_chains(metrics: dict[str, Any]) -> None:
    if counts := metrics.get("count_range"):
        span, things = (
            " to ".join(map(str, dict.fromkeys(counts))),
            "classes" if "classes" in metrics else "large topics",
        )
        click.echo(f"After {metrics['burn_in']} sweeps of search, 95% of the late samples have {span} {things}")
    if chains := metrics.get("chains"):
        line = f"Chain {chains['best']} of {chains['count']} is the best. They agree by {chains['agreement']:.0%}"
        if r_hat := chains["r_hat"].get("log_joint"):
            line += f"; the log joint has R-hat {r_hat:.2f} and ESS {chains['ess']['log_joint']:.0f}"
        click.echo(line)
