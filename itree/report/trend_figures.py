"""Figures of topics' shares over time and by group."""

import numpy as np
import pandas
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, MaxNLocator, PercentFormatter

from itree.report.figures import BLUE, GREY, new_axes
from itree.report.glossary import term
from itree.report.pages import shown
from itree.report.trends import charted_topics, largest_differences, ranked_differences
from itree.topics.documents.metadata import Metadata
from itree.topics.forest.topic_forest import TopicForest
from itree.topics.statistics.prevalence import Prevalence


def trend_figures(forest: TopicForest, metadata: Metadata, prevalence: Prevalence) -> dict[str, Figure]:
    labels = {key: shown(forest.label(topic)) for topic, key in enumerate(forest.ids)}
    shares, figures = prevalence.shares, {}
    if len(dated := shares[shares["by"] == metadata.date]):
        charted = charted_topics(forest, dated)
        figures["subjects_over_time"], axes = new_axes(8.5, 3.6, title=term("subjects").name)
        _draw_lines(axes, dated, charted["subjects"], labels)
        figure = figures["rising_and_falling"] = Figure((8.5, 5.2), layout="constrained")
        for axes, key in zip(figure.subplots(2), ("rising", "falling"), strict=True):
            axes.spines[["top", "right"]].set_visible(False)
            axes.set_title(term(key).name)
            _draw_lines(axes, dated, charted[key], labels)
    for number, (by, differences) in enumerate(prevalence.differences.groupby("by", sort=False), 1):
        figures[f"groups_{number}"] = _group_figure(
            str(by), largest_differences(ranked_differences(differences)), labels
        )
    return figures


def _draw_lines(axes: Axes, dated: pandas.DataFrame, topics: list[int], labels: dict[int, str]) -> None:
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
        axes.set_ylim(bottom=0)
        for text in axes.legend(frameon=False, fontsize=8, loc="upper left", bbox_to_anchor=(1, 1)).get_texts():
            text.set_parse_math(False)


def _group_figure(by: str, rows: pandas.DataFrame, labels: dict[int, str]) -> Figure:
    figure, axes = new_axes(8.5, 1.2 + 0.2 * len(rows), xlabel="against all other documents; grey may be chance")
    colours, places = np.where(rows["clear"], BLUE, GREY), np.arange(len(rows))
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
