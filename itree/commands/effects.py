"""`itree effects`."""

from pathlib import Path

import click

from itree.commands.options import PATH, Command, encoding_option, output_options, own_output, quiet_option
from itree.commands.printing import print_table, say
from itree.errors import InputError

_SHOWN = 15


@click.command(cls=Command)
@click.argument("run", type=PATH)
@click.option("--formula", required=True, help='Of the documents\' columns, as in "party + bs(year, df=4)".')
@output_options("EFFECTS.csv")
@click.option("--contrast", metavar="C", multiple=True, help="Add the differences between this column's values.")
@click.option(
    "--predict", metavar="C", multiple=True, help="Add predicted shares along it. Repeat it to cross columns."
)
@click.option("--simultaneous", is_flag=True, help="Widen the table's intervals to hold for all topics at once.")
@click.option("--figure", type=PATH, metavar="FILE", help="Draw the predicted shares, as .pdf, .svg or .png.")
@click.option("--topic", type=int, metavar="ID", multiple=True, help="To draw; repeat it.  [default: largest roots]")
@click.option("--metadata", type=PATH, metavar="TABLE", help="More columns, joined by id.")
@click.option("--id-column", metavar="C", help="Of that table.  [default: 'id' or 'doc', or else row numbers]")
@click.option("--cluster-column", metavar="C", help="Marks documents that belong together.  [default: as the run has]")
@encoding_option
@quiet_option
def effects(
    run: Path,
    formula: str,
    output: Path,
    overwrite: bool,
    contrast: tuple[str, ...],
    predict: tuple[str, ...],
    simultaneous: bool,
    figure: Path | None,
    topic: tuple[int, ...],
    metadata: Path | None,
    id_column: str | None,
    cluster_column: str | None,
    encoding: str,
    quiet: bool,
) -> None:
    """Regress the share of each topic of RUN, with its subtopics, on the documents' columns."""
    from itree import read_corpus
    from itree.data.writing import is_stream, write_frame
    from itree.report.effects import effects_figure
    from itree.report.figures import write_figure
    from itree.topics.opening import open_topics
    from itree.topics.statistics.effects import Effects

    if topic and not figure:
        raise InputError("--topic chooses what to draw; add --figure FILE")
    if figure and figure.suffix.lower() not in (".pdf", ".svg", ".png"):
        raise InputError(f"{figure}: not a kind of figure; end its name in .pdf, .svg or .png")
    result = open_topics(run)
    with own_output([output, *filter(None, [figure])], [run], filter(None, [metadata])):
        table = (
            read_corpus(metadata, text_column=1, id_column=id_column, header=True, encoding=encoding)
            if metadata
            else None
        )
        fitted = Effects(result, formula, table, cluster_column)
        found, drawn = fitted.table(contrast, predict, simultaneous), figure and effects_figure(fitted, predict, topic)
        write_frame(output, found)
        if figure and drawn:
            write_figure(drawn, figure)
    if quiet or is_stream(output):
        return

    say(found.attrs["assumed"])
    strict = fitted.table(contrast, (), simultaneous=True)
    # One coefficient of a spline means nothing alone.
    clear = strict[(strict["low"] * strict["high"] > 0) & ~strict["term"].str.contains(r"^Intercept$|\)\[\d+\]")]
    # A contrast with the first value says again what that value's coefficient does.
    clear = clear[~clear.assign(size=clear["estimate"].abs().round(9)).duplicated(["topic", "size"], keep="last")]
    forest = result.forest
    rows = [
        [f"[{key}] {forest.label(forest.ids.index(key))}", term, *(f"{100 * each:+.3g}" for each in numbers)]
        for key, term, *numbers in clear.sort_values("estimate", key=abs, ascending=False)[:_SHOWN].itertuples(
            index=False
        )
    ]
    if strict["low"].notna().any():
        aside = ", splines aside," if strict["term"].str.contains(r"\)\[\d+\]").any() else ""
        say(f"Once all {len(forest)} topics are allowed for{aside or ','} {len(clear):,} effects are clear.")
    if rows:
        print_table(["Topic", "Term", "Points", "Low", "High"], rows)
    say(f"Written to {output}")
