"""Figures of topics' shares over time and by group."""

import numpy as np
import pandas
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, MaxNLocator, PercentFormatter

from itree.report.figures import BLUE, GREY, new_axes
from itree.report.pages import shown
from itree.topics.forest import TopicForest
from itree.topics.metadata import Metadata
from itree.topics.prevalence import Prevalence

_SUBJECTS, _MOVERS = 8, 4
_GROUPS, _GROUP_ROWS = 12, 36  # the largest; in all


def trend_figures(forest: TopicForest, metadata: Metadata, prevalence: Prevalence) -> dict[str, Figure]:
    labels = {key: shown(forest.label(topic)) for topic, key in enumerate(forest.ids)}
    shares, figures = prevalence.shares, {}
    if len(dated := shares[shares["by"] == metadata.date]):
        is_root = np.array([parent is None for parent in forest.parents])
        ids, sizes = np.array(forest.ids), forest.subtree_weights()
        subjects = is_root if is_root.sum() > 1 or len(forest) == 1 else np.array(forest.levels()) == 2
        figures["subjects_over_time"], axes = new_axes(8.5, 3.6, title="Subjects over time")
        _draw_lines(axes, dated, ids[subjects][np.argsort(-sizes[subjects])[:_SUBJECTS]], labels)
        slope = slopes(dated)[ids[forest.lineage().sum(0) == 1]].sort_values()
        figure = figures["rising_and_falling"] = Figure((8.5, 5.2), layout="constrained")
        movers = {"Rising most": slope[slope > 0].index[::-1], "Falling most": slope[slope < 0].index}
        for axes, (title, topics) in zip(figure.subplots(2), movers.items(), strict=True):
            axes.spines[["top", "right"]].set_visible(False)
            axes.set_title(title)
            _draw_lines(axes, dated, topics[:_MOVERS], labels)
    for number, (by, differences) in enumerate(prevalence.differences.groupby("by", sort=False), 1):
        largest = shares[shares["by"] == by].groupby("value")["documents"].first().nlargest(_GROUPS).index
        figures[f"groups_{number}"] = _group_figure(str(by), differences[differences["value"].isin(largest)], labels)
    return figures


def slopes(dated: pandas.DataFrame) -> pandas.Series:
    """Of each topic's share from period to period, weighted by the documents."""
    table, weights = (
        dated.pivot(index="value", columns="topic", values="share"),
        dated.groupby("value")["documents"].first(),
    )
    time = np.arange(len(table)) - np.average(np.arange(len(table)), weights=weights)
    return (weights * time) @ table / max(weights @ time**2, 1e-9)


def _draw_lines(axes: Axes, dated: pandas.DataFrame, topics: np.ndarray, labels: dict[int, str]) -> None:
    periods = sorted(set(dated["value"]))
    for topic in topics:
        own = dated[dated["topic"] == topic]
        (line,) = axes.plot(range(len(own)), own["share"], ".-", label=f"{topic}: {labels[topic]}")
        axes.fill_between(range(len(own)), own["low"], own["high"], color=line.get_color(), alpha=0.15, linewidth=0)
    axes.xaxis.set_major_locator(MaxNLocator(6, integer=True))
    axes.xaxis.set_major_formatter(FuncFormatter(lambda at, _: periods[int(at)] if 0 <= at < len(periods) else ""))
    axes.yaxis.set_major_formatter(PercentFormatter(1))
    axes.tick_params(labelsize=8)
    if len(topics):
        axes.set_ylim(0, 1.3 * dated[dated["topic"].isin(topics)]["share"].max() + 1e-3)
        for text in axes.legend(frameon=False, fontsize=8, loc="upper left", bbox_to_anchor=(1, 1)).get_texts():
            text.set_parse_math(False)


def _group_figure(by: str, differences: pandas.DataFrame, labels: dict[int, str]) -> Figure:
    each = min(_GROUP_ROWS // differences["value"].nunique(), 6)
    rows = (
        differences.sort_values(["value", "low", "difference"], ascending=[True, False, False])
        .groupby("value")
        .head(each)
    )
    figure, axes = new_axes(8.5, 1 + 0.2 * len(rows), xlabel="more than in other documents; grey may be chance")
    colours, places = np.where(rows["low"] > 0, BLUE, GREY), np.arange(len(rows))
    axes.hlines(places, rows["low"], rows["high"], list(colours))
    axes.scatter(rows["difference"], places, 14, colours)
    axes.axvline(0, color=GREY, linewidth=0.8)
    names = [
        f"{shown(value)} · {topic}: {labels[topic]}" for value, topic in zip(rows["value"], rows["topic"], strict=True)
    ]
    axes.set_yticks(places, names, fontsize=8, parse_math=False)
    axes.set_title(f"By {shown(by)}", parse_math=False)
    axes.xaxis.set_major_formatter(PercentFormatter(1))
    axes.invert_yaxis()
    return figure
