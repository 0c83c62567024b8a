"""`Comparison`, the Python interface of `itree compare`."""

import logging
import os
from functools import cache
from itertools import combinations
from pathlib import Path
from typing import TYPE_CHECKING, Any
from urllib.parse import quote

from itree.comparison.classes import ClassJudge
from itree.comparison.drawing import side_by_side
from itree.comparison.entries import Runs, open_runs
from itree.comparison.forests import ForestJudge
from itree.comparison.groups import find_wins, group_runs
from itree.comparison.verdict import verdict
from itree.data.documents import Documents, as_corpus
from itree.data.files import PathLike
from itree.data.treebank_reader import as_treebank
from itree.data.writing import write_csv, write_json
from itree.engines import TOPICS
from itree.errors import InputError
from itree.report.glossary import in_order, term
from itree.report.pages import Page, render, write_page
from itree.store.files import REPORT
from itree.store.outputs import protect_inputs

if TYPE_CHECKING:
    from pandas import DataFrame

_MOST_DRAWINGS = 15
_COSTS = ("seconds", "peak_megabytes")
_log = logging.getLogger(__name__)

FILES = "comparison.json", "comparison.csv", "comparison.html"


class Comparison(Page):
    """Compares topic runs on the `reference` documents, or word-class runs on their treebank and any `reference` trees.

    `runs` are folders, or a mapping from names to folders or `TopicForest`s. `summary` has what comparison.json holds.
    """

    def __init__(self, runs: Runs, reference: Documents | None = None) -> None:
        entries = open_runs(runs)
        if entries[0].learns == TOPICS and reference is None:
            raise InputError("topics are compared on documents; name held-out ones with --reference")
        read: Any = as_corpus if entries[0].learns == TOPICS else as_treebank
        data = None if reference is None else read(reference)
        judge = ForestJudge(entries, data) if entries[0].learns == TOPICS else ClassJudge(entries, data)  # type: ignore[arg-type]
        self._inputs = [] if data is None else data.files
        for warning in judge.warnings:
            _log.warning(warning)
        scores = {entry.name: judge.scores(entry.name) | entry.costs for entry in entries}
        self._items = cache(judge.items)
        self._matches = {pair: judge.match(*pair) for pair in combinations(scores, 2)}
        pairs = [self._describe(*pair) for pair in self._matches]
        groups = group_runs(entries, scores, pairs)
        names = dict.fromkeys(name for group in groups for name in group["scores"])
        aimed = {name for entry in entries for name in (*entry.trained_on, *entry.given)}
        judging = [name for name in in_order(list(names)) if term(name).better and name not in _COSTS]
        self._sections = {
            "Scores that no training aims at": [name for name in judging if name not in aimed],
            "Scores that some run aims at, or is given": [name for name in judging if name in aimed],
            "Shape and cost": [name for name in in_order(list(names)) if name not in judging],
        }
        self.score_names = [name for section in self._sections.values() for name in section]
        self.summary: dict[str, Any] = {
            "format": 1,
            "reference": judge.reference,
            "warnings": judge.warnings,
            "runs": scores,
            "groups": groups,
            "wins": find_wins(groups, self.score_names),
            "pairs": pairs,
            "ranking": judge.ranking(),
        }
        self._things = "topics" if entries[0].learns == TOPICS else "classes"
        self._folders = {entry.name: entry.folder for entry in entries}
        self.summary["verdict"] = verdict(self.summary, self._things)

    def _describe(self, first: str, second: str) -> dict[str, Any]:
        matching, more = self._matches[first, second]
        left, right = ([item["id"] for item in self._items(name)] for name in (first, second))
        counterparts = matching.counterparts()
        matches = [[left[a], right[b], round(float(s), 4)] for a, b, s in zip(*matching[:3], strict=True)]
        return {
            "first": first,
            "second": second,
            "matched": matching.share,
            "similarity": float(matching.similarity.mean()) if matches else None,
            **more,
            "matches": matches,
            "only_first": [key for key, like in zip(left, counterparts[0], strict=True) if like is None],
            "only_second": [key for key, like in zip(right, counterparts[1], strict=True) if like is None],
        }

    def _table(self) -> tuple[list[str], list[list[Any]]]:
        runs, names = self.summary["runs"], [name for name in self.score_names if name != "stability"]
        rows = [
            [run, group["name"], group["engine"], *map(runs[run].get, names)]
            for group in self.summary["groups"]
            for run in group["runs"]
        ]
        return ["run", "group", "engine", *names], rows

    def table(self) -> "DataFrame":
        """A row of scores for each run."""
        from pandas import DataFrame

        header, rows = self._table()
        return DataFrame(rows, columns=header)

    def html(self) -> str:
        return self._html(None)

    def write(self, path: PathLike) -> None:
        """Write the page. It links to the runs' own pages, as they lie from here."""
        write_page(Path(path), self._html(Path(path).parent))

    def _page_of(self, run: str, start: Path | None) -> str | None:
        folder = self._folders[run]
        if start is None or folder is None:
            return None
        page = folder.resolve() / REPORT
        if page.anchor != start.resolve().anchor:  # another drive
            return page.as_uri()
        return quote(Path(os.path.relpath(page, start.resolve())).as_posix())

    def _html(self, folder: Path | None) -> str:
        leaders, pairs = {group["name"] for group in self.summary["groups"]}, self.summary["pairs"]
        drawn = sorted(self._matches, key=lambda pair: not leaders.issuperset(pair))[:_MOST_DRAWINGS]
        drawings = [
            {"first": a, "second": b} | side_by_side(self._items(a), self._items(b), *self._matches[a, b])
            for a, b in drawn
        ]
        pair_names = [name for pair in pairs[:1] for name, value in pair.items() if not isinstance(value, str | list)]
        return render(
            "comparison.html",
            summary=self.summary,
            sections=self._sections,
            pair_names=pair_names,
            drawings=drawings,
            things=self._things,
            pages={run: self._page_of(run, folder) for run in self._folders},
        )

    def export(self, folder: PathLike) -> None:
        """Write comparison.json, comparison.csv and comparison.html."""
        summary, table, page = paths = [Path(folder) / name for name in FILES]
        protect_inputs(paths, self._inputs)
        write_json(summary, self.summary)
        write_csv(table, *self._table())
        self.write(page)
