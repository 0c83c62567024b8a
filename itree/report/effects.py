"""The figure of a regression: chosen topics' predicted shares."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from itree.errors import InputError
from itree.report.pages import shown
from itree.topics.statistics.effects import Effects

MOST_PANELS = 12
_COLOURS, _LINES, _MARKERS = (
    ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#000000"),
    ("-", "--", ":", "-."),
    "osD^vx",
)
_POINTS, _USUAL_PANELS = 30, 6


def effects_figure(effects: Effects, columns: Sequence[str], topics: Sequence[int] = ()) -> Figure:
    """A panel a topic, along one column, with a line for each value of any other. Print in grey keeps them apart."""
    forest, design = effects.forest, effects.design
    columns = sorted(columns or list(design.frame)[:2], key=design.is_factor)
    if not 1 <= len(columns) <= 2 or len(topics) > MOST_PANELS:
        raise InputError(
            f"a figure shows one or two of the formula's columns, and up to {MOST_PANELS} topics; choose so"
        )
    if unknown := [key for key in topics if key not in forest.ids]:
        raise InputError(f"no topic has the id {unknown[0]!r}; use the ids that the run's page and forest.json show")
    is_root = [parent is None for parent in forest.parents]
    largest = [forest.ids[row] for row in np.argsort(-forest.subtree_weights(), kind="stable") if is_root[row]]
    topics, (along, *other) = list(topics) or largest[:_USUAL_PANELS], columns
    places, is_factor = design.values(along, _POINTS), design.is_factor(along)
    lines = design.values(other[0], 3) if other else [None]
    if len(lines) > len(_COLOURS):
        raise InputError(f"{other[0]!r} has over {len(_COLOURS)} values, too many lines; --predict another column")
    grid = [{along: place} | dict.fromkeys(other, line) for line in lines for place in places]
    shares = effects.predicted(grid).set_index("topic")

    across = min(len(topics), 3)
    down = -(-len(topics) // across)
    figure = Figure((0.6 + 2.2 * across, 0.6 + 2 * down), layout="constrained")
    for number, key in enumerate(topics, 1):
        axes = figure.add_subplot(down, across, number)
        own = shares.loc[[key], ["estimate", "low", "high"]].to_numpy().T.reshape(3, len(lines), len(places))
        for at, (share, low, high) in enumerate(own.swapaxes(0, 1)):
            colour = _COLOURS[at]
            if is_factor:
                x = np.arange(len(places)) + 0.12 * (at - (len(lines) - 1) / 2)
                axes.plot(x, share, _MARKERS[at], color=colour, markersize=4)
                axes.vlines(x, low, high, colour, linewidth=1)
            else:
                axes.plot(places, share, linestyle=_LINES[at % len(_LINES)], color=colour, linewidth=1.3)
                axes.fill_between(places, low, high, color=colour, alpha=0.15, linewidth=0)
        if is_factor:
            turned: dict[str, Any] = {"rotation": 45, "ha": "right"} if len(places) > 2 else {}
            axes.set_xticks(range(len(places)), list(map(_label, places)), parse_math=False, **turned)
            axes.set_xlim(-0.5, len(places) - 0.5)
        axes.set_title(shown(forest.label(forest.ids.index(key))), fontsize=9, parse_math=False)
        axes.set_xlabel(shown(along), fontsize=8, parse_math=False)
        axes.set_ylim(bottom=0)
        axes.yaxis.set_major_formatter(PercentFormatter(1))
        axes.tick_params(labelsize=8)
        axes.spines[["top", "right"]].set_visible(False)
    figure.supylabel("Predicted share, with 95% interval", fontsize=8)
    if other:
        names = [f"{shown(other[0])}: {_label(line)}" for line in lines]
        legend = figure.legend(
            figure.axes[0].lines, names, loc="outside lower center", ncols=3, frameon=False, fontsize=8
        )
        for text in legend.get_texts():
            text.set_parse_math(False)
    return figure


def _label(value: object) -> str:
    return f"{value:g}" if isinstance(value, float) else shown(str(value))
