from typing import Any

import numpy as np

def scan(
    urns: Any,
    order: np.ndarray,
    opens: np.ndarray,
    counts: np.ndarray,
    sides: np.ndarray,
    target: np.ndarray | None,
    rng: np.random.Generator,
) -> float: ...
def log_draws(urns: np.ndarray, prior: np.ndarray | float) -> float: ...
def number_urns(urns: np.ndarray) -> tuple[np.ndarray, int]: ...
def by_unit(
    units: np.ndarray, urns: np.ndarray, unit_count: int, urn_count: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray]: ...
