"""Reading corpora and word vectors."""

import bz2
import csv
import gzip
import io
import json
import lzma
import os
import subprocess

import numpy as np
import pandas
import pytest
import scipy.io
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse

from helpers import CASES, DEMO_DOCUMENTS, counted, refusal, save, script, succeed
from itree import InputError, read_corpus
from itree.data.text import count_words
from itree.data.tokenizer import Vocabulary
from itree.data.vectors import word_vectors
from itree_samplers.topics.cli import main as topics

ROWS = [["007", "a", 'One, two; "three"\nand a second line'], ["8", "b", "NA"], ["9", "a", ""], ["10", "", "null"]]
HEADER = ["id", "label", "text"]


def table(rows, **dialect):
    out = io.StringIO()
    csv.writer(out, **dialect).writerows(rows)
    return out.getvalue()


@pytest.mark.parametrize(
    ("name", "content", "options"),
    [
        ("c.csv", table([HEADER, *ROWS]), {}),
        ("c.CSV", "\ufeff" + table([["ID", " Label", "TEXT "], *ROWS], delimiter=";"), {}),
        ("c.tsv", table([HEADER, [], *ROWS, ["", "", ""]], delimiter="\t", lineterminator="\n"), {}),
        ("c.csv", table([["Export of May"], [], HEADER, *ROWS]), {}),
        ("c.csv", table([["Text", "", ""], HEADER, *ROWS]), {}),
        ("c.csv", "sep=;\n" + table([HEADER, *ROWS], delimiter=";"), {}),
        ("c.csv", table([["n", "k", "t"], *ROWS]), {"id_column": "N", "label_column": "k", "text_column": 3}),
        ("c.csv", table(ROWS, quotechar="'"), {"id_column": "1", "label_column": 2, "quote_char": "'"}),
        ("c.csv.gz", gzip.compress(table([HEADER, *ROWS]).encode("utf-16")), {"encoding": "utf-16"}),
        ("c.csv.bz2", bz2.compress(table([HEADER, *ROWS]).encode()), {}),
        ("c.tsv.xz", lzma.compress(table([HEADER, *ROWS], delimiter="\t").encode()), {}),
        ("c.json", json.dumps([dict(zip(HEADER, row, strict=True)) for row in ROWS], indent=1), {}),
        ("c.jsonl", "\n\n".join(json.dumps(dict(zip(HEADER, row, strict=True))) for row in ROWS), {}),
    ],
    ids=range(13),
)
def test_tables_however_they_were_saved(tmp_path, name, content, options):
    corpus = read_corpus(save(tmp_path, name, content), **options)
    assert [list(row) for row in zip(corpus.ids, corpus.labels, corpus.texts, strict=True)] == ROWS


def test_columns_without_usual_names(tmp_path):
    long = "a text, with enough words in it to be no name"
    for rows in ([["Rubrik", "Inhalt"], ["x", long], ["review", long]], [["x", long], ["review", long]]):
        corpus = read_corpus(save(tmp_path, "c.csv", table(rows)))
        assert (corpus.ids, corpus.texts, corpus.labels) == (["1", "2"], [long, long], None)
    assert read_corpus(save(tmp_path, "c.csv", table([["text"], [long], ["x" * 10**6]]))).texts == [long, "x" * 10**6]


LONG = "when it rains the match is off for a week"


@pytest.mark.parametrize(
    ("content", "options", "expected"),
    [
        (f"news,{LONG}\nreview,Loved it\nreview,{LONG}\n", {}, [LONG, "Loved it", LONG]),
        ("review,Loved it\nreview,Not bad\n", {}, ["Loved it", "Not bad"]),
        (f"sentence\nWell, {LONG}\nSo, {LONG}\n", {}, [f"Well, {LONG}", f"So, {LONG}"]),
        (f"document,description\nd1.pdf,{LONG}\n", {}, [LONG]),
        (f"name,2019,notes\na,1,{LONG}\n", {}, [LONG]),
        (f"notes,\n{LONG},\n{LONG},x\n", {"header": True}, [LONG, LONG]),
    ],
)
def test_no_row_or_column_is_mistaken(tmp_path, content, options, expected):
    assert read_corpus(save(tmp_path, "c.csv", content), **options).texts == expected


cells = st.text(st.characters(exclude_categories=["C"], include_characters="\n\t"), max_size=12).map(str.strip)


@given(st.lists(cells, min_size=1, max_size=6), st.sampled_from(",;\t"))
def test_any_text_survives_a_table(tmp_path_factory, documents, separator):
    content = table([["id", "text"], *enumerate(documents)], delimiter=separator)
    assert read_corpus(save(tmp_path_factory.mktemp("round"), "c.csv", content)).texts == documents


def test_lines_keep_their_numbers(tmp_path):
    corpus = read_corpus(save(tmp_path, "c.txt", "one\r\n\r\nthree\x0cstill three\n"))
    assert (corpus.ids, corpus.texts) == (["1", "2", "3"], ["one", "", "three\x0cstill three"])
    assert read_corpus([tmp_path / "c.txt", save(tmp_path, "d.txt", "four")]).ids[3].endswith("d.txt:1")


def test_a_folder_is_labelled_by_its_subfolders(tmp_path):
    for name in ("b/2.TXT", "a/Mr. Smith", "a/.hidden.txt", "a/picture.png", ".git/config", "README.md"):
        save(tmp_path, name, name)
    corpus = read_corpus(tmp_path)
    assert (corpus.ids, corpus.labels, corpus.texts) == (["a/Mr. Smith", "b/2.TXT"], ["a", "b"], corpus.ids)


def test_counts_in_every_format(tmp_path):
    vocabulary, expected = save(tmp_path, "v", "cat 9\r\ndog 3\r\nemu 1\r\n"), [[2, 0, 1], [0, 0, 0], [0, 5, 0]]
    sparse.save_npz(tmp_path / "c.npz", sparse.csc_matrix(expected))
    scipy.io.mmwrite(tmp_path / "c.mtx", sparse.coo_matrix(expected))
    save(tmp_path, "c.mtx.gz", gzip.compress((tmp_path / "c.mtx").read_bytes()))
    save(tmp_path, "c.feat", "2 3:1 1:1 1:1\n1 \n1 2:5\n")
    for name in ("c.npz", "c.mtx", "c.mtx.gz", "c.feat"):
        corpus = read_corpus(tmp_path / name, vocabulary=vocabulary, label_names=save(tmp_path, "names", "x\ny z\n"))
        assert (corpus.counts.toarray().tolist(), corpus.vocabulary) == (expected, ["cat", "dog", "emu"])
    assert corpus.labels == ["y z", "x", "x"]
    assert count_words(corpus, Vocabulary(["emu", "fox", "cat"])).toarray()[0].tolist() == [1, 0, 2]


@pytest.mark.parametrize(
    ("name", "content", "options", "message"),
    [
        ("c.feat", "1:1\n0:2\n", {}, ":2: word id 0"),
        ("c.feat", "1:1\n3:2\n", {"vocabulary": "a\nb\n"}, ":2: word id 3 is past"),
        ("c.feat", "1:1\n1:x\n", {}, ":2: '1:x' is no id:count"),
        ("c.feat", "1:1\n", {"vocabulary": "a\nb\na\n"}, ":3: 'a' is also on line 1"),
        ("c.npz", "junk", {}, "save_npz"),
        ("c.mtx", "junk", {}, "mmwrite"),
        ("c.csv", "id,text\n1,a\n", {"text_column": "body"}, "no single column 'body'.*'id', 'text'"),
        ("c.csv", 'id,text\n1,"open\n2,b\n', {}, ":2: a quote is not closed"),
        ("c.csv", "x;a b\ny;'c; d'\nz;e f\n", {}, ":2: 3 cells, not 2.*--quote-char"),
        ("c.csv", "id,label\n1,a\n", {}, "no column is left"),
        ("c.tsv", 'id\ttext\n1\t"Great\n2\t6 foot 2"\n3\tx\n', {}, ":2: a quote is not closed"),
        ("c.csv", "id,text\n", {}, "no documents"),
        ("c.jsonl", '{"text": "a"}\n{oops\n', {}, ":2: no JSON object"),
        ("c.txt", "fine\ncafé".encode("cp1252"), {}, ":2: .*--encoding"),
        ("c.conllu", "", {}, "itree-sample"),
        ("c.xlsx", "PK", {}, "save the documents as CSV"),
        ("c.parquet", "PAR1", {}, "write it again"),
        ("c.txt", "2 0:1 3:2\n1 1:1\n", {}, "perhaps counts.*ldac"),
        ("c.txt", "text", {"encoding": "hex"}, "unknown encoding 'hex'"),
        ("docword.txt", "2000000000\n5\n1\n1 1 1\n", {}, "pass the limits"),
    ],
)
def test_bad_files_name_line_and_cause(tmp_path, name, content, options, message):
    if "vocabulary" in options:
        options = {"vocabulary": save(tmp_path, "v", options["vocabulary"])}
    with pytest.raises(InputError, match=message):
        read_corpus(save(tmp_path, name, content), **options)


GLOVE = "Cat 1 0 0\nnew york 5 5 5\n\u00a0 1 1 1\ndog 0 1 0\nDog 9 9 9\n"
BINARY = b"2 3\ncat " + np.eye(3, dtype="<f4")[0].tobytes() + b"\ndog " + np.eye(3, dtype="<f4")[1].tobytes()


@pytest.mark.parametrize(("name", "content"), [("v.txt", GLOVE), ("v.vec", "5 3\n" + GLOVE), ("v.bin", BINARY)])
def test_vector_files(tmp_path, name, content):
    vectors = word_vectors(
        str(save(tmp_path, name, content)), ["cat", "dog", "emu"], None, 50, np.random.default_rng(0)
    )
    np.testing.assert_allclose(vectors[:2], np.array([[1, -1, 0], [-1, 1, 0]]) / np.sqrt(2), atol=1e-6)
    assert 0 < np.linalg.norm(vectors[2]) < 0.5


@pytest.mark.parametrize(
    ("content", "message"),
    [(GLOVE + "emu 1\n", ":6: not a word and 3"), ("x 1 2\n", "none of"), (f"2 {10**30}\ncat 1 2\nx\n", "not a word")],
)
def test_bad_vector_files(tmp_path, content, message):
    with pytest.raises(InputError, match=message):
        word_vectors(str(save(tmp_path, "v.txt", content)), ["cat"], None, 50, np.random.default_rng(0))


def test_vectors_from_a_sentence_transformers_model():
    pytest.importorskip("sentence_transformers")
    name, words = "sentence-transformers/all-MiniLM-L6-v2", ["cat", "kitten", "tax", "budget"]
    cat, kitten, tax, _ = word_vectors(name, words, None, 50, np.random.default_rng(0))
    assert cat @ kitten > 0 > cat @ tax


def test_real_corpora(data):
    german = read_corpus(data / "corpora/10kgnad-de/test.csv.gz", quote_char="'", label_column=1)
    assert (len(german), len(set(german.labels))) == (1028, 9)
    assert counted(german).vocabulary.tokenizer.languages == ("de",)
    bbc = read_corpus(data / "corpora/bbc")
    assert (len(bbc), len(set(bbc.labels))) == (2225, 5)


def test_a_cell_of_a_megabyte(tmp_path):
    rows = [["text"], ["long, and\nlonger " * 70_000], ["short"]]
    assert read_corpus(save(tmp_path, "c.csv", table(rows))).texts == [rows[1][0], "short"]


def test_binary_vectors_of_an_absurd_size(tmp_path):
    with pytest.raises(InputError, match="not a whole binary"):
        word_vectors(str(save(tmp_path, "v.bin", "1 " + "9" * 30)), ["a"], None, 2, np.random.default_rng(0))


@pytest.mark.parametrize(
    ("name", "documents", "column"),
    [
        ("long-header-cell.csv", 2, "text"),
        ("survey.csv", 5, None),
        ("tweets.csv", 2, None),
        ("pandas-index.csv", 3, None),
        ("excel-sep-line.csv", 2, "Antwort"),
        ("two-text-columns.csv", 5, "full_text"),
        ("excel-tabs.txt", 5, "text"),
        ("r-row-names.tsv", 5, "text"),
        ("array.json", 5, "text"),
        ("wrapped.json", 5, "text"),
        ("pandas.json", 5, "text"),
        ("nested.jsonl", 5, "full_text"),
    ],
)
def test_tables_as_programs_write_them(name, documents, column):
    corpus = read_corpus(CASES / "tables" / name)
    assert len(corpus) == len(set(corpus.texts)) == documents
    assert column is None or corpus.texts == corpus.columns[column]


def test_a_single_column_keeps_its_commas():
    path = CASES / "tables/one-column.csv"
    assert read_corpus(path).texts == path.read_text().splitlines()[-5:]


def test_a_quote_that_swallows_rows_is_named(caplog):
    assert len(read_corpus(CASES / "tables/stray-quotes.csv")) == 2
    assert "--quote-char" in caplog.text


@pytest.mark.parametrize("kind", ["xlsx", "parquet", "csv"])
def test_what_pandas_writes(tmp_path, kind):
    frame, path = pandas.DataFrame({"text": ["one comet", None, "two ovens"]}, [7, 9, 8]), tmp_path / f"c.{kind}"
    getattr(frame, f"to_{kind.replace('xlsx', 'excel')}")(path, **{"na_rep": "NaN"} if kind == "csv" else {})
    corpus = read_corpus(path)
    assert (corpus.ids, corpus.texts) == (["7", "9", "8"], ["one comet", "", "two ovens"])


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("c.ldac", "2 0:2 2:1\n1 1:5\n"),
        ("c.svmlight", "# made by hand\n1 0:2 2:1 # first\n-1 1:5\n"),
        ("docword.c.txt", "2\n3\n3\n1 1 2\n1 3 1\n2 2 5\n"),
    ],
)
def test_other_bags_of_words(tmp_path, name, content):
    corpus = read_corpus(save(tmp_path, name, content), vocabulary=save(tmp_path, "v", "cat\nnew york\nemu\n"))
    assert (corpus.counts.toarray().tolist(), corpus.vocabulary[1]) == ([[2, 0, 1], [0, 5, 0]], "new york")


def test_a_folder_of_mixed_files_loses_none_unsaid(tmp_path, caplog):
    from matplotlib.figure import Figure

    word = pytest.importorskip("docx").Document()
    word.add_paragraph("violin")
    word.save(tmp_path / "c.docx")
    (figure := Figure()).text(0.5, 0.5, "harbour")
    figure.savefig(tmp_path / "d.pdf")
    for name, text in {"J.Smith": "comet", "b.html": "<p>oven</p><script>x()</script>", "notes.v2": "plum"}.items():
        save(tmp_path, name, text)
    save(tmp_path, "picture.png", b"\0")
    assert [text.strip() for text in read_corpus(tmp_path).texts] == ["comet", "oven", "violin", "harbour", "plum"]
    assert "skipped 1 (not text): picture.png" in caplog.text


def test_a_pipe_is_read_whole_and_the_command_says_what_it_read(tmp_path):
    rows = table([["id", "text"], *([n, f"comet orbit, planet w{n % 7}"] for n in range(2000))])
    command = [script("itree-topics"), "train", "-", "-o", tmp_path, "--model=hlda", "--sweeps=1"]
    said = subprocess.run(command, input=rows, capture_output=True, text=True, check=True).stdout
    assert all(part in said.splitlines()[0] for part in ("2,000 documents", "text from 'text'", "ids from 'id'"))


def test_files_past_a_limit_are_refused_unread(tmp_path):
    with pytest.raises(InputError, match="limits"):
        read_corpus(CASES / "tables/giant.mtx")
    bomb = save(tmp_path, "c.txt.gz", gzip.compress(b"a b\n" * 2_500_000) * 300)
    assert "expands over 300 times" in refusal(topics, "train", bomb, "-o", tmp_path / "run")


def test_output_goes_through_a_link_and_a_pipe(tmp_path):
    succeed(topics, "train", DEMO_DOCUMENTS, "-o", tmp_path / "run", "--model=hlda", "--sweeps=2")
    (tmp_path / "link.csv").symlink_to(save(tmp_path, "target.csv", ""))
    os.mkfifo(tmp_path / "pipe")
    with subprocess.Popen(["cat", tmp_path / "pipe"], stdout=subprocess.PIPE, text=True) as reader:
        for name in ("pipe", "link.csv"):
            succeed(topics, "infer", tmp_path / "run", save(tmp_path, "new.txt", "rose weed"), "-o", tmp_path / name)
        assert reader.stdout.read() == (tmp_path / "target.csv").read_text() != ""


def test_a_line_of_text_may_be_a_whole_book(tmp_path):
    texts, earlier = ["word " * 50_000 + "end", "a short one"], csv.field_size_limit(131_072)  # as a process starts
    try:
        assert read_corpus(save(tmp_path, "books.txt", "\n".join(texts))).texts == texts
    finally:
        csv.field_size_limit(earlier)
