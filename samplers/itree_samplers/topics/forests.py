"""A sample's nodes as a forest of topics."""

from collections.abc import Sequence

import numpy as np

from itree.topics.forest import TopicForest, arrange, walk
from itree_samplers.topics.settings import Settings
from itree_samplers.topics.tokens import word_distributions


def large_nodes(mass: np.ndarray, settings: Settings, background: bool) -> np.ndarray:
    """Those that the forest shows."""
    by_size = background + np.argsort(mass[background:], kind="stable")
    shares = mass[by_size] / mass[by_size].sum()
    return by_size[(shares.cumsum() > settings.left_out_in_all) | (shares > settings.left_out_each)]


def read_forest(
    word_node: np.ndarray,
    parent: np.ndarray,
    vocabulary: list[str],
    settings: Settings,
    background: bool,
    kept: Sequence[int] = (),
) -> tuple[TopicForest, np.ndarray]:
    """The forest, and each topic's node. Node 0 is above all others. With `background` it is no topic.

    The `kept` nodes are topics however small they are.
    """
    phi, mass = word_distributions(word_node, settings.eta).T.astype(np.float32), word_node.sum(0) + 1e-9
    shown = dict.fromkeys([*large_nodes(mass, settings, background).tolist(), *kept])
    nodes, parents = arrange([None, *parent[1:].tolist()], mass, np.array(list(shown)))
    outside = phi[0] if background and word_node[:, 0].any() else None
    forest = TopicForest(phi[nodes], vocabulary, parents, weights=mass[nodes] / mass[nodes].sum(), background=outside)
    return forest, nodes


def weighed_forest(forest: TopicForest, nodes: np.ndarray, shares: np.ndarray) -> tuple[TopicForest, np.ndarray]:
    """The topics and their nodes, with all weight at the leaves as `shares` has it. Parents still give words.

    A parent with one child would repeat it, so the child takes its words and its place.
    """
    children = np.bincount([parent for parent in forest.parents if parent is not None], minlength=len(forest))
    mass, words = forest.weights.copy(), forest.weights[:, None] * forest.topic_word
    for topic in walk(forest.parents):
        if (parent := forest.parents[topic]) is not None and children[parent] == 1:
            mass[topic] += mass[parent]
            words[topic] += words[parent]
    order, parents = arrange(forest.parents, shares, np.flatnonzero(children != 1))
    is_parent, has_parent = children[order] > 0, np.array([parent is not None for parent in parents])
    inherited = mass[order][is_parent].sum() / (mass[order][is_parent | has_parent].sum() or 1)
    weighed = TopicForest(
        (words / mass[:, None])[order].astype(np.float32),
        forest.vocabulary,
        parents,
        weights=shares[order],
        background=forest.background,
        inherited=float(inherited),
    )
    return weighed, nodes[order]


def one_topic(forest: TopicForest, nodes: np.ndarray, kept: int) -> tuple[TopicForest, np.ndarray]:
    """All topics' words, pooled at the node of one."""
    words = forest.weights @ forest.topic_word
    return TopicForest(words[None], forest.vocabulary, [None], background=forest.background), nodes[[kept]]
