"""Dates as people write them, and the periods that they fall in."""

import re
from collections.abc import Callable, Collection
from datetime import date, timedelta
from functools import cache
from typing import Any

from itree.errors import InputError

MAX_PERIODS = 2000
_TIME_OF_DAY = re.compile(
    r"[T, ]*(?<!\d)\d\d?:\d\d(:\d\d(\.\d+)?)? ?([AP]M|Uhr)? ?(Z|UTC|GMT)? ?([+-]\d\d:?\d\d)?", re.I
)
_SLASHED = re.compile(r"(?<!\d)(\d\d?) *([/.\- ]) *(\d\d?) *\2 *(\d{4}|\d\d)(?!\d)")  # perhaps after a weekday
_NUMBER = re.compile(r"(-?\d+)([.,]\d+)?")
_COMPACT = re.compile(r"(1[0-9]{3}|20\d\d)(0[1-9]|1[0-2])(?:([0-2]\d|3[01])(?:[0-2]\d[0-5]\d(?:[0-5]\d)?)?)?")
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
    days = {cell: _TIME_OF_DAY.sub("", cell).strip() for cell in cells}
    distinct = list(dict.fromkeys(days.values()))
    day_first = _has_day_first(distinct, owner) if day_first is None else day_first
    # Long numbers are all Unix times if any is, and the largest tells their unit.
    numbers = [found[1] for day in distinct if (found := _NUMBER.fullmatch(day)) and len(found[1]) > 5]
    digits = 0 if all(map(_COMPACT.fullmatch, numbers)) else max(len(number.lstrip("-")) for number in numbers)
    dates = {}
    for day in distinct:
        try:
            dates[day] = _read_date(day, day_first, digits)
        except (ValueError, OverflowError):
            raise InputError(
                f"{owner}: {day[:40]!r} is no date; write it as in 2024-03-31, or leave it empty"
            ) from None
    return {cell: dates[day] for cell, day in days.items()}


def _has_day_first(days: list[str], owner: str) -> bool:
    slashed = list(filter(None, map(_SLASHED.search, days)))
    early, late = (next((found[0] for found in slashed if int(found[at]) > 12), None) for at in (1, 3))
    unclear = next((found[0] for found in slashed if int(found[1]) != int(found[3]) and found[2] != "."), None)
    if early and late:
        raise InputError(f"{owner}: {early!r} has the day first and {late!r} the month; write all dates alike")
    if unclear and not (early or late):
        raise InputError(f"{owner}: {unclear!r} may have the day or the month first; give --day-first or --month-first")
    return not late


def _read_date(cell: str, day_first: bool, unix_digits: int) -> str:
    if found := re.fullmatch(r"(\d{4})-(\d\d)-(\d\d)", cell):
        return date(*map(int, found.groups())).isoformat()
    if found := re.fullmatch(r"(\d{4})[ -]?Q([1-4])|Q([1-4])[ /-]?(\d{4})", cell.upper()):
        return f"{found[1] or found[4]}-{3 * int(found[2] or found[3]) - 2:02}"
    if found := re.fullmatch(r"(\d{4})[-/.](0[1-9]|1[0-2])", cell):
        return f"{found[1]}-{found[2]}"
    if found := re.fullmatch(r"(\d{4})[ -]?W(\d\d?)(?:-(\d))?", cell.upper()):
        return date.fromisocalendar(int(found[1]), int(found[2]), int(found[3] or 4)).isoformat()  # its Thursday
    if found := _NUMBER.fullmatch(cell):
        return _read_number(found[1], (found[2] or "").strip(".,0"), unix_digits)
    if re.fullmatch(r"\D+ [0-3]\d", cell):  # MAR 15 lacks its year, while Mar-15 is how Excel writes a month
        raise ValueError
    if not re.search(r"\d{4}", cell) and (found := re.fullmatch(r"(.*\D)(\d\d)", cell)):
        # Documents are from the past, so a year of two digits is the latest that is not still to come.
        cell = f"{found[1]}{date.today().year - (date.today().year - int(found[2])) % 100}"
    if (found := _SLASHED.search(cell)) and len(found[4]) == 4:
        return date(int(found[4]), int(found[3 if day_first else 1]), int(found[1 if day_first else 3])).isoformat()
    parsed = _parser("YMD" if re.match(r"\d{4}", cell) else "DMY" if day_first else "MDY").get_date_data(cell)
    if parsed.date_obj is None or str(parsed.date_obj.year) not in cell:
        raise ValueError
    return parsed.date_obj.isoformat()[: {"year": 4, "month": 7}.get(parsed.period, 10)]


def _read_number(number: str, fraction: str, unix_digits: int) -> str:
    if unix_digits >= 9 and (len(number) > 5 or number == "0"):
        a_second = 1000 ** sum(unix_digits > most for most in (10, 13, 16))
        return (_UNIX_ZERO + timedelta(int(number) // (86_400 * a_second))).isoformat()
    if found := _COMPACT.fullmatch(number):
        return date(int(found[1]), int(found[2]), int(found[3] or 1)).isoformat()[: 10 if found[3] else 7]
    if re.fullmatch(r"\d{5}", number):
        return (_EXCEL_ZERO + timedelta(int(number))).isoformat()
    if len(number) not in (3, 4) or fraction:
        raise ValueError
    return date(int(number), 1, 1).isoformat()[:4]


@cache
def _parser(order: str) -> Any:
    from dateparser.date import DateDataParser

    return DateDataParser(settings={"PARSERS": ["absolute-time"], "REQUIRE_PARTS": ["year"], "DATE_ORDER": order})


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
        raise InputError(
            f"{owner}: some dates do not name their {wanted}; write them in full, or give a longer --period"
        )
    if wanted not in (None, "auto"):
        if (count := len({period_of(day, str(wanted)) for day in dates})) > MAX_PERIODS:
            raise InputError(f"{owner}: {count:,} periods pass the limit of {MAX_PERIODS:,}; give a longer --period")
        return str(wanted)
    most = min(_MOST_PERIODS, max(documents // _LEAST_A_PERIOD, round(documents**0.5), 5))
    choices = [period for period in (*_PARTS_OF_A_YEAR, "year", "2y", "5y", "decade", "25y") if period not in too_fine]
    return next((period for period in choices if len({period_of(day, period) for day in dates}) <= most), "century")
