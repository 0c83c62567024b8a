"""SampleM, sticks and concentrations against their exact distributions."""

import numpy as np
import pytest
from numpy.polynomial import polynomial
from scipy import integrate, stats
from scipy.special import gammaln

from itree._tables import sample_table_counts
from itree.sticks import break_sticks
from itree_samplers import hdp
from itree_samplers.checks import SIGMAS, worst_deviation
from tree_oracle import slides_table_counts


def antoniak(n, mass):
    """p(m) ∝ s(n, m) mass^m. The Stirling numbers are the coefficients of x(x + 1)…(x + n − 1)."""
    weights = polynomial.polyfromroots(-np.arange(n)) * mass ** np.arange(n + 1)
    return dict(enumerate(weights / weights.sum()))


@pytest.mark.parametrize(("n", "mass"), [(1, 0.5), (2, 0.01), (7, 0.6), (30, 4.0)])
def test_table_counts_follow_the_stirling_distribution(n, mass):
    draws = sample_table_counts(np.full(40_000, n), np.full(40_000, mass), np.random.default_rng(0))
    assert worst_deviation(draws.tolist(), antoniak(n, mass)) < SIGMAS


def test_the_slides_table_counts_do_not():
    draws = slides_table_counts([7] * 5000, 2.0, np.random.default_rng(0))
    assert worst_deviation(draws.tolist(), antoniak(7, 2.0 * 0.3)) > 2 * SIGMAS


def test_no_customers_need_no_table():
    assert sample_table_counts(np.array([0, 1]), np.array([3.0, 1e-300]), np.random.default_rng(0)).tolist() == [0, 1]


def test_stick_is_dirichlet_with_gamma_for_the_unused_mass():
    rng, shape = np.random.default_rng(0), np.array([5.0, 1.0, 2.0, 0.7])
    draws = np.array([hdp.sample_stick(shape[:3], shape[3], rng) for _ in range(4000)])
    for column, a in zip(draws.T, shape, strict=True):
        assert stats.kstest(column, stats.beta(a, shape.sum() - a).cdf).pvalue > 1e-4


def test_concentration_matches_its_integrated_posterior():
    customers, tables, rng = np.array([1, 1, 4, 9, 30, 0]), 14, np.random.default_rng(0)
    shape, rate = prior = 1.0, 0.1

    def density(c):
        return np.exp((shape - 1 + tables) * np.log(c) - rate * c + (gammaln(c) - gammaln(c + customers)).sum() + 80)

    edges = np.array([0, 1, 1.5, 2, 2.5, 3, 4, 200])
    mass = np.array([integrate.quad(density, *edges[i : i + 2], epsabs=0)[0] for i in range(len(edges) - 1)])
    draws = [1.0]
    for _ in range(8000):
        draws.append(hdp.sample_concentration(draws[-1], customers, tables, prior, rng))
    assert worst_deviation(np.searchsorted(edges, draws[1:]).tolist(), dict(enumerate(mass / mass.sum(), 1))) < SIGMAS


def test_breaking_sticks():
    np.testing.assert_allclose(break_sticks(np.array([[0.5, 0.2, 0.25]])), [[0.5, 0.1, 0.1, 0.3]])
    np.testing.assert_allclose(break_sticks(np.array([0.0, 1.0, 0.5])), [0, 1, 0, 0], atol=1e-15)


def test_drawn_sticks_have_gems_means():
    rng = np.random.default_rng(0)
    draws = np.array([hdp.draw_sticks(3, 2.0, rng) for _ in range(4000)])
    np.testing.assert_allclose(draws.mean(0), [1 / 3, 2 / 9, 4 / 27, 8 / 27], atol=0.015)


def test_restaurants_seat_by_ewenss_formula():
    tables = hdp.sample_crp(np.full(20_000, 3), 2.0, np.random.default_rng(0)).reshape(-1, 3)
    exact = {(0, 0, 0): 2 / 12, (0, 0, 1): 2 / 12, (0, 1, 0): 2 / 12, (0, 1, 1): 2 / 12, (0, 1, 2): 4 / 12}
    assert worst_deviation(list(map(tuple, (tables - tables[:, :1]).tolist())), exact) < SIGMAS
