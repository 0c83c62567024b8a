"""`itree-topics`, `NestedHDP` and `HLDA` as users meet them."""

import json
import shutil

import numpy as np
import pytest
from sklearn.feature_extraction.text import CountVectorizer

from helpers import DEMO_DOCUMENTS, outcome, refusal, succeed
from itree import InputError
from itree_samplers import HLDA, NestedHDP
from itree_samplers.topics.cli import main as topics
from planted import plant, recovered, trees

every_model = pytest.mark.parametrize(("name", "kind"), [("nested-hdp", NestedHDP), ("hlda", HLDA)])


def test_hlda_recovers_a_planted_tree():
    corpus, truth = plant(trees(1, 3, 2), 600, 1000, 80, seed=3, paths=1)
    model = HLDA(sweeps=200, random_state=0).fit(corpus)
    assert min(recovered(model.forest_, truth)) > 0.8
    levels = np.array(model.forest_.levels())
    assert np.mean([(row[levels == 3] > 0.01).sum() <= 1 for row in model.doc_topics_]) > 0.95


@every_model
def test_the_command_python_inference_and_resuming_agree(name, kind, tmp_path, monkeypatch):
    whole, broken = tmp_path / "whole", tmp_path / "broken"
    assert "[0]" in succeed(topics, "train", DEMO_DOCUMENTS, "-o", whole, "--model", name, "--sweeps=24", "--chains=1")
    succeed(topics, "infer", whole, DEMO_DOCUMENTS, "-o", tmp_path / "again.csv")
    assert (tmp_path / "again.csv").read_text() == (whole / "doc_topics.csv").read_text()
    assert (whole / "trace.csv").read_text().startswith("sweep,seconds,log_joint,topics")
    assert json.loads((whole / "run.json").read_text())["settings"]["model"] == name

    model = kind(sweeps=24, chains=1, random_state=0)
    engine = type(model.new_engine())
    step = engine.step
    for stop in (0, 13, 23):

        def fail(self, state, done, stop=stop):
            if done == stop:
                raise InputError("stop")
            return step(self, state, done)

        with monkeypatch.context() as patch, pytest.raises(InputError, match="stop"):
            patch.setattr(engine, "step", fail)
            model.fit(DEMO_DOCUMENTS, run=broken, resume=True)
    model.fit(DEMO_DOCUMENTS, run=broken, resume=True)
    kind.load(whole).save(tmp_path / "copied")
    assert outcome(broken) == outcome(whole) == outcome(tmp_path / "copied")
    with pytest.raises(InputError, match=f"open it with {kind.__name__}"):
        (HLDA if kind is NestedHDP else NestedHDP).load(whole)


@every_model
@pytest.mark.parametrize("texts", [["same old words"] * 5, ["aa", "", "bb"]])
@pytest.mark.parametrize(("depth", "sweeps"), [(1, 1), (3, 1), (3, 30), (8, 30)])
def test_degenerate_corpora_give_finite_weights(name, kind, texts, depth, sweeps):
    np.testing.assert_allclose(kind(depth=depth, sweeps=sweeps, random_state=0).fit_transform(texts).sum(1), 1)


def test_bad_input_is_refused(tmp_path):
    assert "depth is 0" in refusal(topics, "train", DEMO_DOCUMENTS, "-o", tmp_path, "--depth=0")
    assert "eta is 0" in refusal(topics, "train", DEMO_DOCUMENTS, "-o", tmp_path, "--eta=0")
    for counts, message in [([[0.5, 1], [1, 1]], "tf-idf"), ([[1e12, 1], [1, 1]], "limit")]:
        with pytest.raises(InputError, match=message):
            NestedHDP().fit(np.array(counts))


def test_columns_keep_their_words(caplog):
    counts = (vectorizer := CountVectorizer()).fit_transform(["zebra zebra zebra apple"] * 4)
    model = HLDA(depth=1, sweeps=2, random_state=0).fit(counts, vocabulary=vectorizer.vocabulary_)
    assert model.forest_.top_words(0) == ["zebra", "apple"]
    with pytest.raises(InputError, match="1 features"):
        model.transform(counts[:, :1])
    model.transform(["unheard of"])
    assert "No document has a word" in caplog.text


def test_nothing_replaces_a_run_or_an_input(tmp_path):
    corpus, words, run = shutil.copy(DEMO_DOCUMENTS, tmp_path), tmp_path / "words.txt", tmp_path / "run"
    model = HLDA(sweeps=2, random_state=0).fit(corpus, run=run)
    with pytest.raises(InputError, match="a run"):
        model.forest_.save(run)
    words.write_text("comet\n")
    assert "replace the input" in refusal(topics, "infer", run, corpus, "--vocabulary", words, "-o", words)
    model.report().export(tmp_path)
    assert (tmp_path / "documents.csv").read_bytes() == DEMO_DOCUMENTS.read_bytes()
