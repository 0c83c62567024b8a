"""Least squares for many outcomes at once, with intervals that allow for clusters, even few or uneven ones.

An estimate is a·y for weights a that follow from the design. Its interval is the wider of two:

- CR2 with Satterthwaite's degrees of freedom (Bell and McCaffrey 2002; Pustejovsky and Tipton 2018), which lets each
  cluster vary in its own way;
- that of a random intercept, σ² Σ a² + τ² Σ_g (Σ_{i ∈ g} a_i)², with σ² and τ² from all clusters. Shares are skewed,
  so the few clusters of a small group often agree by chance, and CR2 alone would trust them. Where the fitted share
  μ has more than the usual μ(1 − μ), both variances grow in proportion.
"""

from typing import NamedTuple

import numpy as np
from scipy.special import stdtrit

from itree.labels import members

_MOST_BORROWED = 10  # degrees of freedom, that an estimate takes from clusters that it does not rest on
_WHOLE = 1 - 1e-9  # a leverage at which one cluster alone decides an estimate


class LeastSquares:
    """Of X = QR. Estimates are kept as Qᵀy, so a combination c of the terms is u·Qᵀy with u = R⁻ᵀc."""

    def __init__(self, matrix: np.ndarray) -> None:
        self.basis, self._triangle = np.linalg.qr(matrix)

    def in_basis(self, rows: np.ndarray) -> np.ndarray:
        return np.linalg.solve(self._triangle.T, rows.T).T


class Covariances(NamedTuple):
    """Of Qᵀy, for one outcome."""

    robust: np.ndarray
    pooled: np.ndarray


class ClusteredErrors:
    def __init__(self, basis: np.ndarray, clusters: np.ndarray) -> None:
        self._basis, self._clusters, self._sizes = basis, clusters, np.bincount(clusters)
        self._adding = members(clusters).astype(float)
        self._adjusted = _adjusted(basis, clusters)
        sums = self._adding @ basis
        # Combinations of the terms that are mostly constant in each cluster use up the clusters' degrees of freedom.
        constancy = np.linalg.eigvalsh((sums.T / self._sizes) @ sums)
        self._degrees = len(self._sizes) - int((constancy > 0.5).sum())

    def covariances(self, shares: np.ndarray) -> Covariances:
        fitted = self._basis @ (self._basis.T @ shares)
        residuals, scale = shares - fitted, (fitted * (1 - fitted)).clip(min=1e-12)
        scores = self._adding @ (self._adjusted * residuals[:, None])
        means = self._adding @ residuals / self._sizes
        within = ((residuals - means[self._clusters]) ** 2).sum() / max(len(residuals) - len(means), 1)
        between = max((means**2).sum() / max(self._degrees, 1) - within * (1 / self._sizes).mean(), 0)
        scaled = self._basis * np.sqrt((scale / scale.mean()).clip(min=1))[:, None]
        sums = self._adding @ scaled
        return Covariances(scores.T @ scores, within * scaled.T @ scaled + between * sums.T @ sums)

    def half_widths(self, rows: np.ndarray, outcomes: list[Covariances], miss: float) -> np.ndarray:
        """As (outcomes, rows), for rows in the basis. NaN where a single cluster decides part of an estimate."""
        own = np.array([self._satterthwaite(row) for row in rows])
        t_robust, t_pooled = stdtrit([own, (own + _MOST_BORROWED).clip(max=max(self._degrees, 1))], 1 - miss / 2)
        errors = np.sqrt(np.einsum("rp,okpq,rq->kor", rows, np.array(outcomes), rows, optimize=True).clip(min=0))
        return np.maximum(t_robust * errors[0], t_pooled * errors[1])

    def _satterthwaite(self, row: np.ndarray) -> float:
        """tr(Ω)² / tr(Ω²), where Ω = diag(‖ã_g‖²) − TTᵀ for the adjusted weights ã and T_g = Q_gᵀ ã_g."""
        weights = self._adjusted @ row
        squares, projected = self._adding @ weights**2, self._adding @ (self._basis * weights[:, None])
        explained = (projected**2).sum(1)
        trace = squares.sum() - explained.sum()
        if trace < 0.999 * row @ row:  # they are equal unless the variance cannot be estimated
            return np.nan
        square_trace = squares @ squares - 2 * squares @ explained + ((projected.T @ projected) ** 2).sum()
        return max(trace**2 / square_trace, 1) if trace else 1


def _adjusted(basis: np.ndarray, clusters: np.ndarray) -> np.ndarray:
    """(I − Q_g Q_gᵀ)^(−1/2) Q_g for each cluster g. Clusters of one size are done together."""
    order, sizes = np.argsort(clusters, kind="stable"), np.bincount(clusters)
    starts, adjusted = sizes.cumsum() - sizes, np.empty_like(basis)
    for size in np.unique(sizes):
        rows = order[starts[sizes == size, None] + np.arange(size)]
        left, values, right = np.linalg.svd(basis[rows], full_matrices=False)
        leverage = values**2
        scaled = np.where(leverage < _WHOLE, values / np.sqrt(1 - leverage.clip(max=_WHOLE)), 0)
        adjusted[rows] = (left * scaled[:, None]) @ right
    return adjusted
