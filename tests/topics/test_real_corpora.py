"""Whole documents, transcripts, copies, non-answers and mixed languages, by the defaults."""

import json
import sys

import numpy as np
import pandas
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.metrics import adjusted_mutual_info_score as ami

from helpers import DEMO_DOCUMENTS, ROOT, refusal, succeed
from itree import Corpus, InputError, read_corpus
from itree.commands import main as itree
from itree.data.passages import Cutting, cut_block
from itree.data.tokenizer import Tokenizer
from itree_samplers import NestedHDP
from itree_samplers.topics.cli import main as topics
from nfntm import NFNTM

CASES = ROOT / "tests/cases/topics"
DEMO = read_corpus(DEMO_DOCUMENTS)
engines = pytest.mark.parametrize("kind", [NestedHDP, NFNTM])


def fitted(documents, kind=NestedHDP, **options):
    return kind(chains=1, random_state=0, **options).fit(documents)


def leaves(model):
    return np.flatnonzero(model.forest_.lineage().sum(0) == 1)


@pytest.fixture(scope="module")
def interviews(tmp_path_factory):
    run = tmp_path_factory.mktemp("interviews") / "run"
    NestedHDP(chains=1, random_state=0).fit(CASES / "long-interviews", run=run)
    return run


@settings(max_examples=40, deadline=None, derandomize=True)
@given(st.lists(st.sampled_from(["word ", "é😀 ", ". ", "\n", "\r\n\r\n", "猫が好き。", "\ud800"]), max_size=300))
def test_passages_hold_all_of_a_text_once(pieces):
    text = "".join(pieces)
    passages, cuts = cut_block(Corpus(["a"], [text]), Cutting(8, 15, 15))
    assert "".join("".join(passages.texts).split()) == "".join(text.split())
    assert cuts is None or [text[start:end] for start, end in cuts.spans] == passages.texts


def test_wrapped_lines_are_cut_at_sentences():
    text = "The night bus was\nlate again and again. " * 200
    assert all(
        each.startswith("The") and each.endswith(".")
        for each in cut_block(Corpus(["a"], [text]), Cutting(35, 200, 600))[0].texts
    )


def test_a_long_document_has_the_mean_of_its_passages(interviews):
    model, passages = NestedHDP.load(interviews), pandas.read_csv(interviews / "passages.csv")
    table = pandas.read_csv(interviews / "doc_topics.csv", index_col="doc").drop(columns="empty")
    assert list(passages) == ["doc", "start", "end", "topic", "path", "weight"]
    assert len(table) == 8 and len(leaves(model)) == 3
    text, own = (CASES / "long-interviews/talk1.txt").read_text(), passages[passages["doc"] == "talk1.txt"]
    weights = model.transform([text[start:end] for start, end in zip(own["start"], own["end"], strict=True)])
    np.testing.assert_allclose(np.average(weights, 0, own["end"] - own["start"]), table.loc["talk1.txt"], atol=1e-6)
    assert own["topic"].tolist() == weights.argmax(1).tolist()


def test_passages_follow_inference_edits_and_updates(interviews, tmp_path):
    succeed(topics, "infer", interviews, CASES / "long-interviews", "-o", tmp_path / "new.csv")
    assert (tmp_path / "new.passages.csv").read_text() == (interviews / "passages.csv").read_text()
    model, long = NestedHDP.load(interviews), "\n\n".join(DEMO.texts[:90])
    first, second = leaves(model)[:2].tolist()
    model.edit(merge=[[first, second]]).edit(split={first: 2}).update([long]).save(tmp_path / "run")
    succeed(itree, "report", tmp_path / "run")
    passages = pandas.read_csv(tmp_path / "run/passages.csv")
    assert (
        passages["doc"].nunique() == 9
        and passages["end"].iloc[-1] == len(long)
        and second not in set(passages["topic"])
    )


def test_cutting_can_be_set(tmp_path):
    whole = fitted(CASES / "long-interviews", passages="none")
    assert whole.metrics_["passages"] == 8
    assert 5 * 8 <= fitted(CASES / "long-interviews", passages=120).metrics_["passages"] <= 9 * 8
    assert "give auto, none" in refusal(topics, "train", DEMO_DOCUMENTS, "-o", tmp_path, "--passages", "few")
    with pytest.raises(InputError, match="a row a document"):
        fitted(DEMO, passages=50, document_embeddings=np.ones((len(DEMO), 2)))


def test_a_run_with_no_texts_keeps_its_passages(tmp_path):
    model = NestedHDP(chains=1, no_texts=True).fit(CASES / "long-interviews", run=tmp_path)
    np.testing.assert_allclose(NestedHDP.load(tmp_path).doc_topics_, model.doc_topics_, atol=1e-6)


def test_speakers_are_no_subject():
    model = fitted(CASES / "transcripts")
    assert not {"ada", "asker", "sample"} & set(model.forest_.vocabulary)
    assert len(leaves(model)) == 3
    assert Tokenizer()("Price: high\nStaff: kind\nFood: cold\nPrice: low")[0] == "price"


@engines
def test_no_text_takes_over(kind):
    usual = fitted(DEMO.texts, kind).doc_topics_.argmax(1)
    giant = "The senate passed the tariff bill after a long debate on imports and duties. " * 7000
    for added in ([giant], ["Please reset my password for the online account"] * 1500):
        model = fitted(DEMO.texts + added, kind)
        main = model.doc_topics_.argmax(1)
        assert ami(usual, main[: len(DEMO)]) > 0.95
        assert not any(
            "senate" in model.forest_.label(topic) or "password" in model.forest_.label(topic)
            for topic in main[: len(DEMO)]
        )
    assert model.forest_.weights[main[-1]] == pytest.approx(1500 / (1500 + len(DEMO)), abs=0.03)
    assert "password" in model.topics()["summary"][main[-1]]


def test_copies_change_no_topic():
    once, thrice = fitted(DEMO.texts), fitted(DEMO.texts + 2 * DEMO.texts[:40])
    np.testing.assert_array_equal(
        once.doc_topics_.argmax(1) == once.doc_topics_[0].argmax(),
        (thrice.doc_topics_.argmax(1) == thrice.doc_topics_[0].argmax())[: len(DEMO)],
    )
    assert once.forest_.vocabulary == thrice.forest_.vocabulary


def test_non_answers_stand_apart_and_shares_are_of_documents(tmp_path):
    printed = succeed(topics, "train", CASES / "nothing.csv", "-o", tmp_path, "--chains", "1")
    assert "90 non-answers, 30%" in printed and "gave no answer" in (tmp_path / "report.html").read_text()
    table = pandas.read_csv(tmp_path / "doc_topics.csv").query("empty == 0")
    for topic in json.loads((tmp_path / "forest.json").read_text())["topics"]:
        assert topic["weight"] == pytest.approx(table[str(topic["id"])].mean(), abs=1e-6)
    model = fitted(CASES / "wordless.csv", NFNTM)
    assert model.paths(CASES / "wordless.csv")["topic"].isna()[120:].all() and model.metrics_["non_answers"] == 8


@pytest.mark.parametrize(
    ("text", "is_answer"),
    [("N/A", False), ("I don't know.", False), ("Nichts", False), ("No parking", True), ("Not enough time", True)],
)
def test_what_is_an_answer(text, is_answer):
    assert bool(Tokenizer().content(text)) == is_answer


def test_nothing_can_be_a_category():
    model = fitted(CASES / "nothing.csv", codebook=pandas.DataFrame({"name": ["Nothing"], "words": ["nothing"]}))
    assert model.find("Nothing")["subtree_share"].iloc[0] == pytest.approx(58 / 268, abs=0.03)


def test_labels_speak_for_their_documents_and_last(data):
    texts = pandas.read_csv(data / "hierarchies/intents.csv.gz")["text"][:2000]
    model = fitted(list(texts))
    forest, main = model.forest_, model.doc_topics_.argmax(1)
    shares = [texts[main == leaf].str.contains("|".join(forest.summary(leaf)[:3])).mean() for leaf in leaves(model)]
    assert np.nanmedian(shares) > 0.6 and any(" " in word for topic in leaves(model) for word in forest.summary(topic))
    assert len({(forest.parents[leaf], forest.label(leaf)) for leaf in leaves(model)}) == len(leaves(model))
    first, second = leaves(model)[:2].tolist()
    touched, edited = forest.lineage()[[first, second]].any(0), model.edit(merge=[[first, second]]).topics()
    assert edited["summary"][np.flatnonzero(~touched)].equals(model.topics()["summary"][~touched])
    assert edited["summary"][first] != model.topics()["summary"][first]


def test_terms_and_spellings():
    words = Tokenizer()((CASES / "symbols.txt").read_text())
    assert {"c++", "c#", "f#", "r&d", "il-6", "il-10", "covid-19"} < set(words)
    assert Tokenizer()("the mid-1990s ℹ️ top-3.5") == ["the", "mid", "1990s", "top"]
    plain, marked, stretched = map(
        Tokenizer(languages=("ar",)), (CASES / "arabic-marks.txt").read_text().splitlines()[:3]
    )
    assert plain == marked == stretched
    assert "في" not in fitted(CASES / "arabic-egyptian.txt").forest_.vocabulary


def test_few_short_texts_are_placed(data):
    model = fitted(list(pandas.read_csv(data / "hierarchies/requests-de.csv.gz")["text"][:450]))
    assert model.metrics_["empty_documents"] <= 10


def test_mixed_languages_are_sorted_by_subject(data, monkeypatch):
    tables = [
        pandas.read_csv(data / f"hierarchies/requests-{code}.csv.gz").sample(300, random_state=len(code) + at)
        for at, code in enumerate(("de", "ru"))
    ]
    table = pandas.concat(tables)
    main = fitted(list(table["text"])).doc_topics_.argmax(1)
    assert ami([0] * 300 + [1] * 300, main) < 0.05 and ami(table["fine"], main) > 0.35
    monkeypatch.setitem(sys.modules, "sentence_transformers", None)
    with pytest.raises(InputError, match=r"several languages.*--document-embeddings none"):
        fitted(list(table["text"]))
