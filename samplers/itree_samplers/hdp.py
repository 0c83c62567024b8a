"""The steps of the direct-assignment sampler (Teh et al., 2006) that do not depend on the model.

SampleM is `itree._tables.sample_table_counts`.
"""

from collections.abc import Sequence

import numpy as np
from scipy.special import gammaln

from itree.sticks import break_sticks

_AUXILIARY_ROUNDS = 2


def sample_stick(tables: np.ndarray, concentration: float, rng: np.random.Generator) -> np.ndarray:
    """Draw (β_1, …, β_K, β_unused) ~ Dirichlet(m_1, …, m_K, γ) by breaking a stick.

    The k-th fraction is Beta(m_k, γ + Σ_{j>k} m_j).
    """
    if not len(tables):
        return np.ones(1)
    later = tables.sum() - tables.cumsum()
    return break_sticks(rng.beta(tables, concentration + later))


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
