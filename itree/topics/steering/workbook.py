"""A run as an Excel workbook to hand over."""

import io
import logging
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import xlsxwriter
from xlsxwriter.exceptions import FileCreateError

from itree.data.tables import fold
from itree.data.writing import writing
from itree.errors import InputError, check_number
from itree.topics.documents.blocks import DocumentBlock, with_rows
from itree.topics.documents.review import REVIEWED
from itree.topics.documents.weights import REASONS, count_documents, path_columns
from itree.topics.forest.topic_forest import spelled, walk
from itree.topics.result import TopicResult

SAMPLE_SIZE, NONE = 200, "none"
_MOST_ROWS, _MOST_CHARACTERS = 1_048_575, 32_000  # Excel's limits
_EXAMPLES, _EXAMPLE_LENGTH = 3, 400
MERGE, OLD_NAME, GROUP, _MARK = "merge into", "name before", "new parent", "Run"
CODES, OLD_CODES, _LOOK = "your codes", "codes before", "look"
_MOST_ZEROS = 2_000_000  # cells of the sheet Codes; a larger one has blanks for them
_HELP = [
    (
        "Topics",
        "Change a topic's name; its parent, by id, or none for a root; or give the id of a topic to merge it into.",
    ),
    ("", f"To make a parent, type its name under {GROUP}, beside each of its children."),
    (
        "Documents",
        f"Under {CODES}, give topics' names or ids with ; between them, or {NONE}. The model learns from them.",
    ),
    ("", f"Sort by {_LOOK} for the documents that are most worth coding."),
    ("Codes", "Each document's codes, and each code's share of the documents. Nothing here is read back."),
    (
        "Sample",
        f"Random documents. Code each with a topic's name, an id as in #4, or {NONE}. Go from the top, without gaps.",
    ),
    ("Then", "itree edit RUN THIS_FILE -o NEW_RUN"),
]
_log = logging.getLogger(__name__)


def write_workbook(path: Path, result: TopicResult, sample_size: int = SAMPLE_SIZE) -> None:
    check_number("sample_size", sample_size, 1, _MOST_ROWS, whole=True)
    if path.suffix.lower() != ".xlsx":
        raise InputError(f"{path}: not the name of a workbook; end it in .xlsx")
    if path.exists():
        raise InputError(f"{path}: exists, and may hold names and codes; move it, or choose another name")
    if (documents := sum(len(block.ids) for block in result.weights)) > _MOST_ROWS:
        _log.warning(f"A sheet holds only the first {_MOST_ROWS:,} of {documents:,} documents; doc_paths.csv has all.")
    with _new_workbook(path) as book:
        widths = {"topic": 7, "name": 28, "parent": 8, MERGE: 12, GROUP: 14, "path": 45, "documents": 12, "share": 8}
        widths |= {"words": 50, "drafted by": 12, OLD_NAME: 12} | {f"example {at + 1}": 60 for at in range(_EXAMPLES)}
        _add_sheet(book, "Topics", widths, _topic_rows(result), ("name", "parent", MERGE, GROUP))
        widths = {
            "doc": 12,
            "topic": 7,
            "path": 45,
            "weight": 8,
            "text": 100,
            CODES: 28,
            _LOOK: 7,
            "why": 20,
            OLD_CODES: 12,
        }
        own = list(dict.fromkeys(name for block in result.given.documents for name in block.columns))
        taken = set(map(fold, widths))
        widths |= {f"{name} (yours)" if fold(name) in taken else name: 14 for name in own}
        _add_sheet(book, "Documents", widths, _document_rows(result, own), [CODES])
        labels = (f"{key} {label}" for key, label in result.code_shares[["topic", "label"]].to_numpy())
        _add_sheet(book, "Codes", {"doc": 20, "by": 8} | dict.fromkeys(labels, 14), _code_rows(result))
        _add_sheet(
            book, "Sample", {"doc": 12, "code": 28, "text": 120}, _sample_rows(result, sample_size), ["code"], "text"
        )
        _add_sheet(book, "Help", {"sheet": 12, "use": 120}, [*_HELP, (_MARK, result.mark)])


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
            *(key, forest.names[topic], None if parent is None else forest.ids[parent], None, None),
            *(" > ".join(paths[topic]), documents[topic], shares[topic], spelled(forest.summary(topic))),
            *(forest.drafted_by.get(key), forest.names[topic], *typical),
        ]


def _document_rows(result: TopicResult, columns: list[str]) -> Iterator[list[Any]]:
    forest, why = result.forest, result.review["why"][:REVIEWED]
    looks = {row: (turn, reason) for turn, (row, reason) in enumerate(why.items(), 1)}
    spelled = [
        name if name and forest.names.count(name) == 1 and ";" not in name and fold(name) != NONE else f"#{key}"
        for key, name in zip(forest.ids, forest.names, strict=True)
    ]
    codes = {row: "; ".join(spelled[topic] for topic in own) or NONE for row, own in result.decisions.items()}
    for (block, span), weighed in zip(with_rows(result.given.documents), result.weights, strict=True):
        paths = path_columns(forest, weighed)
        topics, weights = paths["topic"].to_pylist(), paths["weight"].to_pylist()
        for at, row in enumerate(range(span.start, span.stop)):
            path = paths["words"][at] or f"({REASONS[weighed.reasons[at]]})"
            yield [
                *(block.ids[at], topics[at], path, weights[at], _text(result, block, at)),
                *(codes.get(row), *looks.get(row, (None, None)), codes.get(row)),
                *(block.columns[name][at] if name in block.columns else None for name in columns),
            ]


def _code_rows(result: TopicResult) -> Iterator[list[Any]]:
    zero = 0 if result.run.metrics["documents"] * len(result.forest) <= _MOST_ZEROS else None
    yield ["share of documents", None, *result.code_shares["share"]]
    for ids, by_person, codes in result.decided.codes():
        for key, is_users, own in zip(ids, by_person, codes.tolist(), strict=True):
            yield [key, "user" if is_users else "model", *(1 if code else zero for code in own)]


def _text(result: TopicResult, block: DocumentBlock, at: int) -> str:
    if result.given.no_texts:
        return ""
    return block.texts[at] if block.texts else block.opening(at, result.forest.vocabulary, _MOST_CHARACTERS)


def _sample_rows(result: TopicResult, size: int) -> list[list[Any]]:
    """In random order, so that any first part is a random sample too. The model's choice is not shown."""
    forest, coding = result.forest, result.coding
    is_empty = np.concatenate([block.by_document(forest.weights).empty for block in result.model_weights])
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
