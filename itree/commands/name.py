"""`itree name`."""

from pathlib import Path

import click

from itree.commands.options import PATH, Command, check_output_file, quiet_option
from itree.commands.printing import say
from itree.errors import InputError


@click.command(cls=Command)
@click.argument("run", type=PATH)
@click.option("--model", required=True, help="A transformers model's name or folder; or with --address, a server's.")
@click.option("--address", metavar="URL", help="Of an OpenAI-compatible server, which is sent words and excerpts.")
@click.option("-o", "--output", type=PATH, required=True, metavar="EDITS.toml", help="File to write.")
@click.option("--overwrite", is_flag=True, help="Replace EDITS.toml.")
@quiet_option
def name(run: Path, model: str, address: str | None, output: Path, overwrite: bool, quiet: bool) -> None:
    """Draft names for the topics of RUN that have none, as edits for you to review.

    Without --address, no text leaves this machine. A server's key is read from ITREE_API_KEY.
    """
    from itree.commands.topics import load_results
    from itree.data.files import replace_atomically
    from itree.progress import showing_progress
    from itree.topics.language_models import language_model
    from itree.topics.naming import Interrupted, draft_names, edits_file

    results = load_results(run, documents=False)
    check_output_file(output, run, [])
    if output.is_file() and not overwrite:
        raise InputError(f"{output}: exists, and may hold your corrections; give --overwrite, or another name")
    if all(results.forest.names):
        raise InputError(f"{run}: every topic has a name; to draft one again, first edit its name to ''")

    def write(names: dict[int, str]) -> None:
        with replace_atomically(output) as file:
            file.write(edits_file(results.forest, names, Path(model).name if Path(model).is_dir() else model))

    try:
        with showing_progress(not quiet):
            names = draft_names(results.forest, results.findings, language_model(model, address))
    except Interrupted as error:
        if not error.names:
            raise
        write(error.names)
        raise InputError(
            f"{error}. {output} has the first {len(error.names)} names; apply them, and name the rest"
        ) from None
    write(names)
    if not quiet:
        say(f"{len(names)} names, written to {output}; correct them, and run itree edit {run} {output} -o NEW_RUN")
