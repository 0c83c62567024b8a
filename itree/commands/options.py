"""Command-line options and error handling that all commands share."""

import io
import sys
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

import click

from itree.errors import InputError

Decorator = Callable[[Any], Any]
CONTEXT = {"help_option_names": ["-h", "--help"], "show_default": True, "max_content_width": 110}
PATH = click.Path(path_type=Path)


class Command(click.Command):
    """A command whose faults end in one line and a non-zero exit, never a traceback."""

    def invoke(self, ctx: click.Context) -> Any:
        if isinstance(sys.stdout, io.TextIOWrapper):  # words that the terminal cannot show must not fail a run
            sys.stdout.reconfigure(errors="backslashreplace")
        try:
            return super().invoke(ctx)
        except InputError as error:
            raise click.ClickException(str(error)) from None
        except BrokenPipeError:
            raise
        except OSError as error:
            raise click.ClickException(
                f"{error.filename}: {error.strerror}; check the path, its permissions and the free space"
            ) from None
        except ModuleNotFoundError as error:  # `make demo` installs no torch
            raise click.ClickException(
                f"{error.name} is not installed; run make install, or pip install ., in the source folder"
            ) from None
        except MemoryError:
            raise click.ClickException("out of memory; use less data or a smaller model") from None
        except KeyboardInterrupt:
            advice = " Repeat the command with --resume to go on." if "resume" in ctx.params else ""
            click.echo(f"Stopped.{advice}", err=True)
            ctx.exit(130)


class Group(click.Group):
    command_class = Command


def options(*decorators: Decorator) -> Decorator:
    """Several options as one decorator."""

    def apply(command: Any) -> Any:
        for decorator in reversed(decorators):
            command = decorator(command)
        return command

    return apply


encoding_option = click.option("--encoding", default="utf-8", metavar="E", help="Encoding of the input.")

conllu_output_option = click.option(
    "-o", "--output", type=PATH, required=True, metavar="OUT.conllu", help="File to write."
)

corpus_options = options(
    click.option("--vocabulary", type=PATH, metavar="FILE", help="A word a line: names counts, or fixes texts' words."),
    click.option("--label-names", type=PATH, metavar="FILE", help="A name a line, for labels that are numbers."),
    click.option("--text-column", metavar="C", help="A name, or a position from 1.  [default: 'text', or the longest]"),
    click.option("--label-column", metavar="C", help="Never trained on.  [default: 'label', if there is one]"),
    click.option("--id-column", metavar="C", help="Names the output's rows.  [default: 'id', if there is one]"),
    click.option("--quote-char", default='"', metavar="C", help="What quotes a table's cells; '' for nothing."),
    click.option("--header/--no-header", default=None, help="Whether a table names its columns.  [default: as found]"),
    encoding_option,
)

text_options = options(
    click.option("--language", default="auto", metavar="L", help="Stop words to drop: a code such as de, or none."),
    click.option("--tokenized", is_flag=True, help="Split texts at spaces only, and keep their case."),
    click.option("--min-df", type=int, metavar="N", help="Drop words in fewer documents.  [default: 3]"),
    click.option("--max-df", type=float, metavar="P", help="Drop words in a larger share of them.  [default: 0.5]"),
    click.option("--max-words", type=int, default=5000, metavar="N", help="Keep at most this many words."),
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
        "--chains", type=int, metavar="N", help="Independent chains; the best is kept.  [default: 1, or by preset]"
    ),
    worker_options,
    click.option("--resume", is_flag=True, help="Go on from the checkpoint in RUN."),
    click.option("--overwrite", is_flag=True, help="Replace the run in RUN."),
    click.option("--quiet", is_flag=True, help="Print no progress and no summary."),
)


def check_output_file(output: Path, run: Path, inputs: Iterable[Path]) -> None:
    """Before any work, make the output's folder, and refuse a name that would replace the input or part of the run."""
    from itree.store.folder import own_files

    if output.is_dir():
        raise InputError(f"{output}: a folder; give -o the name of a file")
    protected = (*inputs, *own_files(run))
    if output.exists() and any(output.resolve().is_relative_to(path.resolve()) for path in protected):
        raise InputError(f"{output}: that would replace the input or part of the run; give -o another name")
    output.parent.mkdir(parents=True, exist_ok=True)
