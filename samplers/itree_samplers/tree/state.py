"""What a chain is between two sweeps. Count tables are not part of it: each sweep builds its own."""

from dataclasses import dataclass, fields, replace
from typing import Any, NamedTuple

import numpy as np


@dataclass(frozen=True)
class State:
    """Classes are numbered from 1 in order of tag. Entry 0 of `class_tag` and `beta` is the stop's."""

    z: np.ndarray  # (nodes + 1,) each node's class, then the boundary's 0
    class_tag: np.ndarray  # (classes + 1,) −1 for the stop
    beta: np.ndarray  # (classes + 1,)
    unused: np.ndarray  # (tags,) the mass of each tag's classes that no word has; sums to 1 with `beta`
    table: np.ndarray  # (lists,) for simultaneous children, the table that each list sits at
    alpha: float
    gamma: float
    zeta: float

    def arrays(self) -> dict[str, np.ndarray]:
        return {field.name: np.asarray(getattr(self, field.name)) for field in fields(self)}

    @classmethod
    def from_arrays(cls, arrays: dict[str, np.ndarray]) -> "State":
        stored = {field.name: arrays[field.name] for field in fields(cls)}
        values: dict[str, Any] = {name: array if array.ndim else array.item() for name, array in stored.items()}
        return cls(**values)


class Counts(NamedTuple):
    """The customers of the restaurants that draw on β, as a kernel leaves them. Zeros are left out."""

    cell: np.ndarray  # n_ck, for each context c and outcome k
    outcome: np.ndarray  # k, for each of those
    context: np.ndarray  # n_c


def without_empty_classes(state: State) -> State:
    """Their β goes back to the unused mass, and the rest are put in order of tag."""
    alive = np.bincount(state.z, minlength=len(state.beta)) > 0
    kept = np.flatnonzero(alive)[np.argsort(state.class_tag[alive], kind="stable")]
    number = np.zeros(len(alive), np.uint32)
    number[kept] = np.arange(len(kept))
    unused = state.unused + np.bincount(state.class_tag[~alive], state.beta[~alive], len(state.unused))
    return replace(state, z=number[state.z], class_tag=state.class_tag[kept], beta=state.beta[kept], unused=unused)
