"""Gaussian items under a normal-inverse-Wishart prior: Σ ~ IW(ν₀ = D + 2, ψI), and μ ~ N(0, Σ / κ₀).

A class's statistics are n, the predictive's log normaliser, the posterior mean m, and
 the Cholesky factor L of the posterior scale Ψ, less √ψ I.
"""

from libc.math cimport M_PI, lgamma, log, log1p, sqrt

from arrays cimport intp

cdef enum:
    _LONGEST = 1000

cdef double _KAPPA = 0.1, _PSI = 0.2
KAPPA, PSI, LONGEST = _KAPPA, _PSI, _LONGEST


def addresses():
    return <size_t> &change, <size_t> &log_predictive


cdef void change(double *statistics, const double *item, intp length, int sign) noexcept nogil:
    """Adding x gives m′ = m + (x − m) / (κ + 1) and Ψ′ = Ψ + κ / (κ + 1) · (x − m)(x − m)ᵀ, by a rank-one update of L."""
    cdef double *mean = statistics + 2
    cdef double *lower = mean + length
    cdef double rest[_LONGEST]
    cdef double before = _KAPPA + statistics[0], after = before + sign, root = sqrt(_PSI), old, new, log_root = 0
    cdef intp row, column
    statistics[0] += sign
    if statistics[0] == 0:  # so that rounding leaves nothing behind
        for row in range(2 + length + length * length):
            statistics[row] = 0
        return
    for row in range(length):
        rest[row] = (item[row] - mean[row]) * sqrt(before / after)
        mean[row] += sign * (item[row] - mean[row]) / after
    for column in range(length):
        old = lower[column * length + column] + root
        new = sqrt(max(old * old + sign * rest[column] * rest[column], _PSI))
        lower[column * length + column], log_root = new - root, log_root + log(new)
        for row in range(column + 1, length):
            lower[row * length + column] = (lower[row * length + column] * old + sign * rest[column] * rest[row]) / new
            rest[row] = (new * rest[row] - rest[column] * lower[row * length + column]) / old
    statistics[1] = log_normaliser(statistics[0], length, log_root)


cdef inline double log_normaliser(double count, intp length, double log_root) noexcept nogil:
    cdef double kappa = _KAPPA + count, nu = length + 2 + count
    return lgamma((nu + 1) / 2) - lgamma((nu + 1 - length) / 2) - length / 2.0 * log(M_PI * (kappa + 1) / kappa) - log_root


cdef double log_predictive(const double *statistics, const double *item, intp length) noexcept nogil:
    """Student's t: p(x) ∝ (1 + κ / (κ + 1) · (x − m)ᵀ Ψ⁻¹ (x − m))^(−(ν + 1) / 2)."""
    cdef const double *mean = statistics + 2
    cdef const double *lower = mean + length
    cdef double solved[_LONGEST]
    cdef double count = statistics[0], kappa = _KAPPA + count, root = sqrt(_PSI), distance = 0, left
    cdef intp row, column
    for row in range(length):
        left = item[row] - mean[row]
        for column in range(row):
            left -= lower[row * length + column] * solved[column]
        solved[row] = left / (lower[row * length + row] + root)
        distance += solved[row] * solved[row]
    cdef double constant = statistics[1] if count else log_normaliser(0, length, length * log(root))
    return constant - (length + 3 + count) / 2 * log1p(kappa / (kappa + 1) * distance)
