"""Files as other programs export them: each is read rightly, or the reader asks."""

import json
import shutil

import openpyxl
import pandas
import pyarrow
import pytest

from helpers import CASES, COMMANDS, DEMO_TREEBANK, counted, save, succeed
from itree import InputError, read_corpus, read_treebank
from itree.data.documents import as_corpus
from itree.metrics.attachment import attachment_scores
from itree_samplers import HLDA

EXPORTS = CASES / "exports"


@pytest.mark.parametrize(
    ("name", "documents", "column"),
    [
        ("scopus.csv", 12, "Abstract"),
        ("wos-tabs.txt", 12, "AB"),
        ("qualtrics.csv", 30, "Q2"),
        ("records.ris", 12, "abstract"),
        ("wos-plain.txt", 12, "abstract"),
    ],
)
def test_analysts_exports_work_as_they_come(name, documents, column):
    corpus = read_corpus(EXPORTS / name)
    assert (len(corpus), corpus.texts) == (documents, corpus.columns[column])


def test_a_title_and_its_abstract_are_joined_and_resume_so(tmp_path):
    corpus = read_corpus(EXPORTS / "scopus.csv", text_column=["title", "Abstract"])
    assert corpus.texts[0] == f"On soup\n\n{corpus.columns['Abstract'][0]}"
    train = [COMMANDS["itree-topics"], "train", EXPORTS / "scopus.csv", "-o", tmp_path, "--model=hlda"]
    said = succeed(*train, "--sweeps=2", "--text-column=Title", "--text-column=Abstract")
    assert "text from 'Title' and 'Abstract'" in said
    assert "'[no abstract available]'" in said
    assert "text from 'Title' and 'Abstract'" in succeed(*train, "--sweeps=3", "--resume")
    assert not {"available", "abstract", "press", "ltd"} & set(HLDA.load(tmp_path).forest_.vocabulary)


def test_two_columns_of_text_are_a_question(tmp_path):
    rows = "Betreff,Nachricht\n" + "".join(
        f"my order has not come {n},{'it is very late ' * 20}{n}\n" for n in range(9)
    )
    with pytest.raises(InputError, match=r"several columns hold text \('Nachricht', 'Betreff'\).*--text-column"):
        read_corpus(save(tmp_path, "c.csv", rows))


def test_ids_that_repeat_are_not_taken_unasked():
    assert read_corpus(EXPORTS / "wos-ids.txt").ids[:3] == ["1", "2", "3"]


@pytest.mark.parametrize(
    "content",
    [
        (EXPORTS / "whatsapp.txt").read_text(),
        "[13.02.24, 09:00:05] Ann: we meet at noon\n" * 5,
        "PMID- 1\nTI  - On soup\nAB  - It is hot\n      and thin.\n\n" * 5,
        "%0 Journal Article\n%T On soup\n%X It is hot\n\n" * 5,
        "@article{a,\n  title = {On soup},\n  year = {2020}\n}\n" * 5,
        "1\n00:00:01,000 --> 00:00:02,000\nwe meet at noon\n\n" * 5,
    ],
    ids=range(6),
)
def test_records_and_chats_are_not_a_document_a_line(tmp_path, content):
    with pytest.raises(InputError, match="--separator none"):
        read_corpus(path := save(tmp_path, "c.txt", content))
    assert read_corpus(path, separator="none").texts == content.splitlines()


def test_tweets_are_whole_and_have_no_handles():
    corpus = read_corpus(EXPORTS / "tweets.jsonl")
    assert all("tailword" in text for text in corpus.texts)
    assert counted(["RT @some_user: comet, says @b_c"] * 2).vocabulary == ["comet", "says"]


def test_a_list_is_tokens():
    assert counted(EXPORTS / "tokens.jsonl").vocabulary == ["Boston", "New York", "pizza"]


def test_a_frames_index_gives_the_ids(tmp_path):
    assert read_corpus(EXPORTS / "frame.parquet").ids == read_corpus(EXPORTS / "frame-labels.csv", text_column=1).ids
    assert read_corpus(EXPORTS / "pandas-split.json").ids == ["a1", "b2", "c3", "d4"]
    frame = pandas.DataFrame({"text": ["a comet"] * 5000}, pandas.RangeIndex(10, 10_010, 2))
    for each in (frame, frame.iloc[[3, 1, 2]].rename_axis("key")):
        each.to_parquet(tmp_path / "c.parquet")
        assert read_corpus(tmp_path / "c.parquet").ids == list(map(str, each.index))


def test_an_arrow_table_is_a_frame():
    corpus = as_corpus(pyarrow.table({"label": ["sky", "food"], "text": ["a comet", "an oven"]}))
    assert (corpus.texts, corpus.labels) == (["a comet", "an oven"], ["sky", "food"])


@pytest.mark.parametrize(
    ("name", "options", "words"),
    [
        (
            "tracked.docx",
            {},
            "Plain inserted sentence Answer: typed into a content control Visit London Cite field result boxed",
        ),
        ("ligature-hyphen.pdf", {}, "The financial inflation of government and Financial policy"),
        ("no-password-aes.pdf", {}, "The financial inflation of government and Financial policy"),
        ("cp1251.html", {"encoding": "cp1251"}, "Привет мир one two"),
    ],
)
def test_formatted_documents(name, options, words):
    assert read_corpus(EXPORTS / name, **options).texts[0].split() == words.split()


def test_a_page_is_read_as_it_declares(tmp_path):
    page = '<meta charset="cp1252"><p>c<b>af</b>é</p><p>noir</p>'.encode("cp1252")
    assert read_corpus(save(tmp_path, "p.html", page)).texts[0].split() == ["café", "noir"]


def test_a_hidden_sheet_is_read_only_by_name():
    path = EXPORTS / "hidden-first.xlsx"
    hidden, visible = (
        read_corpus(path, sheet=name).texts for name in pandas.ExcelFile(path, engine="openpyxl").sheet_names
    )
    assert read_corpus(path).texts == visible != hidden
    with pytest.raises(InputError, match="no single sheet 'x'"):
        read_corpus(path, sheet="x")


def test_a_cell_that_is_merged_down_holds_for_each_row(tmp_path):
    book = openpyxl.Workbook()
    for row in [["text", "region"], ["one two", "north"], ["three four"], ["five six", "south"], [], ["seven eight"]]:
        book.active.append(row)
    for cells in ("B2:B3", "A4:A5", "B4:B5"):
        book.active.merge_cells(cells)
    book.save(tmp_path / "merged.xlsx")
    corpus = read_corpus(tmp_path / "merged.xlsx")
    assert corpus.texts == ["one two", "three four", "five six", "seven eight"]
    assert list(corpus.columns["region"]) == ["north", "north", "south", ""]


def test_svmlight_ids_are_not_guessed(tmp_path):
    words = EXPORTS / "svmlight.vocab"
    with pytest.raises(InputError, match="from 0 or from 1"):
        read_corpus(EXPORTS / "zero-unused.svmlight", vocabulary=words)
    path = shutil.copy(EXPORTS / "exponent.svmlight", tmp_path / "c.ldac")
    assert read_corpus(path, vocabulary=words).counts.toarray()[0] == pytest.approx([0, 1, 2e-5])
    assert read_corpus(save(tmp_path, "c.svm", "1 3:2\n"), vocabulary=words).counts.toarray().tolist() == [[0, 0, 2]]


def test_punctuation_is_known_without_upos():
    trees = (read_treebank(EXPORTS / name) for name in ("gold.conllx", "parsed.conllx"))
    assert attachment_scores(*trees)["uas_without_punctuation"] == 100


def test_a_linked_folder_is_named(tmp_path, caplog):
    save(tmp_path, "in/a.txt", "comet")
    (tmp_path / "in/more").symlink_to(save(tmp_path, "other/b.txt", "oven").parent)
    assert read_corpus(tmp_path / "in").ids == ["a.txt"]
    assert "more: skipped" in caplog.text


def test_a_folder_of_splits_is_a_question(tmp_path):
    for split in ("train-a", "train-b"):
        shutil.copy(DEMO_TREEBANK, tmp_path / f"xx_latest-ud-{split}.conllu")
    assert len(read_treebank(tmp_path).files) == 2
    shutil.copy(DEMO_TREEBANK, tmp_path / "xx_latest-ud-test.conllu")
    with pytest.raises(InputError, match="test and train files"):
        read_treebank(tmp_path)


def test_a_surveys_dates_work(tmp_path):
    options = ["--model=hlda", "--sweeps=2", "--date-column=RecordedDate"]
    succeed(COMMANDS["itree-topics"], "train", EXPORTS / "qualtrics.csv", "-o", tmp_path, *options)
    assert json.loads((tmp_path / "metrics.json").read_text())["documents"] == 30
    assert pandas.read_csv(tmp_path / "doc_metadata.csv")["RecordedDate"][0] == "2024-01-10"


def test_a_workbook_that_starts_with_a_cover_sheet_needs_a_name(tmp_path):
    with pandas.ExcelWriter(path := tmp_path / "in.xlsx") as book:
        pandas.DataFrame({"text": ["Exported on Monday"]}).to_excel(book, sheet_name="Read me", index=False)
        pandas.DataFrame({"text": ["a comet", "an oven"]}).to_excel(book, sheet_name="Answers", index=False)
    with pytest.raises(InputError, match="'Answers' is longer; name one with --sheet"):
        read_corpus(path)
    assert read_corpus(path, sheet="Answers").texts == ["a comet", "an oven"]


@pytest.mark.parametrize(("columns", "deleted"), [(["Q2", "Q1"], []), (["Q2", "StartDate"], [1]), (["Q1", "Q2"], [0])])
def test_a_surveys_questions_are_no_documents_after_it_is_tidied(columns, deleted, tmp_path):
    survey = pandas.read_csv(EXPORTS / "qualtrics.csv")
    survey.drop(index=deleted)[columns].to_csv(path := tmp_path / "in.csv", index=False)
    assert read_corpus(path).texts == list(survey["Q2"][2:])
