"""Topic weights of documents under fixed topics. They are approximated by EM, so that no draw affects them."""

import numpy as np

from itree_samplers.jit import kernel
from itree_samplers.topics.nested.nodes import Nodes, Priors

_ROUNDS = 25
_LEAST = 1e-20  # keeps single precision clear of denormal numbers


@kernel
def nested_weights(
    start: np.ndarray, words: np.ndarray, counts: np.ndarray, phi: np.ndarray, nodes: Nodes, priors: Priors
) -> np.ndarray:
    """Iterates n_k = Σ_w x_w θ_k φ_kw / Σ_j θ_j φ_jw, with θ the predictive of the next walk given n. Returns n."""
    used, parent, single = len(nodes.parent), nodes.parent.astype(np.uint32), np.float32
    mass, stopping = (priors.alpha * nodes.beta).astype(single), (priors.kappa * nodes.stop).astype(single)
    alpha, kappa = single(priors.alpha), single(priors.kappa)
    result = np.zeros((len(start) - 1, used))
    stopped, passed, theta, onward = np.zeros((4, used), single)
    for d in range(len(result)):
        stopped[:] = 0
        for _ in range(_ROUNDS):
            passed[:] = 0
            for k in range(used - 1, 0, -1):
                passed[parent[np.uint32(k)]] += stopped[np.uint32(k)] + passed[np.uint32(k)]
            for k in range(used):
                through, leaving = stopped[k] + passed[k], passed[k] + alpha
                share = (through + mass[k]) / ((through + kappa) * leaving)
                theta[k] = share * leaving * (stopped[k] + stopping[k])
                onward[k], stopped[k] = share * (passed[k] + (kappa - stopping[k])), 0
            for k in range(np.uint32(1), np.uint32(used)):
                arriving = onward[parent[k]]
                theta[k], onward[k] = max(arriving * theta[k], single(_LEAST)), arriving * onward[k]
            for i in range(start[d], start[d + 1]):
                row, total = phi[words[i]], single(0)
                for k in range(used):
                    total += theta[k] * row[k]
                ratio = single(counts[i]) / total
                for k in range(used):
                    stopped[k] += ratio * row[k]
            for k in range(used):
                stopped[k] *= theta[k]
        for k in range(used):
            result[d, k] = stopped[k]
    return result
