"""The `itree` command: tools that read what the engines wrote."""

import click

from itree.commands.check import check
from itree.commands.compare import compare
from itree.commands.edit import edit
from itree.commands.effects import effects
from itree.commands.evaluate import evaluate
from itree.commands.grid import grid
from itree.commands.name import name
from itree.commands.options import CONTEXT
from itree.commands.parse import parse
from itree.commands.pick import pick
from itree.commands.report import report
from itree.commands.tag import tag


@click.group(
    context_settings=CONTEXT, commands=[check, compare, edit, effects, evaluate, grid, name, parse, pick, report, tag]
)
@click.version_option(package_name="infinite-tree")
def main() -> None:
    """Score, compare, show, correct and apply the runs of itree-sample, itree-topics and nfntm."""
