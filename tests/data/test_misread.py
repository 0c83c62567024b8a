"""Files that could be misread in silence are read whole, or refused with the way on."""

import openpyxl
import pandas
import pytest

from helpers import CASES, COMMANDS, DEMO_DOCUMENTS, refusal, save, succeed
from itree import InputError, read_corpus
from itree.data.codebook import read_codebook
from itree.data.dates import read_dates
from itree_samplers import HLDA

FILES, TOPICS, ITREE = CASES / "defaults", COMMANDS["itree-topics"], COMMANDS["itree"]


def test_the_order_of_day_and_month_holds_for_every_date():
    cells = read_corpus(FILES / "dates-day-first.csv").columns["date"]
    assert {day[:7] for day in read_dates(cells, True, "").values()} == {"2020-04"}
    for cell in (
        "3. 4. 2020",
        "3 4 2020",
        "Fri 3/4/2020",
        "3/4/20",
        "3.4.2020 um 10.30",
        "03 - 04 - 2020",
        "3. 4. 2020.",
    ):
        assert [read_dates([cell], first, "")[cell] for first in (True, False)] == ["2020-04-03", "2020-03-04"]
    with pytest.raises(InputError, match="--day-first"):
        read_dates(["Fri 3/4/2020"], None, "")


def test_weeks_and_days_with_no_year():
    assert read_dates(["2020-W05", "2020W05-1"], None, "") == {"2020-W05": "2020-01-30", "2020W05-1": "2020-01-27"}
    with pytest.raises(InputError, match="'MAR 15' is no date"):
        read_dates(["MAR 15"], None, "")


@pytest.mark.parametrize(
    ("name", "said"),
    [
        ("records.nbib", "save it as RIS"),
        ("records.bib", "save it as RIS"),
        ("ris-cut-off.ris", "cut off"),
        ("spark.parquet", r"\*\.parquet"),
        ("parquet-bad-page.parquet", "not a whole Parquet file"),
    ],
)
def test_what_cannot_be_read_whole_is_refused(name, said):
    with pytest.raises(InputError, match=said):
        read_corpus(FILES / name)


def test_records_keep_every_paragraph(tmp_path):
    assert all("RESULTS: the second" in text for text in read_corpus(FILES / "ris-repeated-ab.ris").texts)
    assert all(read_corpus(FILES / "ris-ab-and-n2.ris").texts)
    twice = save(
        tmp_path, "twice.ris", "TY  - JOUR\nAB  - Moss grows\n  on walls.\nN2  - Moss grows\n  on walls.\nER  - \n"
    )
    assert read_corpus(twice, text_column="abstract").texts == ["Moss grows on walls."]


def test_web_of_science():
    assert {"title", "abstract", "year"} <= read_corpus(FILES / "wos-plain.txt").columns.keys()
    assert read_corpus(FILES / "wos-tabs.txt").ids == list("1234")


def test_a_surveys_questions_are_no_answer():
    assert len(read_corpus(FILES / "surveymonkey.csv")) == 30
    with pytest.raises(InputError, match="give --header"):
        read_corpus(FILES / "questions-header.csv")
    assert len(read_corpus(FILES / "questions-header.csv", header=True)) == 30


def test_a_row_that_may_hold_questions_is_asked_about(tmp_path):
    table = save(tmp_path, "q.csv", "Q1,Q2\nWo wohnen Sie?,Was soll die Stadt zuerst tun?\nNord,Mehr Busse am Abend\n")
    with pytest.raises(InputError, match=r"q.csv:2: .*delete it, or give --header"):
        read_corpus(table, text_column="Q2")
    assert len(read_corpus(table, text_column="Q2", header=True)) == 2


def test_a_name_that_a_message_prints_is_accepted():
    with pytest.raises(InputError) as raised:
        read_corpus(FILES / "long-names.csv")
    assert len(read_corpus(FILES / "long-names.csv", text_column=str(raised.value).split("'")[1])) > 1
    assert read_corpus(FILES / "zotero.csv").texts[0].startswith("Please look")


def test_a_pdf_gives_words(caplog):
    assert read_corpus(FILES / "pdf-form-xobject.pdf").texts[0].split()[:3] == ["Otters", "eat", "crabs"]
    assert read_corpus(FILES / "pdf-cid.pdf").texts[0].split() == ["The"]
    assert "3 words are left out" in caplog.text


def test_labels_under_another_name_are_updated():
    model = HLDA(sweeps=2).fit(FILES / "wave-1.csv").update(FILES / "wave-2.csv")
    assert model.prevalence().query("topic == 0")["documents"].sum() == model.metrics_["documents"] == 240


def test_combined_answers_and_wildcards_are_remarked_on(caplog):
    HLDA(sweeps=1, group_column="uses").fit(FILES / "select-all.csv")
    read_codebook(FILES / "wildcard-codebook.csv")
    assert "such as 'Bike;Bus' is a group of its own" in caplog.text
    assert "bus*, commut*, timetabl*, rent*, landlord*, tenan*" in caplog.text


@pytest.mark.parametrize("cell", ["#N/A", "=A1"])
def test_a_code_with_no_value_is_refused(cell, tmp_path):
    (model := HLDA(sweeps=1).fit(DEMO_DOCUMENTS)).write_workbook(path := tmp_path / "codes.xlsx")
    book = openpyxl.load_workbook(path)
    book["Sample"]["B3"] = cell
    book.save(path)
    with pytest.raises(InputError, match="sheet Sample, row 3: an error, or a formula"):
        model.read_workbook(path)


def test_our_own_tables_join_by_id(tmp_path):
    frame = pandas.read_csv(DEMO_DOCUMENTS).assign(id=lambda frame: "@user" + frame["id"].astype(str))
    HLDA(sweeps=2).fit(frame, run=tmp_path)
    succeed(
        ITREE,
        "report",
        tmp_path,
        "--metadata",
        save(tmp_path, "mine.csv", (tmp_path / "doc_paths.csv").read_text()),
        "--group-column=topic",
    )
    assert pandas.read_csv(tmp_path / "doc_metadata.csv")["topic"].notna().all()


def test_a_grid_with_a_number_among_its_words(tmp_path):
    grid = f'model = "hlda"\ninputs = "{DEMO_DOCUMENTS}"\noutput = "out"\n[grid]\nstop_words = [7]'
    assert "stop_words is 7" in refusal(ITREE, "grid", save(tmp_path, "grid.toml", grid))
