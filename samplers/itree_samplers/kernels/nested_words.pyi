from typing import Any

import numpy as np

STRIP_COUNT: int
LEAST_GAMMA: float

def draw_gammas(
    gammas: np.ndarray, counts: np.ndarray, number: np.ndarray, low: int, high: int, prior: Any, seed: int
) -> np.ndarray: ...
def sum_below(topics: Any, low: int, high: int) -> None: ...
