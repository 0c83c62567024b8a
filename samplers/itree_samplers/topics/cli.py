"""`itree-topics`. The samplers are imported only once there is work, which keeps `--help` quick."""

from typing import Any

import click

from itree.commands.options import CONTEXT, Group, corpus_options, metadata_options, text_options, training_options
from itree.commands.topics import (
    INFER_HELP,
    TRAIN_HELP,
    UPDATE_HELP,
    corpus_argument,
    document_embeddings_option,
    infer_options,
    infer_topics,
    shape_options,
    test_option,
    train_topics,
    update_options,
    update_topics,
)
from itree.engines import MODELS
from itree_samplers.topics.settings import TOPIC_MODELS


@click.group("itree-topics", cls=Group, context_settings=CONTEXT)
@click.version_option(package_name="infinite-tree")
def main() -> None:
    """Sample a hierarchy of topics from documents, and apply it to new ones."""


@main.command(help=TRAIN_HELP)
@corpus_argument
@training_options
@test_option
@click.option(
    "--model", type=click.Choice(TOPIC_MODELS), default=TOPIC_MODELS[0], help="A forest, or hLDA's one path a document."
)
@shape_options
@click.option("--sweeps", type=int, metavar="N", help="Sweeps in all.  [default: 50; hlda: 400]")
@click.option("--eta", type=float, help="Smoothing of each topic's words.  [default: 0.05; hlda: 0.1]")
@click.option("--alpha", type=float, help="Prior weight of a document's other topics.  [default: 3; hlda: resampled]")
@click.option("--gamma", type=float, help="Concentration of a node's children.  [default: 2; hlda: resampled]")
@click.option(
    "--initial-topics",
    type=int,
    metavar="N",
    help="Leaves at the start, which the chain forgets.  [default: up to 100]",
)
@document_embeddings_option
@click.option(
    "--threads",
    type=int,
    metavar="N",
    help="That sample the words; any number gives the same result.  [default: all cores]",
)
@click.option("--shards", type=int, metavar="N", help="Sample the words on so many workers of --scheduler.")
@text_options
@metadata_options
@corpus_options
def train(**given: Any) -> None:
    train_topics(_new_model, **given)


@main.command(help=INFER_HELP)
@infer_options
@document_embeddings_option
@corpus_options
def infer(**given: Any) -> None:
    infer_topics(main.name, **given)


@main.command(help=UPDATE_HELP)
@update_options
@document_embeddings_option
@corpus_options
def update(**given: Any) -> None:
    update_topics(main.name, **given)


def _new_model(model: str, **options: Any) -> Any:
    return MODELS[model].load()(**options)
