"""Dates as people write them, and the periods that they fall in."""

import re
from collections.abc import Callable, Collection
from datetime import date, datetime, timedelta

from dateutil.parser import parse

from itree.errors import InputError

_SLASHED = re.compile(r"(\d{1,2})([/.-])(\d{1,2})\2\d{2,4}\b.*")
_EXCEL_ZERO, _UNIX_ZERO = date(1899, 12, 30), date(1970, 1, 1)
_MOST_PERIODS, _LEAST_A_PERIOD = 30, 15  # that are chosen unasked; documents, on average
_NAMED_YEARS = {"year": 1, "decade": 10, "century": 100}
_PARTS_OF_A_YEAR: dict[str, Callable[[date], str]] = {
    "day": date.isoformat,
    "week": lambda day: "{:04}-W{:02}".format(*day.isocalendar()),
    "month": lambda day: day.isoformat()[:7],
    "quarter": lambda day: f"{day.year:04}-Q{(day.month + 2) // 3}",
}


def read_dates(cells: Collection[str], day_first: bool | None, owner: str) -> dict[str, str]:
    """Each distinct cell in ISO form, as exact as it was written: a year, a month or a day."""
    slashed = [found for cell in cells if (found := _SLASHED.fullmatch(cell))]
    if day_first is None and slashed:
        early, late = (next((found[0] for found in slashed if int(found[at]) > 12), None) for at in (1, 3))
        unclear = next((found[0] for found in slashed if int(found[1]) != int(found[3]) and found[2] != "."), None)
        if early and late:
            raise InputError(f"{owner}: {early!r} has the day first and {late!r} the month; write all dates alike")
        if unclear and not (early or late):
            raise InputError(
                f"{owner}: {unclear!r} may have the day or the month first; give --day-first or --month-first"
            )
        day_first = not late
    dates = {}
    for cell in cells:
        try:
            dates[cell] = _read_date(cell, bool(day_first))
        except (ValueError, OverflowError):
            raise InputError(
                f"{owner}: {cell[:40]!r} is no date; write it as in 2024-03-31, or leave it empty"
            ) from None
    return dates


def _read_date(cell: str, day_first: bool) -> str:
    if found := re.fullmatch(r"(\d{3,4})(?:[.,]0+)?", cell):
        return date(int(found[1]), 1, 1).isoformat()[:4]
    if found := re.fullmatch(r"(\d{5})(?:[.,]\d+)?", cell):
        return (_EXCEL_ZERO + timedelta(int(found[1]))).isoformat()
    if re.fullmatch(r"\d{9,10}|\d{12,13}", cell):  # Unix time, in seconds or milliseconds
        return (_UNIX_ZERO + timedelta(int(cell) // (86_400 if len(cell) < 12 else 86_400_000))).isoformat()
    if found := re.fullmatch(r"(\d{4})[ -]?[Qq]([1-4])", cell):
        return f"{found[1]}-{3 * int(found[2]) - 2:02}"
    if re.match(r"\d{4}-\d\d-\d\d(?!\d)", cell):
        return date.fromisoformat(cell[:10]).isoformat()
    slashed = _SLASHED.fullmatch(cell)
    if (cell.isdecimal() and len(cell) != 8) or (slashed and int(slashed[3 if day_first else 1]) > 12):
        raise ValueError
    # What differs between two readings was not written.
    options = {"dayfirst": day_first and bool(slashed), "ignoretz": True}
    first, second = (parse(cell, default=datetime(n, n, n), **options).date() for n in (1, 2))
    if first.year != second.year:
        raise ValueError
    return first.isoformat()[: 4 if first.month != second.month else 7 if first.day != second.day else 10]


def check_period(period: object) -> None:
    if period not in (None, "auto", *_PARTS_OF_A_YEAR, *_NAMED_YEARS) and not re.fullmatch(
        r"[1-9]\d{0,2}y?", str(period)
    ):
        raise InputError(f"period is {period!r}; choose day, week, month, quarter, year, decade, or years as in 5y")


def period_of(iso: str, period: str) -> str:
    """Its name, which starts with its year and sorts in time."""
    if period in _PARTS_OF_A_YEAR:
        return _PARTS_OF_A_YEAR[period](date.fromisoformat((f"{iso}-01-01")[:10]))
    years = _NAMED_YEARS.get(period) or int(period.removesuffix("y"))
    first = int(iso[:4]) // years * years
    return f"{first:04}" if years == 1 else f"{first:04}-{first + years - 1:04}"


def fitting_period(dates: Collection[str], documents: int, wanted: object, owner: str) -> str:
    """The `wanted` period, or the shortest that gives a readable number of them."""
    too_fine = list(_PARTS_OF_A_YEAR)[: {4: 4, 7: 2, 10: 0}[min(map(len, dates), default=4)]]
    if wanted in too_fine:
        raise InputError(f"{owner}: some dates do not name their {wanted}; give a longer --period")
    if wanted not in (None, "auto"):
        return str(wanted)
    most = min(_MOST_PERIODS, max(documents // _LEAST_A_PERIOD, 5))
    choices = [period for period in (*_PARTS_OF_A_YEAR, "year", "2y", "5y", "decade", "25y") if period not in too_fine]
    return next((period for period in choices if len({period_of(day, period) for day in dates}) <= most), "century")
