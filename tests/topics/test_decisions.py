"""A person codes documents and makes parents, and the model learns from it."""

import logging

import numpy as np
import openpyxl
import pandas
import pytest

from helpers import DEMO_DOCUMENTS, ROOT, refusal, succeed
from itree import InputError, read_corpus
from itree.commands import main as itree
from itree_samplers import HLDA, NestedHDP
from nfntm import NFNTM

DEMO = read_corpus(DEMO_DOCUMENTS)
FIRST, SECOND = DEMO.ids[:2]


@pytest.fixture(scope="module", params=[NestedHDP, NFNTM])
def model(request):
    return request.param(chains=1, depth=1, random_state=0).fit(DEMO_DOCUMENTS)


@pytest.fixture(scope="module")
def intents(data):
    table = pandas.read_csv(data / "hierarchies/intents.csv.gz")
    table = table[table["fine"].isin(table["fine"].unique()[:40])].rename(columns={"fine": "name"})
    is_example = ~table["name"].duplicated()
    codebook = table[is_example].rename(columns={"text": "example"})[["name", "example"]]
    return NestedHDP(codebook=codebook, chains=1, random_state=0).fit(table["text"][~is_example]), table[~is_example]


def main_of(model, doc):
    return model.document_weights().loc[doc].idxmax()


def others(model, doc):
    return [key for key in model.forest_.ids if key != main_of(model, doc)]


def codes_of(model, doc):
    row = model.codes().loc[doc]
    return row["by"], [key for key in model.forest_.ids if row[key]]


def test_decisions_reach_every_file_and_last(model, tmp_path):
    a, b, c = others(model, FIRST)[:3]
    model.save(tmp_path / "run")
    (tmp_path / "edits.toml").write_text(f'[code]\n"{FIRST}" = [{a}, {b}]\n"{SECOND}" = []\n')
    assert "2 documents were coded, and 0 others moved" in succeed(
        itree, "edit", tmp_path / "run", tmp_path / "edits.toml", "-o", tmp_path / "coded"
    )
    codes, weights = (
        pandas.read_csv(tmp_path / f"coded/doc_{name}.csv", dtype={"doc": str}, index_col="doc")
        for name in ("codes", "topics")
    )
    assert list(codes) == ["by", *map(str, model.forest_.ids)] and (codes["by"] == "user").sum() == 2
    assert codes.loc[FIRST, [str(a), str(b)]].tolist() == [1, 1] and codes.iloc[:2, 1:].sum(axis=1).tolist() == [2, 0]
    assert weights.loc[FIRST, [str(a), str(b)]].tolist() == [0.5, 0.5] and weights.loc[SECOND, "empty"]
    shares = pandas.read_csv(tmp_path / "coded/code_shares.csv")["share"]
    np.testing.assert_allclose(shares, codes.iloc[:, 1:].mean(), atol=1e-4)

    later = type(model).load(tmp_path / "coded").edit(merge=[[c, b]]).update(ROOT / "docs/demo/new-documents.csv")
    assert (codes_of(later, FIRST), codes_of(later, SECOND)) == (("user", sorted([a, c])), ("user", []))
    assert codes_of(later.edit(split={a: 2}), FIRST) == ("user", sorted([a, c]))
    assert codes_of(later.edit(code={SECOND: "model"}), SECOND)[0] == "model"


def test_one_odd_decision_moves_little(model):
    coded = model.edit(code={FIRST: others(model, FIRST)[0]})
    assert (coded.doc_topics_.argmax(1) != model.doc_topics_.argmax(1)).sum() <= 3
    assert coded.forest_.summaries == model.forest_.summaries


def test_mending_strays_empties_no_topic(intents):
    model = intents[0]
    weights = model.document_weights()
    topic = weights.idxmax(axis=1).value_counts().index[0]
    own = weights[weights.idxmax(axis=1) == topic]
    other = own.drop(columns=topic).sum().idxmax()
    coded = model.edit(code=dict.fromkeys(own[topic].nsmallest(4).index, other))
    assert (coded.document_weights().idxmax(axis=1) == topic).sum() > 0.7 * len(own)


def test_the_model_learns(intents, tmp_path):
    (model, table), rows = intents, slice(None, None, 10)

    def errors(model):
        names = model.topics()["name"].dropna()
        return (
            (names[model.document_weights(subtrees=True)[names.index].idxmax(axis=1)].to_numpy() != table["name"])
            .drop(table.index[rows])
            .mean()
        )

    coded = model.edit(code=table["name"][rows].to_dict())
    assert errors(coded) < errors(model) * 2 / 3
    assert (coded.forest_.ids, coded.forest_.names) == (model.forest_.ids, model.forest_.names)
    coded.save(tmp_path)
    is_models = (coded.codes()["by"] == "model").to_numpy()
    np.testing.assert_allclose(
        NestedHDP.load(tmp_path).transform(table["text"])[is_models], coded.doc_topics_[is_models], atol=1e-5
    )


def test_what_to_look_at(intents):
    model, table = intents
    review = model.to_review(200)
    assert set(review["why"]) == {"between two topics", "typical of an uncoded group", "fits none"}
    tops = model.document_weights().max(axis=1)
    assert tops[review.index[review["why"] == "between two topics"]].mean() < tops.mean() - 0.1
    coded = model.edit(code={doc: table["name"][int(doc)] for doc in review.index})
    assert coded.to_review(200).index.intersection(review.index).empty


def test_a_text_on_two_subjects_has_two_codes():
    codes = (
        NestedHDP(depth=1, random_state=0)
        .fit(ROOT / "tests/cases/topics/two-subjects.csv")
        .codes()
        .iloc[:, 1:]
        .sum(axis=1)
    )
    assert (codes[120:] == 2).mean() > 0.85 and (codes[:120] == 1).mean() > 0.95


def test_a_long_document_and_a_run_with_no_texts_can_be_coded(tmp_path, caplog):
    long = NestedHDP(chains=1, depth=1, random_state=0).fit(ROOT / "tests/cases/topics/long-interviews")
    assert long.edit(code={"talk2.txt": [0, 1]}).document_weights().loc["talk2.txt", [0, 1]].sum() == pytest.approx(1)
    HLDA(sweeps=5, no_texts=True).fit(DEMO_DOCUMENTS, run=tmp_path)
    assert codes_of(HLDA.load(tmp_path).edit(code={FIRST: 0}), FIRST) == ("user", [0])
    assert "no other document moves" in caplog.text


def test_a_new_parent_has_its_childrens_words(model):
    grouped = model.edit(group={"Both": [0, 1]}, code={FIRST: "Both"})
    table, new = grouped.topics(), len(model.forest_)
    assert table["parent"][[0, 1]].tolist() == [new, new] and table["name"][new] == "Both"
    assert table["subtree_share"][new] == pytest.approx(table["share"][[0, 1]].sum())
    own = [set(model.forest_.top_words(topic, 15)) for topic in range(3)]
    assert all(own[topic] & set(table["words"][new].split()) for topic in (0, 1))
    moved = grouped.edit(move={1: "root", 2: new}).topics()
    for column in ("words", "summary"):
        assert own[2] & set(moved[column][new].split()) and not (own[1] - own[0] - own[2]) & set(
            moved[column][new].split()
        )


def test_no_name_or_document_goes_in_silence(model, caplog):
    caplog.set_level(logging.INFO)
    named = model.edit(name={1: "Mine", 2: "Yours"})
    assert named.edit(merge=[[0, 1]]).topics()["name"][0] == "Mine" and "went with" not in caplog.text
    named.edit(merge=[[1, 2]])
    assert "merged or dropped: Yours" in caplog.text
    named.edit(group={"All": [1, 2]}, levels=1)
    assert "merged or dropped: Mine, Yours" in caplog.text
    dropped = model.edit(drop=[0])
    assert f"{dropped.metrics_['empty_documents']} documents had only dropped topics" in caplog.text


def test_leaves_cut_the_tree(intents):
    model = intents[0].edit(group={"A": intents[0].topics().query("level == 1").index[:20].tolist()})
    roots = model.topics().query("level == 1")
    cut = model.edit(leaves=len(roots) + 3)
    assert (cut.forest_.lineage().sum(0) == 1).sum() == len(roots) + 3
    np.testing.assert_allclose(cut.topics()["subtree_share"][roots.index], roots["subtree_share"], atol=1e-6)


@pytest.mark.parametrize(
    ("edit", "cause"),
    [
        ({"code": {"nobody": 0}}, "'nobody' is not the id of one document"),
        ({"code": {FIRST: [99]}}, "no topic has the id 99"),
        ({"code": {FIRST: 0}, "drop": [0]}, "dropped and also used"),
        ({"code": [FIRST]}, "code is not well formed"),
        ({"group": {"A": []}}, "group is not well formed"),
        ({"group": {"A": [0], "B": [0]}}, "two parents"),
    ],
)
def test_bad_edits_are_refused(model, edit, cause):
    with pytest.raises(InputError, match=cause):
        model.edit(**edit)


def fill(path, sheet, key, **cells):
    book = openpyxl.load_workbook(path)
    header = [cell.value for cell in book[sheet][1]]
    row = next(row for row in book[sheet].iter_rows(min_row=2) if str(row[0].value) == str(key))
    for name, value in cells.items():
        row[header.index(name.replace("_", " "))].value = value
    book.save(path)


def test_the_workbook_takes_codes_and_parents(model, tmp_path):
    a, b = others(model, FIRST)[:2]
    model.write_workbook(first := tmp_path / "first.xlsx")
    fill(first, "Topics", a, name="Mine", new_parent="Both")
    fill(first, "Topics", b, new_parent="both")
    fill(first, "Documents", FIRST, your_codes=f"mine; #{b}")
    fill(first, "Documents", SECOND, your_codes="None")
    coded = model.read_workbook(first)
    assert codes_of(coded, FIRST) == ("user", [len(model.forest_), a, b]) and codes_of(coded, SECOND) == ("user", [])

    coded.write_workbook(second := tmp_path / "second.xlsx")
    sheets = pandas.read_excel(second, ["Documents", "Codes"], index_col=0, engine="openpyxl")
    assert sheets["Documents"]["your codes"][:2].tolist() == [f"Mine; #{b}", "none"]
    assert sheets["Documents"]["path"].iloc[1] == "(none of the topics)"
    np.testing.assert_allclose(
        sheets["Codes"].iloc[0, 1:].astype(float), sheets["Codes"].iloc[1:, 1:].mean(), atol=1e-4
    )
    fill(second, "Documents", SECOND, your_codes=None)
    again = coded.read_workbook(second)
    assert (codes_of(again, FIRST)[0], codes_of(again, SECOND)[0]) == ("user", "model")
    coded.save(tmp_path / "run")
    fill(second, "Documents", SECOND, your_codes="Mien")
    assert "sheet Documents, row 3: no topic" in refusal(
        itree, "edit", tmp_path / "run", second, "-o", tmp_path / "new"
    )


def test_the_sample_judges_the_model_and_teaches_it_nothing(model, tmp_path):
    model.write_workbook(path := tmp_path / "book.xlsx", sample_size=30)
    docs = pandas.read_excel(path, "Sample", dtype=str, engine="openpyxl")["doc"]
    for doc in docs:
        fill(path, "Sample", doc, code="#0")
    sampled = model.read_workbook(path)
    assert all(codes_of(sampled, doc) == ("user", [0]) for doc in docs[:3])
    assert sampled.accuracy()["recall"][0] < 0.6
    corrected = sampled.edit(code=dict.fromkeys(docs, 0))
    assert corrected.accuracy().equals(sampled.accuracy())
    np.testing.assert_array_equal(corrected.doc_topics_, sampled.doc_topics_)
