"""The report of a topic run."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow
from matplotlib.figure import Figure

from itree.report.figures import BLUE, GREY, adjacency_figure, as_data_url, bar_figure, forest_figure
from itree.report.glossary import term
from itree.report.graphs import write_dot, write_graphml
from itree.report.pages import shown
from itree.report.report import Report, Table
from itree.report.trends import trend_figures
from itree.topics.coding import accuracy, corrected_shares
from itree.topics.doc_topics import DECIMALS, main_topics, path_columns
from itree.topics.findings import LEAST_TYPICAL
from itree.topics.forest import spelled
from itree.topics.results import TopicResults
from itree.topics.scores import CLONE_WORDS
from itree.topics.summaries import LABEL_WORDS

WORDS, DISTINCTIVE_WORDS = 15, 10
# A topic has collapsed if one word has this much of it, or if its top words are hardly above a uniform distribution.
PEAK_SHARE, LEAST_LIFT = 0.7, 2.0
_DOCUMENT_BYTES = 6_000_000  # the page lists documents until they take so much
_MOST_PERIODS = 100  # that a topic's own trend is drawn for


@dataclass(repr=False)
class TopicReport(Report):
    _results: TopicResults

    @cached_property
    def _topics(self) -> list[dict[str, Any]]:
        forest = self._results.forest
        phi, levels, words = forest.topic_word + 1e-12, forest.levels(), forest.vocabulary
        top, corpus = np.argsort(-phi, 1, kind="stable")[:, :WORDS], forest.weights @ phi
        tens = [set(row[:10].tolist()) for row in top]

        is_empty = forest.subtree_weights() == 0

        def describe(topic: int, parent: int | None) -> dict[str, Any]:
            contrast = phi[topic] * np.log(phi[topic] / (corpus if parent is None else phi[parent]))
            peak = phi[topic, top[topic]]
            duplicates = [
                forest.ids[other]
                for other, ten in enumerate(tens)
                if other != topic and len(ten & tens[topic]) >= CLONE_WORDS
            ]
            described = {
                "id": forest.ids[topic],
                "name": forest.names[topic],
                "drafted_by": forest.drafted_by.get(forest.ids[topic]),
                "label": spelled([shown(word) for word in forest.summary(topic)[:LABEL_WORDS]]),
                "parent": None if parent is None else forest.ids[parent],
                "level": levels[topic],
                "weight": float(forest.weights[topic]),
                "words": [(shown(words[word]), round(float(phi[topic, word]), 5)) for word in top[topic]],
                "summary": [shown(word) for word in forest.summary(topic)],
                "distinctive": [
                    shown(words[word]) for word in np.argsort(-contrast, kind="stable")[:DISTINCTIVE_WORDS]
                ],
                "collapsed": bool(peak[0] > PEAK_SHARE or peak.mean() * len(words) < LEAST_LIFT),
                "duplicates": duplicates[:5],
                **forest.support_of(topic),
                **self._results.findings.topics[topic],
            }
            nothing = {"words": [], "distinctive": [], "collapsed": False, "duplicates": [], "npmi": None}
            return described | nothing if is_empty[topic] else described

        return [describe(*pair) for pair in enumerate(forest.parents)]

    def _score_figures(self) -> dict[str, Figure]:
        scores, forest = self._metrics.get("test") or self._metrics.get("train"), self._results.forest
        if not scores:  # an edit has outdated them, and the run has no counts to score
            return {}
        by_level = {str(level): value for level, value in enumerate(scores["specialisation_by_level"], 1)}
        affinity = {"children": scores["affinity_child"], "others of their level": scores["affinity_non_child"]}
        adjacency = self._results.adjacency
        if adjacency is None:
            adjacency = np.eye(len(forest))[
                [t if parent is None else parent for t, parent in enumerate(forest.parents)]
            ]
        return {
            "specialisation": bar_figure(by_level, xlabel="level", title=term("specialisation").name),
            "affinity": bar_figure(affinity, [BLUE, GREY], ylabel="cosine with a parent", title=term("affinity").name),
            "adjacency": adjacency_figure(adjacency),
        }

    def _trend_figures(self) -> dict[str, Figure]:
        results = self._results
        return (
            trend_figures(results.forest, results.given.metadata, results.prevalence)
            if results.given.metadata and results.prevalence
            else {}
        )

    def figures(self) -> dict[str, Figure]:
        forest = {"forest": forest_figure(self._results.forest)}
        return forest | self._trend_figures() | self._score_figures() | self._trace_figures()

    def _tables(self) -> dict[str, Table]:
        header = ["id", "parent", "level", "weight", "npmi", "collapsed"]
        last = [*self._results.forest.support_of(0), *(["name"] if any(self._results.forest.names) else [])]
        last += ["drafted_by"] if self._results.forest.drafted_by else []
        rows = [
            [*map(topic.get, header), " ".join(word for word, _ in topic["words"])]
            + [" ".join(topic[words]) for words in ("distinctive", "summary")]
            + [topic[name] for name in last]
            for topic in self._topics
        ]
        topics = [*header, "words", "distinctive", "summary", *last], rows
        paths = pyarrow.concat_tables(
            (pyarrow.table(path_columns(self._results.forest, block)) for block in self._results.weights),
            promote_options="default",
        )
        tables = {
            "topics": topics,
            "documents": (paths.column_names, [list(row.values()) for row in paths.to_pylist()]),
        }
        frames: dict[str, Any] = dict(zip(("prevalence", "differences"), self._results.prevalence or (), strict=False))
        for name, frame in (frames | self._coded_tables()).items():
            tables[name] = list(frame), frame.astype(object).where(frame.notna(), None).to_numpy().tolist()
        return tables | super()._tables()

    def _coded_tables(self) -> dict[str, Any]:
        forest, weights, coding = self._results.forest, self._results.weights, self._results.coding
        if coding is None:
            return {}
        return {
            "accuracy": accuracy(forest, weights, coding),
            "corrected_shares": corrected_shares(forest, weights, coding),
        }

    def _other_exports(self) -> dict[str, Callable[[Path], None]]:
        forest = self._results.forest
        return {"forest.graphml": partial(write_graphml, forest), "forest.dot": partial(write_dot, forest)}

    def _documents(self) -> list[list[Any]]:
        """Each one's id, the id of its main topic or −1, the percentage on its main path, and its opening words."""
        forest, openings, rows, size = self._results.forest, iter(self._results.findings.openings), [], 0
        for block in self._results.weights:
            topics, weights = main_topics(forest, block.weights.round(DECIMALS))
            topics = np.where(block.empty, -1, np.array(forest.ids)[topics])
            for key, topic, percent in zip(
                block.ids, topics.tolist(), (100 * weights).round().astype(int).tolist(), strict=True
            ):
                rows.append([key, topic, percent, next(openings, "")])
                size += len(f"{key}{rows[-1][-1]}".encode()) + 15
                if size > _DOCUMENT_BYTES:
                    return rows
        return rows

    def _trends(self) -> dict[str, Any]:
        metadata, prevalence = self._results.given.metadata, self._results.prevalence
        dated: Any = prevalence.shares[prevalence.shares["by"] == metadata.date] if metadata and prevalence else ()
        if not 1 < len(dated) // len(self._results.forest) <= _MOST_PERIODS:
            return {"periods": [], "shares": {}}
        columns = ["share", "low", "high"] if dated["low"].notna().all() else ["share"]
        by_topic = {str(key): own[columns].round(4).to_numpy().tolist() for key, own in dated.groupby("topic")}
        return {"periods": sorted(set(dated["value"])), "shares": by_topic}

    def html(self) -> str:
        forest, prevalence, coded = self._results.forest, self._results.prevalence, self._coded_tables()
        data = {
            "topics": self._topics,
            "documents": self._documents(),
            "trends": self._trends(),
            "leastTypical": LEAST_TYPICAL,
        }
        common = [] if forest.background is None else np.argsort(-forest.background, kind="stable")[:WORDS].tolist()
        return self._render(
            "topics.html",
            self._score_figures() | self._trace_figures(),
            data=data,
            trends={name: as_data_url(figure) for name, figure in self._trend_figures().items()},
            assumed=prevalence.assumed if prevalence else {},
            has_doubt=self._results.doubt is not None,
            coded=coded["accuracy"].merge(coded["corrected_shares"]).to_dict("records") if coded else [],
            background=[shown(forest.vocabulary[word]) for word in common],
        )
