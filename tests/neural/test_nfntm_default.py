"""The default preset: its parts against direct computations, and what it recovers from planted corpora."""

import itertools
import json

import numpy as np
import pytest
import torch
from scipy import sparse, special, stats
from torch.distributions import Beta, kl_divergence

from helpers import outcome
from itree.data.cooccurrence import npmi, presence
from nfntm import NFNTM, training
from nfntm.default.held_out import HeldOutBound, hold_out
from nfntm.default.linking import fix_parents
from nfntm.default.network import DefaultNetwork
from nfntm.default.regularisers import Regularisers
from nfntm.default.schedule import PHASES
from nfntm.default.settings import DefaultSettings
from nfntm.default.size import likeness
from nfntm.parts.controls import Controls
from nfntm.parts.divergences import stick_kl
from nfntm.parts.mixture import expected_counts
from nfntm.parts.observed import Observed
from nfntm.parts.posteriors import draw_weights
from nfntm.parts.views import Share
from planted import plant, plant_with_weights, recovered, trees, weight_error

torch.set_num_threads(1)
COUNTS = np.random.default_rng(0).poisson(0.6, (20, 30)).astype(float)
SETTINGS = DefaultSettings(top_words=30)
PARENTS = [1, 2, 3, 3, 4]


def new_network(words=30, parents=PARENTS):
    torch.manual_seed(0)
    network = DefaultNetwork(SETTINGS, torch.randn(words, 4), len(parents)).double()
    network.attention.parents[:] = torch.tensor(parents)
    return network


def forward():
    return new_network()(Share(None, Observed(sparse.csr_array(COUNTS)), 20, COUNTS.sum()), Controls(gamma=0.0))


def test_expected_counts_are_the_gradient_of_the_likelihood():
    result = forward()
    pi, mixture = result.pi.detach().requires_grad_(), result.mixture
    likelihood = (torch.from_numpy(COUNTS) * (mixture.theta(pi) @ mixture.word_topic.T).log()).sum()
    (slope,) = torch.autograd.grad(likelihood, pi)
    counts = expected_counts(result.batch, pi, mixture.emitted)
    # π sums to 1, so the background adds the same slope to each topic.
    background = (torch.from_numpy(COUNTS) / (pi @ mixture.emitted.T)) @ (0.2 * mixture.word_topic[:, -1:])
    torch.testing.assert_close(counts, pi * (slope + background))
    torch.testing.assert_close(result.theta.sum(1), torch.ones(20, dtype=torch.float64))


def stick_posteriors(shapes):
    return Beta(shapes[..., :-1], shapes.flip(-1).cumsum(-1).flip(-1)[..., 1:])


def test_the_kl_is_that_of_the_sticks():
    torch.manual_seed(0)
    counts, prior = 9 * torch.rand(4, 6).double() ** 4, torch.rand(6).double().requires_grad_()
    plain = kl_divergence(stick_posteriors((counts + prior).detach()), stick_posteriors(prior)).sum(1)
    ours = stick_kl(counts, prior)
    torch.testing.assert_close(ours, plain, atol=1e-5, rtol=0)
    torch.testing.assert_close(*(torch.autograd.grad(kl.sum(), prior) for kl in (ours, plain)), atol=1e-5, rtol=0)


def test_weights_are_broken_from_independent_beta_sticks():
    torch.manual_seed(0)
    shapes = torch.tensor([0.3, 4.0, 1.0, 2.0], dtype=torch.float64)
    pi, expected = draw_weights(shapes.repeat(5000, 1)), stick_posteriors(shapes)
    sticks = (pi / pi.flip(1).cumsum(1).flip(1)).numpy().T[:3]
    for drawn, *beta in zip(sticks, expected.concentration1.numpy(), expected.concentration0.numpy(), strict=True):
        assert stats.kstest(drawn, "beta", beta).pvalue > 0.001
    assert np.abs(np.corrcoef(sticks) - np.eye(3)).max() < 0.06


def log_evidence(documents, emitted, prior):
    """By enumerating the topic of every word, with the sticks summed out."""
    total = 0.0
    for words in documents:
        joint = []
        for z in itertools.product(range(len(prior)), repeat=len(words)):
            rising = special.poch(prior, np.bincount(z, minlength=len(prior)))
            joint.append(emitted[words, z].prod() * rising.prod() / special.poch(prior.sum(), len(words)))
        total += np.log(sum(joint))
    return total


@torch.no_grad()
def small_bound():
    documents = [np.random.default_rng(seed).permutation(8)[:5] for seed in range(12)]
    counts = sparse.csr_array(np.array([np.bincount(words, minlength=8) for words in documents], float))
    network = new_network(8, [0, 1, 2])
    network.posterior.log_prior[:] = torch.tensor([0.0, 0.5, 1.0])
    return documents, HeldOutBound(network, network.mixture(Controls(gamma=0.0)), Observed(counts))


def test_the_held_out_bound_lies_just_under_the_evidence():
    documents, bound = small_bound()
    for scale in (1.0, 3.0):
        exact = log_evidence(documents, bound.emitted.numpy(), scale * bound.prior.numpy())
        assert exact - len(documents) < bound.value(scale) < exact


def plain_bound(r, psi, prior, rows):
    """As its docstring has it, less the term that no move changes."""
    total = (r * np.log(psi / r)).sum()
    for document in np.unique(rows):
        n, used = r[rows == document].sum(0), 1 - (1 - r[rows == document]).prod(0)
        total += used @ np.log(special.poch(prior, n / used))
    return total


def test_a_move_gains_what_the_changed_model_gains():
    bound = small_bound()[1]
    r, psi, a, rows = (x.numpy() for x in (bound._r.T, bound.emitted[bound.batch.words], bound.prior, bound.batch.rows))
    before, add, mix = plain_bound(r, psi, a, rows), np.array([[1, 0], [0, 1], [1, 0]]), [[0.7, 0], [0, 1], [0.3, 0]]
    assert bound.merge_gain(0, 2, 0.7) == pytest.approx(plain_bound(r @ add, psi @ mix, a @ add, rows) - before, 1e-4)
    deleted = plain_bound(r[:, 1:] / r[:, 1:].sum(1)[:, None], psi[:, 1:], a[1:] * a.sum() / a[1:].sum(), rows)
    assert bound.deletion_gain(0) == pytest.approx(deleted - before, abs=0.05)


def test_no_copy_of_a_held_out_document_is_trained_on():
    counts = sparse.csr_array(np.tile(np.random.default_rng(0).poisson(1.0, (100, 30)), (3, 1)).astype(float))
    trained, held = ({tuple(row) for row in part.counts.toarray()} for part in hold_out(SETTINGS, Observed(counts), 0))
    assert (len(trained), len(held), len(trained & held)) == (80, 20, 0)


def test_shaping_terms_equal_their_definitions():
    result, counts = forward(), sparse.csr_array(COUNTS)
    result = result._replace(mixture=result.mixture._replace(word_topic=result.mixture.word_topic.float()))
    shaping = Regularisers(SETTINGS, counts, torch.device("cpu"))
    q = result.mixture.topics.detach().numpy().T  # 30 words: no cut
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


def test_half_of_a_document_predicts_the_whole():
    (share,) = new_network().view.shares(Observed(sparse.csr_array(COUNTS)), np.random.default_rng(0))
    read, predicted = share.read.toarray(), share.predicted.counts.toarray()
    np.testing.assert_array_equal(predicted, COUNTS)
    assert ((read == COUNTS) | (read == 0)).all()
    assert read.sum() == pytest.approx(COUNTS.sum() / 2, rel=0.2)


@pytest.mark.parametrize(("structure", "mended"), [("attention", True), ("subjects", False)])
def test_attention_mends_a_wrong_start(structure, mended, monkeypatch):
    from nfntm.default import linking

    def one_wrong(*arguments, cluster=linking.nested_subjects):
        groups = [group for group in cluster(*arguments) if group[1] == 0]
        groups[1][0].append(moved := groups[0][0].pop(int(arguments[1][groups[0][0]].argmin())))
        seen.update(moved=moved, home=groups[0][0][0])
        return groups

    def note(epoch, controls):
        fix_parents(epoch, controls)
        seen["parents"] = epoch.network.attention.parents.tolist()

    seen = {}
    monkeypatch.setattr(linking, "nested_subjects", one_wrong)
    monkeypatch.setattr("nfntm.default.schedule.fix_parents", note)
    NFNTM(max_topics=24, structure=structure, random_state=0).fit(plant(trees(3, 4), 2000, 1000, 80, seed=0)[0])
    assert (seen["parents"][seen["moved"]] == seen["parents"][seen["home"]]) == mended


@pytest.mark.parametrize("max_topics", [20, 40])
def test_a_planted_forest_is_recovered_whatever_the_truncation(max_topics):
    corpus, truth, theta = plant_with_weights(trees(3, 3), 2000, 1000, 80, seed=0)
    model = NFNTM(max_topics=max_topics, random_state=0).fit(corpus)
    assert len(model.forest_) == pytest.approx(len(truth), rel=0.25)
    assert min(recovered(model.forest_, truth)) > 0.85
    assert not model.metrics_["truncated"]
    assert weight_error(model.forest_, model.doc_topics_, truth, theta) < 0.2


def test_unrelated_topics_stay_roots_and_new_documents_are_weighed_like_old_ones():
    counts = plant(trees(10), 1500, 1000, 40, seed=0)[0].counts
    model = NFNTM(max_topics=30, random_state=0).fit(counts[:1000])
    assert model.forest_.parents == [None] * 10
    old, new = (np.median(weights.max(1)) for weights in (model.doc_topics_, model.transform(counts[1000:])))
    assert old == pytest.approx(new, abs=0.05)
    assert min(row["kl"] for row in model.trace_) > 0

    draws = model.sample_weights(counts[:5], 2000, random_state=0)
    np.testing.assert_allclose(draws.mean(0), model.doc_topics_[:5], atol=0.01)
    np.testing.assert_array_equal(draws, model.sample_weights(counts[:5], 2000, random_state=0))
    assert draws.std(0).sum() > 2 * model.sample_weights(10 * counts[:5], 2000, random_state=0).std(0).sum()


def test_copies_of_five_texts_stop_early_with_a_warning(tmp_path):
    texts = [" ".join(f"w{text}x{word}" for word in range(12)) for text in range(5)]
    model = NFNTM(random_state=0).fit(texts * 30, run=tmp_path)
    assert len(model.trace_) < 120
    assert len(model.forest_) == 5
    assert "Only 5 of the 150 documents differ" in json.loads((tmp_path / "metrics.json").read_text())["warnings"][0]


def test_concentration_and_truncation(caplog):
    corpus, _ = plant(trees(12), 600, 300, 60, seed=0)
    few, many = (NFNTM(max_topics=10, concentration=c, random_state=0).fit(corpus) for c in (0.3, 20))
    assert len(few.forest_) < 7
    assert (few.metrics_["truncated"], many.metrics_["truncated"]) == (False, True)
    assert caplog.text.count("raise --max-topics") == 1


def test_resuming_in_every_phase_is_exact(tmp_path, monkeypatch):
    corpus, _ = plant(trees(2, 2), 200, 100, 40, seed=0)
    model, step = NFNTM(max_topics=16, batch_size=16, random_state=0), training.Trainer.step
    assert {row["phase"] for row in model.fit(corpus, run=tmp_path / "whole").trace_} == set(PHASES)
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
    assert np.isfinite(NFNTM(epochs=40, random_state=0).fit_transform(texts)).all()


def test_a_shared_tail_does_not_make_twins():
    peaks = torch.eye(4).repeat_interleave(10, 0)[:, [0, 0, 1, 2, 3]] / 10
    peaks[:10, 1] = torch.linspace(0.05, 0.15, 10)
    topics = torch.cat([0.1 * peaks, torch.full((900, 5), 0.001)])
    expected = torch.block_diag(torch.ones(2, 2), torch.eye(3)).bool()
    assert torch.equal(likeness(topics, torch.ones(5)) > SETTINGS.twins, expected)
