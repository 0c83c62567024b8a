"""`nfntm`. torch is imported only once there is work, which keeps `--help` quick."""

from pathlib import Path
from typing import Any

import click

from itree.errors import InputError
from itree.runs.options import (
    CONTEXT,
    PATH,
    Group,
    check_output_file,
    corpus_options,
    take_corpus_options,
    text_options,
    training_options,
)
from nfntm.settings import POSTERIORS, STRUCTURES

corpus_argument = click.argument("corpora", type=PATH, nargs=-1, required=True, metavar="CORPUS...")
device_option = click.option("--device", default="cpu", help="cpu, cuda or cuda:N.")


@click.group(cls=Group, context_settings=CONTEXT)
@click.version_option(package_name="infinite-tree")
def main() -> None:
    """Learn a forest of topics from documents, and apply it to new ones."""


@main.command()
@corpus_argument
@training_options
@click.option("--test", type=PATH, metavar="CORPUS", help="Scored at the end, never trained on.")
@click.option("--epochs", type=int, metavar="N", help="Epochs in all.  [default: by preset]")
@click.option("--batch-size", type=int, metavar="N", help="Documents a step.  [default: by preset]")
@click.option("--learning-rate", type=float, help="Adam's step size.  [default: by preset]")
@click.option("--max-topics", type=int, metavar="N", help="Where the stick is cut off.  [default: by preset]")
@click.option("--concentration", type=float, help="Higher gives more topics.  [default: by preset]")
@click.option("--posterior", type=click.Choice(POSTERIORS), default="sticks", help="gaussian is an ablation.")
@click.option("--structure", type=click.Choice(STRUCTURES), default="attention", help="The others are ablations.")
@click.option(
    "--embeddings",
    default="corpus",
    metavar="SOURCE",
    help="corpus, random, a GloVe or word2vec file, or a sentence-transformers model's name or folder.",
)
@device_option
@text_options
@corpus_options
def train(
    corpora: tuple[Path, ...], run: Path, test: Path | None, resume: bool, overwrite: bool, quiet: bool, **options: Any
) -> None:
    """Learn topics.

    A CORPUS is a folder of text files; a file with a document a line; a .csv, .tsv or .jsonl table; or counts as
    .feat, .mtx or .npz with --vocabulary. Any file may be gzipped.
    """
    from itree import read_corpus

    reading = take_corpus_options(options)
    corpus = read_corpus(corpora, **reading)
    if corpus.texts is None and corpus.vocabulary is None:
        raise InputError(f"{corpus.source}: these are counts; name their words with --vocabulary FILE")
    held_out = None if test is None else read_corpus(test, **reading)

    from nfntm import NFNTM

    model = NFNTM(**options).fit(corpus, test=held_out, run=run, resume=resume, overwrite=overwrite, progress=not quiet)
    if quiet:
        return
    metrics = model.metrics_
    click.echo(
        f"{model.forest_}\n\n{metrics['topics']} topics from {metrics['documents']:,} documents "
        f"({metrics['empty_documents']:,} empty) and {metrics['words']:,} words "
        f"(stop words: {metrics['stop_words']}), written to {run}"
    )
    for split in ("train", "test"):
        if scores := metrics.get(split):
            known = [name for name in ("npmi", "tu", "clnpmi") if scores[name] is not None]
            click.echo(
                f"On the {split} documents: " + ", ".join(f"{name.upper()} {scores[name]:.3f}" for name in known)
            )


@main.command()
@click.argument("run", type=PATH)
@corpus_argument
@click.option("-o", "--output", type=PATH, required=True, metavar="TABLE.csv", help="File to write.")
@device_option
@corpus_options
def infer(run: Path, corpora: tuple[Path, ...], output: Path, device: str, **reading: Any) -> None:
    """Write the topic weights of new documents under the finished RUN."""
    from itree import read_corpus
    from nfntm import NFNTM

    check_output_file(output, run, corpora)
    NFNTM.load(run, device=device).write_doc_topics(read_corpus(corpora, **reading), output)
