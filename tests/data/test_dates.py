"""Dates and groups as people write them."""

from datetime import date

import pandas
import pytest

from helpers import CASES
from itree import Corpus, InputError, read_corpus
from itree.data.dates import fitting_period, read_dates
from itree.topics.documents.metadata import Metadata, MetadataSettings


def dated(cells, **settings):
    corpus = Corpus(list(map(str, range(len(cells)))), columns={"date": cells})
    return Metadata.gather([corpus], MetadataSettings("date", **settings))


@pytest.mark.parametrize(
    ("name", "first"),
    [
        ("dates-two-digit.csv", "1961-03-25 1968-07-14 1974-11-30"),
        ("pandas-dates.json", "1961-01-20 1970-03-01 1972-06-01 1999-01-01"),
        ("dates-reddit.csv", "2021-01-01 2021-02-01"),
        ("dates-yyyymm.csv", "2021-01 2021-02"),
        ("dates-monthyear.csv", "2021-01 2021-02"),
        ("dates-german.csv", "2021-03-03 2021-05-14 2021-10-05"),
        ("dates-cjk.csv", "2021-03-05 2021-04-05"),
    ],
)
def test_columns_of_dates(name, first):
    found = dated(read_corpus(CASES / "dates" / name).columns["date"]).table["date"]
    assert found.tolist()[: len(first.split())] == first.split()


@pytest.mark.parametrize(
    ("cell", "expected"),
    [
        ("202401051230", "2024-01-05"),
        ("Q3 2024", "2024-07"),
        ("Wed Oct 10 20:19:24 +0000 2018", "2018-10-10"),
        ("3 марта 2021 г.", "2021-03-03"),
        ("mars 2021", "2021-03"),
        ("25-Mar-61", "1961-03-25"),
        ("2021/03/04 1:05 PM", "2021-03-04"),
        ("2021 Mar", "2021-03"),
        ("1609459200000000000", "2021-01-01"),
        ("2019.0", "2019"),
    ],
)
def test_one_date(cell, expected):
    assert read_dates([cell], None, "") == {cell: expected}


@pytest.mark.parametrize("cell", ["yesterday", "March 5", "2019.5", "123456", "31/31/2020", "2021-02-30", "2019-2020"])
def test_what_is_no_date_is_refused(cell):
    with pytest.raises(InputError, match="is no date"):
        read_dates([cell], True, "")


def test_an_update_needs_dates_as_exact_as_the_periods():
    with pytest.raises(InputError, match="do not name their month"):
        dated(["2020-01-05", "2020-02-05"], period="month").followed_by(dated(["2021", "2022"]))


def test_too_many_periods_are_refused():
    days = [date.fromordinal(700_000 + 9 * n).isoformat() for n in range(2001)]
    with pytest.raises(InputError, match="2,001 periods pass the limit"):
        fitting_period(days, len(days), "day", "")


def test_spellings_of_a_group_are_joined(caplog):
    cells = [*pandas.read_csv(CASES / "dates/group-spellings.csv", na_filter=False)["country"], "eu"]
    corpus = Corpus(list(map(str, range(len(cells)))), columns={"country": cells})
    groups = Metadata.gather([corpus], MetadataSettings(group_column="country")).table["country"]
    assert groups[groups != ""].value_counts()[lambda counts: counts > 0].to_dict() == {"Côte": 60, "EU": 31}
    assert "'eu' is taken as 'EU'" in caplog.text
