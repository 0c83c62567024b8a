from typing import Any

import numpy as np

def nested_weights(counts: Any, phi: np.ndarray, nodes: Any, priors: Any) -> np.ndarray: ...
def hlda_weights(
    counts: Any, phi: np.ndarray, paths: np.ndarray, log_prior: np.ndarray, alpha: float
) -> np.ndarray: ...
