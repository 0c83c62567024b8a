"""The default preset: its parts against direct computations, and what it recovers from planted corpora."""

import json
import socket

import numpy as np
import pandas
import pytest
import torch
from scipy import sparse

import forest_oracle as oracle
from helpers import COMMANDS, DEMO_DOCUMENTS, outcome, succeed
from itree.data.english_vectors import embed_english
from itree.topics.engine import TrainingCounts
from itree.topics.model.fitted import tree_over
from nfntm import NFNTM
from nfntm.default.attention import Attention, likeliest_tree
from nfntm.default.bound import vector_terms, word_terms
from nfntm.default.engine import DefaultEngine
from nfntm.default.leaves import Leaves
from nfntm.default.settings import DefaultSettings
from nfntm.default.training import Trainer
from planted import clades, plant, plant_with_weights, trees

torch.set_num_threads(1)
SUBJECTS = [
    "rain snow forecast storm sunshine wind",
    "loan savings deposit mortgage account bank",
    "soup pasta oven baking dinner sauce",
]


def trained(corpus, **settings):
    engine = DefaultEngine(DefaultSettings(**settings), "cpu")
    state = engine.init(engine.prepared(TrainingCounts(corpus.counts, corpus.vocabulary)), 0, 0)
    first, rows = state.trainer.arrays(), []
    while engine.burning_in(state, len(rows)):
        rows.append(engine.step(state, len(rows)))
    return first, state.trainer, rows


def as_nested(parent, leaves, node=0, height=0):
    """For the oracle, with one document a leaf."""
    if 0 < node <= leaves:
        return frozenset([node - 1])
    children = [as_nested(parent, leaves, each, height + 1) for each in 1 + np.flatnonzero(parent[1:] == node)]
    return children[0] if len(children) == 1 and node else (height, frozenset(children))


def test_the_attentions_tree_terms_are_the_models_log_joint():
    """Up to a constant, for every one-hot choice, with the vectors at their posterior mean."""
    rng, settings = np.random.default_rng(0), DefaultSettings(depth=4, gamma=1.3, effective_dimensions=2.0)
    attention, places, gaps = Attention(settings, 6, 3), rng.normal(size=(6, 3)) / 2, []
    precisions = torch.full((6,), 9.0 / settings.effective_dimensions)
    for _ in range(40):
        choices = np.zeros((6, 1 + 3 * 6), np.float32)
        for leaf in range(6):
            choices[leaf, 1 + 6 * rng.integers(3) + rng.integers(leaf) if leaf and rng.random() < 0.7 else 0] = 1
        log_prior, _, covariance = attention.tree_terms(torch.tensor(choices), 20)
        means = torch.linalg.solve(
            covariance.inverse() + precisions.diag(), precisions[:, None] * torch.tensor(places).float()
        )
        ours = (
            log_prior
            + vector_terms(means, precisions, covariance, settings)
            - 4.5 * (means - torch.tensor(places)).square().sum()
        )
        top = as_nested(likeliest_tree(choices, 20), 6)
        gaps.append(ours.item() - oracle.log_joint(top, places, settings, 9.0, attention.spread().item()))
    np.testing.assert_allclose(gaps, gaps[0], atol=1e-3)


def test_no_node_of_the_likeliest_tree_has_too_many_children():
    chances = np.random.default_rng(0).random((30, 1 + 3 * 30)) * np.r_[100, np.ones(90)]
    parent = tree_over(likeliest_tree(chances, 4), 1 + np.arange(30))
    assert np.bincount(parent[1:]).max() == 4


def test_the_words_term_is_a_close_bound_on_their_log_probability():
    rng = np.random.default_rng(0)
    phi, prior, counts = rng.dirichlet(np.full(8, 0.3), 3).T, np.array([[4.0, 1.0, 2.0]]), rng.poisson(1.5, (1, 8))
    exact = np.log(((rng.dirichlet(prior[0], 400_000) @ phi.T) ** counts).prod(1).mean())
    assert exact - 0.6 < word_terms(sparse.csr_array(counts), prior, torch.tensor(phi).contiguous()).item() < exact


def test_sticks_start_even_and_keep_their_proportions_when_some_close():
    leaves = Leaves(5, 2, 2, 0)
    np.testing.assert_allclose(leaves.weights().detach(), 0.2, rtol=1e-5)
    leaves.fractions.data += torch.tensor([1, -1, 0.5, 2, 0])
    before = leaves.weights().detach()[[0, 2, 3]]
    leaves.keep(np.array([True, False, True, True, False]))
    np.testing.assert_allclose(leaves.weights().detach(), before / before.sum(), rtol=1e-4)


def test_every_part_learns_and_the_sticks_decide_the_size():
    first, trainer, rows = trained(plant(trees(2, 3), 600, 300, 40, seed=0, paths=1)[0])
    for name, last in trainer.network.state_dict().items():
        assert name.endswith(("categories", "prior_precision")) or not np.array_equal(first[name], last), name
    assert (len(first["leaves.vectors"]), rows[-1]["leaves"], rows[-1]["topics"]) == (300, 6, 8)


def test_random_attention_misses_the_planted_edges():
    corpus, truth, theta = plant_with_weights(trees(3, 3), 900, 1000, 80, seed=0, paths=1)
    model = NFNTM(structure="random", random_state=0).fit(corpus)
    assert 9 / 12 <= clades(model.forest_, model.doc_topics_, truth, theta)[0] < 11 / 12
    assert set(NFNTM(structure="flat", epochs=2).fit(corpus).forest_.parents) == {None}


def test_draws_centre_on_the_weights_and_narrow_with_length():
    corpus = plant(trees(6), 600, 500, 60, seed=0)[0]
    model = NFNTM(random_state=0).fit(corpus.counts)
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


def test_a_full_truncation_is_reported(caplog):
    corpus, _ = plant(trees(12), 600, 300, 60, seed=0, paths=1)
    assert NFNTM(max_topics=3, random_state=0).fit(corpus).metrics_["truncated"]
    assert caplog.text.count("raise --max-topics") == 1


def test_a_large_corpus_is_streamed_whole(monkeypatch):
    corpus, seen, train = plant(trees(3), 600, 100, 30, seed=0, paths=1)[0], [], Trainer.train

    def note(self, window, batches):
        seen.append(window.counts[np.unique(batches)].sum(0))
        return train(self, window, batches)

    monkeypatch.setattr(Trainer, "train", note)
    assert trained(corpus, most_documents=200)[2][-1]["leaves"] == 3
    np.testing.assert_array_equal(np.sum(seen[:3], 0), corpus.counts.sum(0))


def test_resuming_is_exact(tmp_path, monkeypatch):
    corpus, _ = plant(trees(2, 2), 200, 100, 40, seed=0)
    model, step = NFNTM(random_state=0).fit(corpus, run=tmp_path / "whole"), DefaultEngine.step
    monkeypatch.setattr("itree.training.loop.CHECKPOINT_SECONDS", 0)
    monkeypatch.setattr("itree.training.loop._CHECKPOINT_SHARE", 1e9)
    for stop in (1, 6, 9):
        with monkeypatch.context() as patch, pytest.raises(ZeroDivisionError):
            patch.setattr(DefaultEngine, "step", lambda *given, stop=stop: step(*given) if given[2] < stop else 1 / 0)
            NFNTM(random_state=0).fit(corpus, run=tmp_path / "broken", resume=True)
    model.fit(corpus, run=tmp_path / "broken", resume=True)
    assert outcome(tmp_path / "broken") == outcome(tmp_path / "whole")


@pytest.mark.parametrize("texts", [["same old words"] * 5, ["aa bb", "cc dd"], ["aa", "bb"]])
def test_degenerate_corpora_give_finite_weights(texts):
    assert np.isfinite(NFNTM(random_state=0).fit_transform(texts)).all()
