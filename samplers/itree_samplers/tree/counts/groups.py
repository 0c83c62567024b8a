"""Items in groups that grow and shrink, so that adding, removing and drawing a member take constant time."""

from typing import NamedTuple

import numpy as np

from itree_samplers.jit import allocating, inner

# A full group moves to a stretch twice as long. So placing every item once takes at most this many cells an item.
_CELLS_AN_ITEM = 4


class Groups(NamedTuple):
    size: np.ndarray  # (groups,)
    start: np.ndarray  # (groups,) of its stretch of `cells`
    length: np.ndarray  # (groups,) of that stretch
    place: np.ndarray  # (items,) in its group
    cells: np.ndarray
    used: np.ndarray  # one element: the cells given out


@allocating
def new_groups(groups: int, items: int) -> Groups:
    size, start, length = np.zeros(groups, np.int32), np.zeros(groups, np.int64), np.zeros(groups, np.int32)
    cells = np.empty(3 * _CELLS_AN_ITEM * items, np.uint32)
    return Groups(size, start, length, np.empty(items, np.uint32), cells, np.zeros(1, np.int64))


@inner
def can_place_all(groups: Groups) -> bool:
    return len(groups.cells) - groups.used[0] >= _CELLS_AN_ITEM * len(groups.place)


@inner
def add(groups: Groups, group: int, item: int) -> None:
    size, start = groups.size[group], groups.start[group]
    if size == groups.length[group]:
        for place in range(size):
            groups.cells[groups.used[0] + place] = groups.cells[start + place]
        groups.start[group], groups.length[group] = groups.used[0], max(2 * size, 1)
        groups.used[0] += groups.length[group]
    groups.cells[groups.start[group] + size], groups.place[item] = item, size
    groups.size[group] += 1


@inner
def remove(groups: Groups, group: int, item: int) -> None:
    groups.size[group] -= 1
    last = groups.cells[groups.start[group] + groups.size[group]]
    groups.cells[groups.start[group] + groups.place[item]], groups.place[last] = last, groups.place[item]


@inner
def any_member(groups: Groups, group: int, uniform: float) -> int:
    return groups.cells[groups.start[group] + int(uniform * groups.size[group])]
