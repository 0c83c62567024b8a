"""Command-line options and error handling that all commands share."""

import atexit
import gc
import io
import logging
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path
from typing import Any

import click

from itree.errors import InputError, described, printable

Decorator = Callable[[Any], Any]
CONTEXT = {"help_option_names": ["-h", "--help"], "show_default": True, "max_content_width": 110}
PATH = click.Path(path_type=Path)


class _Messages(logging.Handler):
    """Warnings go to standard error. So do notes on the input, if standard output is for data."""

    def __init__(self, has_data: bool) -> None:
        super().__init__()
        self._has_data, self.notes = has_data, list[str]()

    def emit(self, record: logging.LogRecord) -> None:
        message = printable(record.getMessage())
        if record.levelno < logging.WARNING and self._has_data:
            self.notes.append(message)
        else:
            click.echo(message, err=record.levelno >= logging.WARNING)


@contextmanager
def _messages(ctx: click.Context) -> Iterator[None]:
    """Notes that wait are said only on success, so that a fault is still one line."""
    from itree.data.writing import is_stream

    output = ctx.params.get("output")
    handler = _Messages(ctx.command.name in ("eval", "tag") or bool(output and is_stream(output)))
    loggers = [logging.getLogger(name) for name in ("itree", "itree_samplers", "nfntm")]
    for logger in loggers:
        logger.addHandler(handler)
        logger.setLevel(logging.WARNING if ctx.params.get("quiet") else logging.INFO)
    try:
        yield
    finally:
        for logger in loggers:
            logger.removeHandler(handler)
            logger.setLevel(logging.NOTSET)
    for note in handler.notes:
        click.echo(note, err=True)


class Command(click.Command):
    """A command whose faults end in one line and a non-zero exit, never a traceback."""

    def invoke(self, ctx: click.Context) -> Any:
        # Libraries make a million lasting objects, and searching those for cycles is a fifth of a short command.
        gc.set_threshold(200_000)
        atexit.register(gc.freeze)
        if isinstance(sys.stdout, io.TextIOWrapper):  # words that the terminal cannot show must not fail a run
            sys.stdout.reconfigure(errors="backslashreplace")
        try:
            with _messages(ctx):
                return super().invoke(ctx)
        except InputError as error:
            raise click.ClickException(printable(str(error))) from None
        except BrokenPipeError:
            raise
        except OSError as error:
            raise click.ClickException(printable(described(error))) from None
        except ModuleNotFoundError as error:  # `make demo` installs no torch
            raise click.ClickException(
                f"{error.name} is not installed; run make install, or pip install ., in the source folder"
            ) from None
        except MemoryError:
            raise click.ClickException("out of memory; use less data or a smaller model") from None
        except KeyboardInterrupt:
            click.echo(f"Stopped.{_way_on(ctx.params)}", err=True)
            ctx.exit(130)


def _way_on(given: dict[str, Any]) -> str:
    from itree.store.files import MANIFEST, METRICS, PENDING

    if "resume" not in given:
        return ""
    if not given["overwrite"]:
        return " Repeat the command with --resume to go on."
    if (given["run"] / METRICS).exists() and not (given["run"] / PENDING / MANIFEST).exists():
        return " The earlier run is as it was; repeat the command to start again."
    return " Repeat the command with --resume in place of --overwrite to go on."


class Group(click.Group):
    command_class = Command


def options(*decorators: Decorator) -> Decorator:
    """Several options as one decorator."""

    def apply(command: Any) -> Any:
        for decorator in reversed(decorators):
            command = decorator(command)
        return command

    return apply


def _listed(context: click.Context, option: click.Parameter, names: tuple[str, ...]) -> list[str] | None:
    return list(names) or None


encoding_option = click.option("--encoding", default="utf-8", metavar="E", help="Encoding of the input.")

raw_option = click.option(
    "--raw", is_flag=True, help="INPUT is running text: split it into sentences and words as RUN's treebank is."
)

lines_option = click.option(
    "--lines", is_flag=True, help="Like --raw, but each line is one sentence, and is only tokenised."
)

overwrite_option = click.option(
    "--overwrite", is_flag=True, help="Replace files even if they are not this command's own output."
)


def output_options(metavar: str) -> Decorator:
    text = "File to write. It is compressed if it ends in .gz, and - is standard output."
    return options(
        click.option("-o", "--output", type=PATH, required=True, metavar=metavar, help=text), overwrite_option
    )


corpus_options = options(
    click.option("--vocabulary", type=PATH, metavar="FILE", help="A word a line: names counts, or fixes texts' words."),
    click.option("--label-names", type=PATH, metavar="FILE", help="A name a line, for labels that are numbers."),
    click.option(
        "--text-column",
        metavar="C",
        multiple=True,
        callback=lambda context, option, names: list(names) if len(names) > 1 else next(iter(names), None),
        help="A name, or a position from 1. Repeat it to join columns.  [default: if it is plain]",
    ),
    click.option("--sheet", metavar="NAME", help="Of a workbook.  [default: the first visible one]"),
    click.option("--label-column", metavar="C", help="Never trained on.  [default: 'label', if there is one]"),
    click.option("--id-column", metavar="C", help="Names the output's rows.  [default: 'id', if there is one]"),
    click.option("--quote-char", default='"', metavar="C", help="What quotes a table's cells; '' for nothing."),
    click.option("--separator", metavar="C", help="Between a table's cells: a sign, tab or none.  [default: as found]"),
    click.option(
        "--header/--no-header", default=None, help="Whether a table names its columns.  [default: unless plainly not]"
    ),
    encoding_option,
)

text_options = options(
    click.option(
        "--codebook", type=PATH, metavar="FILE", help="Your categories: a table of name, and parent, words or example."
    ),
    click.option(
        "--passages", default="auto", metavar="auto|none|WORDS", help="Cut long documents, or all into so many words."
    ),
    click.option("--no-texts", is_flag=True, help="Store and quote no document in the run."),
    click.option(
        "--language", default="auto", metavar="L", help="Whose stop words to drop: codes such as en,de, or none."
    ),
    click.option("--stop-words", type=PATH, metavar="FILE", help="More words to drop, one a line."),
    click.option("--keep-words", type=PATH, metavar="FILE", help="Words never to drop, one a line."),
    click.option("--keep-repeats", is_flag=True, help="Keep sentences that many documents repeat, such as signatures."),
    click.option("--phrases", is_flag=True, default=None, help="Join words that go together, as in social security."),
    click.option("--lemmas", is_flag=True, default=None, help="Count each word under its dictionary form."),
    click.option("--tokenized", is_flag=True, help="Split texts at spaces only, and keep their case."),
    click.option("--min-df", type=int, metavar="N", help="Drop words in fewer documents.  [default: 3]"),
    click.option("--max-df", type=float, metavar="P", help="Drop words in a larger share of them.  [default: 0.5]"),
    click.option("--max-words", type=int, default=5000, metavar="N", help="Keep at most this many words."),
)

metadata_options = options(
    click.option("--date-column", metavar="C", help="Gives each topic's share by period. Never trained on."),
    click.option(
        "--group-column", metavar="C", multiple=True, callback=_listed, help="Likewise by group. It may be repeated."
    ),
    click.option(
        "--cluster-column", metavar="C", help="Marks documents that belong together, if ids and dates do not."
    ),
    click.option(
        "--show-column", metavar="C", multiple=True, callback=_listed, help="Put it in the page. It may be repeated."
    ),
    click.option(
        "--period", metavar="P", help="day, week, month, quarter, year, decade, or years as in 5y.  [default: to fit]"
    ),
    click.option("--day-first/--month-first", default=None, help="How to read dates such as 03/04/2024."),
)

quiet_option = click.option("--quiet", is_flag=True, help="Print no progress and no summary.")

new_run_options = options(
    click.option("-o", "--output", type=PATH, required=True, metavar="NEW_RUN", help="Folder to write."),
    click.option("--overwrite", is_flag=True, help="Replace the run in NEW_RUN."),
)

preset_option = click.option(
    "--preset", type=click.Choice(["default", "paper"]), default="default", help="Our best model, or the paper's."
)

worker_options = options(
    click.option(
        "--workers", type=int, metavar="W", help="Processes to work in.  [default: a core a chain; a grid: 1]"
    ),
    click.option("--scheduler", metavar="ADDRESS", help="Work on this Dask cluster."),
)

training_options = options(
    click.option("-o", "--output", "run", type=PATH, required=True, metavar="RUN", help="Folder to write."),
    click.option("--seed", "random_state", type=int, default=0, help="The same seed gives the same output."),
    click.option(
        "--chains", type=int, metavar="N", help="Independent chains, which make one result.  [default: by model]"
    ),
    worker_options,
    click.option("--resume", is_flag=True, help="Go on from the checkpoint in RUN."),
    click.option("--overwrite", is_flag=True, help="Replace the run in RUN."),
    quiet_option,
)


def with_resumed_options(given: dict[str, Any]) -> dict[str, Any]:
    """A training command's options. With --resume, those that were left out are the run's, and not the defaults."""
    from itree.store.resuming import find_resumed

    context = click.get_current_context()
    resumed = find_resumed(context.params["run"]) if context.params["resume"] else None
    if resumed is None:
        return given
    left_out = {name for name in given if context.get_parameter_source(name) is click.core.ParameterSource.DEFAULT}
    # A model cannot tell its own default from one that was asked for, so those are checked here.
    defaults = {parameter.name: parameter.default for parameter in context.command.params}
    resumed.check_options({name: given[name] for name in given.keys() - left_out if given[name] == defaults[name]})
    stored = resumed.options() | resumed.manifest["reading"]
    return given | {name: stored[name] for name in left_out & stored.keys()}


def own_output(
    outputs: Sequence[Path], runs: Iterable[Path], inputs: Iterable[Path] = (), *, is_draft: bool = False
) -> AbstractContextManager[None]:
    """Within which the current command writes these files. Not even --overwrite replaces an input or part of a run."""
    from itree.data.writing import check_text_name
    from itree.store.folder import own_files
    from itree.store.outputs import claimed

    context, protected = click.get_current_context(), [*inputs, *(path for run in runs for path in own_files(run))]
    if context.params.get("output") in outputs:
        check_text_name(context.params["output"])
    for output in filter(Path.is_file, outputs):
        if any(output.resolve().is_relative_to(path.resolve()) for path in protected):
            raise InputError(f"{output}: that would replace the input or part of the run; give -o another name")
    return claimed(outputs, None if is_draft else context.command.name, context.params["overwrite"], protected)
