from typing import Any

import numpy as np

def scan(
    urns: Any,
    order: np.ndarray,
    opens: np.ndarray,
    counts: np.ndarray,
    sides: np.ndarray,
    target: np.ndarray | None,
    rng: np.random.Generator,
) -> float: ...
