"""A node's s and β, proposed anew when a move changes the walks through it."""

import numpy as np
from scipy.special import digamma, expit, gammaln, softmax

from itree_samplers.hdp import log_rising, sample_stick
from itree_samplers.topics.nested.nodes import Nodes, Priors
from itree_samplers.topics.nested.visits import Usage, Visits

LEAST_BETA = 1e-300  # a Beta draw can round to 0
# The cells from which s is drawn, as shares of the way from 1 down to its floor. They are narrow near both ends.
_EDGES = np.concatenate([[0], expit(np.sinh(np.linspace(-3.3, 3.3, 160))), [1]])
_MIDDLES, _WIDTHS = (_EDGES[1:] + _EDGES[:-1]) / 2, np.diff(_EDGES)


def log_node(k: int, usage: Usage, nodes: Nodes, priors: Priors, rng: np.random.Generator | None) -> float:
    """log [p(s_k, β_k) p(what the walks do at k | s_k, β_k) / q(s_k, β_k)], for a proposal q close to the posterior.

    Given a generator, s_k and β_k are first drawn from q, in place.
    """
    own = Usage(*(visits.where(np.arange(len(nodes.parent)) == k) for visits in usage))
    total = _log_stick(k, usage.through, nodes, priors, rng) - own.passed.log_rising(priors.alpha)
    if len(priors.least_stop) > 2 and nodes.level[k] < len(priors.least_stop) - 1:
        return total + _log_stop(k, own, nodes, priors, rng)
    if rng and k:
        nodes.stop[k] = 1.0
    return total


def _log_stop(k: int, own: Usage, nodes: Nodes, priors: Priors, rng: np.random.Generator | None) -> float:
    """Π_d (κs)_stopped (κ − κs)_passed / (κ)_both, under a q that follows it from cell to cell."""
    span, kappa = 1 - priors.least_stop[nodes.level[k]], priors.kappa

    def likelihood(going: np.ndarray) -> np.ndarray:
        masses = kappa * (1 - going[:, None]), kappa * going[:, None]
        terms = [(gammaln(m + n) - gammaln(m)) @ often for m, (_, n, often) in zip(masses, own[1:], strict=True)]
        return terms[0] + terms[1]

    chances = 0.999 * softmax(likelihood(span * _MIDDLES) + np.log(_WIDTHS)) + 0.001 * _WIDTHS
    if rng:
        cell = rng.choice(len(chances), p=chances)
        nodes.stop[k] = 1 - span * (_EDGES[cell + 1] - rng.random() * _WIDTHS[cell])
    going = (1 - nodes.stop[k : k + 1]).clip(min=LEAST_BETA)
    cell = min(int(np.searchsorted(_EDGES, going[0] / span)), len(chances)) - 1
    return likelihood(going)[0] - own.through.log_rising(kappa) - np.log(chances[cell] / _WIDTHS[cell])


def _log_stick(k: int, through: Visits, nodes: Nodes, priors: Priors, rng: np.random.Generator | None) -> float:
    """γ^K Π_c β_c⁻¹ β_unused^(γ − 1) · Π_d Π_c (αβ_c)_n, under q = Dirichlet(expected tables, γ)."""
    alpha, gamma, is_child = priors.alpha, priors.gamma, nodes.parent == k
    is_child[0] = False
    children = np.flatnonzero(is_child)
    if not len(children):
        nodes.unused[k] = 1.0
        return 0.0
    node, walks, often = through.where(is_child)
    child = np.searchsorted(children, node)
    tables = np.bincount(child, often)
    for _ in range(4):
        mass = (alpha * tables / (tables.sum() + gamma))[child]
        tables = np.bincount(child, often * mass * (digamma(mass + walks) - digamma(mass)))
    if rng:
        stick = sample_stick(tables, gamma, rng).clip(min=LEAST_BETA)
        nodes.beta[children], nodes.unused[k] = stick[:-1], stick[-1]
    beta = nodes.beta[children]
    total = often @ (gammaln(alpha * beta[child] + walks) - gammaln(alpha * beta[child]))
    return total + (np.log(gamma) + gammaln(tables) - tables * np.log(beta)).sum() - log_rising(gamma, tables.sum())
