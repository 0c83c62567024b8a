"""What a stored array may hold. Kernels check no bounds, so each state is checked here as it is loaded."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

TINY, HUGE = 1e-300, 1e12  # the ends of a positive number


@dataclass(frozen=True)
class Range:
    """Both ends are allowed. Whole `low` and `high` ask for whole numbers. A length of None may be any."""

    shape: tuple[int | None, ...]
    low: float
    high: float

    def holds(self, array: np.ndarray) -> bool:
        kinds = "iu" if isinstance(self.low, int) and isinstance(self.high, int) else "iuf"
        if array.dtype.kind not in kinds or array.ndim != len(self.shape):
            return False
        has_shape = all(wanted in (None, length) for wanted, length in zip(self.shape, array.shape, strict=True))
        return has_shape and (not array.size or bool(self.low <= array.min() and array.max() <= self.high))


def check_ranges(arrays: Mapping[str, np.ndarray], ranges: Mapping[str, Range]) -> None:
    """Raises ValueError, which `reading_run_file` blames on the file. NaN is in no range."""
    for name, allowed in ranges.items():
        if not allowed.holds(arrays[name]):
            raise ValueError(f"{name} is out of range")


def check_rules(*rules: bool | np.bool_) -> None:
    """For what ties one array to another."""
    if not all(rules):
        raise ValueError("the state does not hold together")
