"""`Report`: what the reports of all runs share."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from itree.data.files import PathLike
from itree.data.writing import write_csv
from itree.errors import check_choice
from itree.metrics.convergence import LABEL_FREE
from itree.report.pages import Page, render
from itree.store.files import REPORT
from itree.store.manifest import shown_settings

if TYPE_CHECKING:
    from matplotlib.figure import Figure
    from pandas import DataFrame

Table = tuple[list[str], list[list[Any]]]
_MOST_POINTS, _MOST_CHAINS = 250, 8  # of a trace


@dataclass(repr=False)
class Report(Page):
    """A finished run as a page, as figures and as tables. It shows itself in a notebook."""

    result: Any  # a TopicResult or a TreeResult
    name: str  # of the run's folder, if it has one

    def figures(self) -> dict[str, "Figure"]:
        """matplotlib figures, by name."""
        from itree.report.figures import chart_figure  # matplotlib is slow to load, and a page does without it

        return {name: chart_figure(name, chart) for name, chart in self.charts().items()}

    def tables(self) -> dict[str, "DataFrame"]:
        """pandas data frames, by name."""
        from pandas import DataFrame

        return {name: DataFrame(rows, columns=header) for name, (header, rows) in self.table_rows().items()}

    def export(self, folder: PathLike, figure_format: str = "svg") -> None:
        """Write each figure as SVG or PDF and each table as CSV; a forest also as GraphML and DOT."""
        for name, write in self.exports(figure_format).items():
            write(Path(folder) / name)

    def exports(self, figure_format: str = "svg") -> dict[str, Callable[[Path], None]]:
        """The names of the files of `export`, each with the function that writes it to a path."""
        from itree.report.figures import write_figure

        check_choice("the figure format", figure_format, ("svg", "pdf"))
        writers: dict[str, Callable[[Path], None]] = {}
        for name, figure in self.figures().items():
            writers[f"{name}.{figure_format}"] = partial(write_figure, figure)
        for name, (
            header,
            rows,
        ) in self.table_rows().items():  # a bare documents.csv is too likely to be the user's own
            writers[f"table_{name}.csv"] = partial(write_csv, header=header, rows=rows)
        return writers | self.other_exports()

    def write_into(self, run: Path) -> None:
        """The run's own page, with any files that it loads."""
        self.write(run / REPORT)

    def other_exports(self) -> dict[str, Callable[[Path], None]]:
        return {}

    def table_rows(self) -> dict[str, Table]:
        traces = self.result.run.traces
        rows = [[number, *row.values()] for number, trace in enumerate(traces, 1) for row in trace]
        return {"traces": (["chain", *traces[0][0]], rows)}

    def charts(self) -> dict[str, dict[str, Any]]:
        """The numbers of the figures that both the page and matplotlib draw."""
        traces, burn_in = self.result.run.traces, self.result.run.metrics.get("burn_in", 0)
        names = [name for name in (*LABEL_FREE, "reconstruction", "kl", "h") if name in traces[0][0]]
        moving = [name for name in names if len({row[name] for trace in traces for row in trace}) > 1]
        unit, longest = next(iter(traces[0][0])), max(traces, key=len)
        every = len(longest) // _MOST_POINTS + 1
        steps = [row[unit] for row in longest[::every]]

        def chart(name: str) -> dict[str, Any]:
            chains = [
                [row[name] and float(f"{row[name]:.7g}") for row in trace[::every]] for trace in traces[:_MOST_CHAINS]
            ]
            return {"unit": unit, "steps": steps, "shaded": sum(step <= burn_in for step in steps), "chains": chains}

        return {f"trace_{name}": chart(name) for name in moving or names[:1]}

    def filled(self, template: str, data: dict[str, Any], **values: Any) -> str:
        run = self.result.run
        last = run.traces[0][-1]
        values |= {"traced": last.get("topics", last.get("classes")), "data": data | {"figures": self.charts()}}
        manifest = run.manifest | {"settings": shown_settings(run.manifest["settings"])}
        return render(template, name=self.name, manifest=manifest, metrics=run.metrics, **values)


def heat_map(shares: np.ndarray, rows: list[str], columns: list[str], sizes: list[list[str]]) -> dict[str, Any]:
    """A chart, which leaves out the shares that are too small to see. `sizes` are the rows' and the columns'."""
    cells = [
        [row, column, round(float(shares[row, column]), 3)] for row, column in np.argwhere(shares >= 0.005).tolist()
    ]
    return {"rows": rows, "columns": columns, "cells": cells, "sizes": sizes}
