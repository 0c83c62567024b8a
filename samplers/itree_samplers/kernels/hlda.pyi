from typing import Any

import numpy as np

def redraw_documents(
    tokens: Any,
    levels: np.ndarray,
    paths: np.ndarray,
    first: int,
    last: int,
    tree: Any,
    priors: tuple[float, float, float],
    rng: np.random.Generator,
) -> tuple[int, np.ndarray]: ...
