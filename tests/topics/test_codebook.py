"""A user's categories become topics, in both engines."""

import json

import numpy as np
import pandas
import pytest

from helpers import COMMANDS, DEMO_DOCUMENTS, ROOT, outcome, refusal, save, succeed
from itree import InputError, TopicForest
from itree.data.codebook import Category, read_codebook
from itree_samplers import HLDA, NestedHDP
from nfntm import NFNTM
from planted import plant_with_weights, trees

DEMO = pandas.read_csv(DEMO_DOCUMENTS, dtype=str)
CODEBOOK = ROOT / "docs/demo/codebook.csv"
TOTALS = {"nfntm": "--epochs", "itree-topics": "--sweeps"}


def paths_by_label(run):
    return pandas.read_csv(run / "doc_paths.csv")["words"].groupby(DEMO["label"])


@pytest.mark.parametrize("command", TOTALS)
def test_categories_are_named_topics_and_the_rest_gets_its_own(command, tmp_path, caplog):
    lacking = 'Tax,,"vat, Levy",\nCars,,,the mechanic replaced the gearbox and the clutch\n'
    codebook, run = save(tmp_path, "codebook.csv", CODEBOOK.read_text() + lacking), tmp_path / "run"
    succeed(COMMANDS[command], "train", DEMO_DOCUMENTS, "-o", run, "--codebook", codebook)
    assert "never occur: vat, Levy." in caplog.text
    assert "categories: Tax, Cars." in caplog.text or "categories: Cars, Tax." in caplog.text
    paths = paths_by_label(run).agg(lambda own: own.value_counts(normalize=True).nlargest(1).to_dict())
    found = {path: share for own in paths for path, share in own.items()}
    assert {"Outdoors > Football", "Outdoors > Gardening", "Astronomy"} < found.keys()
    assert (len(found), min(found.values()) > 0.9) == (4, True)
    weights = {each.get("name"): each["weight"] for each in json.loads((run / "forest.json").read_text())["topics"]}
    assert weights["Tax"] == weights["Cars"] == 0
    assert TopicForest.load(run).find("Tax")[["words", "summary"]].to_numpy().tolist() == [["", ""]]

    succeed(COMMANDS[command], "infer", run, DEMO_DOCUMENTS, "-o", tmp_path / "again.csv")
    np.testing.assert_allclose(*map(pandas.read_csv, (tmp_path / "again.csv", run / "doc_topics.csv")), atol=1e-5)
    succeed(COMMANDS[command], "update", run, ROOT / "docs/demo/new-documents.csv", "-o", tmp_path / "more")
    succeed(COMMANDS["itree"], "compare", run, tmp_path / "more", "--reference", DEMO_DOCUMENTS, "-o", tmp_path / "c")


@pytest.mark.parametrize(("command", "total"), TOTALS.items())
def test_a_resumed_run_keeps_its_codebook(command, total, tmp_path):
    train = [COMMANDS[command], "train", DEMO_DOCUMENTS, "-o"]
    for name in ("whole", "parts"):
        succeed(*train, tmp_path / name, "--codebook", CODEBOOK, total, 2, "--chains=2")
    succeed(*train, tmp_path / "whole", "--resume", "--codebook", CODEBOOK, total, 4)
    other = save(tmp_path, "other.csv", "name,words\nSky,comet\n")
    assert "another codebook" in refusal(*train, tmp_path / "parts", "--resume", "--codebook", other)
    succeed(*train, tmp_path / "parts", "--resume", total, 4)
    assert outcome(tmp_path / "parts") == outcome(tmp_path / "whole")


@pytest.mark.parametrize("kind", [NFNTM, NestedHDP])
def test_a_broad_category_grows_children(kind):
    corpus, truth, _ = plant_with_weights(trees(3, 3), 1200, 600, 60, seed=0, paths=1)
    root = truth.parents.index(None)
    codebook = pandas.DataFrame({"name": ["Mine"], "words": [", ".join(truth.top_words(root, 4))]})
    table = kind(codebook=codebook, chains=1, tokenized=True, random_state=0).fit(corpus).topics()
    (own,) = table.index[table["name"] == "Mine"]
    assert ((table["parent"] == own).sum(), (table["level"] == 2).sum()) == (3, 9)
    assert table["subtree_share"][own] == pytest.approx(1 / 3, abs=0.06)


def test_a_rare_seed_word_and_a_phrase_are_kept():
    texts = [f"{DEMO['text'][0]} Halley's great comet", *DEMO["text"][1:]]
    codebook = pandas.DataFrame({"name": ["Sky"], "words": ["Halley, Great Comet, orbit"]})
    model = NFNTM(codebook=codebook, epochs=1, random_state=0).fit(texts)
    assert {"halley", "great comet"} < set(model.forest_.vocabulary)


def test_one_example_is_enough_and_an_empty_category_stays_empty():
    examples = {"name": ["Sky", "Law"], "Example 1": ["the comet and the star", "the judge ruled in court"]}
    model = NFNTM(codebook=pandas.DataFrame(examples), random_state=0).fit(DEMO_DOCUMENTS)
    law = model.find("Law").index[0]
    assert model.find("Sky")["share"].iloc[0] == pytest.approx(0.25, abs=0.03)
    assert model.edit(merge=[[0, 1]]).topics().loc[law, ["share", "summary"]].tolist() == [0, ""]
    assert "Law" not in model.edit(leaves=4).forest_.names


def test_seeds_and_capitals():
    counts = DEMO["text"].str.title().str.get_dummies(" ")
    assert (
        not NFNTM(codebook=pandas.DataFrame({"name": ["Sky"], "seed words": ["Comet, orbit"]}))
        .fit(counts)
        .metrics_["warnings"]
    )
    with pytest.raises(InputError, match="stop word 'who'"):
        NFNTM(codebook=pandas.DataFrame({"name": ["Health"], "words": ["WHO"]}), language="en").fit(DEMO_DOCUMENTS)


def test_no_texts_keeps_no_example(tmp_path):
    codebook = pandas.DataFrame({"name": ["Sky"], "example": ["a secretive comet in orbit"]})
    NestedHDP(codebook=codebook, no_texts=True, sweeps=2, chains=1).fit(DEMO_DOCUMENTS, run=tmp_path)
    assert not [path for path in tmp_path.rglob("*.*") if b"secretive" in path.read_bytes()]


def test_a_codebook_as_users_save_it(tmp_path):
    text = "\ufeffOur scheme;;;\r\n\r\nName;PARENT;Words;Examples\r\n"
    text += "Sky;Nature;comet, moon;\r\n;;;\r\nsky ;;;a red star\r\n"
    expected = [Category("Nature", None, [], []), Category("Sky", 0, ["comet", "moon"], ["a red star"])]
    assert read_codebook(save(tmp_path, "c.csv", text)) == expected


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("title,words\nSky,comet", "name"),
        ("name,words\nSky,comet\n,moon", "has no name"),
        ("name,terms\nSky,comet", "nothing to go by"),
        ("name,parent,words\nA,B,comet\nB,A,moon", "a cycle"),
        ("name,parent,words\nA,B,comet\nA,C,moon", "two parents"),
        ("name,words\nSky,comet,moon,orbit\nSea,wave,tide", "quotes around"),
        ("name,words\nSky,comet,moon,orbit\nSea,wave", ":2"),
    ],
)
def test_a_bad_codebook_is_refused(text, message, tmp_path):
    arguments = ["train", DEMO_DOCUMENTS, "-o", tmp_path / "run", "--codebook", save(tmp_path, "c.csv", text)]
    said = refusal(COMMANDS["itree-topics"], *arguments)
    assert ("c.csv" in said, message in said, "--text-column" in said) == (True, True, False)
    assert not (tmp_path / "run").exists()


def test_the_published_models_take_none():
    for model in (HLDA(codebook=CODEBOOK), NFNTM(preset="paper", codebook=CODEBOOK)):
        with pytest.raises(InputError, match="no codebook"):
            model.fit(DEMO_DOCUMENTS)
