"""The report of a topic run."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pyarrow

from itree.report.documents import PageDocuments
from itree.report.graphs import write_dot, write_graphml
from itree.report.pages import shown, write_page
from itree.report.report import Report, Table, heat_map
from itree.report.trends import page_divisions
from itree.store.files import REPORT
from itree.store.manifest import fingerprint
from itree.topics.documents.findings import LEAST_TYPICAL
from itree.topics.documents.review import REVIEWED
from itree.topics.documents.weights import REASONS, count_documents, path_columns
from itree.topics.forest.scores import CLONE_WORDS
from itree.topics.forest.summaries import LABEL_WORDS
from itree.topics.forest.topic_forest import spelled
from itree.topics.result import TopicResult

if TYPE_CHECKING:
    from matplotlib.figure import Figure

WORDS, DISTINCTIVE_WORDS = 15, 10
# A topic has collapsed if one word has this much of it, or if its top words are hardly above a uniform distribution.
PEAK_SHARE, LEAST_LIFT = 0.7, 2.0
TELLING_LIFT = 2.0  # a word is marked in a document if it is so many times as common in the topic as elsewhere
_MOST_TELLING, _TELLING_IN_ALL = 400, 80_000


@dataclass(repr=False)
class TopicReport(Report):
    result: TopicResult

    @cached_property
    def _topics(self) -> list[dict[str, Any]]:
        forest = self.result.forest
        phi, levels, words = forest.topic_word + 1e-12, forest.levels(), forest.vocabulary
        top, corpus = np.argsort(-phi, 1, kind="stable")[:, :WORDS], forest.weights @ phi
        tens = [set(row[:10].tolist()) for row in top]

        is_empty = forest.subtree_weights() == 0
        lineage = forest.lineage() & (forest.weights == 0)  # a mere heading has its children's words
        is_exempt = np.eye(len(forest), dtype=bool) | lineage | lineage.T

        def describe(topic: int, parent: int | None) -> dict[str, Any]:
            contrast = phi[topic] * np.log(phi[topic] / (corpus if parent is None else phi[parent]))
            peak = phi[topic, top[topic]]
            duplicates = [
                forest.ids[other]
                for other, ten in enumerate(tens)
                if not is_exempt[topic, other] and len(ten & tens[topic]) >= CLONE_WORDS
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
                **self.result.findings.topics[topic],
            }
            nothing = {"words": [], "distinctive": [], "collapsed": False, "duplicates": [], "npmi": None}
            return described | nothing if is_empty[topic] else described

        return [describe(*pair) for pair in enumerate(forest.parents)]

    def charts(self) -> dict[str, dict[str, Any]]:
        scores, forest = self.result.run.metrics.get("test") or self.result.run.metrics.get("train"), self.result.forest
        if not scores:  # an edit has outdated them, and the run has no counts to score
            return super().charts()
        by_level = [(f"level {level}", value or 0) for level, value in enumerate(scores["specialisation_by_level"], 1)]
        affinity = [
            ("children", scores["affinity_child"] or 0),
            ("others of their level", scores["affinity_non_child"] or 0),
        ]
        adjacency, ids = self.result.adjacency, list(map(str, forest.ids))
        sizes = [f"{share:.1%}" for share in forest.subtree_weights()]
        if adjacency is None:
            adjacency = np.eye(len(forest))[
                [t if parent is None else parent for t, parent in enumerate(forest.parents)]
            ]
        charts: dict[str, dict[str, Any]] = {"specialisation": {"bars": by_level}, "affinity": {"bars": affinity}}
        return charts | super().charts() | {"adjacency": heat_map(adjacency, ids, ids, [sizes, sizes])}

    def figures(self) -> dict[str, "Figure"]:
        from itree.report.figures import forest_figure
        from itree.report.trend_figures import trend_figures

        forest, metadata, prevalence = self.result.forest, self.result.given.metadata, self.result.prevalence
        trends = trend_figures(forest, metadata, prevalence) if metadata and prevalence else {}
        return {"forest": forest_figure(forest)} | trends | super().figures()

    def table_rows(self) -> dict[str, Table]:
        header = ["id", "parent", "level", "weight", "npmi", "collapsed"]
        last = [] if self.result.forest.support is None else ["support", "edge_support"]
        last += ["name"] if any(self.result.forest.names) else []
        last += ["drafted_by"] if self.result.forest.drafted_by else []
        rows = [
            [*map(topic.get, header), " ".join(word for word, _ in topic["words"])]
            + [" ".join(topic[words]) for words in ("distinctive", "summary")]
            + [topic.get(name) for name in last]
            for topic in self._topics
        ]
        topics = [*header, "words", "distinctive", "summary", *last], rows
        paths = pyarrow.concat_tables(
            (pyarrow.table(path_columns(self.result.forest, block)) for block in self.result.weights),
            promote_options="default",
        )
        tables = {
            "topics": topics,
            "documents": (paths.column_names, [list(row.values()) for row in paths.to_pylist()]),
        }
        frames: dict[str, Any] = dict(zip(("prevalence", "differences"), self.result.prevalence or (), strict=False))
        for name, frame in (frames | self.result.sample_scores()).items():
            tables[name] = list(frame), frame.astype(object).where(frame.notna(), None).to_numpy().tolist()
        return tables | super().table_rows()

    def other_exports(self) -> dict[str, Callable[[Path], None]]:
        forest = self.result.forest
        return {"forest.graphml": partial(write_graphml, forest), "forest.dot": partial(write_dot, forest)}

    def _telling_words(self) -> list[dict[str, list[Any]]]:
        """For each subtree: the words that do most to set it apart, and its percentage of each one's uses."""
        forest, found = self.result.forest, []
        corpus = forest.weights @ forest.with_inherited_words()
        for own in forest.subtree_words():
            rest = (corpus - own).clip(min=1e-12)
            lift = own / own.sum() / (rest / rest.sum())
            ranked = np.argsort(-own * np.log(lift + 1e-12), kind="stable")[
                : min(_MOST_TELLING, _TELLING_IN_ALL // len(forest))
            ]
            kept = ranked[lift[ranked] >= TELLING_LIFT]
            uses = (100 * own[kept] / corpus[kept].clip(min=1e-12)).clip(max=100).round().astype(int).tolist()
            found.append({"telling": [shown(forest.vocabulary[word]) for word in kept.tolist()], "uses": uses})
        return found

    def html(self) -> str:
        return self._html(None)

    def write_into(self, run: Path) -> None:
        write_page(run / REPORT, self._html(run))

    def _html(self, run: Path | None) -> str:
        result, forest, coded = self.result, self.result.forest, self.result.sample_scores()
        given, prevalence = result.given, result.prevalence
        divisions = page_divisions(forest, given.metadata, prevalence) if given.metadata and prevalence else []
        # Pending edits are kept under it, so it changes with the forest and with nothing else.
        marks = [[*map(topic.get, ("id", "parent", "name", "words"))] for topic in self._topics]
        identity = fingerprint([str(marks), str(result.decisions or ""), str(self.result.run.metrics["documents"])])[
            :16
        ]
        documents, categories = PageDocuments(result, divisions, identity), {each.name for each in given.codebook}
        sizes = count_documents(forest, result.passage_weights).tolist()
        topics = [
            topic
            | telling
            | {"size": size, "isCategory": topic["name"] in categories}
            | {"documents": [each | {"number": documents.typical[each["doc"]]} for each in topic["documents"]]}
            for topic, size, telling in zip(self._topics, sizes, self._telling_words(), strict=True)
        ]
        data = {
            "identity": identity,
            "topics": topics,
            "documents": documents.for_page(run),
            "divisions": divisions,
            "parentsAreWeightless": bool(forest.inherited),
            "reasons": REASONS,
            "review": result.review["why"][:REVIEWED].reset_index().to_numpy().tolist(),
            "leastTypical": LEAST_TYPICAL,
            "canSplit": not given.no_texts and next(iter(given.documents)).counts is not None,
        }
        common = [] if forest.background is None else np.argsort(-forest.background, kind="stable")[:WORDS].tolist()
        return self.filled(
            "topics.html",
            data,
            assumed=prevalence.assumed if prevalence else {},
            has_doubt=result.doubt is not None,
            coded=coded["accuracy"].merge(coded["corrected_shares"]).to_dict("records") if coded else [],
            background=[shown(forest.vocabulary[word]) for word in common],
        )
