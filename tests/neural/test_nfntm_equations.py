"""Each of nFNTM's equations against an independent computation, and each hand-derived gradient against autograd."""

from itertools import pairwise

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse
from torch.distributions import Beta, Normal, kl_divergence

from itree import TopicForest
from itree.sticks import break_sticks
from nfntm.paper.controls import Controls
from nfntm.paper.divergences import beta_kl
from nfntm.paper.losses import cyclicity, paper_terms
from nfntm.paper.network import Network, Share
from nfntm.paper.posteriors import GaussianPosterior, StickPosterior
from nfntm.paper.schedule import Annealing, active_topics
from nfntm.paper.settings import PaperSettings
from nfntm.paper.structure import read_forest
from nfntm.presets import resolve_settings
from plain_nfntm import plain_losses

PAPER = PaperSettings()


@pytest.fixture(autouse=True)
def seed():
    torch.manual_seed(0)


@pytest.mark.parametrize(("dtype", "tolerance"), [(torch.float64, 1e-5), (torch.float32, 2e-3)])
@pytest.mark.parametrize("documents", [1, 17])
def test_losses_and_gradients_equal_plain_torch_on_equal_draws(dtype, tolerance, documents):
    counts = np.random.default_rng(0).poisson(0.4, (documents, 30)) * (np.arange(30) != 4)  # one word never occurs
    settings = resolve_settings(preset="paper", concentration=3.0)
    network, controls = Network(settings, torch.randn(30, 8), 12).to(dtype), Controls(0.03, 0.7, 4.0, 0.5)
    share = Share(sparse.csr_array(counts), len(counts))
    torch.manual_seed(1)
    forward = network(share, controls)
    torch.manual_seed(1)
    plain = plain_losses(network, torch.tensor(counts, dtype=dtype), controls)
    assert plain.keys() == paper_terms(settings).keys()
    for name, term in paper_terms(settings).items():
        ours = term(forward, controls)
        assert ours.item() == pytest.approx(plain[name].item(), rel=tolerance)
        assert ours.item() > 1e-3
        gradients = (
            torch.autograd.grad(loss, list(network.parameters()), retain_graph=True, materialize_grads=True)
            for loss in (ours, plain[name])
        )
        for mine, theirs in zip(*gradients, strict=True):
            assert (mine - theirs).norm() <= tolerance * theirs.norm()


@pytest.mark.parametrize("shapes", [(0.05, 0.05), (0.05, 8000.0), (1.0, 20.0), (3.3, 0.7), (8000.0, 5000.0)])
def test_beta_kl_over_the_whole_range_of_shapes(shapes):
    alpha, beta = (torch.tensor([[shape]], dtype=torch.float64, requires_grad=True) for shape in shapes)
    prior = Beta(*torch.tensor([1.0, 20.0], dtype=torch.float64))
    ours, theirs = beta_kl(alpha, beta, 1.0, 20.0), kl_divergence(Beta(alpha, beta), prior).sum()
    torch.testing.assert_close(ours, theirs, rtol=1e-6, atol=1e-6)
    torch.testing.assert_close(*(torch.autograd.grad(kl, (alpha, beta)) for kl in (ours, theirs)), rtol=1e-5, atol=1e-6)


def test_gaussian_kl():
    posterior, hidden = GaussianPosterior(3, 5), torch.randn(4, 3)
    mean, log_scale = posterior.head(hidden).chunk(2, 1)
    expected = kl_divergence(Normal(mean, log_scale.exp()), Normal(0, 1)).sum()
    torch.testing.assert_close(posterior.sample(hidden)[1], expected)


def test_reparameterised_draws_are_unbiased_in_value_and_gradient():
    posterior, hidden, scores = StickPosterior(3, 4, 2.0), torch.randn(1, 3), torch.arange(4.0)
    drawn = posterior.sample(hidden.expand(100_000, 3))[0].mean(0)
    exact = posterior.centre(hidden)[0]
    torch.testing.assert_close(drawn, exact, atol=0.004, rtol=0)
    gradients = [torch.autograd.grad(pi @ scores, posterior.head.bias)[0] for pi in (drawn, exact)]
    torch.testing.assert_close(*gradients, atol=0.01, rtol=0)


def test_sticks_in_torch_match_numpy_and_survive_a_fraction_of_one():
    fractions = torch.tensor([[0.3, 1.0, 0.5], [0.0, 0.2, 0.9]], requires_grad=True)
    weights = break_sticks(fractions)
    np.testing.assert_allclose(weights.detach(), break_sticks(fractions.detach().numpy()), atol=1e-7)
    assert torch.autograd.grad(weights @ torch.arange(4.0) @ torch.ones(2), fractions)[0].isfinite().all()


def test_cyclicity_is_zero_just_for_acyclic_graphs():
    order = torch.randperm(9)
    assert cyclicity(torch.rand(9, 9).tril().div(9)[order][:, order]) == 0
    assert cyclicity(torch.eye(4)) == 0
    assert cyclicity(torch.eye(2).flip(0)).item() == pytest.approx(2 * np.cosh(1) - 2, rel=1e-5)
    assert cyclicity(torch.eye(5).roll(1, 0)).item() == pytest.approx(5 / 120, rel=1e-4)


def test_schedule():
    schedule = Annealing(PAPER, 100)
    assert schedule.controls(0) == schedule.controls(20) == Controls(5.0, 1.0, 1.0, 0.0)
    assert schedule.controls(99) == schedule.controls(5000) == pytest.approx(Controls(1e-4, 0.5, 1e10, 0.0))
    assert [schedule.controls(done).rho for done in (21, 22, 23)] == [2, 4, 8]
    ratios = [b.temperature / a.temperature for a, b in pairwise(map(schedule.controls, range(20, 100)))]
    assert ratios == pytest.approx([ratios[0]] * 79)
    network = Network(PAPER, torch.randn(5, 3), 4)
    h = [schedule.finish_epoch(done, network, np.ones(4))["h"] for done in (3, 21, 22)]
    assert schedule.epsilon == pytest.approx(2 * h[1] + 4 * h[2]) != 0


def test_reading_a_forest():
    # Sticks 0 and 1 form a cycle, 2 hangs on 1 through the inactive 4, and 3 is a root.
    mass = np.array([0.2, 0.3, 0.1, 0.39, 0.01])
    assert active_topics(PAPER, mass).tolist() == [3, 1, 0, 2]
    sticks, parents = read_forest(np.eye(5)[[1, 0, 4, 3, 1]], mass, active_topics(PAPER, mass))
    assert (sticks.tolist(), parents) == ([1, 0, 2, 3], [None, 0, 0, None])


@given(st.integers(2, 30), st.integers(0, 2**30))
def test_any_matrix_gives_a_forest(size, seed):
    rng = np.random.default_rng(seed)
    mass = rng.dirichlet(np.full(size, 0.5))
    sticks, parents = read_forest(rng.random((size, size)), mass, active_topics(PAPER, mass))
    assert sorted(sticks) == sorted(active_topics(PAPER, mass))
    assert len(TopicForest(np.ones((len(sticks), 1)), ["w"], parents)) == len(sticks)  # it refuses a cycle
