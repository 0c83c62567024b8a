"""The steps of the direct-assignment sampler (Teh et al., 2006) that do not depend on the model."""

from collections.abc import Sequence

import numpy as np
from scipy.special import gammaln, softmax

from itree._tables import sample_table_counts
from itree.sticks import break_sticks

__all__ = ["break_sticks", "draw_sticks", "sample_concentration", "sample_crp", "sample_stick", "sample_table_counts"]

_AUXILIARY_ROUNDS = 2


def draw_sticks(count: int, concentration: float, rng: np.random.Generator) -> np.ndarray:
    """The first `count` weights of β ~ GEM(γ), and then the rest: β_k = v_k Π_{j<k} (1 − v_j), with v ~ Beta(1, γ)."""
    return break_sticks(rng.beta(1, concentration, count)) if count else np.ones(1)


def sample_crp(customers: np.ndarray | int, concentration: np.ndarray | float, rng: np.random.Generator) -> np.ndarray:
    """Each customer's table, from 0, in one Chinese restaurant or in several, one after the other.

    After i others, a customer opens a table with probability α / (α + i), and else follows one of them at random.
    """
    customers = np.atleast_1d(customers)
    first = (customers.cumsum() - customers).repeat(customers)
    earlier = np.arange(len(first)) - first
    place = rng.random(len(first)) * (earlier + np.broadcast_to(concentration, customers.shape).repeat(customers))
    follows = first + np.minimum(place, earlier).astype(int)
    while (follows != follows[follows]).any():
        follows = follows[follows]
    return np.unique(follows, return_inverse=True)[1]


def sample_stick(tables: np.ndarray, concentration: float, rng: np.random.Generator) -> np.ndarray:
    """Draw (β_1, …, β_K, β_unused) ~ Dirichlet(m_1, …, m_K, γ) by breaking a stick.

    The k-th fraction is Beta(m_k, γ + Σ_{j>k} m_j).
    """
    if not len(tables):
        return np.ones(1)
    later = tables.sum() - tables.cumsum()
    return break_sticks(rng.beta(tables, concentration + later))


def draw_dirichlet(shapes: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Along the last axis. A Gamma(a) is a Gamma(a + 1) times U^(1/a), whose logarithm cannot underflow."""
    with np.errstate(divide="ignore", invalid="ignore"):
        return softmax(np.log(rng.gamma(shapes + 1)) - rng.exponential(size=shapes.shape) / shapes, axis=-1)


def draw_concentration(prior: Sequence[float], rng: np.random.Generator) -> float:
    """A concentration from its prior, Gamma(shape, rate)."""
    shape, rate = prior
    return rng.gamma(shape) / rate


def sample_concentration(
    current: float, customers: np.ndarray, tables: int, prior: Sequence[float], rng: np.random.Generator
) -> float:
    """Update the concentration c of restaurants with n_j `customers` each and m `tables` in all.

    The target is p(c) c^m Π_j Γ(c) / Γ(c + n_j). Given w_j ~ Beta(c + 1, n_j) and
    s_j ~ Bernoulli(n_j / (n_j + c)), c is Gamma(shape + m − Σ s_j, rate − Σ log w_j).
    """
    shape, rate = prior
    # A restaurant with one customer has one table whatever c is: its factor c · 1/c drops out.
    tables -= int(np.count_nonzero(customers == 1))
    customers = customers[customers > 1]
    for _ in range(_AUXILIARY_ROUNDS):
        log_w = np.log(rng.beta(current + 1, customers)).sum()
        s = np.count_nonzero(rng.random(len(customers)) * (customers + current) < customers)
        current = rng.gamma(shape + tables - s) / (rate - log_w)
    return float(current)


def log_rising(start: np.ndarray | float, steps: np.ndarray) -> float:
    """Σ log Γ(start + steps) / Γ(start): each Dirichlet-multinomial likelihood is a difference of two of these."""
    return float((gammaln(start + steps) - gammaln(start)).sum())
