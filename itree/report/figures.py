"""The figures. Each is a matplotlib `Figure` that belongs to no window, and in which a `$` is only a `$`."""

import base64
import io
import warnings
from collections.abc import Sequence
from typing import IO, Any

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from itree.errors import printable
from itree.metrics.convergence import Trace
from itree.report.glossary import term
from itree.topics.forest import TopicForest

BLUE, GREY = "#2f6db3", "#9aa5b1"
_MOST_POINTS, _MOST_CHAINS, _MOST_LINES = 500, 10, 200


def save_figure(figure: Figure, file: IO[bytes], kind: str) -> None:
    """An SVG keeps its words as text, so the viewer's fonts show any script."""
    settings: Any = {"svg.fonttype": "none", "svg.hashsalt": "itree", "pdf.fonttype": 42}
    with matplotlib.rc_context(settings), warnings.catch_warnings():
        if kind == "svg":
            warnings.filterwarnings("ignore", "Glyph|Matplotlib currently does not support")
        figure.savefig(
            file,
            format=kind,
            dpi=300 if kind == "png" else "figure",
            metadata={"Date" if kind == "svg" else "CreationDate": None},
        )


def as_data_url(figure: Figure) -> str:
    save_figure(figure, file := io.BytesIO(), "svg")
    return f"data:image/svg+xml;base64,{base64.b64encode(file.getvalue()).decode()}"


def new_axes(width: float = 3.8, height: float = 3.0, **labels: str) -> tuple[Figure, Axes]:
    figure = Figure((width, height), layout="constrained")
    axes = figure.subplots()
    axes.spines[["top", "right"]].set_visible(False)
    axes.set(**labels)
    return figure, axes


def trace_figure(traces: Sequence[Trace], name: str, burn_in: int) -> Figure:
    """A line for each chain."""
    unit = next(iter(traces[0][0]))
    figure, axes = new_axes(xlabel=unit, title=term(name).name)
    figure.set_layout_engine("none")  # fitting the margins would draw it twice
    axes.set_position((0.2, 0.15, 0.76, 0.75))
    if burn_in:
        axes.axvspan(1, burn_in, color=GREY, alpha=0.2, linewidth=0, label="burn-in")
    for number, trace in enumerate(traces[:_MOST_CHAINS]):
        rows = trace[:: len(trace) // _MOST_POINTS + 1]
        points = [row[unit] for row in rows], [row[name] for row in rows]
        axes.plot(
            *points,
            "-" if len(rows) > 1 else "o",
            color=BLUE if len(traces) == 1 else None,
            label=f"chain {number + 1}" if len(traces) > 1 else None,
        )
    axes.xaxis.set_major_locator(MaxNLocator(5, integer=True))
    if len(traces) > 1 or burn_in:
        axes.legend(frameon=False, fontsize=8)
    return figure


def bar_figure(values: dict[str, float | None], colours: Any = BLUE, **labels: str) -> Figure:
    figure, axes = new_axes(**labels)  # type: ignore[arg-type]
    axes.bar_label(axes.bar(list(values), [value or 0 for value in values.values()], 0.6, color=colours), fmt="%.2f")
    axes.margins(y=0.15)
    return figure


def adjacency_figure(adjacency: np.ndarray) -> Figure:
    figure, axes = new_axes(xlabel="parent", ylabel="topic", title=term("adjacency").name)
    figure.colorbar(axes.imshow(adjacency, cmap="Blues", vmin=0, vmax=1, interpolation="none"))
    return figure


def heat_map(shares: np.ndarray, rows: Sequence[str], columns: Sequence[str], title: str) -> Figure:
    figure, axes = new_axes(2.2 + 0.15 * len(columns), 1.5 + 0.15 * len(rows), xlabel="class", title=title)
    image = axes.imshow(shares, cmap="Blues", vmin=0, vmax=1, aspect="auto", interpolation="none")
    axes.set_xticks(range(len(columns)), map(printable, columns), rotation=90, fontsize=7, parse_math=False)
    axes.set_yticks(range(len(rows)), map(printable, rows), fontsize=7, parse_math=False)
    figure.colorbar(image, label="share of the class", shrink=0.6)
    return figure


def forest_figure(forest: TopicForest) -> Figure:
    lines = str(forest).split("\n")[:_MOST_LINES]
    figure = Figure((8.5, 0.3 + 0.135 * len(lines)))
    for row, line in enumerate(lines):
        height = 1 - (0.25 + 0.135 * row) / figure.get_figheight()
        figure.text(0.02, height, printable(line), family="monospace", fontsize=8, parse_math=False)
    return figure
