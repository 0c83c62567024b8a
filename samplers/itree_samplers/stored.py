"""What each sampler's checkpoint may hold. An engine calls these before it reads one."""

import numpy as np

from itree.store.files import Arrays
from itree.store.ranges import HUGE, TINY, Range, check_ranges, check_rules
from itree_samplers.topics.nested.sampler import LEAF, UNUSED, Target
from itree_samplers.tree.events import Events

_CONCENTRATION, _MOST = Range((), TINY, HUGE), 2**31 - 1


def check_tree(arrays: Arrays, events: Events, lists: int) -> None:
    nodes, classes = len(events.word), len(arrays["beta"])
    ranges = {
        "z": Range((nodes + 1,), 0, classes - 1),
        "earlier": Range((None, nodes), 0, max(2 * nodes, classes)),
        "class_tag": Range((classes,), -1, events.tag_count - 1),
        "beta": Range((classes,), 0.0, 1.0),
        "unused": Range((events.tag_count,), 0.0, 1.0),
        "table": Range((lists,), 0, lists - 1),
        "burn_in": Range((), 0, 10_000),
    }
    check_ranges(arrays, ranges | dict.fromkeys(["alpha", "gamma", "zeta"], _CONCENTRATION))
    z, class_tag = arrays["z"], arrays["class_tag"]
    check_rules(
        z[-1] == 0,
        np.array_equal(class_tag[z], np.append(events.tag, -1)),
        (np.diff(class_tag) >= 0).all() and class_tag[1] >= 0,
        np.isclose(arrays["beta"].sum() + arrays["unused"].sum(), 1, atol=0.01),
    )


def check_hlda(arrays: Arrays, depth: int) -> None:
    nodes = len(arrays["parent"])
    ranges = {
        "paths": Range((None, depth), 0, nodes - 1),
        "levels": Range((None,), 0, depth - 1),
        "parent": Range((nodes,), 0, nodes - 1),
        "word_node": Range((None, nodes), 0, _MOST),
    }
    check_ranges(arrays, ranges | dict.fromkeys(["alpha", "gamma"], _CONCENTRATION))
    paths = arrays["paths"]
    check_rules(
        not paths[:, 0].any(),
        (paths.min(0)[1:] > paths.max(0)[:-1]).all(),  # nodes are numbered level by level
        len(np.unique(paths)) == nodes,
        np.array_equal(arrays["parent"][paths[:, 1:]], paths[:, :-1]),
    )


def check_nested(arrays: Arrays, tree: Arrays, target: Target) -> None:
    """`tree` is the chain's state, or one of its draws."""
    counts = {"burn_in": Range((), 0, 10**6), "proposals": Range((), 2, 10**5), "first": Range((), -1, 10**6)}
    check_ranges(arrays, counts | {"precision": Range((), 1e-6, HUGE), "draws": Range((None,), 0, _MOST)})
    nodes = len(tree["parent"])
    ranges = {
        "leaf": Range((len(target.places),), 1, nodes - 1),
        "parent": Range((nodes,), UNUSED, nodes - 1),
        "height": Range((nodes,), 0, LEAF),
        "spread": Range((), *map(float, target.settings.spread_range)),
    }
    check_ranges(tree, ranges)
    parent, height = tree["parent"][1:], tree["height"]
    children, is_leaf = np.bincount(parent, minlength=nodes), height == LEAF
    check_rules(
        height[0] == 0,
        (height[parent] < height[1:]).all(),
        height[~is_leaf].max() < (target.settings.depth or LEAF),
        np.array_equal(np.unique(tree["leaf"]), np.flatnonzero(is_leaf)),
        (children[1:][~is_leaf[1:]] > 1).all() and children.max() <= target.width,
    )
