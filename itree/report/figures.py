"""The figures. Each is a matplotlib `Figure` that belongs to no window, and in which a `$` is only a `$`."""

import warnings
from pathlib import Path
from typing import Any

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from itree.data.writing import writing
from itree.errors import printable
from itree.report.glossary import term
from itree.topics.forest.topic_forest import TopicForest

BLUE, GREY = "#2f6db3", "#9aa5b1"
_MOST_NAMES, _MOST_LINES = 70, 200


def write_figure(figure: Figure, path: Path) -> None:
    """An SVG keeps its words as text, so the viewer's fonts show any script."""
    settings: Any = {"svg.fonttype": "none", "svg.hashsalt": "itree", "pdf.fonttype": 42}
    kind = path.suffix.lower()[1:]
    with writing(path, "wb") as file, matplotlib.rc_context(settings), warnings.catch_warnings():
        if kind == "svg":
            warnings.filterwarnings("ignore", "Glyph|Matplotlib currently does not support")
        figure.savefig(
            file,
            format=kind,
            dpi=300 if kind == "png" else "figure",
            metadata={"Date" if kind == "svg" else "CreationDate": None},
        )


def new_axes(width: float = 3.8, height: float = 3.0, **labels: Any) -> tuple[Figure, Axes]:
    figure = Figure((width, height), layout="constrained")
    axes = figure.subplots()
    axes.spines[["top", "right"]].set_visible(False)
    axes.set(**labels)
    return figure, axes


def chart_figure(name: str, chart: dict[str, Any]) -> Figure:
    """One of `Report._charts`."""
    draw: Any = _bar_figure if "bars" in chart else _heat_map if "cells" in chart else _trace_figure
    return draw(term(name).name, **chart)


def _trace_figure(title: str, unit: str, steps: list[int], shaded: int, chains: list[list[float]]) -> Figure:
    figure, axes = new_axes(xlabel=unit, title=title)
    if shaded:
        axes.axvspan(steps[0], steps[shaded - 1], color=GREY, alpha=0.2, linewidth=0, label="burn-in")
    for number, values in enumerate(chains, 1):
        style: dict[str, Any] = {"label": f"chain {number}"} if len(chains) > 1 else {"color": BLUE}
        axes.plot(steps[: len(values)], values, "-" if len(values) > 1 else "o", **style)
    axes.xaxis.set_major_locator(MaxNLocator(5, integer=True))
    if len(chains) > 1 or shaded:
        axes.legend(frameon=False, fontsize=8)
    return figure


def _bar_figure(title: str, bars: list[tuple[str, float]]) -> Figure:
    figure, axes = new_axes(title=title)
    axes.bar_label(axes.bar([name for name, _ in bars], [value for _, value in bars], 0.6, color=BLUE), fmt="%.2f")
    axes.margins(y=0.15)
    return figure


def _heat_map(
    title: str, rows: list[str], columns: list[str], cells: list[list[Any]], sizes: list[list[str]]
) -> Figure:
    shares, is_named = np.zeros((len(rows), len(columns))), len(columns) <= _MOST_NAMES
    for row, column, share in cells:
        shares[row, column] = share
    size = (2.6 + 0.15 * len(columns), 1.9 + 0.15 * len(rows)) if is_named else (6, 5)
    figure, axes = new_axes(*size, title=title, xticks=[], yticks=[])
    image = axes.imshow(shares, cmap="Blues", vmin=0, vmax=1, aspect="auto", interpolation="none")
    if is_named:
        axes.set_xticks(range(len(columns)), columns, rotation=90, fontsize=7, parse_math=False)
        axes.set_yticks(range(len(rows)), rows, fontsize=7, parse_math=False)
        axes.secondary_yaxis("right").set_yticks(range(len(rows)), sizes[0], fontsize=6, color=GREY)
        axes.secondary_xaxis("top").set_xticks(range(len(columns)), sizes[1], rotation=90, fontsize=6, color=GREY)
    figure.colorbar(image, label="share", shrink=0.6)
    return figure


def forest_figure(forest: TopicForest) -> Figure:
    lines = str(forest).split("\n")[:_MOST_LINES]
    figure = Figure((8.5, 0.3 + 0.135 * len(lines)))
    for row, line in enumerate(lines):
        height = 1 - (0.25 + 0.135 * row) / figure.get_figheight()
        figure.text(0.02, height, printable(line), family="monospace", fontsize=8, parse_math=False)
    return figure
