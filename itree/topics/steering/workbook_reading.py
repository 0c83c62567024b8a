"""The changes and codes that come back in a workbook."""

import logging
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from itree.data import table_files
from itree.data.files import as_paths
from itree.data.tables import fold
from itree.errors import InputError
from itree.topics.forest.topic_forest import TopicForest
from itree.topics.result import TopicResult
from itree.topics.statistics.coding import NO_TOPIC, Coding
from itree.topics.steering.editing import edited
from itree.topics.steering.edits import MODEL, ROOT, Edits, document_rows
from itree.topics.steering.workbook import CODES, GROUP, MERGE, NONE, OLD_CODES, OLD_NAME

_log = logging.getLogger(__name__)


def with_workbook(result: TopicResult, path: Path) -> TopicResult:
    """With the changes and codes that were entered in the run's workbook."""
    edits, coding = _read_workbook(path, result)
    try:
        return edited(replace(result, coding=coding), edits)
    except InputError as error:
        raise InputError(f"{path}: {error}") from None


def _read_workbook(path: Path, result: TopicResult) -> tuple[Edits, Coding | None]:
    """A row that was deleted changes nothing."""
    sheets, forest = (
        table_files.read_sheets(as_paths(path)[0], ("Topics", "Documents", "Sample", "Help")),
        result.forest,
    )
    marks = [cell for row in sheets.get("Help", []) for cell in row if cell.startswith("run-")]
    if marks and marks != [result.mark]:
        raise InputError(f"{path}: the workbook of another run; give the run that it was written from")
    rows = list(_rows(path, sheets, "Topics", ("topic", "name", "parent", MERGE, OLD_NAME)))
    names, place_of = list(forest.names), dict[str, str]()
    for place, (key, name, _, into, before) in rows:
        if not key or key not in map(str, forest.ids):
            raise InputError(f"{place}: no topic has the id {key!r}; keep the ids, and add no rows")
        if place_of.setdefault(key, place) != place:
            raise InputError(f"{place}: topic {key} has two rows; keep one")
        if name != before:  # the run may have got other names since
            if into and into != key:
                raise InputError(f"{place}: topic {key} is both named and merged; name the topic that it goes into")
            names[forest.ids.index(int(key))] = " ".join(name.split()) or None
    find = partial(_find_topic, forest, names)

    groups: dict[str, list[int]] = {}
    for _, (key, name) in _rows(path, sheets, "Topics", ("topic", GROUP), is_needed=False):
        if name:
            groups.setdefault(next((each for each in groups if fold(each) == fold(name)), name), []).append(int(key))
    move, heir = dict[int, int | str](), dict[int, int]()
    for place, (key, _, parent, into, _) in rows:
        topic, above = find(key, place), None if fold(parent) in ("", NONE, ROOT) else find(parent, place)
        if into and find(into, place) != topic:
            heir[topic] = find(into, place)
        elif above != forest.parents[topic]:
            move[forest.ids[topic]] = ROOT if above is None else forest.ids[above]
    renamed = {forest.ids[at]: name or "" for at, name in enumerate(names) if name != forest.names[at]}
    given = {"name": renamed, "move": move, "merge": _merges(path, forest, heir), "group": groups}
    try:
        edits = Edits.checked(result, given | {"code": _decisions(path, sheets, forest, find)})
    except InputError as error:
        raise InputError(str(error) if str(error).startswith(str(path)) else f"{path}: {error}") from None
    if "Sample" not in sheets:
        _log.warning(f"{path} has no sheet Sample, so no codes are read.")
    codes = _rows(path, sheets, "Sample", ("doc", "code")) if "Sample" in sheets else ()
    return edits, _coding([(place, key, code) for place, (key, code) in codes if code], result, find)


def _decisions(
    path: Path, sheets: dict[str, list[list[str]]], forest: TopicForest, find: Callable[..., int]
) -> dict[str, Any]:
    """Those that were changed. A cell that was cleared gives its document back to the model."""
    decisions: dict[str, Any] = {}
    for place, (key, codes, before) in _rows(path, sheets, "Documents", ("doc", CODES, OLD_CODES), is_needed=False):
        if codes != before:
            named = [] if fold(codes) == NONE else filter(None, map(str.strip, codes.split(";")))
            decisions[key] = [forest.ids[find(each, place, ids_first=False)] for each in named] if codes else MODEL
    return decisions


def _rows(
    path: Path, sheets: dict[str, list[list[str]]], title: str, columns: Sequence[str], is_needed: bool = True
) -> Iterator[tuple[str, list[str]]]:
    """Each row's place, for messages, and these of its cells. The header may have moved down, and columns about."""
    rows = sheets.get(title, [])
    start = next((at for at, row in enumerate(rows) if set(map(fold, columns)) <= set(map(fold, row))), None)
    if start is None and not is_needed and not any(fold(columns[1]) in map(fold, row) for row in rows[:20]):
        return
    if start is None:
        raise InputError(f"{path}: no sheet {title} with {', '.join(columns)}; use a file from itree report --workbook")
    places = [list(map(fold, rows[start])).index(fold(name)) for name in columns]
    for number, row in enumerate(rows[start + 1 :], start + 2):
        if any(row[at] == table_files.NO_VALUE for at in places):
            raise InputError(
                f"{path}, sheet {title}, row {number}: an error, or a formula with no value; type the value in"
            )
        if any(cells := [row[at].strip() for at in places]):
            yield f"{path}, sheet {title}, row {number}", cells


def _find_topic(forest: TopicForest, names: list[str | None], text: str, place: str, ids_first: bool = True) -> int:
    """Its row, from its id, its new name, or its label in the run. A name may be a number, but #4 is always an id."""
    ids, labels = list(map(str, forest.ids)), list(map(forest.label, range(len(forest))))
    for keys in ([f"#{key}" for key in ids], *((ids, names) if ids_first else (names, ids)), labels):
        rows = [row for row, key in enumerate(keys) if key and fold(key) == fold(text)]
        if len(rows) > 1:
            raise InputError(f"{place}: several topics are called {text!r}; give one's id, as in #{ids[rows[0]]}")
        if rows:
            return rows[0]
    raise InputError(f"{place}: no topic has the id or name {text!r}; use just one from the sheet Topics, or {NONE}")


def _merges(path: Path, forest: TopicForest, heir: dict[int, int]) -> list[list[int]]:
    groups: dict[int, list[int]] = {}
    for topic in heir:
        last, seen = topic, set()
        while last in heir:
            if last in seen:
                raise InputError(f"{path}: topic {forest.ids[last]} is merged into itself, by way of others; clear one")
            seen.add(last)
            last = heir[last]
        groups.setdefault(last, [forest.ids[last]]).append(forest.ids[topic])
    return list(groups.values())


def _coding(codes: list[tuple[str, str, str]], result: TopicResult, find: Callable[..., int]) -> Coding | None:
    """With the run's earlier codes, except where these replace them."""
    if not codes:
        return result.coding
    topics, total = dict[int, int](), result.run.metrics["documents"]
    rows = document_rows(result, [key for _, key, _ in codes], [f"{place}: " for place, _, _ in codes])
    for (place, key, code), row in zip(codes, rows, strict=True):
        if row in topics:
            raise InputError(f"{place}: {key!r} is coded twice; restore the sample")
        topics[row] = NO_TOPIC if fold(code) == NONE else find(code, place, ids_first=False)
    if old := result.coding:
        topics = dict(zip(old.coded_documents.tolist(), old.coded_topics.tolist(), strict=True)) | topics
        total = max(int(old.coded_among), max(topics) + 1)
    rows = sorted(topics)
    return Coding(np.array(rows), np.array([topics[row] for row in rows]), np.array(total))
