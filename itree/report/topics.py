"""The report of a topic run."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from itree.data.files import PathLike
from itree.report.figures import BLUE, GREY, adjacency_figure, bar_figure, forest_figure
from itree.report.graphs import write_dot, write_graphml
from itree.report.pages import shown
from itree.report.report import Report, Table
from itree.topics.results import PATH_COLUMNS, TopicResults
from itree.topics.scores import CLONE_WORDS

WORDS, DISTINCTIVE_WORDS = 15, 10
# A topic has collapsed if one word has this much of it, or if its top words are hardly above a uniform distribution.
PEAK_SHARE, LEAST_LIFT = 0.7, 2.0
_ID_BYTES = 4_000_000  # the page lists documents until their ids take so much


@dataclass(repr=False)
class TopicReport(Report):
    _results: TopicResults

    @cached_property
    def _topics(self) -> list[dict[str, Any]]:
        forest = self._results.forest
        phi, levels, words = forest.topic_word + 1e-12, forest.levels(), forest.vocabulary
        top, corpus = np.argsort(-phi, 1, kind="stable")[:, :WORDS], forest.weights @ phi
        tens = [set(row[:10].tolist()) for row in top]

        def describe(topic: int, parent: int | None) -> dict[str, Any]:
            contrast = phi[topic] * np.log(phi[topic] / (corpus if parent is None else phi[parent]))
            peak = phi[topic, top[topic]]
            twins = [
                other for other, ten in enumerate(tens) if other != topic and len(ten & tens[topic]) >= CLONE_WORDS
            ]
            return {
                "id": topic,
                "parent": parent,
                "level": levels[topic],
                "weight": float(forest.weights[topic]),
                "words": [(shown(words[word]), round(float(phi[topic, word]), 5)) for word in top[topic]],
                "summary": [shown(word) for word in forest.summary(topic)],
                "distinctive": [
                    shown(words[word]) for word in np.argsort(-contrast, kind="stable")[:DISTINCTIVE_WORDS]
                ],
                "collapsed": bool(peak[0] > PEAK_SHARE or peak.mean() * len(words) < LEAST_LIFT),
                "duplicates": twins[:5],
                **forest._support_of(topic),
                **self._results.evidence[topic],
            }

        return [describe(*pair) for pair in enumerate(forest.parents)]

    def _score_figures(self) -> dict[str, Figure]:
        scores, forest = self._metrics.get("test") or self._metrics["train"], self._results.forest
        by_level = {str(level): value for level, value in enumerate(scores["specialisation_by_level"], 1)}
        affinity = {"children": scores["affinity_child"], "others of their level": scores["affinity_non_child"]}
        adjacency = forest._adjacency
        if adjacency is None:
            adjacency = np.eye(len(forest))[
                [t if parent is None else parent for t, parent in enumerate(forest.parents)]
            ]
        return {
            "specialisation": bar_figure(by_level, xlabel="level", title="specialisation"),
            "affinity": bar_figure(affinity, [BLUE, GREY], ylabel="cosine with a parent", title="affinity"),
            "adjacency": adjacency_figure(adjacency),
        }

    def figures(self) -> dict[str, Figure]:
        return {"forest": forest_figure(self._results.forest), **self._score_figures(), **self._trace_figures()}

    def _tables(self) -> dict[str, Table]:
        header = ["id", "parent", "level", "weight", "npmi", "collapsed"]
        last = list(self._results.forest._support_of(0))
        rows = [
            [*map(topic.get, header), " ".join(word for word, _ in topic["words"])]
            + [" ".join(topic[words]) for words in ("distinctive", "summary")]
            + [topic[name] for name in last]
            for topic in self._topics
        ]
        topics = [*header, "words", "distinctive", "summary", *last], rows
        return {"topics": topics, "documents": (PATH_COLUMNS, self._results.path_rows()), **super()._tables()}

    def export(self, folder: PathLike, figure_format: str = "svg") -> None:
        super().export(folder, figure_format)
        write_graphml(self._results.forest, Path(folder) / "forest.graphml")
        write_dot(self._results.forest, Path(folder) / "forest.dot")

    def html(self) -> str:
        results, forest = self._results, self._results.forest
        (topics, weights), ids = results.main_topics(), [shown(key) for key in results.ids]
        listed = int(np.searchsorted(np.cumsum([len(key.encode()) + 10 for key in ids]), _ID_BYTES))
        data = {
            "topics": self._topics,
            "ids": ids[:listed],
            "mainTopics": np.where(results.empty, -1, topics)[:listed].tolist(),
            "percents": (100 * weights[:listed]).round().astype(int).tolist(),
        }
        common = [] if forest.background is None else np.argsort(-forest.background, kind="stable")[:WORDS].tolist()
        background = [shown(forest.vocabulary[word]) for word in common]
        return self._render(
            "topics.html", self._score_figures() | self._trace_figures(), data=data, background=background
        )
