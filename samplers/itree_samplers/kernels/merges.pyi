from typing import Any

import numpy as np

def merge_gains(events: Any, word_types: Any, z: np.ndarray, slots: Any, classes: int) -> np.ndarray: ...
