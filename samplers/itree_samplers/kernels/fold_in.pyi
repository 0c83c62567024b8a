from typing import Any

import numpy as np

def hlda_weights(
    counts: Any, phi: np.ndarray, paths: np.ndarray, log_prior: np.ndarray, alpha: float
) -> np.ndarray: ...
