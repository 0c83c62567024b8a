"""The default preset: its parts against direct computations, and what it recovers from planted corpora."""

import numpy as np
import pytest
import torch
from scipy import sparse

from benchmarks.planted import plant, recovered, trees
from helpers import outcome
from itree.data.cooccurrence import npmi, presence
from itree.topics.linking import choose_parents
from nfntm import NFNTM, training
from nfntm.default.merging import likeness, merge_losses
from nfntm.default.recipe import build
from nfntm.default.regularisers import Regularisers
from nfntm.default.settings import DefaultSettings
from nfntm.parts.controls import Controls

torch.set_num_threads(1)
COUNTS = np.random.default_rng(0).poisson(0.6, (20, 30)).astype(float)
SETTINGS = DefaultSettings()
PARENTS = [1, 2, 3, 3, 4]


def forward(gamma):
    torch.manual_seed(0)
    network = build(SETTINGS, torch.randn(30, 4), 5).double()
    network.attention.parents[:] = torch.tensor(PARENTS)
    batch = network.view.whole(sparse.csr_array(COUNTS))
    return network(batch, batch, Controls(gamma=gamma))


def log_likelihood(theta, word_topic):
    return (torch.from_numpy(COUNTS) * (theta @ word_topic.T).log()).sum()


def test_expected_counts_are_the_gradient_of_the_likelihood():
    result = forward(0.7)
    pi = result.pi.detach().requires_grad_()
    (slope,) = torch.autograd.grad(log_likelihood(result.mixture.theta(pi), result.mixture.word_topic), pi)
    torch.testing.assert_close(result.mixture.expected_counts(result.batch, pi), pi * slope)
    torch.testing.assert_close(result.theta.sum(1), torch.ones(20, dtype=torch.float64))


@torch.no_grad()
def test_a_merge_loses_what_the_merged_model_loses():
    result, mass = forward(1.0), torch.tensor([3.0, 1, 1, 1, 1], dtype=torch.float64)
    theta, phi = result.theta.clone(), result.mixture.word_topic.clone()
    before = log_likelihood(theta, phi)
    phi[:, 0] = 0.75 * phi[:, 0] + 0.25 * phi[:, 3]
    theta[:, 0] += theta[:, 3]
    theta[:, 3] = 0
    (loss,) = merge_losses(result.batch, result.pi, result.mixture, mass, [(0, 3)])
    assert loss == pytest.approx((before - log_likelihood(theta, phi)).item() / COUNTS.sum())


def test_shaping_terms_equal_their_definitions():
    result, counts = forward(0.7), sparse.csr_array(COUNTS)
    result = result._replace(mixture=result.mixture._replace(word_topic=result.mixture.word_topic.float()))
    shaping, q = (
        Regularisers(SETTINGS, counts, torch.device("cpu")),
        result.mixture.topics.detach().numpy().T,
    )  # 30 words: no cut
    table = npmi(presence(counts), np.arange(30), np.arange(30)) * (1 - np.eye(30))
    cosine = q @ COUNTS.sum(0) / np.linalg.norm(q, axis=1) / np.linalg.norm(COUNTS.sum(0))
    edges = [(0, 1), (1, 2), (2, 3)]
    expected = {
        shaping.overlap: (q @ q.T).sum() / np.trace(q @ q.T) - 1,
        shaping.coherence: np.trace(q @ table @ q.T) / 5,
        shaping.edge_coherence: sum(q[c] @ table @ q[p] for c, p in edges) / 5,
        shaping.generality: sum(max(SETTINGS.generality_margin + cosine[c] - cosine[p], 0) for c, p in edges) / 5,
    }
    for term, value in expected.items():
        assert term(result).item() == pytest.approx(value, rel=1e-3)
        assert value != 0


def test_the_halves_of_a_document_share_no_word():
    view = build(SETTINGS, torch.randn(30, 4), 5).view
    read, predicted = (
        batch._matrix.toarray() for batch in view.pair(sparse.csr_array(COUNTS), np.random.default_rng(0))
    )
    assert not (read * predicted).any()
    np.testing.assert_array_equal(read + predicted, np.vstack([COUNTS, COUNTS]))


def test_correlated_topics_hang_under_the_broadest():
    correlation = np.kron(np.eye(2), [[1, 0.6, 0.6], [0.6, 1, 0.3], [0.6, 0.3, 1]])
    assert choose_parents(correlation, np.array([9.0, 2, 1] * 2), 0.18, 1.3, 3, np.random.default_rng(0)).tolist() == [
        0,
        0,
        0,
        3,
        3,
        3,
    ]


@pytest.mark.parametrize("max_topics", [20, 40])
def test_a_planted_forest_is_recovered_whatever_the_truncation(max_topics):
    corpus, truth = plant(trees(3, 3), 2000, 1000, 80, seed=0)
    model = NFNTM(max_topics=max_topics, random_state=0).fit(corpus)
    assert len(model.forest_) == pytest.approx(len(truth), rel=0.25)
    assert min(recovered(model.forest_, truth)) > 0.85
    assert not model.metrics_["truncated"]


def test_concentration_and_truncation(caplog):
    corpus, _ = plant(trees(12), 600, 300, 60, seed=0)
    few, many = (NFNTM(max_topics=10, concentration=c, random_state=0).fit(corpus) for c in (0.3, 20))
    assert len(few.forest_) < 7
    assert (few.metrics_["truncated"], many.metrics_["truncated"]) == (False, True)
    assert caplog.text.count("raise --max-topics") == 1


def test_resuming_in_every_phase_is_exact(tmp_path, monkeypatch):
    corpus, _ = plant(trees(2, 2), 200, 100, 40, seed=0)
    model, step = NFNTM(max_topics=16, batch_size=16, random_state=0), training.Trainer.step
    assert {row["phase"] for row in model.fit(corpus, run=tmp_path / "whole").trace_} == {
        "fit",
        "merge",
        "shape",
        "settle",
    }
    monkeypatch.setattr("itree.training.loop.CHECKPOINT_SECONDS", 0)
    monkeypatch.setattr("itree.training.loop._CHECKPOINT_SHARE", 1e9)
    for stop in range(3, len(model.trace_), 5):

        def crash(self, done, stop=stop):
            return step(self, done) if done < stop else 1 / 0

        with monkeypatch.context() as patch, pytest.raises(ZeroDivisionError):
            patch.setattr(training.Trainer, "step", crash)
            model.fit(corpus, run=tmp_path / "broken", resume=True)
    model.fit(corpus, run=tmp_path / "broken", resume=True)
    assert outcome(tmp_path / "broken") == outcome(tmp_path / "whole")


@pytest.mark.parametrize("texts", [["same old words"] * 5, ["aa bb", "cc dd"], ["aa", "bb"]])
def test_degenerate_corpora_give_finite_weights(texts):
    assert np.isfinite(NFNTM(random_state=0).fit_transform(texts)).all()


def test_a_shared_tail_does_not_make_twins():
    peaks = torch.eye(4).repeat_interleave(10, 0)[:, [0, 0, 1, 2, 3]] / 10
    peaks[:10, 1] = torch.linspace(0.05, 0.15, 10)
    topics = torch.cat([0.1 * peaks, torch.full((900, 5), 0.001)])
    expected = torch.block_diag(torch.ones(2, 2), torch.eye(3)).bool()
    assert torch.equal(likeness(topics, torch.ones(5)) > SETTINGS.twins, expected)
