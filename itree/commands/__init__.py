"""The `itree` command: tools that read what the engines wrote."""

import click

from itree.commands.evaluate import evaluate
from itree.commands.parse import parse
from itree.commands.tag import tag
from itree.runs.options import CONTEXT


@click.group(context_settings=CONTEXT, commands=[evaluate, parse, tag])
@click.version_option(package_name="infinite-tree")
def main() -> None:
    """Score and apply the runs of itree-sample and nfntm."""
