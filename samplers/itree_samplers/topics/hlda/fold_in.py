"""Topic weights of documents under fixed topics. They are approximated by EM, so that no draw affects them."""

import numpy as np

from itree_samplers.jit import kernel

_ROUNDS = 5


@kernel
def hlda_weights(
    start: np.ndarray,
    words: np.ndarray,
    counts: np.ndarray,
    phi: np.ndarray,
    paths: np.ndarray,
    log_prior: np.ndarray,
    alpha: float,
) -> np.ndarray:
    """Fits θ_l ∝ n_l + α on each known path, and averages θ over paths by p(path) Π_w (Σ_l θ_l φ_lw)^x_w."""
    result, depth = np.zeros((len(start) - 1, phi.shape[1])), paths.shape[1]
    theta, expected, score = np.zeros(paths.shape), np.zeros(depth), np.zeros(len(paths))
    for d in range(len(result)):
        for p in range(len(paths)):
            theta[p], score[p] = 1 / depth, log_prior[p]
            for round_ in range(_ROUNDS):
                expected[:] = alpha
                for i in range(start[d], start[d + 1]):
                    row, total = phi[words[i]], 0.0
                    for level in range(depth):
                        total += theta[p, level] * row[paths[p, level]]
                    for level in range(depth):
                        expected[level] += counts[i] / total * theta[p, level] * row[paths[p, level]]
                    if round_ == _ROUNDS - 1:
                        score[p] += counts[i] * np.log(total)
                for level in range(depth):
                    theta[p, level] = expected[level] / expected.sum()
        posterior = np.exp(score - score.max())
        for p in range(len(paths)):
            for level in range(depth):
                result[d, paths[p, level]] += posterior[p] * theta[p, level]
    return result
