"""`itree edit`."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import click

from itree.commands.options import PATH, Command, new_run_options, quiet_option
from itree.commands.printing import print_table, say
from itree.commands.topics import check_new_run
from itree.numerals import counted


@click.command(cls=Command)
@click.argument("run", type=PATH)
@click.argument("edits", type=PATH, metavar="EDITS.toml|WORKBOOK.xlsx")
@new_run_options
@quiet_option
def edit(run: Path, edits: Path, output: Path, overwrite: bool, quiet: bool) -> None:
    """Name, merge, drop, move and split the topics of RUN, or code its documents, and write the result as a new run.

    Word classes take only merge and name, and a name becomes the class's label.

    \b
    EDITS.toml has any of these lines, with the ids of RUN:
      merge = [[4, 5]]              the first keeps its id
      drop = [9]                    its children go to its parent
      name = { 4 = "Rugby" }
      move = { 12 = 3, 7 = "root" }
      split = { 4 = 3, 9 = "auto" } so many children, or as many as its documents support
      levels = 2                    deeper topics are joined to their ancestors
      leaves = 30                   the tree is cut back to 30 leaves
      group = { Defence = [3, 25] } a new parent
      code = { r17 = [4, 9] }       a document's topics; [] for none

    A workbook is one from itree report --workbook, with your names, parents, merges and codes.
    """
    from itree.engines import CLASSES
    from itree.store.manifest import read_manifest

    check_new_run(output, run, overwrite)
    (_edit_classes if read_manifest(run)["learns"] == CLASSES else _edit_topics)(run, edits, output, overwrite, quiet)


def _edit_classes(run: Path, edits: Path, output: Path, overwrite: bool, quiet: bool) -> None:
    from itree.classes.editing import with_edits_file
    from itree.classes.result import TreeResult
    from itree.commands.classes import print_classes
    from itree.estimators.saving import save_result

    result = with_edits_file(TreeResult.load(run), edits)
    save_result(replace(result, run=replace(result.run, inputs=[edits])), output, overwrite)
    if not quiet:
        print_classes(result, output)


def _edit_topics(run: Path, edits: Path, output: Path, overwrite: bool, quiet: bool) -> None:
    from itree.estimators.saving import save_result
    from itree.topics.opening import open_topics
    from itree.topics.steering.editing import with_edits_file
    from itree.topics.steering.workbook_reading import with_workbook

    apply = with_workbook if edits.suffix.lower() in (".xlsx", ".xlsm", ".xls", ".ods") else with_edits_file
    result = apply(open_topics(run), edits)
    save_result(replace(result, run=replace(result.run, inputs=[edits])), output, overwrite)
    if not quiet:
        click.echo(result.draw())
        if scores := result.sample_scores():
            _print_coded(scores["accuracy"].merge(scores["corrected_shares"]))
        say(f"\n{counted(len(result.forest), 'topic')}, written to {output}; open {output / 'report.html'}")


def _print_coded(table: Any) -> None:
    def with_interval(row: Any, score: str, prefix: str, digits: int = 0) -> str:
        value, low, high = (f"{row[name]:.{digits}%}" for name in (score, f"{prefix}low", f"{prefix}high"))
        return "–" if row[score] != row[score] else f"{value} ({low}–{high})"

    click.echo("\nBy the coded sample, with 95% intervals:")
    rows = [
        [
            *(f"[{row['topic']}] {row['label']}", row["coded"]),
            *(with_interval(row, score, f"{score}_") for score in ("precision", "recall")),
            *(f"{row['share']:.1%}", with_interval(row, "corrected", "", 1)),
        ]
        for _, row in table.iterrows()
    ]
    print_table(["Topic", "Coded", "Precision", "Recall", "Share", "Corrected share"], rows)
