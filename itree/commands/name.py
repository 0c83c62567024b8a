"""`itree name`."""

from pathlib import Path

import click

from itree.commands.options import PATH, Command, output_options, own_output, quiet_option
from itree.commands.printing import say
from itree.errors import InputError


@click.command(cls=Command)
@click.argument("run", type=PATH)
@click.option("--model", required=True, help="A transformers model's name or folder; or with --address, a server's.")
@click.option("--address", metavar="URL", help="Of an OpenAI-compatible server, which is sent words and excerpts.")
@output_options("EDITS.toml")
@quiet_option
def name(run: Path, model: str, address: str | None, output: Path, overwrite: bool, quiet: bool) -> None:
    """Draft names for the topics of RUN that have none, as edits for you to review.

    Without --address, no text leaves this machine. A server's key is read from ITREE_API_KEY.
    """
    from itree.data.writing import is_stream, writing
    from itree.progress import showing_progress
    from itree.topics.opening import open_topics
    from itree.topics.steering.language_models import language_model
    from itree.topics.steering.naming import drafted_names, edits_file

    result = open_topics(run, documents=False)
    if all(result.forest.names):
        raise InputError(f"{run}: every topic has a name; to draft one again, first edit its name to ''")

    names, drafter = dict[int, str](), Path(model).name if Path(model).is_dir() else model
    with own_output([output], [run], is_draft=True), showing_progress(not quiet):
        try:
            for key, drafted in drafted_names(result.forest, result.findings, language_model(model, address)):
                names[key] = drafted
        except InputError as error:
            raise InputError(f"{error}. {output} {_so_far(names)}" if names else str(error)) from None
        except KeyboardInterrupt:
            if names:
                say(f"{output} {_so_far(names)}.")
            raise
        finally:
            if names:
                with writing(output) as file:
                    file.write(edits_file(result.forest, names, drafter))
    if not quiet and not is_stream(output):
        say(f"{len(names)} names, written to {output}; correct them, and run itree edit {run} {output} -o NEW_RUN")


def _so_far(names: dict[int, str]) -> str:
    return f"has the first {len(names)} names; apply them, and name the rest"
