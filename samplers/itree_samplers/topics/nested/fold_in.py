"""Topic weights of documents under fixed topics. They are approximated by EM, so that no draw affects them."""

import numpy as np

from itree_samplers.jit import kernel
from itree_samplers.topics.nested.kernel import Nodes, Priors, find_reach, no_walks, refresh

_ROUNDS = 25


@kernel
def nested_weights(
    start: np.ndarray, words: np.ndarray, counts: np.ndarray, phi: np.ndarray, nodes: Nodes, priors: Priors
) -> np.ndarray:
    """Iterates n_k = Σ_w x_w θ_k φ_kw / Σ_j θ_j φ_jw, with θ the predictive of the next walk given n. Returns n."""
    used = len(nodes.parent)
    result, walks, theta = np.zeros((len(start) - 1, used)), no_walks(used), np.zeros(used)
    for d in range(len(result)):
        expected = result[d]
        for _ in range(_ROUNDS):
            walks.stopped[:], walks.passed[:] = expected, 0
            for k in range(used - 1, -1, -1):
                refresh(k, walks, nodes, priors)
                if k:
                    walks.passed[nodes.parent[k]] += walks.stopped[k] + walks.passed[k]
            find_reach(walks, nodes, used)
            for k in range(used):
                theta[k], expected[k] = walks.reach[k] * walks.stay[k], 0
            for i in range(start[d], start[d + 1]):
                row, total = phi[words[i]], 0.0
                for k in range(used):
                    total += theta[k] * row[k]
                for k in range(used):
                    expected[k] += counts[i] / total * theta[k] * row[k]
    return result
