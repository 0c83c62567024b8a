"""A run as an Excel workbook to hand over, and the changes and codes that come back in it."""

import io
import logging
import tempfile
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import xlsxwriter
from xlsxwriter.exceptions import FileCreateError

from itree.data import table_files
from itree.data.files import as_paths
from itree.data.tables import fold
from itree.data.writing import writing
from itree.errors import InputError, check_number
from itree.store.manifest import fingerprint
from itree.topics.documents.blocks import DocumentBlock, with_rows
from itree.topics.documents.weights import REASONS, count_documents, path_columns
from itree.topics.forest.topic_forest import TopicForest, spelled, walk
from itree.topics.result import TopicResult
from itree.topics.statistics.coding import NO_TOPIC, Coding
from itree.topics.steering.edits import ROOT, Edits, edited

SAMPLE_SIZE, NONE = 200, "none"
_MOST_ROWS, _MOST_CHARACTERS = 1_048_575, 32_000  # Excel's limits
_EXAMPLES, _EXAMPLE_LENGTH = 3, 400
_MERGE, _OLD_NAME, _MARK = "merge into", "name before", "Run"
_HELP = [
    (
        "Topics",
        "Change a topic's name; its parent, by id, or none for a root; or give the id of a topic to merge it into.",
    ),
    ("Documents", "Each document's main topic. Nothing here is read back."),
    (
        "Sample",
        f"Random documents. Code each with a topic's name, an id as in #4, or {NONE}. Go from the top, without gaps.",
    ),
    ("Then", "itree edit RUN THIS_FILE -o NEW_RUN"),
]
_log = logging.getLogger(__name__)


def _mark(result: TopicResult) -> str:
    """Tells the run that a workbook is of. Its names may have changed since."""
    forest = result.forest
    parts = np.array(forest.ids), np.array(forest.parents, float), forest.weights.round(6), list(forest.vocabulary)
    return f"run-{fingerprint(*parts)[:16]}"


def write_workbook(path: Path, result: TopicResult, sample_size: int = SAMPLE_SIZE) -> None:
    check_number("sample_size", sample_size, 1, _MOST_ROWS, whole=True)
    if path.suffix.lower() != ".xlsx":
        raise InputError(f"{path}: not the name of a workbook; end it in .xlsx")
    if path.exists():
        raise InputError(f"{path}: exists, and may hold names and codes; move it, or choose another name")
    if (documents := sum(len(block.ids) for block in result.weights)) > _MOST_ROWS:
        _log.warning(f"A sheet holds only the first {_MOST_ROWS:,} of {documents:,} documents; doc_paths.csv has all.")
    with _new_workbook(path) as book:
        examples = dict.fromkeys((f"example {number + 1}" for number in range(_EXAMPLES)), 60)
        widths = {"topic": 7, "name": 28, "parent": 8, _MERGE: 12, "path": 45, "documents": 12, "share": 8, "words": 50}
        _add_sheet(
            book,
            "Topics",
            widths | {"drafted by": 12, _OLD_NAME: 12} | examples,
            _topic_rows(result),
            ("name", "parent", _MERGE),
        )
        widths = {"doc": 12, "topic": 7, "path": 45, "weight": 8, "text": 100}
        own = list(dict.fromkeys(name for block in result.given.documents for name in block.columns))
        widths |= {f"{name} (yours)" if fold(name) in widths else name: 14 for name in own}
        _add_sheet(book, "Documents", widths, _document_rows(result, own))
        _add_sheet(
            book, "Sample", {"doc": 12, "code": 28, "text": 120}, _sample_rows(result, sample_size), ("code",), "text"
        )
        _add_sheet(book, "Help", {"sheet": 12, "use": 120}, [*_HELP, (_MARK, _mark(result))])


@contextmanager
def _new_workbook(path: Path) -> Iterator[Any]:
    """Its rows wait in temporary files, which are removed however it ends."""
    with writing(path, "wb") as file, tempfile.TemporaryDirectory() as scratch:
        yield (book := xlsxwriter.Workbook(content := io.BytesIO(), {"constant_memory": True, "tmpdir": scratch}))
        try:
            book.close()
        except FileCreateError as error:
            raise error.args[0] from None
        file.write(content.getbuffer())


def _add_sheet(
    book: Any,
    title: str,
    widths: dict[str, int],
    rows: Iterable[Sequence[Any]],
    editable: Sequence[str] = (),
    wrapped: str | None = None,
) -> None:
    """Text is written as text, never as a formula, a link or a number. What is typed into `editable` stays text too."""
    sheet, bold = book.add_worksheet(title), book.add_format({"bold": True, "bottom": 1})
    styles: dict[str | None, dict[str, Any]] = {"share": {"num_format": "0.0%"}, wrapped: {"text_wrap": True}}
    styles |= {name: {"num_format": "@", "bg_color": "#FFF8DC"} for name in editable}
    formats = [book.add_format({"valign": "top"} | styles.get(name, {})) for name in widths]
    for column, (name, width) in enumerate(widths.items()):
        sheet.set_column(column, column, width)
        sheet.write_string(0, column, name, bold)
    last = 0
    for last, row in zip(range(1, _MOST_ROWS + 1), rows, strict=False):
        for column, cell in enumerate(row):
            if isinstance(cell, str) and cell:
                text = cell[:_MOST_CHARACTERS].encode(errors="replace").decode()
                # The library would take a text between these tags for its own markup.
                sheet.write_string(last, column, f"{text} " if text.endswith("</r>") else text, formats[column])
            else:
                sheet.write(last, column, cell, formats[column])
    sheet.freeze_panes(1, 0)
    sheet.autofilter(0, 0, last, len(widths) - 1)


def _topic_rows(result: TopicResult) -> Iterator[list[Any]]:
    forest, paths = result.forest, dict[int | None, list[str]]({None: []})
    documents, shares = count_documents(forest, result.passage_weights).tolist(), forest.subtree_weights().tolist()
    for topic in walk(forest.parents):
        key, parent = forest.ids[topic], forest.parents[topic]
        paths[topic] = [*paths[parent], forest.label(topic)]
        typical = [each["text"][:_EXAMPLE_LENGTH] for each in result.findings.topics[topic]["documents"][:_EXAMPLES]]
        yield [
            *(key, forest.names[topic], None if parent is None else forest.ids[parent], None),
            *(" > ".join(paths[topic]), documents[topic], shares[topic], spelled(forest.summary(topic))),
            *(forest.drafted_by.get(key), forest.names[topic], *typical),
        ]


def _document_rows(result: TopicResult, columns: list[str]) -> Iterator[list[Any]]:
    for block, weighed in zip(result.given.documents, result.weights, strict=True):
        paths = path_columns(result.forest, weighed)
        topics, weights = paths["topic"].to_pylist(), paths["weight"].to_pylist()
        for at, key in enumerate(block.ids):
            own = [block.columns[name][at] if name in block.columns else None for name in columns]
            yield [
                key,
                topics[at],
                paths["words"][at] or f"({REASONS[weighed.reasons[at]]})",
                weights[at],
                _text(result, block, at),
                *own,
            ]


def _text(result: TopicResult, block: DocumentBlock, at: int) -> str:
    if result.given.no_texts:
        return ""
    return block.texts[at] if block.texts else block.opening(at, result.forest.vocabulary, _MOST_CHARACTERS)


def _sample_rows(result: TopicResult, size: int) -> list[list[Any]]:
    """In random order, so that any first part is a random sample too. The model's choice is not shown."""
    forest, coding = result.forest, result.coding
    is_empty = np.concatenate([block.empty for block in result.weights])
    # Once coding has begun, the sample stays that of those documents, or it would no longer be random.
    order = np.random.default_rng(0).permutation(int(coding.coded_among) if coding else len(is_empty))
    codes = dict[int, Any]()
    if coding:
        keys = [*(f"#{key}" for key in forest.ids), NONE]
        codes = {int(row): keys[topic] for row, topic in zip(coding.coded_documents, coding.coded_topics, strict=True)}
    chosen = list(dict.fromkeys([*order[~is_empty[order]][:size].tolist(), *codes]))
    rows, wanted = {}, set(chosen)
    for block, span in with_rows(result.given.documents):
        for row in wanted.intersection(range(span.start, span.stop)):
            rows[row] = [block.ids[row - span.start], codes.get(row), _text(result, block, row - span.start)]
    return [rows[row] for row in chosen]


def with_workbook(result: TopicResult, path: Path) -> TopicResult:
    """With the changes and codes that were entered in the run's workbook."""
    edits, coding = _read_workbook(path, result)
    try:
        return edited(replace(result, coding=coding), edits)
    except InputError as error:
        raise InputError(f"{path}: {error}") from None


def _read_workbook(path: Path, result: TopicResult) -> tuple[Edits, Coding | None]:
    """A row that was deleted changes nothing."""
    sheets, forest = table_files.read_sheets(as_paths(path)[0], ("Topics", "Sample", "Help")), result.forest
    marks = [cell for row in sheets.get("Help", []) for cell in row if cell.startswith("run-")]
    if marks and marks != [_mark(result)]:
        raise InputError(f"{path}: the workbook of another run; give the run that it was written from")
    rows = list(_rows(path, sheets, "Topics", ("topic", "name", "parent", _MERGE, _OLD_NAME)))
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

    move, heir = dict[int, int | str](), dict[int, int]()
    for place, (key, _, parent, into, _) in rows:
        topic, above = find(key, place), None if fold(parent) in ("", NONE, ROOT) else find(parent, place)
        if into and find(into, place) != topic:
            heir[topic] = find(into, place)
        elif above != forest.parents[topic]:
            move[forest.ids[topic]] = ROOT if above is None else forest.ids[above]
    renamed = {forest.ids[at]: name or "" for at, name in enumerate(names) if name != forest.names[at]}
    edits = Edits.checked(forest, {"name": renamed, "move": move, "merge": _merges(path, forest, heir)})
    if "Sample" not in sheets:
        _log.warning(f"{path} has no sheet Sample, so no codes are read.")
    codes = _rows(path, sheets, "Sample", ("doc", "code")) if "Sample" in sheets else ()
    return edits, _coding([(place, key, code) for place, (key, code) in codes if code], result, find)


def _rows(
    path: Path, sheets: dict[str, list[list[str]]], title: str, columns: Sequence[str]
) -> Iterator[tuple[str, list[str]]]:
    """Each row's place, for messages, and these of its cells. The header may have moved down, and columns about."""
    rows = sheets.get(title, [])
    start = next((at for at, row in enumerate(rows) if set(map(fold, columns)) <= set(map(fold, row))), None)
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
    raise InputError(f"{place}: no topic has the id or name {text!r}; use one from the sheet Topics, or {NONE}")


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
    wanted, rows_of, total = {key for _, key, _ in codes}, dict[str, list[int]](), 0
    for block, span in with_rows(result.given.documents):
        total = span.stop
        for row, key in enumerate(block.ids, span.start):
            if key.strip() in wanted:
                rows_of.setdefault(key.strip(), []).append(row)
    topics = dict[int, int]()
    for place, key, code in codes:
        if len(rows_of.get(key, [])) != 1 or rows_of[key][0] in topics:
            raise InputError(f"{place}: {key!r} is not the id of one document, or is coded twice; restore the sample")
        topics[rows_of[key][0]] = NO_TOPIC if fold(code) == NONE else find(code, place, ids_first=False)
    if old := result.coding:
        topics = dict(zip(old.coded_documents.tolist(), old.coded_topics.tolist(), strict=True)) | topics
        total = max(int(old.coded_among), max(topics) + 1)
    rows = sorted(topics)
    return Coding(np.array(rows), np.array([topics[row] for row in rows]), np.array(total))
