"""Documents' dates and groups. They are kept with a run, and never trained on."""

import logging
import re
import unicodedata
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas

from itree.data.corpus import Corpus
from itree.data.dates import check_period, fitting_period, period_of, read_dates
from itree.data.tables import Column, find_column, fold
from itree.data.writing import as_written, write_csv
from itree.errors import InputError, check_choice

MAX_GROUPS = 1000
LABEL = "label"
_MOST_NUMBERED_GROUPS, _RANGES = 20, 5
_MISSING = frozenset(["", "NA", "N/A", "n/a", "#N/A", "NaN", "nan", "NaT", "null", "NULL"])
_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class MetadataSettings:
    date_column: Column = None
    group_column: Column | Sequence[Column] = None
    cluster_column: Column = None
    period: str | None = None
    day_first: bool | None = None
    show_column: Column | Sequence[Column] = None

    def __post_init__(self) -> None:
        check_period(self.period)
        check_choice("day_first", self.day_first, (None, True, False))

    def wanted(self) -> list[tuple[str, Any]]:
        """Each column that was named, after its role."""
        wanted = []
        for role in ("date", "group", "cluster", "show"):
            given = getattr(self, f"{role}_column")
            wanted += [(role, each) for each in (given if isinstance(given, list | tuple) else [given])]
        return [(role, column) for role, column in wanted if column is not None]


@dataclass(frozen=True)
class Metadata:
    table: pandas.DataFrame  # a categorical column each, in the documents' order; "" is missing
    date: str | None
    groups: list[str]
    cluster: str | None  # documents with the same value belong together
    period: str | None
    shown: Sequence[str] = ()  # further columns that the page holds

    def __bool__(self) -> bool:
        return bool(self.date or self.groups or self.cluster or self.shown)

    @classmethod
    def gather(cls, blocks: Iterable[Corpus], settings: MetadataSettings) -> Self:
        """Labels are a group, unless they are one value or too many."""
        parts, roles, source, lacking = [], list[tuple[str, str]](), "", dict[str, list[str]]()
        for block in blocks:
            source, table = block.source, ({LABEL: block.labels} if block.labels else {}) | block.columns
            roles = [
                (role, find_column(source, _names(block), given, f"--{role}-column").strip())
                for role, given in settings.wanted()
            ]
            table = {name.strip(): cells for name, cells in table.items()}
            labels = next(
                (name for name, cells in table.items() if [cell.strip() for cell in cells] == block.labels), None
            )
            if labels is not None and labels not in [name for role, name in roles if role != "show"]:
                roles.append((LABEL, labels))
            part = {name: cleaned(table[name]) for _, name in roles}
            for name, cells in part.items():
                lacking[name] = (
                    lacking.get(name, []) + [key for key, cell in zip(block.ids, cells, strict=True) if not cell]
                )[:5]
            parts.append(pandas.DataFrame(part, range(len(block)), dtype="category"))
        frame = _stacked(parts)
        frame = frame.assign(**{name: one_spelling(frame[name]) for role, name in roles if role in ("group", LABEL)})
        for role, name in roles:
            if role not in (LABEL, "show") and lacking[name]:
                _log.warning(
                    f"{(frame[name] == '').sum():,} documents have no {name!r}, such as {', '.join(lacking[name])}."
                )
        return cls._of(frame, roles, settings, source)

    @classmethod
    def _of(
        cls, frame: pandas.DataFrame, roles: list[tuple[str, str]], settings: MetadataSettings, source: str
    ) -> Self:
        date, cluster = (next((name for role, name in roles if role == wanted), None) for wanted in ("date", "cluster"))
        sizes = {name: len(set(frame[name].cat.categories) - {""}) for _, name in roles}
        for role, name in roles:
            if not sizes[name] and role not in (LABEL, "show"):
                raise InputError(f"{source}: the column {name!r} is empty; give --{role}-column another")
            if role == "group" and sizes[name] > MAX_GROUPS and _ranges(frame[name]) is None:
                raise InputError(
                    f"{source}: {name!r} has {sizes[name]:,} values, over the limit of {MAX_GROUPS:,} groups; join some"
                )
        groups = [
            name
            for role, name in roles
            if name != date and (role == "group" or (role == LABEL and 1 < sizes[name] <= MAX_GROUPS))
        ]
        for name in groups:
            _warn_of_combinations(frame[name])
        if date:
            dates = read_dates(
                [cell for cell in frame[date].cat.categories if cell], settings.day_first, f"{source}, column {date!r}"
            )
            frame[date] = frame[date].map(dates | {"": ""}).astype("category")
        shown = [name for role, name in roles if role == "show"]
        kept = frame[[name for name in frame if name in (date, cluster, *groups, *shown)]]
        return cls(kept, date, list(dict.fromkeys(groups)), cluster, None, shown).with_period(settings.period)

    def with_period(self, wanted: str | None) -> Self:
        if not self.date:
            return self
        dates = [day for day in self.table[self.date].cat.categories if day]
        return replace(self, period=fitting_period(dates, len(self.table), wanted, f"column {self.date!r}"))

    def followed_by(self, other: "Metadata") -> "Metadata":
        """With the other's documents after these. The periods stay."""
        groups = list(dict.fromkeys(self.groups + other.groups))
        table = _stacked([self.table, other.table])
        table = table.assign(**{name: one_spelling(table[name]) for name in groups})
        both = Metadata(table, self.date or other.date, groups, self.cluster or other.cluster, None, self.shown)
        return both.with_period(self.period)

    def beside(self, other: "Metadata") -> "Metadata":
        """With the other's columns, for the same documents, in place of any of the same name or role."""
        table = self.table.assign(**{name: other.table[name].array for name in other.table})
        dated, replaced = other if other.date else self, [fold(name) for name in other.table if name not in other.shown]
        groups = [*(name for name in self.groups if fold(name) not in replaced), *other.groups]
        cluster, shown = other.cluster or self.cluster, other.shown or self.shown
        return Metadata(table, dated.date, list(dict.fromkeys(groups)), cluster, dated.period, shown)

    @classmethod
    def blank(cls, documents: int) -> Self:
        return cls(pandas.DataFrame(index=range(documents)), None, [], None, None)

    def divisions(self) -> dict[str, tuple[list[str], np.ndarray]]:
        """For the date and each group: its periods or values in order, and each document's among them, or −1."""
        found = {}
        for name in [*filter(None, [self.date]), *self.groups]:
            if name != self.date and (ranges := _ranges(self.table[name])):
                found[name] = ranges
                continue
            column = self.table[name].cat
            values = [
                value and period_of(value, self.period or "") if name == self.date else value
                for value in column.categories
            ]
            place = {value: at for at, value in enumerate(alphabetical(set(filter(None, values))))}
            found[name] = list(place), np.array([place.get(value, -1) for value in values])[column.codes]
        return found

    def on_the_page(self) -> list[str]:
        """A cluster is often a person, so its column is not among these unless it is asked for."""
        return [name for name in self.table if name in (self.date, *self.groups, *self.shown)]

    def together(self, name: str) -> np.ndarray:
        """A number for each document, which those with the same value share. One with no value stands alone."""
        column = self.table[name]
        return np.where(column == "", len(column.cat.categories) + np.arange(len(column)), column.cat.codes)

    def roles(self) -> dict[str, Any]:
        return {
            "date": self.date,
            "groups": self.groups,
            "cluster": self.cluster,
            "period": self.period,
            "shown": list(self.shown),
            "columns": list(self.table),
        }

    @classmethod
    def from_columns(cls, blocks: Iterable[Mapping[str, list[str]]], roles: dict[str, Any]) -> Self:
        """From columns that were cleaned before."""
        parts = [
            pandas.DataFrame({name: block[name] for name in roles["columns"]}, dtype="category") for block in blocks
        ]
        return cls(
            _stacked(parts), roles["date"], roles["groups"], roles["cluster"], roles["period"], roles.get("shown", ())
        )

    def write_table(self, path: Path, ids: Iterable[list[str]]) -> None:
        rows = zip((key for block in ids for key in block), *(self.table[name] for name in self.table), strict=True)
        write_csv(path, ["doc", *self.table], rows)


def _names(block: Corpus) -> list[str]:
    """Labels go by that name too, whatever their column's is."""
    has_further = block.labels and LABEL not in map(fold, block.columns)
    return [*block.columns, *([LABEL] if has_further else [])]


def _warn_of_combinations(column: pandas.Series) -> None:
    """A question of the kind "select all that apply" lists its answers in one cell."""
    parts = {value: [part.strip() for part in re.split("[;,|]", value)] for value in column.cat.categories}
    combined = [
        value for value, own in parts.items() if len(own) > 1 and not parts.keys().isdisjoint(filter(None, own))
    ]
    if combined and as_numbers(combined) is None:
        _log.warning(
            f"In the column {column.name!r}, each combination such as {combined[0]!r} is a group of its own. "
            "To count a document under each of its answers, give each answer a column."
        )


def alphabetical(values: Iterable[str]) -> list[str]:
    """Whatever their case and accents."""
    return sorted(values, key=lambda value: (unicodedata.normalize("NFKD", value).casefold(), value))


def cleaned(cells: list[str]) -> list[str]:
    return ["" if cell.strip() in _MISSING else cell.strip() for cell in cells]


def as_numbers(values: Sequence[str]) -> np.ndarray | None:
    """None unless all are numbers. A comma is the decimal sign, unless it may mark thousands."""
    cells = pandas.Series(values, dtype=object)
    if not cells.str.contains(r"\.|[1-9]\d*,\d{3}$").any():
        cells = cells.str.replace(",", ".")
    numbers = pandas.to_numeric(cells, errors="coerce").to_numpy(float)
    return numbers if np.isfinite(numbers).all() else None


def _ranges(column: pandas.Series) -> tuple[list[str], np.ndarray] | None:
    """A column of many numbers as a few ranges of about equal size, and each document's among them, or −1."""
    values = [value for value in column.cat.categories if value]
    if column.name == LABEL or len(values) <= _MOST_NUMBERED_GROUPS or (numbers := as_numbers(values)) is None:
        return None
    own = column.map(dict(zip(values, numbers, strict=True))).astype(float)
    parts = pandas.qcut(own, _RANGES, labels=False, duplicates="drop")
    ends = own.groupby(parts).agg(["min", "max"])
    return [f"{low:g} to {high:g}" for low, high in ends.to_numpy()], ends.index.get_indexer(parts)


def _stacked(parts: Sequence[pandas.DataFrame]) -> pandas.DataFrame:
    names = dict.fromkeys(name for part in parts for name in part)
    columns = {
        name: pandas.api.types.union_categoricals(
            [part[name] if name in part else pandas.Categorical([""] * len(part)) for part in parts]
        )
        for name in names
    }
    return pandas.DataFrame(columns, range(sum(map(len, parts))))


def one_spelling(column: pandas.Series) -> pandas.Series:
    """Values that differ only in case, or in how their accents are encoded, become the commonest of them."""
    spellings, chosen = dict[str, str](), dict[str, str]()
    for value in column.value_counts().index:
        composed = unicodedata.normalize("NFC", value)
        chosen[value] = spellings.setdefault(composed.casefold(), composed)
        if chosen[value] != composed:
            _log.warning(f"In the column {column.name!r}, {composed!r} is taken as {chosen[value]!r}.")
    return column.map(chosen).astype("category")


def joined_by_id(table: Corpus, ids: list[str]) -> Corpus:
    """The table's rows in the order of `ids`. A document that it lacks gets empty cells."""
    known = set(ids)
    keys = [key if key in known else as_written(key) for key in table.ids]  # it may be a table that we wrote
    row_of = {key: at for at, key in enumerate(keys)}
    if len(row_of) < len(table):
        twice = next(key for at, key in enumerate(keys) if row_of[key] != at)
        raise InputError(f"{table.source}: the id {twice!r} is on two rows; keep one, or name another --id-column")
    if row_of.keys().isdisjoint(known):
        raise InputError(
            f"{table.source}: none of its ids is the run's, such as {ids[0]!r}; name their column with --id-column"
        )
    columns = {
        name: [cells[row_of[key]] if key in row_of else "" for key in ids] for name, cells in table.columns.items()
    }
    return Corpus(ids, source=table.source, columns=columns)
