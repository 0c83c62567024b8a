"""Where classes sit in the kernels' vectors during one sweep.

Each tag has a run of slots: its classes, then free ones. In the infinite tree the first free slot holds the tag's
unused mass and no counts, which makes it the *new class* with no special case in any kernel. A class that empties keeps
its slot and weight until the sweep ends: given β, an empty class is a candidate like any other.
"""

from typing import NamedTuple

import numpy as np

LANES = 16  # whole blocks of this size leave the vectorised loops no scalar remainder


class Slots(NamedTuple):
    mass: np.ndarray  # (slots,) αβ; slot 0 is the stop
    tag: np.ndarray  # (slots,) −1 up to the first tag
    start: np.ndarray  # (tags + 1,)
    free: np.ndarray  # (tags,) each tag's first free slot
    alpha: float
    gamma: float
    infinite: bool


def lay_out(
    class_tag: np.ndarray, beta: np.ndarray, unused: np.ndarray, alpha: float, gamma: float, infinite: bool
) -> tuple[Slots, np.ndarray]:
    """Slots for these classes with room for births, and each class's slot."""
    tags = class_tag[1:]
    classes = np.bincount(tags, minlength=len(unused))
    wanted = classes + (classes // 8 + 4 if infinite else 0)
    widths = -(-wanted // LANES) * LANES
    start = LANES + np.concatenate([[0], widths.cumsum()])
    slot = np.zeros(len(beta), np.uint32)
    slot[1:] = np.arange(len(tags)) + (start[:-1] - (classes.cumsum() - classes))[tags]
    free = start[:-1] + classes
    mass = np.zeros(start[-1])
    mass[slot] = alpha * beta
    if infinite:
        mass[free] = alpha * unused
    slot_tag = np.repeat(np.arange(-1, len(unused)), np.diff(start, prepend=0))
    return Slots(mass, slot_tag, start, free, float(alpha), float(gamma), infinite), slot


def taken(slots: Slots) -> np.ndarray:
    """The stop's slot and those that hold a class, in order."""
    index = np.arange(len(slots.mass))
    return np.flatnonzero((index == 0) | ((slots.tag >= 0) & (index < slots.free[slots.tag])))
