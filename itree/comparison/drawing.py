"""Lays two results side by side, each tree beside the one that shares most of its matches."""

import re
from typing import Any

import numpy as np
from scipy.optimize import linear_sum_assignment

from itree.metrics.matching import Matching

Items = list[dict[str, Any]]


def _by_id(items: Items) -> Items:
    """NN-2 comes before NN-10."""
    return sorted(items, key=lambda item: re.sub(r"\d+", lambda number: number[0].zfill(12), str(item["id"])))


def _trees(items: Items, theirs: Items, matched: np.ndarray, partners: list[int | None]) -> tuple[Items, list[int]]:
    """The roots with their descendants nested in them, and each match's root."""
    nodes: Items = [
        item
        | {
            "children": [],
            "is_matched": False,
            "is_alone": True,
            "place": at,
            "partner": partner,
            "partner_id": None if partner is None else theirs[partner]["id"],
        }
        for at, (item, partner) in enumerate(zip(items, partners, strict=True))
    ]
    roots = [at for at, node in enumerate(nodes) if node["parent"] is None]
    for node in _by_id(nodes):
        if node["parent"] is not None:
            nodes[node["parent"]]["children"].append(node)
        above = None if node["partner"] is None else node["place"]
        while above is not None:
            nodes[above]["is_alone"], above = False, nodes[above]["parent"]
    homes = []
    for at in matched.tolist():
        nodes[at]["is_matched"] = True
        while nodes[at]["parent"] is not None:
            at = nodes[at]["parent"]
        homes.append(roots.index(at))
    return [nodes[at] for at in roots], homes


def _with_destinations(unmatched: Items, items: Items, theirs: Items) -> Items:
    own, other = ({item["id"]: item for item in side} for side in (items, theirs))
    return [
        own[each["id"]] | each | {"went": [(other[key], share) for key, share in each["went"]]} for each in unmatched
    ]


def side_by_side(first: Items, second: Items, matching: Matching, more: dict[str, Any]) -> dict[str, Any]:
    """`rows` of left and right trees, and each side's items that are `only` there.

    Of topics, those are all that have no match, each with where its documents `went`.
    The last row has the trees with no partner, and all lone pairs share one.
    """
    partners = matching.counterparts()
    only = [
        [item for item, partner in zip(*side, strict=True) if partner is None]
        for side in zip((first, second), partners, strict=True)
    ]
    if "unmatched_first" in more:
        only = [
            _with_destinations(more["unmatched_first"], first, second),
            _with_destinations(more["unmatched_second"], second, first),
        ]
    sides = (first, second), (second, first), (matching.first, matching.second), partners
    (left, left_homes), (right, right_homes) = map(_trees, *sides)
    shared = np.zeros((len(left), len(right)))
    np.add.at(shared, (np.array(left_homes, int), np.array(right_homes, int)), 1)
    pairs = [(a, b) for a, b in zip(*linear_sum_assignment(shared, maximize=True), strict=True) if shared[a, b]]
    lone = [(a, b) for a, b in pairs if not left[a]["children"] and not right[b]["children"]]
    rows = [([left[a]], [right[b]]) for a, b in pairs if (a, b) not in lone]
    beside = _by_id([left[a] | {"beside": right[b]} for a, b in lone])
    rows.append((beside, [each["beside"] for each in beside]))
    taken = {a for a, _ in pairs}, {b for _, b in pairs}
    rest = [
        _by_id([tree for at, tree in enumerate(side) if at not in used])
        for side, used in zip((left, right), taken, strict=True)
    ]
    return {"rows": [row for row in [*rows, (rest[0], rest[1])] if any(row)], "only": list(map(_by_id, only))}
