from typing import Any

import numpy as np

def posterior_shapes(counts: Any, emitted: np.ndarray, priors: np.ndarray) -> np.ndarray: ...
