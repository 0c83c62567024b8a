"""Topics by period and by group."""

import numpy as np
import pandas
import pytest

from helpers import DEMO_DOCUMENTS, refusal, succeed
from itree import Corpus, InputError, TopicForest
from itree.commands import main as itree
from itree.data.dates import read_dates
from itree.topics.doc_topics import WeightBlock
from itree.topics.metadata import Metadata, MetadataSettings
from itree.topics.prevalence import find_prevalence
from itree_samplers import HLDA
from itree_samplers.topics.cli import main as topics

FOREST = TopicForest(np.eye(4), list("abcd"), [None, 0, None, None])
YEARS = np.arange(2001, 2009)
MEANS = np.column_stack([np.linspace(0.02, 0.4, 8), [0.1] * 8, [0.03] * 8, np.linspace(0.85, 0.47, 8)])


def simulate(rng, passages, **settings):
    """Fifteen speeches a year, whose passages resemble each other. The parties do not differ."""
    year = np.repeat(np.arange(8), 15)
    speeches = np.array([rng.dirichlet(3 * MEANS[at]) for at in year]).repeat(passages, 0)
    weights = np.array([rng.dirichlet(20 * row + 1e-6) for row in speeches])
    columns = {"year": YEARS[year], "speech": np.arange(120), "party": rng.integers(2, size=120)}
    columns = {name: list(map(str, cells.repeat(passages))) for name, cells in columns.items()}
    ids = [""] * len(weights)
    metadata = Metadata.gather(
        [Corpus(ids, columns=columns)], MetadataSettings("year", "party", period="year", **settings)
    )
    return find_prevalence(FOREST, [WeightBlock(ids, np.zeros(len(ids), bool), weights)], metadata)


@pytest.mark.parametrize(("passages", "cluster", "holds"), [(1, None, True), (10, "speech", True), (10, None, False)])
def test_intervals_hold_the_truth_if_clusters_are_named(passages, cluster, holds):
    rng, truth, covered, alarms = np.random.default_rng(0), (MEANS @ FOREST.lineage()).ravel(), [], []
    for _ in range(40):
        shares, differences = simulate(rng, passages, cluster_column=cluster)
        dated = shares[shares["by"] == "year"]
        covered.append(((dated["low"] <= truth) & (truth <= dated["high"])).mean())
        alarms.append(((differences["low"] > 0) | (differences["high"] < 0)).any())
    assert (0.9 <= np.mean(covered) < 0.995, np.mean(alarms) <= 0.1) == (holds, holds)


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
