from typing import Any

import numpy as np

def sweep(call: Any) -> tuple[int, tuple[np.ndarray, np.ndarray, np.ndarray]]: ...
