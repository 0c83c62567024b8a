"""How likely a class or a topic is to recur under a new seed, judged by the words or documents that it holds.

The evidence comes from pairs of *witnesses*: results that share no chain, so that no chain vouches for itself.
"""

from collections.abc import Sequence
from typing import TypeAlias

import numpy as np
from scipy import sparse
from scipy.optimize import linear_sum_assignment

# Groups are the columns of a sparse matrix, with 1 in the row of each item that they hold.
Groups: TypeAlias = sparse.csr_array
SAME_GROUP = 2 / 3  # the κ from which a group counts as found again
_VOTE_RANGE = (0.45, 0.9)  # of κ, from no vote to a whole one; a match that is barely made often fails next time


def as_groups(labels: np.ndarray, count: int | None = None) -> Groups:
    shape = len(labels), count or int(labels.max()) + 1
    return sparse.csr_array((np.ones(len(labels)), labels, np.arange(len(labels) + 1)), shape)


def kappas(first: Groups, second: Groups) -> np.ndarray:
    """Cohen's κ of each pair: their Dice overlap, corrected for chance. A group of all items has 0 with any other."""
    items = first.shape[0]
    both, p, q = (first.T @ second).toarray() / items, first.sum(0)[:, None] / items, second.sum(0) / items
    return 2 * (both - p * q) / (p + q - 2 * p * q + 1e-12)


def sureness(chains: int) -> float:
    """The most that so many chains can show. Even when all agree, the next one may not."""
    return 1 - 1 / (2 * chains) ** 2


def votes(shown: Groups, first: Groups, second: Groups) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """For each shown group, from 0 to 1: how well its nearest groups in two witnesses match it and each other.

    Also returns those groups.
    """
    with_first, with_second = kappas(shown, first), kappas(shown, second)
    ours, theirs = with_first.argmax(1), with_second.argmax(1)
    least = np.min([with_first.max(1), with_second.max(1), kappas(first, second)[ours, theirs]], axis=0)
    return np.interp(least, _VOTE_RANGE, (0, 1)), ours, theirs


def support(shown: Groups, witnesses: Sequence[Sequence[Groups]], chains: int) -> np.ndarray:
    return sureness(chains) * np.mean([votes(shown, *pair)[0] for pair in witnesses], axis=0)


def renamed(labels: np.ndarray, shown: np.ndarray, *, one_to_one: bool) -> np.ndarray:
    """`labels` in the numbering of `shown`, by their overlaps. With `one_to_one`, a group with no match gets −1."""
    overlaps = as_groups(labels).T @ as_groups(shown)
    if not one_to_one:
        return np.asarray(overlaps.argmax(1)).ravel()[labels]
    rows, columns = linear_sum_assignment(table := overlaps.toarray(), maximize=True)
    number = np.full(len(table), -1)
    number[rows] = np.where(table[rows, columns] > 0, columns, -1)
    return number[labels]
