"""What the nested HDP's kernels are given for a pass, and what they count in it."""

from typing import NamedTuple

import numpy as np

SHORT = 128  # visits of fewer walks are tallied in a table, and the others listed

# Siblings are next to each other, from `first` to before `last`; both are 0 at a leaf.
NODE_TERMS = np.dtype(
    [
        *((name, np.uint32) for name in ("parent", "first", "last", "padding")),
        ("mass", float),  # αβ
        ("stopping", float),  # κs
        ("going", float),  # κ(1 − s)
        ("scale", float),  # 1 / Σ_w g_wk, or 0 for a node whose tokens stay where they are
    ]
)


class Topics(NamedTuple):
    """All that is fixed in a pass."""

    nodes: np.ndarray  # of NODE_TERMS
    gammas: np.ndarray  # (words, nodes) g, for which φ_kw = g_wk · scale_k
    below: np.ndarray  # (words, nodes) Σ αβ_c p(w | a new walk reaches c), over c and its later siblings
    alpha: float
    kappa: float
    depth: int


class Tally(NamedTuple):
    """What a pass counts. A row of visits is a kind of count, times the number of nodes, plus a node."""

    words: np.ndarray  # (words, nodes)
    short: np.ndarray  # (rows, SHORT) the documents that have each count
    long: np.ndarray  # (visits, 2) a row and a count
