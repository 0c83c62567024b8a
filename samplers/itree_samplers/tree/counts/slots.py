"""Where classes sit in the kernels' vectors during one sweep.

Each tag has a run of slots: its classes, then free ones. In the infinite tree the first free slot holds the tag's
unused mass and no counts, which makes it the *new class* with no special case in any kernel. A class that empties keeps
its slot and weight until the sweep ends: given β, an empty class is a candidate like any other.
"""

from typing import NamedTuple

import numpy as np

from itree_samplers.jit import inner
from itree_samplers.weights import LANES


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


@inner
def candidates(slots: Slots, tag: int) -> tuple[int, int]:
    """The slots that a node with this tag may take, padded to whole blocks with slots of no mass."""
    end = slots.free[tag] + slots.infinite
    return slots.start[tag], (end + LANES - 1) // LANES * LANES


@inner
def is_full(slots: Slots, tag: int) -> bool:
    """Whether a birth would leave the tag no slot for its unused mass."""
    return slots.infinite and slots.free[tag] + 1 >= slots.start[tag + 1]


@inner
def occupy(slots: Slots, tag: int, slot: int, rng: np.random.Generator) -> None:
    """If `slot` is the new class, give it a Beta(1, γ) share of the unused mass and move the rest along."""
    if slot == slots.free[tag]:
        log_kept = np.log1p(-rng.random()) / slots.gamma
        slots.mass[slot + 1] = slots.mass[slot] * np.exp(log_kept)
        slots.mass[slot] *= -np.expm1(log_kept)
        slots.free[tag] += 1
