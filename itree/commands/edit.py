"""`itree edit`."""

from pathlib import Path

import click

from itree.commands.options import PATH, Command, new_run_options, quiet_option
from itree.commands.printing import say
from itree.commands.topics import check_new_run, load_topics
from itree.errors import InputError


@click.command(cls=Command)
@click.argument("run", type=PATH)
@click.argument("edits", type=PATH, metavar="EDITS.toml")
@new_run_options
@quiet_option
def edit(run: Path, edits: Path, output: Path, overwrite: bool, quiet: bool) -> None:
    """Name, merge, drop and move the topics of RUN, and write the result as a new run.

    \b
    EDITS.toml has any of these lines, with the ids of RUN:
      merge = [[4, 5]]              the first keeps its id
      drop = [9]                    its children go to its parent
      name = { 4 = "Rugby" }
      move = { 12 = 3, 7 = "root" }
    """
    from itree.topics.edits import read_edits

    check_new_run(output, run, overwrite)
    wanted, model = read_edits(edits), load_topics(run)
    try:
        model = model.edit(**wanted)
    except InputError as error:
        raise InputError(f"{edits}: {error}") from None
    model._inputs = [edits]
    model.save(output, overwrite=overwrite)
    if not quiet:
        click.echo(model.draw())
        say(f"\n{len(model.forest_)} topics, written to {output}; open {output / 'report.html'}")
