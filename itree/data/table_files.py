"""Reads CSV and TSV, Excel, Parquet, JSON and RIS as blocks of rows."""

import csv
import json
import logging
import re
import zipfile
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from itertools import chain, count, islice
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

from itree.data.corpus import BLOCK, MAX_DOCUMENTS, Tokenized, batched, numbered
from itree.data.files import MAX_LINE_LENGTH, read_whole, suffix
from itree.data.tables import Columns, Table, distinct_names, find_column, has_usual_name, header_row
from itree.errors import InputError, import_extra

SAMPLE_ROWS = 200
MAX_JSON_LENGTH = 1_000_000_000
NO_VALUE = "\0"  # stands for a cell whose value the workbook lacks
SEPARATORS = "\t;,|"
_NO_SEPARATOR = "\0"  # which no line holds
_SEPARATOR_NAMES = {"tab": "\t", "\\t": "\t", "none": _NO_SEPARATOR, "": _NO_SEPARATOR}
# Where Twitter keeps the whole of a `text` that it cuts.
_WHOLE_TWEET = [
    f"{tweet}{field}"
    for tweet in ("retweeted_status.", "")
    for field in ("extended_tweet.full_text", "full_text", "text")
]
_log = logging.getLogger(__name__)

Row = tuple[int, list[str]]  # the line that a row starts on, and its cells


@dataclass(frozen=True)
class Dialect:
    """What the user said of a table's layout."""

    columns: Columns
    quote_char: str
    header: bool | None
    separator: str | None
    sheet: str | None

    def __post_init__(self) -> None:
        if len(self.quote_char) > 1 or self.quote_char in set(f"{SEPARATORS}\r\n"):
            raise InputError(
                f"--quote-char is {self.quote_char!r}; give one character that is no separator, or '' for none"
            )
        if self.separator not in (None, *_SEPARATOR_NAMES) and not re.fullmatch(r"[^\w\r\n\"']", self.separator or ""):
            raise InputError(f"--separator is {self.separator!r}; give one punctuation mark, tab or none")


def read_delimited(path: Path, lines: Iterator[str], dialect: Dialect, notes: list[str]) -> Iterator[Table]:
    start = list(islice(lines, 5 * SAMPLE_ROWS))
    separator = _SEPARATOR_NAMES.get(dialect.separator, dialect.separator)  # type: ignore[arg-type]
    if start and (told := re.fullmatch(r'"?sep=(.)"?\1*', start[0], re.IGNORECASE)):
        start[0], separator = "", separator or told[1]
    separator = separator or find_separator(path, start, dialect.quote_char)
    if not separator:
        separator = "\t" if suffix(path) == ".tsv" else _NO_SEPARATOR
        notes.append("one column, by --separator none")
    return _as_tables(
        path, _rows(path, chain(start, lines), separator, dialect.quote_char, True), dialect, notes, separator
    )


def _rows(path: Path, lines: Iterable[str], separator: str, quote_char: str, strict: bool) -> Iterator[Row]:
    """The rows that have a filled cell."""
    csv.field_size_limit(max(csv.field_size_limit(), MAX_LINE_LENGTH))
    quoting: Any = csv.QUOTE_MINIMAL if quote_char else csv.QUOTE_NONE
    options = {"quotechar": quote_char or None, "quoting": quoting, "skipinitialspace": separator != " "}
    reader, line, warned = (
        csv.reader((f"{each}\n" for each in lines), delimiter=separator, strict=strict, **options),
        1,
        False,
    )
    try:
        for cells in reader:
            if strict and reader.line_num > line and _swallows_rows(cells, separator):
                if separator == "\t":
                    raise csv.Error("it takes in the rows below")
                if not warned:
                    _log.warning(
                        f"{path}:{line}: a quoted cell runs on to line {reader.line_num}, over lines that look like "
                        "rows; if its quotes are only text, give --quote-char ''."
                    )
                warned = True
            if any(map(str.strip, cells)):
                yield line, cells
            line = reader.line_num + 1
    except csv.Error as error:
        raise InputError(
            f"{path}:{line}: a quote is not closed where its cell ends ({error}); "
            "name the file's quote with --quote-char, or give --quote-char '' if it has none"
        ) from None


def _swallows_rows(cells: list[str], separator: str) -> bool:
    """Whether each further line of some cell has the separators of a row. In running text a space follows those,
    unless they mark thousands.
    """
    thousands = r"|(?<=\d,)\d{3}\b[ .]" if separator == "," else ""
    tight = re.compile(f"{re.escape(separator)}(?! {thousands})")
    further = ([line for line in cell.split("\n")[1:] if line] for cell in cells)
    return any(
        lines and all(len(tight.findall(line)) >= max(at, 1) for line in lines) for at, lines in enumerate(further)
    )


def _usual_width(rows: Sequence[Row]) -> int:
    widths = Counter(len(cells) for _, cells in rows)
    return max(widths, key=lambda width: (widths[width], width), default=1)


def find_separator(path: Path, lines: list[str], quote_char: str, least: float = 0.5) -> str | None:
    """The one that gives most rows the same width, if that holds for this share of them."""
    filled = [line for line in lines if line.strip()]

    def regularity(separator: str) -> float:
        rows = list(islice(_rows(path, lines, separator, quote_char, strict=False), SAMPLE_ROWS))
        if (width := _usual_width(rows)) == 1:
            return least * (least < 1 and bool(rows) and len(rows[0][1]) > 1 and has_usual_name(rows[0][1]))
        # In running text a comma comes before a space. So it may in a typed table, after names or one-word cells.
        if all(line.count(separator) == line.count(f"{separator} ") for line in filled):
            named = len(rows[0][1]) > 1 and has_usual_name(rows[0][1])
            if not named and (len(rows[0][1]) == 1 or any(" " in cells[0].strip() for _, cells in rows)):
                return 0.0
        return sum(len(cells) == width for _, cells in rows) / len(rows)

    scores = {separator: regularity(separator) for separator in SEPARATORS}
    return max(scores, key=scores.__getitem__) if max(scores.values()) >= least else None


def _as_tables(path: Path, rows: Iterator[Row], dialect: Dialect, notes: list[str], separator: str) -> Iterator[Table]:
    start = list(islice(rows, SAMPLE_ROWS))
    is_wider = len(start) > 1 and all(len(row) == len(start[0][1]) + 1 and " " not in row[0] for _, row in start[1:])
    is_named = is_wider and len({cells[0] for _, cells in start}) == len(start)
    if is_named and (len(start[0][1]) > 1 or has_usual_name(start[0][1])):
        start[0][1].insert(0, "")  # R gives its row names no header
    at = header_row(path, [cells for _, cells in start], dialect.columns, dialect.header)
    notes.append("no header" if at is None else f"a header on line {start[at][0]}")
    header, start = (None, start) if at is None else (start[at][1], start[at + 1 :])
    if header and (further := _further_header_rows(path, header, start[:2], bool(dialect.header))):
        notes.append("a survey's further header rows left out")
        del start[:further]
    names = distinct_names(header) if header else numbered(_usual_width(start))

    def filled(line: int, cells: list[str]) -> list[str]:
        if any(map(str.strip, cells[len(names) :])):
            quote = "'" if any(cell.startswith("'") for cell in cells) and dialect.quote_char != "'" else None
            remedy = f'if cells are quoted with {quote}, give --quote-char "{quote}"' if quote else "quote such cells"
            raise InputError(
                f"{path}:{line}: {len(cells)} cells, not {len(names)}, so a cell holds {separator!r}; {remedy}"
            )
        return (cells + [""] * len(names))[: len(names)]

    def body() -> Iterator[list[str]]:
        for line, cells in chain(start, rows):
            if cells == header and len(names) > 1:
                notes.append("repeats of the header left out")
            else:
                yield cells if len(cells) == len(names) else filled(line, cells)

    for block in batched(body(), lambda cells: sum(map(len, cells))):
        yield dict(zip(names, map(list, zip(*block, strict=True)), strict=True))


def _further_header_rows(path: Path, header: list[str], rows: list[Row], is_told: bool) -> int:
    """Qualtrics gives each column its name, then its question, then its import id. Users may delete either.

    SurveyMonkey gives each its question, and then the kind of answer.
    """
    for number, (_, cells) in enumerate(rows, 1):
        if any(cell.startswith('{"ImportId"') for cell in cells):
            return number
    for line, cells in rows[:1]:
        below = dict(zip(header, cells, strict=False))
        if below.get("StartDate") == "Start Date" or "Open-Ended Response" in cells:
            return 1
        asks = any(re.fullmatch(r"Q\d\S*", name) and re.search(r"[?？:]|\w - \w", cell) for name, cell in below.items())
        if not is_told and (asks or below.get("ResponseId") == "Response ID"):
            raise InputError(
                f"{path}:{line}: this row may hold a survey's questions; delete it, or give --header to keep it"
            )
    return 0


def as_text(value: Any) -> str:
    """A cell of any type. A list is tokens. Half a surrogate pair, as in cut-off tweets, cannot be written."""
    if isinstance(value, str):
        return value if value.isascii() or isinstance(value, Tokenized) else value.encode(errors="replace").decode()
    if isinstance(value, list):
        return Tokenized.of(map(as_text, value), final=False)
    if isinstance(value, float):
        return "" if value != value else str(int(value)) if value.is_integer() else str(value)
    return "" if value is None else as_text(value.decode(errors="replace") if isinstance(value, bytes) else str(value))


@contextmanager
def _opened_workbook(path: Path, remedy: str) -> Iterator[Any]:
    from python_calamine import CalamineError, CalamineWorkbook

    try:
        yield CalamineWorkbook.from_filelike(read_whole(path))
    except CalamineError as error:
        raise InputError(f"{path}: not a whole workbook ({error}); {remedy}") from None


def _sheet(book: Any, name: str, path: Path) -> Any:
    return book.get_sheet_by_name(name, load_merged_cells=suffix(path) != ".ods")  # calamine finds none there


def _cells(sheet: Any) -> list[list[str]]:
    """A cell that is merged down several rows holds for each of them that has anything else."""
    rows = [list(map(as_text, row)) for row in sheet.to_python(skip_empty_area=False)]
    has_own = list(map(any, rows))
    for (top, column), (bottom, _) in sheet.merged_cell_ranges or []:
        for row in range(top + 1, min(bottom + 1, len(rows))):
            if has_own[row] and column < len(rows[row]):
                rows[row][column] = rows[top][column]
    return rows


def read_sheets(path: Path, titles: Sequence[str]) -> dict[str, list[list[str]]]:
    """Every row of those of these sheets that it has."""
    with _opened_workbook(path, "save it again as .xlsx") as book:
        names = {
            title: name for title in titles for name in book.sheet_names if name.strip().casefold() == title.casefold()
        }
        found = {title: _cells(_sheet(book, name, path)) for title, name in names.items()}
        numbers = {title: book.sheet_names.index(name) for title, name in names.items()}
    for title, rows in found.items():
        for row, column in _cells_with_no_value(path, numbers[title]):
            if row < len(rows) and column < len(rows[row]):
                rows[row][column] = NO_VALUE
    return found


def _cells_with_no_value(path: Path, sheet: int) -> Iterator[tuple[int, int]]:
    """Errors such as #N/A, and formulas that were never worked out. calamine gives both as blank cells."""
    if suffix(path) not in (".xlsx", ".xlsm"):
        return
    with zipfile.ZipFile(read_whole(path)) as book, suppress(KeyError):  # sheets that are not named as Excel names them
        cells = ElementTree.fromstring(book.read(f"xl/worksheets/sheet{sheet + 1}.xml")).iterfind(".//{*}c")
        for cell in cells:
            is_unworked = cell.find("{*}f") is not None and cell.get("t") != "str" and not cell.findtext("{*}v")
            if (cell.get("t") == "e" or is_unworked) and (place := re.fullmatch(r"([A-Z])(\d+)", cell.get("r", ""))):
                yield int(place[2]) - 1, ord(place[1]) - ord("A")


def read_workbook(path: Path, dialect: Dialect, notes: list[str]) -> Iterator[Table]:
    """The sheet that was named, or the first visible one that has anything on it, if none is longer."""
    from python_calamine import SheetVisibleEnum

    with _opened_workbook(path, "save it again, or save the documents as CSV") as book:
        names = [each.name for each in book.sheets_metadata if each.visible == SheetVisibleEnum.Visible]
        if dialect.sheet is not None:
            names = [find_column(path, book.sheet_names, dialect.sheet, "--sheet", "sheet")]
        sheets = [sheet for name in names if (sheet := _sheet(book, name, path)).total_height or sheet.width]
    if len(sheets) > 1:
        if (longest := max(sheets, key=lambda sheet: sheet.height)) is not sheets[0]:
            raise InputError(
                f"{path}: the sheet {sheets[0].name!r} is first, but {longest.name!r} is longer; name one with --sheet"
            )
        _log.warning(f"{path}: only the sheet {sheets[0].name!r} is read; name another with --sheet.")
    rows = (row for sheet in sheets[:1] for row in enumerate(_cells(sheet), 1))
    return _as_tables(path, (row for row in rows if any(map(str.strip, row[1]))), dialect, notes, "")


def read_parquet(path: Path) -> Iterator[Table]:
    """The index of a pandas frame becomes the unnamed column. It is stored as a column, or as a range."""
    import pyarrow.parquet

    try:
        is_plain = path.is_file() and suffix(path) == path.suffix.lower()
        with pyarrow.parquet.ParquetFile(path if is_plain else read_whole(path)) as file:
            if (rows := file.metadata.num_rows) > MAX_DOCUMENTS:
                raise InputError(f"{path}: {rows:,} rows pass the limit of {MAX_DOCUMENTS:,}; split it")
            index = next(iter((file.schema_arrow.pandas_metadata or {}).get("index_columns", [])), None)
            numbers = count(index["start"], index["step"]) if isinstance(index, dict) else None
            for batch in file.iter_batches(BLOCK // 5):
                table = _as_table(batch.to_pylist())
                ids = list(map(str, islice(numbers, len(batch)))) if numbers else table.get(index or "")
                yield ({"": ids} if ids else {}) | {n: c for n, c in table.items() if not n.startswith("__index_level")}
    except (pyarrow.ArrowException, OSError) as error:
        if getattr(error, "errno", None):  # pyarrow reports a damaged page as an OSError with no number
            raise
        raise InputError(f"{path}: not a whole Parquet file ({str(error).splitlines()[0]}); write it again") from None


def read_records(path: Path, lines: Iterator[str], is_web_of_science: bool) -> Iterator[Table]:
    """RIS, or Web of Science's plain text. Columns have rispy's names for RIS, such as title, abstract and year."""
    rispy = import_extra("rispy", "documents", f"{path}: reading bibliographic records")
    kind, filled = rispy.WokParser if is_web_of_science else rispy.RisParser, list(filter(str.strip, lines))
    names = kind.DEFAULT_MAPPING | {"TI": "title", "PY": "year", "N2": "abstract"}
    # As lists, or all but the first of a repeated tag would be lost.
    parser = kind(mapping=names, list_tags=list(names), skip_unknown_tags=True)
    records = parser.parse_lines(iter(filled))
    if len(records) != sum(parser.parse_line(line)[0] == kind.START_TAG for line in filled):
        raise InputError(f"{path}: a record lacks its last line, ER, so the file is cut off; export it again")
    lists = {names[tag] for tag in kind.DEFAULT_LIST_TAGS}

    def joined(name: str, parts: list[str] | str) -> str:
        if isinstance(parts, str):
            return parts
        half = parts[: len(parts) // 2]  # some exports give the abstract twice, as AB and as N2
        return ("; " if name in lists else " ").join(half if parts == 2 * half else parts)

    return map(_as_table, batched(({name: joined(name, each[name]) for name in each} for each in records), len))


def read_json(path: Path, lines: Iterator[str]) -> Iterator[Table]:
    """JSON Lines, or one value that holds the records."""
    filled = ((number, line) for number, line in enumerate(lines, 1) if line.strip())
    start = list(islice(filled, 2))
    records: Iterable[Any]
    if len(start) == 2 and isinstance(_parsed(start[0][1]), dict):
        records = (_record(path, *each) for each in chain(start, filled))
    else:
        records = _records(path, list(chain(start, filled)))
    return map(_as_table, batched(records, lambda record: sum(len(v) for v in record.values() if isinstance(v, str))))


def _parsed(text: str) -> Any:
    """Numbers keep their spelling. A fault is returned."""
    try:
        return json.loads(text, parse_int=str, parse_float=str)
    except (ValueError, RecursionError) as error:
        return error


def _record(path: Path, number: int, line: str) -> dict[str, Any]:
    if not isinstance(record := _parsed(line), dict):
        raise InputError(f'{path}:{number}: no JSON object; write one a line, as in {{"text": "..."}}')
    return record


def _records(path: Path, lines: list[tuple[int, str]]) -> list[dict[str, Any]]:
    value = _parsed("\n".join(line for _, line in lines) or "[]")
    if isinstance(value, dict) and suffix(path) not in (".jsonl", ".ndjson"):
        value = _unwrapped(value)
    if isinstance(value, dict):
        return [value]
    if isinstance(value, list):
        return [each if isinstance(each, dict) else {"text": each} for each in value]
    line = lines[min(getattr(value, "lineno", 1), len(lines)) - 1][0]
    raise InputError(f'{path}:{line}: no JSON object or array of them; write one a line, as in {{"text": "..."}}')


def _unwrapped(value: dict[str, Any]) -> Any:
    """The records in what pandas writes, by columns, by index or split, and in an API's answer."""
    parts = list(value.values())
    if isinstance(value.get("columns"), list) and isinstance(rows := value.get("data"), list):
        names, index = list(map(str, value["columns"])), value.get("index")
        records = [dict(zip(names, row, strict=False)) if isinstance(row, list) else {"text": row} for row in rows]
        return (
            [{"": key} | each for key, each in zip(index, records, strict=False)]
            if isinstance(index, list)
            else records
        )
    lists = [part for part in parts if isinstance(part, list) and part and all(isinstance(each, dict) for each in part)]
    if len(lists) == 1:
        return lists[0]
    if parts and all(isinstance(part, dict) for part in parts):
        if has_usual_name(parts[0]) or (all(map(str.isdecimal, value)) and not all(map(str.isdecimal, parts[0]))):
            return [{"": key} | record for key, record in value.items()]
        return [{"": key} | {name: cells.get(key) for name, cells in value.items()} for key in parts[0]]
    if parts and all(isinstance(part, list) and len(part) == len(parts[0]) for part in parts):
        return [dict(zip(value, row, strict=True)) for row in zip(*parts, strict=True)]
    if len(parts) > 1 and all(map(str.isdecimal, value)):
        return [{"": key, "text": text} for key, text in value.items()]
    return value


def _as_table(records: list[dict[str, Any]]) -> Table:
    flat = [dict(_flattened(record)) for record in records]
    for record in flat:
        if "created_at" in record and (whole := next(filter(None, map(record.get, _WHOLE_TWEET)), None)):
            record["text"] = whole
    names = {name: None for record in flat for name in record} or {"text": None}
    return {name: [as_text(record.get(name)) for record in flat] for name in names}


def _flattened(record: dict[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    """A nested value is named as in `user.name`. A list of objects is no text."""
    for name, value in record.items():
        if isinstance(value, dict):
            yield from _flattened(value, f"{prefix}{name}.")
        elif not (isinstance(value, list) and any(isinstance(each, dict | list) for each in value)):
            yield prefix + name, value
