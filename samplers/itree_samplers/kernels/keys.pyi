from typing import Any

import numpy as np

def event_keys(
    events: Any, z: np.ndarray, at: np.ndarray, markov: bool
) -> tuple[np.ndarray, np.ndarray, np.ndarray]: ...
