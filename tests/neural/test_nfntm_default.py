"""The default preset: its parts against direct computations, and what it recovers from planted corpora."""

import itertools
import json
import socket

import numpy as np
import pandas
import pytest
import torch
from scipy import sparse, special, stats
from sklearn.metrics import adjusted_mutual_info_score

from helpers import CASES, COMMANDS, DEMO_DOCUMENTS, invoke, outcome, succeed
from itree.data.english_vectors import embed_english
from itree.topics.engine import TrainingCounts
from itree.topics.start.evidence import word_evidence
from nfntm import NFNTM
from nfntm.default.engine import DefaultEngine
from nfntm.default.inference import draw_weights
from nfntm.default.settings import DefaultSettings
from nfntm.default.training import Trainer
from planted import SKEWED_SHARES, found_shares, plant, plant_shares, plant_with_weights, recovered, trees, weight_error

torch.set_num_threads(1)
SUBJECTS = [
    "rain snow forecast storm sunshine wind",
    "loan savings deposit mortgage account bank",
    "soup pasta oven baking dinner sauce",
]


def started(**settings):
    corpus = plant(trees(2, 2), 200, 100, 40, seed=0, paths=1)[0]
    return DefaultEngine(DefaultSettings(**settings), "cpu").init(
        TrainingCounts(corpus.counts, corpus.vocabulary), 0, 0
    )


def test_a_documents_weights_are_a_fixed_point_of_its_bound():
    trainer = started(weighing_steps=300)
    network = trainer.network.double()
    documents = network.read(trainer.sample.counts[:5], None)
    prior, emitted = network.prior(network(documents).exp().detach()), network.emitted()
    shapes = network.posterior(documents.counts, prior, emitted).numpy()
    counts = trainer.sample.counts[:5].toarray() * network.word_weights.numpy()
    joint = emitted.numpy() * np.exp(special.digamma(shapes))[:, None, :]
    explained = (counts[:, :, None] * joint / joint.sum(2, keepdims=True)).sum(1)
    np.testing.assert_allclose(shapes, prior.numpy() + explained, atol=1e-6)
    np.testing.assert_allclose(emitted.sum(0), 1, atol=1e-5)


def test_a_main_leafs_prior_is_that_of_the_corpus_sticks():
    trainer = started(kappa=0.0)
    sticks = stats.beta(*trainer.network.sticks.numpy()).rvs((200_000, trainer.network.leaves - 1), random_state=0)
    weights = np.c_[sticks, np.ones(len(sticks))] * np.c_[np.ones(len(sticks)), (1 - sticks).cumprod(1)]
    np.testing.assert_allclose(trainer.network.corpus_weights(), weights.mean(0), atol=1e-3)
    np.testing.assert_allclose(trainer._main_leaves()[0][0], special.softmax(np.log(weights).mean(0)), atol=3e-4)


def test_training_lowers_the_loss_and_teaches_the_encoder():
    trainer = started(encoder_scale=1.0)
    rows = [trainer.step(epoch) for epoch in range(8)]
    assert all(after["loss"] < before["loss"] + 1e-3 for before, after in itertools.pairwise(rows))
    assert rows[-1]["loss"] < rows[0]["loss"] - 0.1
    assert rows[-1]["amortisation"] < rows[0]["amortisation"] / 3


def test_weights_are_broken_from_independent_beta_sticks():
    torch.manual_seed(0)
    pi = draw_weights(torch.tensor([0.3, 4.0, 1.0, 2.0], dtype=torch.float64).repeat(5000, 1))
    sticks = (pi / pi.flip(1).cumsum(1).flip(1)).numpy().T[:3]
    for drawn, shapes in zip(sticks, [(0.3, 7), (4, 3), (1, 2)], strict=True):
        assert stats.kstest(drawn, "beta", shapes).pvalue > 0.001
    assert np.abs(np.corrcoef(sticks) - np.eye(3)).max() < 0.06


def test_the_evidence_of_words_is_a_ratio_of_beta_binomials_to_binomials():
    first, second = np.array([[9, 0, 4, 1], [1, 7, 5, 0]])
    p, totals = first.sum() / (first + second).sum(), first + second
    apart = [stats.betabinom.logpmf(first, totals, c * p, c * (1 - p)).sum() for c in (0.3, 1, 3, 10, 30, 100, 300)]
    expected = max(apart) - stats.binom.logpmf(first, totals, p).sum()
    assert word_evidence(np.array([first, second])) == pytest.approx(expected)


@pytest.mark.parametrize("name", ["noise-long.csv", "noise-short.csv"])
def test_random_words_give_one_topic_and_a_line_that_says_so(name, tmp_path):
    result = invoke(COMMANDS["nfntm"], "train", CASES / "runs" / name, "-o", tmp_path)
    assert (result.exit_code, "show no subjects" in result.stderr) == (0, True)
    assert len(json.loads((tmp_path / "forest.json").read_text())["topics"]) == 1


def test_random_counts_give_one_topic():
    rng = np.random.default_rng(0)
    assert len(NFNTM(random_state=0).fit(rng.multinomial(30, rng.dirichlet(np.ones(50)), 600)).forest_) == 1


def test_uneven_shares_are_recovered():
    corpus, subjects = plant_shares(2000, 60, seed=0)
    weights = NFNTM(random_state=0).fit_transform(corpus)
    np.testing.assert_allclose(found_shares(weights, subjects), SKEWED_SHARES, rtol=0.25)
    assert weights[subjects == subjects.max()].mean(0).max() > 0.8


@pytest.mark.parametrize("shape", [(3, 3), (2, 3)])
def test_a_planted_forest_is_recovered_and_no_document_ends_at_a_parent(shape):
    corpus, truth, theta = plant_with_weights(trees(*shape), 1500, 1000, 80, seed=0, paths=1)
    model = NFNTM(random_state=0).fit(corpus)
    paths = model.report().tables()["documents"]["path"].str.split(" > ")
    assert (len(model.forest_), set(paths.str.len())) == (len(truth), {2})
    assert adjusted_mutual_info_score(paths.str[0], theta[:, : shape[0]].argmax(1)) > 0.99
    assert adjusted_mutual_info_score(paths.str[1], theta[:, shape[0] :].argmax(1)) > 0.99
    assert recovered(model.forest_, truth)[1] == 1
    assert set(NFNTM(structure="flat", epochs=1).fit(corpus).forest_.parents) == {None}


def test_mixed_documents_make_no_topics_of_their_own_and_new_ones_are_weighed_like_old():
    corpus, truth, theta = plant_with_weights(trees(10), 2500, 1000, 60, seed=0)
    model = NFNTM(random_state=0).fit(corpus.counts[:2000])
    assert model.forest_.parents == [None] * 10
    for weights, rows in ((model.doc_topics_, theta[:2000]), (model.transform(corpus.counts[2000:]), theta[2000:])):
        assert weight_error(model.forest_, weights, truth, rows) < 0.12

    draws = model.sample_weights(corpus.counts[:5], 300, random_state=0)
    np.testing.assert_allclose(draws.mean(0), model.doc_topics_[:5], atol=0.06)
    np.testing.assert_array_equal(draws, model.sample_weights(corpus.counts[:5], 300, random_state=0))
    assert draws.std(0).sum() > 1.5 * model.sample_weights(10 * corpus.counts[:5], 300, random_state=0).std(0).sum()


def test_english_words_are_known_beforehand_with_no_network(tmp_path, monkeypatch):
    monkeypatch.setattr(socket.socket, "connect", lambda *_: pytest.fail("a connection was opened"))
    rng, labels = np.random.default_rng(0), np.arange(240) % 3
    texts = ["What about the {} and the {} in the {}?".format(*rng.choice(SUBJECTS[n].split(), 3)) for n in labels]
    (tmp_path / "in.txt").write_text("\n".join(texts))
    printed = succeed(COMMANDS["nfntm"], "train", tmp_path / "in.txt", "-o", tmp_path / "run")
    assert "the installed English vectors" in printed
    model = NFNTM.load(tmp_path / "run")
    subject = (np.eye(3)[labels].T @ model.doc_topics_).argmax(0)
    unseen = model.transform(["a blizzard with thunder", "a credit for money", "a recipe for lasagna"])
    assert subject[unseen.argmax(1)].tolist() == [0, 1, 2]
    np.testing.assert_allclose(model.transform(texts), model.doc_topics_, atol=1e-6)
    assert not embed_english(["", " "]).any()


def test_a_topic_has_one_label_and_its_documents_are_counted(tmp_path):
    printed = succeed(COMMANDS["nfntm"], "train", DEMO_DOCUMENTS, "-o", tmp_path)
    paths, page = pandas.read_csv(tmp_path / "doc_paths.csv"), (tmp_path / "report.html").read_text()
    for topic in json.loads((tmp_path / "forest.json").read_text())["topics"]:
        label, own = " ".join(topic["summary"][:3]), paths[paths["topic"] == topic["id"]]
        assert f"({len(own)})  {label}" in printed
        assert set(own["words"]) == {label}
        assert f'"{label}"' in page


def test_copies_of_five_texts_draw_a_warning(tmp_path):
    texts = [" ".join(f"w{text}x{word}" for word in range(12)) for text in range(5)]
    assert len(NFNTM(random_state=0).fit(texts * 30, run=tmp_path).forest_) == 5
    assert "Only 5 of the 150 documents differ" in json.loads((tmp_path / "metrics.json").read_text())["warnings"][0]


def test_concentration_and_truncation(caplog):
    corpus, _ = plant(trees(12), 600, 300, 60, seed=0, paths=1)
    few, many = (NFNTM(max_topics=10, concentration=c, structure="flat").fit(corpus) for c in (0.03, 20))
    assert (len(few.forest_) < 7, len(many.forest_)) == (True, 10)
    assert (few.metrics_["truncated"], many.metrics_["truncated"]) == (False, True)
    assert caplog.text.count("raise --max-topics") == 1


def test_a_large_corpus_is_learned_from_a_sample():
    counts = sparse.vstack([plant(trees(3), 300, 100, 30, seed=0, paths=1)[0].counts] * 2, format="csr")
    trainer = DefaultEngine(DefaultSettings(most_documents=200), "cpu").init(TrainingCounts(counts, [""] * 100), 0, 0)
    assert (len(trainer.directions), trainer.network.leaves) == (200, 3)


def test_resuming_is_exact(tmp_path, monkeypatch):
    corpus, _ = plant(trees(2, 2), 200, 100, 40, seed=0)
    model, step = NFNTM(random_state=0).fit(corpus, run=tmp_path / "whole"), Trainer.step
    monkeypatch.setattr("itree.training.loop.CHECKPOINT_SECONDS", 0)
    monkeypatch.setattr("itree.training.loop._CHECKPOINT_SHARE", 1e9)
    for stop in (1, 6):
        with monkeypatch.context() as patch, pytest.raises(ZeroDivisionError):
            patch.setattr(Trainer, "step", lambda self, done, stop=stop: step(self, done) if done < stop else 1 / 0)
            NFNTM(random_state=0).fit(corpus, run=tmp_path / "broken", resume=True)
    model.fit(corpus, run=tmp_path / "broken", resume=True)
    assert outcome(tmp_path / "broken") == outcome(tmp_path / "whole")


@pytest.mark.parametrize("texts", [["same old words"] * 5, ["aa bb", "cc dd"], ["aa", "bb"]])
def test_degenerate_corpora_give_finite_weights(texts):
    assert np.isfinite(NFNTM(random_state=0).fit_transform(texts)).all()
