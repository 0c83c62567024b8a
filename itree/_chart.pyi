from typing import Any

import numpy as np

class Chart:
    def __init__(
        self,
        grammar: Any,
        nodes: np.ndarray,
        emission: np.ndarray,
        root_weight: np.ndarray,
        arc_weight: np.ndarray,
        word_share: np.ndarray,
        word_weight: np.ndarray,
        allowed: np.ndarray,
    ) -> None: ...
    def marginals(self, per_word: float) -> tuple[float, np.ndarray, np.ndarray] | None: ...

def best_tree(score: np.ndarray) -> np.ndarray: ...
