"""One partition from many draws: that with the least mean variation of information (Wade and Ghahramani, 2018).

With f(x) = x log x, sizes n_k and overlaps T_kj between its groups and those of the S draws, it minimises

    Σ_k f(n_k) − (2 / S) Σ_kj f(T_kj).

The search is greedy, so the minimum is a local one.
"""

import numpy as np
from scipy import sparse
from scipy.special import xlogy

_ROUNDS, _NEIGHBOURS, _CELLS = 40, 4, 4_000_000
_LEAST_PIECE = 0.005  # of the items
_SETTLED = 0.0005  # a round that moves a smaller share of the items is the last


def _f(counts: np.ndarray) -> np.ndarray:
    """From a table, as the counts are many and small."""
    values = np.arange(counts.max() + 1)
    return xlogy(values, values)[counts]


def _renumbered(groups: np.ndarray) -> np.ndarray:
    return np.unique(groups, return_inverse=True)[1]


def central_partition(draws: np.ndarray, merge: bool = True) -> np.ndarray:
    """Each item's group, from 0. `draws` has a row a draw. Without `merge`, it only mends the last one's groups."""
    distinct, item_of, copies = _distinct_items(draws)
    numbered = np.array([_renumbered(draw) for draw in distinct])
    columns = (numbered + np.append(0, (numbered.max(1) + 1).cumsum()[:-1])[:, None]).T.ravel()
    member = sparse.csr_array(
        (np.ones(len(columns), np.int8), columns, np.arange(len(copies) + 1) * len(draws))
    )  # an item is in one group of each draw
    before = groups = _first_groups(numbered, copies) if merge else numbered[-1]
    for _ in range(_ROUNDS):
        moved = _reassigned(member, copies, groups)
        # Items move at once, so a few may swap places for ever.
        is_settled = copies[(moved != groups) & (moved != before)].sum() <= _SETTLED * copies.sum()
        before = groups
        groups = _renumbered(moved)
        merged = _merged(_overlaps(member, copies, groups), len(draws))[groups] if merge else groups
        if is_settled and merged.max() == groups.max():
            break
        groups = merged
    return groups[item_of]


def _distinct_items(draws: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Items that are together in every draw are moved as one. Returns their draws, each item's one, and the counts."""
    item_of = np.zeros(draws.shape[1], np.int64)
    for draw in draws:
        item_of = _renumbered(item_of << 32 | draw)
    return draws[:, np.unique(item_of, return_index=True)[1]], item_of, np.bincount(item_of)


def _first_groups(draws: np.ndarray, copies: np.ndarray) -> np.ndarray:
    """The last draw's, less the large pieces that the first cuts from them. The search can merge, but never split."""
    pieces = _renumbered(draws[-1] << 32 | draws[0])
    is_large = np.bincount(pieces, copies)[pieces] >= _LEAST_PIECE * copies.sum()
    return _renumbered(np.where(is_large, pieces, -1 - draws[-1]))


def _overlaps(member: sparse.csr_array, copies: np.ndarray, groups: np.ndarray) -> np.ndarray:
    return (sparse.csr_array((copies, (groups, np.arange(len(groups))))) @ member).toarray()


def _reassigned(member: sparse.csr_array, copies: np.ndarray, groups: np.ndarray) -> np.ndarray:
    """Where each item would add least, if it alone moved."""
    overlaps, sizes = _overlaps(member, copies, groups), np.bincount(groups, copies).astype(int)
    columns = member.indices.reshape(len(groups), -1)
    scale, own = 2 / columns.shape[1], overlaps[groups[:, None], columns]
    staying = scale * (_f(own) - _f(own - 1)).sum(1) - (_f(sizes) - _f(sizes - 1))[groups]
    joining, growing = (scale * (_f(overlaps + 1) - _f(overlaps))).T.astype(np.float32), _f(sizes + 1) - _f(sizes)
    moved = []
    for rows in np.array_split(np.arange(len(groups)), 1 + len(groups) * len(sizes) // _CELLS):
        gains = member[rows] @ joining - growing
        gains[np.arange(len(rows)), groups[rows]] = staying[rows]
        moved.append(gains.argmax(1))
    return np.concatenate(moved)


def _merged(overlaps: np.ndarray, draws: int) -> np.ndarray:
    """Each group's new number, after the merges that pay. A group merges once, and with one that it often meets."""
    sizes, own = overlaps.sum(1) // draws, _f(overlaps).sum(1)
    shares = sparse.csr_array(overlaps / sizes[:, None])
    together = (shares @ shares.T).toarray()
    np.fill_diagonal(together, -1)
    pairs = []
    for near in np.argsort(-together, axis=1, kind="stable").T[: min(_NEIGHBOURS, len(sizes) - 1)]:
        gains = 2 / draws * (_f(overlaps + overlaps[near]).sum(1) - own - own[near])
        gains -= _f(sizes + sizes[near]) - _f(sizes) - _f(sizes[near])
        pairs += [(gains[group], group, near[group]) for group in np.flatnonzero(gains > 0).tolist()]
    target, taken = np.arange(len(sizes)), set[int]()
    for _, first, second in sorted(pairs, reverse=True):
        if taken.isdisjoint((first, second)):
            target[second] = first
            taken |= {first, second}
    return _renumbered(target)
