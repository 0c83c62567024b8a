from typing import Any

import numpy as np

class Chart:
    def __init__(
        self, grammar: Any, lattice: Any, first_state: np.ndarray, emission: np.ndarray, root_weight: np.ndarray
    ) -> None: ...
    def marginals(self) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]: ...

def best_projective_tree(score: np.ndarray) -> np.ndarray: ...
