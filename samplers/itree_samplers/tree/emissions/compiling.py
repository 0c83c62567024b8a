"""Turns a user's functions into the C functions that the kernels call. Only this module imports Numba."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numba
import numpy as np
from click import unstyle
from numba.core.errors import NumbaError

from itree.errors import InputError

_ARRAY, _POINTER = numba.float64[::1], numba.types.CPointer(numba.float64)


class Compiled(NamedTuple):
    change: Any
    log_predictive: Any
    first_wrong: Callable[[np.ndarray], int]


def _jitted(function: Any, returns: Any) -> Any:
    function = getattr(function, "py_func", function)
    try:
        return numba.njit(returns(_ARRAY, _ARRAY), boundscheck=True, error_model="numpy")(function)
    except (NumbaError, TypeError) as error:
        cause = " ".join([line for line in unstyle(str(error)).splitlines() if line and "pipeline" not in line][:1])
        name = getattr(function, "__name__", function)
        raise InputError(f"Numba cannot compile {name} ({cause}); use arithmetic, `math` and two arrays") from error


def compiled(add: Any, remove: Any, log_predictive: Any, size: int) -> Compiled:
    add, remove = _jitted(add, numba.void), _jitted(remove, numba.void)
    log_predictive = _jitted(log_predictive, numba.float64)

    @numba.cfunc(numba.void(_POINTER, _POINTER, numba.intp, numba.intc))
    def change(statistics: Any, item: Any, length: int, sign: int) -> None:
        if sign > 0:
            add(numba.carray(statistics, size), numba.carray(item, length))
        else:
            remove(numba.carray(statistics, size), numba.carray(item, length))

    @numba.cfunc(numba.float64(_POINTER, _POINTER, numba.intp))
    def predictive(statistics: Any, item: Any, length: int) -> float:
        return log_predictive(numba.carray(statistics, size), numba.carray(item, length))

    @numba.njit
    def first_wrong(values: np.ndarray) -> int:
        statistics = np.zeros(size)
        for at in range(len(values)):
            if not np.isfinite(log_predictive(statistics, values[at])):
                return at
            add(statistics, values[at])
            remove(statistics, values[at])
        return -1

    return Compiled(change, predictive, first_wrong)
