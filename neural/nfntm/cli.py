"""`nfntm`. torch is imported only once there is work, which keeps `--help` quick."""

from typing import Any

import click

import nfntm
from itree.commands.options import (
    CONTEXT,
    PATH,
    Group,
    corpus_options,
    metadata_options,
    preset_option,
    text_options,
    training_options,
)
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
from nfntm.paper.settings import POSTERIORS
from nfntm.settings import STRUCTURES

device_option = click.option("--device", default="cpu", help="cpu, cuda or cuda:N.")


@click.group(cls=Group, context_settings=CONTEXT)
@click.version_option(package_name="infinite-tree")
def main() -> None:
    """Learn a forest of topics from documents, and apply it to new ones."""


@main.command(help=TRAIN_HELP)
@corpus_argument
@training_options
@preset_option
@test_option
@shape_options
@click.option("--epochs", type=int, metavar="N", help="Epochs in all.  [default: up to 20; paper: 100]")
@click.option("--batch-size", type=int, metavar="N", help="Documents a step, at most.  [default: 1024; paper: 256]")
@click.option("--learning-rate", type=float, help="Adam's step size.  [default: by preset]")
@click.option("--max-topics", type=int, metavar="N", help="Sticks at the start.  [default: 300; paper: 200]")
@click.option("--posterior", type=click.Choice(POSTERIORS), help="Of --preset paper; gaussian ablates its sticks.")
@click.option(
    "--structure", type=click.Choice(STRUCTURES), help="flat gives no edges, and random ablates the attention."
)
@click.option(
    "--embeddings",
    default="corpus",
    metavar="SOURCE",
    help="corpus, random, a GloVe or word2vec file, or a sentence-transformers model's name or folder.",
)
@document_embeddings_option
@device_option
@text_options
@metadata_options
@corpus_options
def train(**given: Any) -> None:
    from nfntm.distributed import is_follower

    if is_follower():  # under torchrun; it gets its data from the first process
        nfntm.NFNTM(device=given["device"]).fit(None)
        return
    train_topics(lambda **options: nfntm.NFNTM(**options), **given)


@main.command(help=INFER_HELP)
@infer_options
@document_embeddings_option
@device_option
@corpus_options
def infer(**given: Any) -> None:
    infer_topics("nfntm", **given)


@main.command(help=UPDATE_HELP)
@update_options
@click.option("--embeddings", type=PATH, help="The word vectors that RUN was trained with, if they have moved.")
@document_embeddings_option
@device_option
@corpus_options
def update(**given: Any) -> None:
    if given["embeddings"] is None:
        del given["embeddings"]
    update_topics("nfntm", **given)
