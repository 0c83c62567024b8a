"""Reads documents from CSV, TSV and JSON Lines."""

import csv
import json
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from statistics import median
from typing import Any

from itree.data.corpus import Corpus, numbered
from itree.data.files import MAX_LINE_LENGTH, read_lines, suffix
from itree.errors import InputError

_USUAL_NAMES = {
    "text": ("text", "content", "body", "document", "article", "abstract", "review", "message"),
    "label": ("label", "category"),
    "id": ("id", "doc_id"),
}
_SAMPLE_ROWS = 200
_MOST_TITLE_ROWS = 10
_UNIT_SEPARATOR = "\x1f"

Row = tuple[int, list[str]]  # the line that a row starts on, and its cells


@dataclass(frozen=True)
class Columns:
    """Each a name, a position from 1, or None to go by the usual names."""

    text: str | int | None = None
    label: str | int | None = None
    id: str | int | None = None

    def names(self) -> set[str]:
        given = (self.text, self.label, self.id)
        return {_fold(column) for column in given if isinstance(column, str) and not column.isdecimal()}


def read_delimited(path: Path, columns: Columns, quote_char: str, header: bool | None, encoding: str) -> Corpus:
    if len(quote_char) > 1 or quote_char in set(",;|\t\r\n"):
        raise InputError(f"--quote-char is {quote_char!r}; give one character that is no separator, or '' for none")
    csv.field_size_limit(max(csv.field_size_limit(), MAX_LINE_LENGTH))
    separator = _separator(path, quote_char, encoding)
    rows = list(_rows(path, separator, quote_char, encoding, strict=True))
    at = _header_row(rows, columns, header)
    names, rows = (None, rows) if at is None else (rows[at][1], rows[at + 1 :])
    width = len(names) if names else _usual_width(rows)
    for line, cells in rows:
        if any(cell.strip() for cell in cells[width:]):
            quote = "'" if any(cell.startswith("'") for cell in cells) and quote_char != "'" else None
            remedy = f'if cells are quoted with {quote}, give --quote-char "{quote}"' if quote else "quote such cells"
            raise InputError(f"{path}:{line}: {len(cells)} cells, not {width}, so a cell holds {separator!r}; {remedy}")
    return _choose_columns(path, names, [(cells + [""] * width)[:width] for _, cells in rows], columns)


def read_json_lines(path: Path, columns: Columns, encoding: str) -> Corpus:
    records = []
    for number, line in enumerate(read_lines(path, encoding), 1):
        if not line.strip():
            continue
        try:
            record = json.loads(line, parse_int=str, parse_float=str)
        except (ValueError, RecursionError):
            record = None
        if not isinstance(record, dict):
            raise InputError(f'{path}:{number}: no JSON object; write one a line, as in {{"text": "..."}}')
        records.append(record)
    names = list({name: None for record in records for name in record})
    return _choose_columns(path, names, [[_as_text(record.get(name)) for name in names] for record in records], columns)


def _as_text(value: object) -> str:
    """A list is taken as tokens. Half a surrogate pair, which cut-off tweets hold, cannot be written out again."""
    text = " ".join(map(str, value)) if isinstance(value, list) else "" if value is None else str(value)
    return text.encode(errors="replace").decode()


def _fold(name: str) -> str:
    return name.strip().casefold()


def _rows(path: Path, separator: str, quote_char: str, encoding: str, strict: bool) -> Iterator[Row]:
    """The rows that have a filled cell."""
    lines = (f"{line}\n" for line in read_lines(path, encoding))
    quoting: Any = csv.QUOTE_MINIMAL if quote_char else csv.QUOTE_NONE
    reader = csv.reader(
        lines, delimiter=separator, quotechar=quote_char or None, quoting=quoting, strict=strict, skipinitialspace=True
    )
    line = 1
    try:
        for cells in reader:
            if strict and separator == "\t" and any("\t" in cell and "\n" in cell for cell in cells):
                raise csv.Error("it takes in the rows below")
            if any(cell.strip() for cell in cells):
                yield line, cells
            line = reader.line_num + 1
    except csv.Error as error:
        raise InputError(
            f"{path}:{line}: a quote is not closed where its cell ends ({error}); "
            "name the file's quote with --quote-char, or give --quote-char '' if it has none"
        ) from None


def _usual_width(rows: Sequence[Row]) -> int:
    widths = Counter(len(cells) for _, cells in rows)
    return max(widths, key=lambda width: (widths[width], width), default=1)


def _separator(path: Path, quote_char: str, encoding: str) -> str:
    """The one that gives most rows the same width. A table of one column gets one that its texts do not hold."""
    lines = list(islice(filter(str.strip, read_lines(path, encoding)), _SAMPLE_ROWS))

    def regularity(separator: str) -> float:
        rows = list(islice(_rows(path, separator, quote_char, encoding, strict=False), _SAMPLE_ROWS))
        width = _usual_width(rows)
        # In running text a comma comes before a space. So it may in a typed table, but then in the first line too.
        prose = all(line.count(separator) == line.count(f"{separator} ") for line in lines)
        if width == 1 or (prose and separator not in lines[0]):
            return 0.0
        return sum(len(cells) == width for _, cells in rows) / len(rows)

    scores = {separator: regularity(separator) for separator in "\t;,|"}
    best = max(scores, key=scores.__getitem__)
    usual = "\t" if suffix(path) == ".tsv" else ","
    return best if scores[best] >= 0.5 else usual if not lines or usual in lines[0] else _UNIT_SEPARATOR


def _header_row(rows: list[Row], columns: Columns, header: bool | None) -> int | None:
    """Where the header is: by its names, or by being short above long texts. Only a title may stand above it."""
    if header is False or not rows:
        return None
    top = [[_fold(cell) for cell in cells if cell.strip()] for _, cells in rows[:_MOST_TITLE_ROWS]]
    if columns.names():
        return next((at for at, cells in enumerate(top) if columns.names() & set(cells)), 0)
    first = next((at for at, cells in enumerate(top) if len(cells) > 1), 0)  # a title has one cell
    usual = {name for names in _USUAL_NAMES.values() for name in names}
    below = [cells for _, cells in rows[first + 1 : _SAMPLE_ROWS]]
    repeated = {_fold(cell) for cells in below for cell in cells}  # a label, such as "review", is no name
    short = max(len(cell.split()) for cell in top[first]) <= 3
    long_below = below and median(max(len(cell.split()) for cell in cells) for cells in below) >= 8
    if short and (usual & set(top[first]) - repeated or (long_below and not top[first][0].isdecimal())):
        return first
    return 0 if header else None


def _choose_columns(path: Path, names: list[str] | None, rows: list[list[str]], columns: Columns) -> Corpus:
    if not rows:
        return Corpus([], [])
    width, folded = len(rows[0]), [_fold(name) for name in names or []]

    def find(role: str, given: str | int | None) -> int | None:
        if given is None:
            return next((folded.index(name) for name in _USUAL_NAMES[role] if name in folded), None)
        if str(given).isdecimal() and 1 <= int(given) <= width:
            return int(given) - 1
        if folded.count(_fold(str(given))) == 1:
            return folded.index(_fold(str(given)))
        known = f"one of {', '.join(repr(name[:30]) for name in names)} or " if names else ""
        raise InputError(
            f"{path}: no single column {given!r}; give --{role}-column {known}a position from 1 to {width}"
        )

    text, label, key = find("text", columns.text), find("label", columns.label), find("id", columns.id)

    def words_in(column: int) -> int:
        return sum(len(row[column].split()) for row in rows)

    # A column named "document" or "article" may hold only file names or numbers.
    if text is None or (columns.text is None and folded[text] != "text" and words_in(text) <= len(rows)):
        others = [column for column in range(width) if column not in (label, key)]
        if not others:
            raise InputError(f"{path}: no column is left to hold the text; add one, or name it with --text-column")
        text = max(others, key=words_in)
    return Corpus(
        numbered(len(rows)) if key is None else [row[key].strip() for row in rows],
        [row[text] for row in rows],
        labels=None if label is None else [row[label].strip() for row in rows],
    )
