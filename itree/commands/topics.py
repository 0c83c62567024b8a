"""What the `train`, `infer` and `update` commands of the topic engines share."""

from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from itree.commands.options import (
    PATH,
    new_run_options,
    options,
    output_options,
    own_output,
    quiet_option,
    with_resumed_options,
)
from itree.commands.printing import print_chains, say
from itree.errors import InputError
from itree.numerals import counted

if TYPE_CHECKING:
    from itree.estimators.topics import TopicModel

TRAIN_HELP = """Learn topics.

A CORPUS is a folder of text files; a file with a document a line; a table in CSV, Excel, Parquet or JSON; or counts
with --vocabulary. A file may be compressed, and - is standard input.
"""
INFER_HELP = (
    "Write the topic weights of new documents under the finished RUN, and beside them each one's main path and fit."
)
UPDATE_HELP = "Write a new run that has RUN's topics, the new documents, and topics for their new subjects."
_EMBEDDINGS = {
    "english": "the installed English vectors",
    "corpus": "an embedding learned from these texts",
    "none": "these documents alone",
    "array": "your embeddings",
}

corpus_argument = click.argument("corpora", type=PATH, nargs=-1, required=True, metavar="CORPUS...")
document_embeddings_option = click.option(
    "--document-embeddings",
    metavar="SOURCE",
    help="A sentence-transformers model's name or folder; a .npy file with a row a document; english, the installed "
    "vectors; corpus, to learn them from the texts; or none.  "
    "[default: english for English; a multilingual model for several languages; else corpus if short]",
)
shape_options = options(
    click.option("--depth", type=int, metavar="N", help="Levels, at most.  [default: as the data decide; hlda: 3]"),
    click.option("--leaves", type=int, metavar="N", help="About so many leaves.  [default: as the data decide]"),
    click.option("--concentration", type=float, help="Higher gives more topics.  [default: 20]"),
)
test_option = click.option("--test", type=PATH, metavar="CORPUS", help="Scored at the end, never trained on.")
infer_options = options(
    click.argument("run", type=PATH),
    corpus_argument,
    output_options("TABLE.csv"),
    quiet_option,
)
update_options = options(
    click.argument("run", type=PATH),
    corpus_argument,
    new_run_options,
    click.option("--day-first/--month-first", default=None, help="How to read dates such as 03/04/2024."),
    quiet_option,
)


def train_topics(
    make_model: Callable[..., "TopicModel"],
    corpora: tuple[Path, ...],
    run: Path,
    test: Path | None,
    resume: bool,
    overwrite: bool,
    quiet: bool,
    **given: Any,
) -> None:
    from itree.data.corpus_reader import open_corpus, read_corpus, take_corpus_options
    from itree.store.files import VOCABULARY

    given = with_resumed_options(given)
    reading = take_corpus_options(given)
    corpus = open_corpus(corpora, **reading)
    if not (resume and (run / VOCABULARY).exists()):
        corpus.blocks = _with_words(corpus.blocks, corpus)
    held_out = None if test is None else read_corpus(test, **reading)
    model = make_model(**given)
    model.fit(corpus, test=held_out, run=run, resume=resume, overwrite=overwrite, progress=not quiet)
    if quiet:
        return
    metrics = model.metrics_
    click.echo(model.draw())
    if apart := metrics["non_answers"]:
        say(f"Apart: {counted(apart, 'non-answer')}, {apart / metrics['documents']:.0%}. The shares are of the rest.")
    say(
        f"\n{counted(metrics['topics'], 'topic')} from {metrics['documents']:,} documents "
        f"({metrics['empty_documents']:,} empty) and {metrics['words']:,} words "
        f"(stop words: {metrics['stop_words']}), written to {run}; open {run / 'report.html'}"
    )
    if embeddings := metrics.get("embeddings"):
        say(f"Knowledge of words: {_EMBEDDINGS.get(embeddings, embeddings)}")
    print_chains(metrics)
    for split in ("train", "test"):
        if scores := metrics.get(split):
            known = [f"{name.upper()} {scores[name]:.3f}" for name in ("npmi", "tu", "clnpmi") if scores[name]]
            click.echo(f"On the {split} documents: {', '.join(known)}")


def _with_words(blocks: Iterable[Any], stream: Any) -> Iterator[Any]:
    for block in blocks:
        if block.texts is None and stream.vocabulary is None:
            raise InputError(f"{stream.source}: these are counts; name their words with --vocabulary FILE")
        yield block


def infer_topics(
    engine: str | None,
    run: Path,
    corpora: tuple[Path, ...],
    output: Path,
    overwrite: bool,
    quiet: bool,
    document_embeddings: str | None = None,
    **given: Any,
) -> None:
    from itree.data.corpus_reader import open_corpus, take_corpus_options
    from itree.progress import showing_progress
    from itree.topics.applying import inferred_tables, write_inferred
    from itree.topics.opening import open_topics

    corpus = open_corpus(corpora, **take_corpus_options(given))
    tables = inferred_tables(output)
    inputs = [*corpus.files, *map(Path, filter(None, [document_embeddings]))]
    with own_output(tables, [run], inputs), showing_progress(not quiet):
        write_inferred(open_topics(run, engine, False, **given), corpus, output, document_embeddings)


def update_topics(
    engine: str | None,
    run: Path,
    corpora: tuple[Path, ...],
    output: Path,
    overwrite: bool,
    quiet: bool,
    document_embeddings: str | None = None,
    **given: Any,
) -> None:
    from itree.data.corpus_reader import open_corpus, take_corpus_options
    from itree.estimators.saving import save_result
    from itree.progress import showing_progress
    from itree.topics.forest.topic_forest import walk
    from itree.topics.opening import open_topics
    from itree.topics.steering.updating import updated

    check_new_run(output, run, overwrite)
    corpus = open_corpus(corpora, **take_corpus_options(given))
    with showing_progress(not quiet):
        result = updated(open_topics(run, engine, **given), corpus, document_embeddings, given["day_first"])
    save_result(result, output, overwrite)
    if not quiet:
        forest, added, page = result.forest, len(result.run.metrics["new_topics"]), output / "report.html"
        above: Any = forest.lineage()[len(forest) - added :].any(0)  # the new topics, and those that they are under
        for topic, line in zip(walk(forest.parents), result.draw().split("\n"), strict=True):
            if above[topic]:
                click.echo(line)
        say(f"{counted(added, 'new topic')}, and {len(forest)} in all, written to {output}; open {page}")


def check_new_run(output: Path, source: Path, overwrite: bool) -> None:
    """Before any work."""
    if output.resolve() == source.resolve():
        raise InputError(f"{output}: the run itself, which is never changed; give -o another folder")
    if output.is_dir() and not overwrite and any(not path.name.startswith(".") for path in output.iterdir()):
        raise InputError(f"{output}: not empty; write into it with --overwrite, or choose another folder")
