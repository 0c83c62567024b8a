"""The training trees as the parser counts them: head-outward events."""

from typing import NamedTuple

import numpy as np

from itree.classes.contexts import NOBODY, Relatives


class Derivations(NamedTuple):
    """Words are numbered over the whole treebank. The number after the last is the start, or the stop."""

    side: np.ndarray
    head: np.ndarray
    previous: np.ndarray
    outcome: np.ndarray
    roots: np.ndarray


def derivations(first: np.ndarray, heads: np.ndarray) -> Derivations:
    """`first` marks the words that start a sentence."""
    head, boundary = Relatives.within(first, heads).head, len(heads)
    child, lists = np.flatnonzero(head != NOBODY), np.arange(2 * boundary)
    owner = np.append(2 * head[child] + (child > head[child]), lists)
    order = np.lexsort((np.append(np.abs(child - head[child]), np.full_like(lists, boundary)), owner))
    outcome = np.append(child, np.full_like(lists, boundary))[order]
    return Derivations(owner[order] % 2, owner[order] // 2, np.roll(outcome, 1), outcome, np.flatnonzero(heads == 0))


def witten_bell(counts: np.ndarray, prior: np.ndarray, strength: float) -> np.ndarray:
    """Each row's distribution, leaning on `prior` by `strength` pseudo-counts for each outcome that it has seen."""
    mass = strength * np.maximum(np.minimum(counts, 1).sum(-1, keepdims=True), 1)
    return (counts + mass * prior) / (counts.sum(-1, keepdims=True) + mass)


def count(shape: tuple[int, ...], *indices: np.ndarray, weight: float = 1.0) -> np.ndarray:
    counts = np.bincount(np.ravel_multi_index(indices, shape).ravel(), minlength=np.prod(shape))
    return counts.reshape(shape).astype(np.float32) * np.float32(weight)
