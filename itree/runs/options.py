"""Command-line options and error handling that all commands share."""

from collections.abc import Callable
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

training_options = options(
    click.option("-o", "--output", "run", type=PATH, required=True, metavar="RUN", help="Folder to write."),
    click.option(
        "--preset",
        type=click.Choice(["default", "paper"]),
        default="default",
        help="Our best settings, or the paper's model.",
    ),
    click.option("--seed", "random_state", type=int, default=0, help="The same seed gives the same output."),
    click.option("--resume", is_flag=True, help="Go on from the checkpoint in RUN."),
    click.option("--overwrite", is_flag=True, help="Replace the run in RUN."),
    click.option("--quiet", is_flag=True, help="Print no progress and no summary."),
)
