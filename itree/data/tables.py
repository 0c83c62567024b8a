"""From a table's rows, in any format, to documents: which row is the header, and which column is what."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

from itree.data.corpus import Corpus, numbered
from itree.errors import InputError

Table = dict[str, list[str]]  # a block of rows, by column
Column = str | int | None
TextColumns = Column | Sequence[str | int]

USUAL_NAMES = {
    "text": (
        "text",
        "content",
        "body",
        "document",
        "article",
        "abstract",
        "review",
        "message",
        "ab",
        "full_text",
        "abstract note",
    ),
    "label": ("label", "category"),
    "id": ("id", "doc_id", "doc"),
}
_MOST_TITLE_ROWS = 10
_NAME_WORDS, _SENTENCE_WORDS = 3, 8  # a name has at most the first, and a cell with the second is running text
_RUNNING_TEXT = 4  # words a cell
_WORD = re.compile(r"[\u2e80-\u9fff]{2}|(?<!\S)[^\s\d]+(?!\S)")
_VALUE = re.compile(r"\S*\d\S*( \S+){0,2}")  # a number, a date or a code


@dataclass(frozen=True)
class Columns:
    """Each a name, a position from 1, or None to go by the usual names."""

    text: TextColumns = None
    label: Column = None
    id: Column = None

    def texts(self) -> list[str | int]:
        return [] if self.text is None else [self.text] if isinstance(self.text, str | int) else list(self.text)

    def names(self) -> set[str]:
        given = (*self.texts(), self.label, self.id)
        return {fold(column) for column in given if isinstance(column, str) and not column.isdecimal()}


def fold(name: str) -> str:
    return name.strip().casefold()


def has_usual_name(cells: Iterable[str]) -> bool:
    return any(fold(cell) in names for cell in cells for names in USUAL_NAMES.values())


def header_row(source: object, rows: Sequence[list[str]], columns: Columns, header: bool | None) -> int | None:
    """Which of the first rows names the columns, if any does. Only a title, with fewer cells, may stand above it."""
    if header is False or not rows:
        return None
    top = rows[:_MOST_TITLE_ROWS]
    if columns.names():
        return next((at for at, cells in enumerate(top) if columns.names() & set(map(fold, cells))), 0)
    extents = [max(at + 1 for at, cell in enumerate(cells) if cell.strip()) for cells in top]
    widest = [at for at, extent in enumerate(extents) if extent > max(extents[:at], default=1)]
    named = [at for at in widest or range(min(len(top), 3)) if has_usual_name(top[at])]
    first = (named or widest or [0])[0]
    verdict = _is_header(rows[first], [cells for cells in rows[first + 1 :] if cells != rows[first]])
    if verdict is None and header is None:
        raise InputError(f"{source}: the first row may be a header or a document; give --header or --no-header")
    return first if verdict or (header and verdict is None) else 0 if header else None


def _is_header(first: list[str], body: Sequence[list[str]]) -> bool | None:
    """None unless it is plain."""
    names = [fold(cell) for cell in first]
    below = [[fold(cells[at]) for cells in body if at < len(cells) and cells[at].strip()] for at in range(len(first))]
    columns = [(name, cells) for name, cells in zip(names, below, strict=True) if name not in cells]
    of_values = [name for name, cells in columns if sum(bool(_VALUE.fullmatch(c)) for c in cells) > 0.9 * len(cells)]
    if has_usual_name(name for name, _ in columns) or not all(map(_VALUE.fullmatch, of_values)):
        return True
    longest = max(len(name.split()) for name in names)
    if len(columns) < len(names) or names[0] in of_values:
        return False
    if longest >= _SENTENCE_WORDS and not any(name.endswith(("?", ":", "]")) for name in names):
        return False
    has_prose = any(len(cell.split()) >= _SENTENCE_WORDS for cells in below for cell in cells[:1])
    return True if longest <= _NAME_WORDS and (has_prose or not of_values) else None


def distinct_names(names: Iterable[str]) -> list[str]:
    result: list[str] = []
    for name in names:
        result.append(name + " " * sum(name.strip() == earlier.strip() for earlier in result))
    return result


def find_column(source: object, names: Sequence[str], given: str | int, option: str, kind: str = "column") -> str:
    """A name goes before a position, as a table may name its columns by numbers."""
    if len(found := [name for name in names if fold(name) == fold(str(given))]) == 1 and isinstance(given, str):
        return found[0]
    if str(given).isdecimal() and 1 <= int(given) <= len(names):
        return names[int(given) - 1]
    known = f"one of {', '.join(repr(name.strip()) for name in names[:30])} or a position from 1 to {len(names)}"
    raise InputError(f"{source}: no single {kind} {given!r}; give {option} {known if names else 'with a table'}")


def as_documents(source: object, tables: Iterable[Table], columns: Columns, notes: list[str]) -> Iterator[Corpus]:
    """The columns are chosen from the first block."""
    done = 0
    for table in tables:
        if not done:
            label, key = _label_and_id(source, table, columns)
            texts = [find_column(source, list(table), given, "--text-column") for given in columns.texts()]
            texts = texts or [_text_column(source, {n: cells for n, cells in table.items() if n not in (label, key)})]
            ids = "are row numbers" if key is None else f"from {key!r}" if key else "from the index"
            notes += [f"text from {' and '.join(map(repr, texts))}", f"ids {ids}"]
            notes += [] if label is None else [f"labels from {label!r}"]
        blank = [""] * len(next(iter(table.values())))
        keys = numbered(len(blank), done) if key is None else [cell.strip() for cell in table.get(key, blank)]
        labels = None if label is None else [cell.strip() for cell in table.get(label, blank)]
        rows = zip(*(table.get(name, blank) for name in texts), strict=True)
        filled = ([cell for cell in row if cell not in ("", "NaN")] for row in rows)
        yield Corpus(
            keys, [row[0] if len(row) == 1 else "\n\n".join(row) for row in filled], labels=labels, columns=table
        )
        done += len(blank)


def _usual(role: str, names: Iterable[str]) -> list[str]:
    return [name for name in names if fold(name) in USUAL_NAMES[role]]


def _label_and_id(source: object, table: Table, columns: Columns) -> tuple[str | None, str | None]:
    """A column gives the ids unasked only if each of its cells is filled, and is like no other."""
    if columns.label is None:
        label = next(iter(_usual("label", table)), None)
    else:
        label = find_column(source, list(table), columns.label, "--label-column")
    if columns.id is not None:
        return label, find_column(source, list(table), columns.id, "--id-column")
    if {"PT", "UT"} <= table.keys():  # in Web of Science, ID has keywords
        table = {name: cells for name, cells in table.items() if name != "ID"}
    names = _usual("id", table) + ([""] if len(table) > 1 and "" in table else [])
    for name in names:
        cells = [cell.strip() for cell in table[name]]
        is_text = fold(name) == "doc" and columns.text != 1  # in a table of metadata it is our own name for the id
        if not is_text and (columns.text == 1 or (all(cells) and len(set(cells)) == len(cells))):
            return label, name
    return label, None


def _text_column(source: object, table: Table) -> str:
    """The one named text, or the only one that holds running text, or the only such one with a usual name."""
    if named := [name for name in table if fold(name) == "text"]:
        return named[0]
    if not table:
        raise InputError(f"{source}: no column is left to hold the text; add one, or name it with --text-column")
    words = {
        name: sum(len(_WORD.findall(cell[:500])) for cell in set(cells)) / max(sum(map(bool, cells)), 1)
        for name, cells in table.items()
    }
    rivals = [name for name in table if words[name] >= min(_RUNNING_TEXT, max(words.values()) / 2)]
    if len(rivals := _usual("text", rivals) or rivals) > 1:
        shown = ", ".join(repr(name.strip()) for name in sorted(rivals, key=lambda name: -words[name])[:6])
        raise InputError(f"{source}: several columns hold text ({shown}); give --text-column for each that you want")
    return rivals[0]
