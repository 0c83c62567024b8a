from typing import Any

import numpy as np

def redraw_documents(
    tokens: Any, z: np.ndarray, number: np.ndarray, low: int, high: int, topics: Any, seed: int, tally: Any
) -> int: ...
