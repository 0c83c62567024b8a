"""The workbook that is handed over, and what comes back in it."""

import openpyxl
import pandas
import pytest

from helpers import COMMANDS, DEMO_DOCUMENTS, ROOT, refusal, succeed
from itree_samplers import NestedHDP

ITREE = COMMANDS["itree"]
DEMO = pandas.read_csv(DEMO_DOCUMENTS, dtype=str)
AWKWARD = ["=1+1", "{=SUM(A1)}", "http://example.org", "007", "<r>&</r>", "@x\ty"]


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    folder = tmp_path_factory.mktemp("run")
    table = pandas.concat([DEMO, pandas.DataFrame({"id": AWKWARD, "text": AWKWARD, "label": "odd"})])
    model = NestedHDP(sweeps=10, chains=1, id_column="id", text_column="text", random_state=0).fit(table)
    model.edit(name={0: "=Sky", 1: "3"}, drafted_by="tiny").save(folder)
    return folder


@pytest.fixture
def book(run, tmp_path):
    succeed(ITREE, "report", run, "--workbook", tmp_path / "book.xlsx", "--sample-size=60")
    return openpyxl.load_workbook(tmp_path / "book.xlsx")


def applied(book, run, folder):
    book.save(folder / "back.xlsx")
    return [ITREE, "edit", run, folder / "back.xlsx", "-o", folder / "new"]


def test_text_stays_text_and_the_numbers_are_the_runs(book, run, tmp_path):
    assert {cell.data_type for sheet in book for row in sheet for cell in row} == {"s", "n"}
    assert not [cell for sheet in book for row in sheet for cell in row if cell.hyperlink]
    documents = list(book["Documents"].values)
    assert [(row[0].strip(), row[4].strip()) for row in documents[-len(AWKWARD) :]] == [
        (text, text) for text in AWKWARD
    ]
    topics = pandas.read_excel(tmp_path / "book.xlsx", index_col="topic", engine="openpyxl")
    assert topics["documents"].to_dict() == pandas.read_csv(run / "doc_paths.csv")["topic"].value_counts().to_dict()
    assert (topics["name"][0], topics["drafted by"][0], topics["share"].sum()) == ("=Sky", "tiny", pytest.approx(1))
    assert (next(book["Sample"].values), book["Sample"].max_row) == (("doc", "code", "text"), 61)
    assert "may hold names and codes" in refusal(ITREE, "report", run, "--workbook", tmp_path / "book.xlsx")


def test_an_untouched_workbook_changes_nothing(book, run, tmp_path):
    succeed(*applied(book, run, tmp_path))
    assert (tmp_path / "new/forest.json").read_text() == (run / "forest.json").read_text()


def test_names_moves_and_merges_come_back(book, run, tmp_path):
    sheet = book["Topics"]
    sheet["B2"], sheet["C3"], sheet["D5"] = " Heavens ", "heavens", 2
    sheet.insert_rows(1, 2)
    sheet.insert_cols(1)
    sheet["A1"] = "Our review"
    succeed(*applied(book, run, tmp_path))
    forest = NestedHDP.load(tmp_path / "new").forest_
    assert (forest.ids, forest.names, forest.parents) == ([0, 1, 2], ["Heavens", "3", None], [None, 0, None])
    assert forest.drafted_by == {1: "tiny"}


def test_a_coded_sample_gives_precision_and_recall(book, run, tmp_path):
    placed = pandas.read_csv(run / "doc_paths.csv", dtype={"doc": str}, index_col="doc")["topic"].dropna().astype(int)
    rows = [row for row in book["Sample"].iter_rows(min_row=2) if row[0].value in placed]
    first, second = ([row for row in rows if placed[row[0].value] == topic] for topic in (0, 1))
    for row, code in zip(first[:10] + second[:8], ["#0"] * 7 + ["None"] + [3] * 10, strict=True):
        row[1].value = code
    assert "70% (40%–89%)" in succeed(*applied(book, run, tmp_path))
    table = pandas.read_csv(tmp_path / "new/accuracy.csv", index_col="topic")
    assert table[["coded", "placed", "precision", "recall"]].to_numpy().tolist() == [[7, 10, 0.7, 1], [10, 8, 1, 0.8]]
    assert table.loc[1, ["recall_low", "recall_high"]].tolist() == pytest.approx([0.4902, 0.9433])

    merged = NestedHDP.load(tmp_path / "new").edit(merge=[[1, 0]])
    assert merged.accuracy()[["topic", "coded", "placed"]].to_numpy().tolist() == [[1, 17, 18]]
    merged.write_workbook(tmp_path / "again.xlsx", sample_size=5)
    assert merged.read_workbook(tmp_path / "again.xlsx").accuracy().equals(merged.accuracy())


@pytest.mark.parametrize(
    ("sheet", "cells", "message"),
    [
        ("Sample", {"B4": "Rugby"}, "sheet Sample, row 4: no topic has the id or name 'Rugby'"),
        ("Sample", {"A2": "nobody", "B2": "none"}, "not the id of one document"),
        ("Topics", {"A3": 0}, "two rows"),
        ("Topics", {"A3": 77}, "row 3: no topic has the id '77'"),
        ("Topics", {"C2": 1, "C3": 0}, "a cycle"),
        ("Topics", {"D2": 1, "D3": 0}, "merged into itself"),
        ("Topics", {"B1": "title"}, "no sheet Topics with"),
    ],
)
def test_a_bad_workbook_is_refused(sheet, cells, message, book, run, tmp_path):
    for place, value in cells.items():
        book[sheet][place] = value
    assert message in refusal(*applied(book, run, tmp_path))
    assert not (tmp_path / "new").exists()


def test_a_workbook_undoes_no_later_name_and_no_earlier_code(book, run, tmp_path):
    model, sheet = NestedHDP.load(run).edit(name={0: "Later", 2: "New"}), book["Sample"]
    for cell, other in (("B2", "B3"), ("B3", "B2")):
        sheet[cell], sheet[other] = "New", None
        book.save(tmp_path / "back.xlsx")
        model = model.read_workbook(tmp_path / "back.xlsx")
    assert model.forest_.names == ["Later", "3", "New", None]
    updated = model.update(ROOT / "docs/demo/new-documents.csv")
    updated.write_workbook(tmp_path / "updated.xlsx")
    assert updated.read_workbook(tmp_path / "updated.xlsx").accuracy()["coded"].sum() == 2
    assert "Corrected share" in updated.report().html()


def test_a_workbook_belongs_to_its_run(book, tmp_path):
    old = ROOT / "tests/stored_runs/format-2/nested-hdp"
    assert "another run" in refusal(*applied(book, old, tmp_path))
    NestedHDP.load(old).write_workbook(tmp_path / "old.xlsx")
    succeed(ITREE, "edit", old, tmp_path / "old.xlsx", "-o", tmp_path / "new")
