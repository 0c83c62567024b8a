"""The `itree` command: tools that read what the engines wrote."""

import click

from itree.commands.evaluate import evaluate
from itree.runs.options import CONTEXT


@click.group(context_settings=CONTEXT, commands=[evaluate])
@click.version_option(package_name="infinite-tree")
def main() -> None:
    """Score and apply the runs of itree-sample and nfntm."""
