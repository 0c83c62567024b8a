"""Corrections to a forest, and new documents for it."""

import json

import numpy as np
import pandas
import pytest

from helpers import outcome, refusal, save, succeed
from itree import TopicForest
from itree.commands import main as itree
from itree_samplers import NestedHDP
from itree_samplers.topics.cli import main as topics
from nfntm import NFNTM
from nfntm.cli import main as nfntm
from planted import plant_with_weights, trees

NAME = '=<b>"Rugby"</b>'


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    """Three subjects of two topics each. The third is only in `new.txt`, and `same.txt` has more of the others."""
    folder = tmp_path_factory.mktemp("documents")
    corpus, truth, theta = plant_with_weights(trees(3, 2), 750, 600, 40, seed=0, paths=1)
    words = np.array([f"w{word}" for word in truth.vocabulary])
    texts = np.array([" ".join(words.repeat(row.astype(int))) for row in corpus.counts.toarray()], object)
    old, new = texts[theta[:, 2] == 0], texts[theta[:, 2] > 0]
    for name, lines in {"old": old[100:], "same": old[:100], "new": new}.items():
        save(folder, f"{name}.txt", "\n".join(lines))
    return folder


@pytest.fixture(scope="module", params=["sampled", "neural"])
def trained(request, files):
    kind, command, options = {
        "sampled": (NestedHDP, topics, {"sweeps": 120, "depth": 2}),
        "neural": (NFNTM, nfntm, {"max_topics": 20}),
    }[request.param]
    run = files / request.param
    return kind(random_state=0, max_df=1, **options).fit(files / "old.txt", run=run), command, run


def test_an_edited_run_is_whole(trained, files, tmp_path):
    model, command, run = trained
    table, before, edited = model.topics(), outcome(run), tmp_path / "edited"
    (kept, gone), (named, moved) = (list(own.index[:2]) for _, own in table.groupby("parent"))
    dropped = int(table["parent"][kept])
    edits = f"merge = [[{kept}, {gone}]]\ndrop = [{dropped}]\nname.{named} = '{NAME}'\nmove = {{ {moved} = {kept} }}"
    assert NAME in succeed(itree, "edit", run, save(tmp_path, "e.toml", edits), "-o", edited)
    assert outcome(run) == before
    new = type(model).load(edited)
    after = new.topics()
    assert set(after.index) == set(table.index) - {gone, dropped}
    assert (after["name"][named], after["parent"][moved], after["level"][kept]) == (NAME, kept, 1)
    old = model.document_weights()
    placed = old[dropped] < 0.9
    expected = (old[kept] + old[gone]) / (1 - old[dropped])
    np.testing.assert_allclose(new.document_weights()[kept][placed], expected[placed], atol=1e-3)
    same = model.edit(merge=[[kept, gone]], drop=[dropped], name={named: NAME}, move={moved: kept})
    np.testing.assert_allclose(same.doc_topics_, new.doc_topics_, atol=1e-3)
    assert json.loads((edited / "run.json").read_text())["history"][0]["edit"]["drop"] == [dropped]

    succeed(command, "infer", edited, files / "old.txt", "-o", tmp_path / "again.csv")
    again = pandas.read_csv(tmp_path / "again.csv").iloc[:, 2:]
    assert list(again) == list(map(str, after.index))
    np.testing.assert_allclose(again, new.doc_topics_, atol=1e-3)
    succeed(itree, "report", edited, "--export", tmp_path / "export")
    assert f"'{NAME}" in pandas.read_csv(tmp_path / "export/table_topics.csv")["name"].tolist()
    assert json.loads(succeed(itree, "eval", edited, "--reference", files / "same.txt"))["topics"] == len(after)
    succeed(itree, "compare", run, edited, "--reference", files / "same.txt", "-o", tmp_path / "compared")
    succeed(itree, "edit", edited, save(tmp_path, "e.toml", f"move = {{ {moved} = 'root' }}"), "-o", tmp_path / "twice")
    assert NAME in TopicForest.load(tmp_path / "twice").names
    for text, message in [
        (f"move = {{ {kept} = {moved} }}", "a cycle"),
        (f"drop = [{gone}]", f"no topic has the id {gone}"),
        ("merge = [1, 2]", "as in merge ="),
        ("", "no edits"),
        ("rename = 1", "'rename'"),
    ]:
        assert message in refusal(itree, "edit", edited, save(tmp_path, "e.toml", text), "-o", tmp_path / "bad")
    assert not (tmp_path / "bad").exists()


def test_an_update_adds_new_subjects_and_only_those(trained, files, tmp_path):
    model, command, _ = trained
    last = model.forest_.ids[-1]
    (old := model.edit(name={0: NAME}, drop=[last])).save(tmp_path / "old")
    assert "new topic" in succeed(command, "update", tmp_path / "old", files / "new.txt", "-o", tmp_path / "new")
    new, size = type(model).load(tmp_path / "new"), len(old.forest_)
    assert (new.forest_.ids[:size], new.forest_.names[0]) == (old.forest_.ids, NAME)
    assert min(new.metrics_["new_topics"]) > last
    assert len(new.forest_.vocabulary) > len(old.forest_.vocabulary)
    weights = new.transform(files / "new.txt")
    assert (weights[:, size:].sum(1) > 0.5).mean() > 0.9
    np.testing.assert_allclose(new.doc_topics_[-len(weights) :], weights, atol=0.02)
    assert (new.transform(files / "old.txt").argmax(1) == old.doc_topics_.argmax(1)).mean() > 0.9
    assert model.update(files / "same.txt").metrics_["new_topics"] == []


def test_inference_says_which_documents_fit_badly(trained, files, tmp_path, caplog):
    _, command, run = trained
    for name, bad in (("same", False), ("new", True)):
        succeed(command, "infer", run, files / f"{name}.txt", "-o", tmp_path / "out.csv")
        paths = pandas.read_csv(tmp_path / "out.paths.csv")
        assert (paths["misfit"].median() > 0.95, paths["unknown"].median() > 0.2, "fit worse" in caplog.text) == (
            bad,
        ) * 3
        assert paths["path"].isna().mean() == pytest.approx(int(bad), abs=0.1)
        assert paths["topic"].isna().equals(paths["misfit"] > 0.97)


def test_tables_of_topics_and_weights(trained):
    model = trained[0]
    table = model.topics()
    roots, leaf = table.index[table["level"] == 1], table.index[-1]
    for weights in (model.document_weights(level=1), model.document_weights(subtrees=True)[roots]):
        assert list(weights) == list(roots)
        np.testing.assert_allclose(weights.sum(axis=1), 1, atol=1e-4)
    assert model.find(" ".join(model.forest_.top_words(len(table) - 1, 3))).index[0] == leaf
