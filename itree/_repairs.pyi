from typing import Any

import numpy as np

def count_patterns(
    table: Any, starts: np.ndarray, head: np.ndarray, relation: np.ndarray, kind: np.ndarray, lemma: np.ndarray
) -> None: ...
def repair(
    table: Any, starts: np.ndarray, options: Any, analysis: np.ndarray, head: np.ndarray, relation: np.ndarray
) -> None: ...
