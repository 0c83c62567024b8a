"""What the `train` and `infer` commands of the topic engines share."""

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from itree.commands.options import PATH, check_output_file, options
from itree.commands.printing import print_chains
from itree.errors import InputError

if TYPE_CHECKING:
    from itree.estimators.topics import TopicEstimator

TRAIN_HELP = """Learn topics.

A CORPUS is a folder of text files; a file with a document a line; a .csv, .tsv or .jsonl table; or counts as .feat,
.mtx or .npz with --vocabulary. Any file may be gzipped.
"""
INFER_HELP = "Write the topic weights of new documents under the finished RUN."

corpus_argument = click.argument("corpora", type=PATH, nargs=-1, required=True, metavar="CORPUS...")
test_option = click.option("--test", type=PATH, metavar="CORPUS", help="Scored at the end, never trained on.")
infer_options = options(
    click.argument("run", type=PATH),
    corpus_argument,
    click.option("-o", "--output", type=PATH, required=True, metavar="TABLE.csv", help="File to write."),
)


def train_topics(
    make_model: Callable[..., "TopicEstimator"],
    corpora: tuple[Path, ...],
    run: Path,
    test: Path | None,
    resume: bool,
    overwrite: bool,
    quiet: bool,
    **given: Any,
) -> None:
    from itree.data.corpus_reader import read_corpus, take_corpus_options

    reading = take_corpus_options(given)
    corpus = read_corpus(corpora, **reading)
    if corpus.texts is None and corpus.vocabulary is None:
        raise InputError(f"{corpus.source}: these are counts; name their words with --vocabulary FILE")
    held_out = None if test is None else read_corpus(test, **reading)
    model = make_model(**given)
    model.fit(corpus, test=held_out, run=run, resume=resume, overwrite=overwrite, progress=not quiet)
    if quiet:
        return
    metrics = model.metrics_
    click.echo(
        f"{model.forest_}\n\n{metrics['topics']} topics from {metrics['documents']:,} documents "
        f"({metrics['empty_documents']:,} empty) and {metrics['words']:,} words "
        f"(stop words: {metrics['stop_words']}), written to {run}; open {run / 'report.html'}"
    )
    print_chains(metrics)
    for split in ("train", "test"):
        if scores := metrics.get(split):
            known = [f"{name.upper()} {scores[name]:.3f}" for name in ("npmi", "tu", "clnpmi") if scores[name]]
            click.echo(f"On the {split} documents: {', '.join(known)}")


def infer_topics(
    load_model: Callable[[Path], "TopicEstimator"], run: Path, corpora: tuple[Path, ...], output: Path, **reading: Any
) -> None:
    from itree import read_corpus

    check_output_file(output, run, [*corpora, *filter(None, (reading["vocabulary"], reading["label_names"]))])
    load_model(run).write_doc_topics(read_corpus(corpora, **reading), output)
