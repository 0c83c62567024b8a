"""Topics by period and by group."""

import numpy as np
import pandas
import pytest

from helpers import DEMO_DOCUMENTS, refusal, succeed
from itree import InputError
from itree.commands import main as itree
from itree.data.dates import read_dates
from itree_samplers import HLDA
from itree_samplers.topics.cli import main as topics


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["1991", "2001.0"], ["1991", "2001"]),
        (["2024-03-31T10:00:00Z", "45382", "31 March 2024"], ["2024-03-31"] * 3),
        (["03/04/2024", "25/04/2024"], ["2024-04-03", "2024-04-25"]),
        (["03/04/2024", "04/25/2024"], ["2024-03-04", "2024-04-25"]),
        (["3.4.2024", "March 2024", "2024 Q2"], ["2024-04-03", "2024-03", "2024-04"]),
    ],
)
def test_dates_as_people_write_them(cells, expected):
    assert list(read_dates(cells, None, "c").values()) == expected


@pytest.mark.parametrize(
    ("cells", "message"),
    [(["03/04/2024"], "--day-first"), (["25/04/2024", "04/25/2024"], "all dates alike"), (["soon"], "no date")],
)
def test_unclear_dates_are_refused(cells, message):
    with pytest.raises(InputError, match=message):
        read_dates(cells, None, "c")


def test_metadata_is_not_trained_on_and_may_come_later(tmp_path, caplog):
    frame = pandas.read_csv(DEMO_DOCUMENTS).assign(year=lambda frame: (2000 + frame["id"] % 3).astype("Int64"))
    frame.loc[4, "year"] = pandas.NA
    frame.to_csv(tmp_path / "in.csv", index=False)
    frame[::-1].to_csv(tmp_path / "later.csv", columns=["year", "id"], index=False)
    first, later, options = tmp_path / "first", tmp_path / "later", ["--model=hlda", "--sweeps=5"]
    succeed(topics, "train", tmp_path / "in.csv", "-o", first, *options, "--date-column=Year")
    assert "1 documents have no 'year', such as 5" in caplog.text
    succeed(topics, "train", DEMO_DOCUMENTS, "-o", later, *options)
    assert (first / "doc_topics.csv").read_text() == (later / "doc_topics.csv").read_text()
    assert "no single column" in refusal(
        itree, "report", later, "--metadata", tmp_path / "later.csv", "--date-column=x"
    )
    succeed(itree, "report", later, "--metadata", tmp_path / "later.csv", "--date-column=year")
    assert (first / "prevalence.csv").read_text() == (later / "prevalence.csv").read_text()
    model, shares = HLDA.load(later), pandas.read_csv(later / "prevalence.csv")
    assert list(shares) == ["by", "value", "topic", "documents", "share", "low", "high"]
    for column in ("year", "label"):
        expected = model.document_weights(subtrees=True).groupby(frame[column].array).mean()
        np.testing.assert_allclose(shares[shares["by"] == column]["share"], expected.to_numpy().ravel(), atol=1e-5)
