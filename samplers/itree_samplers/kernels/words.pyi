from typing import Any

import numpy as np

def redraw_tokens(
    tokens: Any,
    main_leaves: np.ndarray,
    token_nodes: np.ndarray,
    low: int,
    high: int,
    topics: Any,
    seed: int,
    counts: np.ndarray,
) -> None: ...
