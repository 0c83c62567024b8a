"""Stick-breaking, for NumPy arrays and torch tensors alike."""

import sys
from typing import Any, TypeVar

Array = TypeVar("Array", bound=Any)


def break_sticks(fractions: Array) -> Array:
    """Turn fractions v (..., S) into weights (..., S + 1) that sum to one.

    π_k = v_k Π_{j<k} (1 − v_j), and the last entry is what is left of the stick. The product is a cumulative
    sum of logarithms. A fraction of 1 is moved just below it, so that values and gradients stay finite.
    """
    library = sys.modules[type(fractions).__module__.partition(".")[0]]
    fractions = fractions.clip(max=1 - library.finfo(fractions.dtype).eps)
    left = library.exp(library.log1p(-fractions).cumsum(-1))
    return library.concatenate([fractions[..., :1], fractions[..., 1:] * left[..., :-1], left[..., -1:]], -1)
