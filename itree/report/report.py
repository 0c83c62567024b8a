"""`Report`: what the reports of all runs share."""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from matplotlib.figure import Figure

from itree.data.files import PathLike, replace_atomically, write_csv
from itree.errors import check_choice
from itree.metrics.convergence import LABEL_FREE, Trace
from itree.report.figures import as_data_url, save_figure, trace_figure
from itree.report.pages import Page, render
from itree.store.manifest import Manifest

if TYPE_CHECKING:
    from pandas import DataFrame

Table = tuple[list[str], list[list[Any]]]


@dataclass(repr=False)
class Report(Page):
    """A finished run as a page, as figures and as tables. It shows itself in a notebook."""

    _manifest: Manifest
    _metrics: dict[str, Any]
    _traces: list[Trace]
    _name: str  # of the run's folder, if it has one

    def figures(self) -> dict[str, Figure]:
        """matplotlib figures, by name."""
        return self._trace_figures()

    def tables(self) -> dict[str, "DataFrame"]:
        """pandas data frames, by name."""
        from pandas import DataFrame

        return {name: DataFrame(rows, columns=header) for name, (header, rows) in self._tables().items()}

    def export(self, folder: PathLike, figure_format: str = "svg") -> None:
        """Write each figure as SVG or PDF and each table as CSV; a forest also as GraphML and DOT."""
        check_choice("the figure format", figure_format, ("svg", "pdf"))
        Path(folder).mkdir(parents=True, exist_ok=True)
        for name, figure in self.figures().items():
            with replace_atomically(Path(folder) / f"{name}.{figure_format}", "wb") as file:
                save_figure(figure, file, figure_format)
        for name, table in self._tables().items():  # a bare documents.csv is too likely to be the user's own
            write_csv(Path(folder) / f"table_{name}.csv", *table)

    def _tables(self) -> dict[str, Table]:
        rows = [[number, *row.values()] for number, trace in enumerate(self._traces, 1) for row in trace]
        return {"traces": (["chain", *self._traces[0][0]], rows)}

    def _burn_in(self) -> int:
        """The steps of search. An engine that does not sample has phases instead."""
        return self._metrics.get("burn_in", sum(row.get("phase") in ("fit", "size", "link") for row in self._traces[0]))

    def _trace_figures(self) -> dict[str, Figure]:
        names = [name for name in (*LABEL_FREE, "reconstruction", "kl", "h") if name in self._traces[0][0]]
        moving = [name for name in names if len({row[name] for trace in self._traces for row in trace}) > 1]
        return {f"trace_{name}": trace_figure(self._traces, name, self._burn_in()) for name in moving or names[:1]}

    def _render(self, template: str, figures: dict[str, Figure], **values: Any) -> str:
        images = {name: as_data_url(figure) for name, figure in figures.items()}
        last = self._traces[self._metrics.get("chains", {"best": 1})["best"] - 1][-1]
        values["traced"] = last.get("topics", last.get("classes"))
        return render(
            template, name=self._name, manifest=self._manifest, metrics=self._metrics, images=images, **values
        )
