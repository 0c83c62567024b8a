"""What each sampler's checkpoint may hold. An engine calls these before it reads one."""

import numpy as np

from itree.store.files import Arrays
from itree.store.ranges import HUGE, TINY, Range, check_ranges, check_rules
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


def check_nested(arrays: Arrays, depth: int, unassigned: int) -> None:
    (words, nodes), z = arrays["word_node"].shape, arrays["z"]
    ranges = {
        "z": Range((None,), unassigned, unassigned) if z.min() == unassigned else Range((None,), 0, nodes - 1),
        "depth": Range((), 1, depth),
        "parent": Range((nodes,), 0, nodes - 1),
        "level": Range((nodes,), 0, int(arrays["depth"])),
        "beta": Range((nodes,), TINY, 1.0),
        "unused": Range((nodes,), 0.0, 1.001),
        "stop": Range((nodes,), 0.0, 1.0),
        "word_node": Range((words, nodes), 0, _MOST),
        "burn_in": Range((), 0, 10_000),
        "alpha": _CONCENTRATION,
        "gamma": Range((), TINY, 1e6),
    }
    if "seeded.node" in arrays:
        seeds, tokens = len(arrays["seeded.node"]), len(arrays["seeded.word"])
        ranges["seeded.word"], ranges["seeded.start"] = Range((None,), 0, words - 1), Range((seeds + 1,), 0, tokens)
        ranges["seeded.node"], ranges["seeded.category"] = Range((seeds,), 1, nodes - 1), Range((seeds,), 0, 10_000)
        starts = arrays["seeded.start"]
        check_rules((starts[0], starts[-1]) == (0, tokens), (np.diff(starts) > 0).all())
    check_ranges(arrays, ranges)
    parent, level = arrays["parent"], arrays["level"]
    check_rules(
        parent[0] == level[0] == 0, (parent[1:] < np.arange(1, nodes)).all(), (level[1:] == level[parent[1:]] + 1).all()
    )
