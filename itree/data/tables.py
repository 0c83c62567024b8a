"""From a table's rows, in any format, to documents: which row is the header, and which column is what."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from statistics import median

from itree.data.corpus import Corpus, numbered
from itree.errors import InputError

Table = dict[str, list[str]]  # a block of rows, by column
Column = str | int | None

USUAL_NAMES = {
    "text": ("text", "content", "body", "document", "article", "abstract", "review", "message"),
    "label": ("label", "category"),
    "id": ("id", "doc_id", "doc"),
}
_MOST_TITLE_ROWS = 10
_NAME_WORDS, _SENTENCE_WORDS = 3, 8  # a name has at most the first, and a cell with the second is running text
_RIVAL_SHARE = 0.75
_VALUE = re.compile(r"\S*\d\S*( \S+){0,2}")  # a number, a date or a code


@dataclass(frozen=True)
class Columns:
    """Each a name, a position from 1, or None to go by the usual names."""

    text: Column = None
    label: Column = None
    id: Column = None

    def names(self) -> set[str]:
        given = (self.text, self.label, self.id)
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
    """It is, unless it plainly looks like the rows below. None if either is plausible."""
    first = [fold(cell) for cell in first]
    below = [[fold(cells[at]) for cells in body if at < len(cells) and cells[at].strip()] for at in range(len(first))]
    repeated = [name in cells for name, cells in zip(first, below, strict=True)]
    values = [
        bool(cells) and sum(bool(_VALUE.fullmatch(cell)) for cell in cells) >= 0.9 * len(cells) for cells in below
    ]
    is_value = [bool(_VALUE.fullmatch(name)) for name in first]
    words = [len(name.split()) for name in first]
    if any(has_usual_name([name]) and not again for name, again in zip(first, repeated, strict=True)):
        return True
    if any(values[at] and not is_value[at] and not repeated[at] and (name or not at) for at, name in enumerate(first)):
        return True
    if any(repeated) or (values[0] and is_value[0]):
        return False
    longest = words.index(max(words))
    usual = max((median(len(cell.split()) for cell in cells) for cells in below if cells), default=0)
    if words[longest] <= _NAME_WORDS:
        return usual >= _SENTENCE_WORDS or not any(value and own for value, own in zip(values, is_value, strict=True))
    asks = [cell.endswith(("?", ":")) for cell in (first[longest], *below[longest])]
    if asks[0] and sum(asks[1:]) < 0.05 * len(asks):
        return True
    if words[longest] >= _SENTENCE_WORDS or any(value and own for value, own in zip(values, is_value, strict=True)):
        return False
    return True if 3 * words[longest] <= usual else None


def distinct_names(names: Iterable[str]) -> list[str]:
    result: list[str] = []
    for name in names:
        result.append(name + " " * sum(name.strip() == earlier.strip() for earlier in result))
    return result


def find_column(source: object, names: Sequence[str], given: str | int, option: str) -> str:
    """A name goes before a position, as a table may name its columns by numbers."""
    if len(found := [name for name in names if fold(name) == fold(str(given))]) == 1 and isinstance(given, str):
        return found[0]
    if str(given).isdecimal() and 1 <= int(given) <= len(names):
        return names[int(given) - 1]
    known = f"one of {', '.join(repr(name[:30]) for name in names[:30])} or a position from 1 to {len(names)}"
    raise InputError(f"{source}: no single column {given!r}; give {option} {known if names else 'with a table'}")


def as_documents(source: object, tables: Iterable[Table], columns: Columns, notes: list[str]) -> Iterator[Corpus]:
    """The columns are chosen from the first block."""
    done = 0
    for table in tables:
        if not done:
            text, label, key = _choose(source, table, columns)
            ids = "are row numbers" if key is None else f"from {key!r}" if key else "from the unnamed first column"
            notes += [f"text from {text!r}", f"ids {ids}", *[f"labels from {label!r}"] * (label is not None)]
        blank = [""] * len(next(iter(table.values())))
        keys = numbered(len(blank), done) if key is None else [cell.strip() for cell in table.get(key, blank)]
        labels = None if label is None else [cell.strip() for cell in table.get(label, blank)]
        texts = ["" if cell == "NaN" else cell for cell in table.get(text, blank)]
        yield Corpus(keys, texts, labels=labels, columns=table)
        done += len(blank)


def _choose(source: object, table: Table, columns: Columns) -> tuple[str, str | None, str | None]:
    names = list(table)

    def find(role: str, given: Column) -> str | None:
        if given is not None:
            return find_column(source, names, given, f"--{role}-column")
        return next((name for usual in USUAL_NAMES[role] for name in names if fold(name) == usual), None)

    text, label, key = find("text", columns.text), find("label", columns.label), find("id", columns.id)
    if columns.id is None and key is not None and fold(key) == "doc" and columns.text != 1:
        key = None  # in a corpus it may be the text; in a table of metadata it is our own name for the id
    if key is None and len(names) > 1 and not names[0] and len(set(table[""])) == len(table[""]):
        key = ""  # the index of pandas, or the row names of R
    if text is not None and (columns.text is not None or fold(text) == "text"):
        return text, label, key
    words = {name: sum(len(cell.split()) + len(cell) / 20 for cell in set(table[name])) for name in names}
    ranked = sorted((name for name in names if name not in (label, key)), key=lambda name: -words[name])
    if not ranked:
        raise InputError(f"{source}: no column is left to hold the text; add one, or name it with --text-column")
    # A column named "document" or "content" may hold only file names or kinds.
    if text is not None and 2 * words[text] >= words[ranked[0]]:
        return text, label, key
    if len(ranked) > 1 and words[ranked[1]] > max(_RIVAL_SHARE * words[ranked[0]], 4 * len(table[ranked[0]])):
        raise InputError(f"{source}: {ranked[0]!r} and {ranked[1]!r} both hold text; choose one with --text-column")
    return ranked[0], label, key
