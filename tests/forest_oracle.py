"""The default topic model's tree, written from its definition with nothing of the engines.

A leaf is a frozenset of documents. A parent is `(height, frozenset(children))`, and the top is one of height 0.
"""

from itertools import product
from math import factorial, log, prod

import numpy as np
from scipy.stats import multivariate_normal

from topic_oracle import rising


def is_leaf(node):
    return isinstance(node, frozenset)


def leaves_of(node):
    return [node] if is_leaf(node) else [leaf for child in node[1] for leaf in leaves_of(child)]


def parents_of(node):
    return [] if is_leaf(node) else [node, *(each for child in node[1] for each in parents_of(child))]


def log_crp(sizes, concentration):
    return log(concentration ** len(sizes) * prod(factorial(n - 1) for n in sizes) / rising(concentration, sum(sizes)))


def log_prior(top, settings):
    """Documents choose leaves. At each step down, the leaves that are still together choose branches."""
    total = log_crp(list(map(len, leaves_of(top))), settings.leaf_concentration)
    for height, children in parents_of(top):
        total += log_crp([len(leaves_of(child)) for child in children], settings.gamma)
        for child in children:
            if not is_leaf(child):
                total += (child[0] - height - 1) * log_crp([len(leaves_of(child))], settings.gamma)
    return total


def covariance(top, settings, precision, spread):
    """Of one coordinate of the documents' places, times the number of coordinates."""
    documents = sum(map(len, leaves_of(top)))
    shared = np.zeros((documents, documents))
    for node in [*parents_of(top), *leaves_of(top)]:
        own = [document for leaf in leaves_of(node) for document in leaf]
        shared[np.ix_(own, own)] = 1 if is_leaf(node) else 1 - (1 - settings.height_step) ** node[0]
    return settings.top_variance + spread * shared + np.eye(documents) * settings.effective_dimensions / precision


def log_joint(top, places, settings, precision, spread):
    size = places.shape[1]
    law = multivariate_normal(cov=covariance(top, settings, precision, spread) / size)
    return log_prior(top, settings) + settings.effective_dimensions / size * law.logpdf(places.T).sum()


def partitions(items):
    if not items:
        yield []
        return
    for rest in partitions(items[1:]):
        yield [[items[0]], *rest]
        for at in range(len(rest)):
            yield [*rest[:at], [items[0], *rest[at]], *rest[at + 1 :]]


def _nodes(leaves, heights, least_children, highest):
    for height, branches in product(heights, partitions(leaves)):
        if len(branches) >= least_children:
            below = range(height + 1, highest + 1)
            options = [own if len(own) == 1 else list(_nodes(own, below, 2, highest)) for own in branches]
            yield from ((height, frozenset(children)) for children in product(*options))


def all_trees(documents, highest):
    for blocks in partitions(list(range(documents))):
        yield from _nodes(list(map(frozenset, blocks)), [0], 1, highest)


def _seated(count, concentration, rng):
    tables = []
    for item in range(count):
        chances = np.array([*map(len, tables), concentration], float)
        if (table := rng.choice(len(chances), p=chances / chances.sum())) == len(tables):
            tables.append([])
        tables[table].append(item)
    return tables


def simulate(documents, settings, rng):
    def grow(leaves, height):
        if len(leaves) == 1 and height:
            return leaves[0]
        branches = [[leaves[at] for at in table] for table in _seated(len(leaves), settings.gamma, rng)]
        if len(branches) == 1 and height:
            return grow(leaves, height + 1)
        return height, frozenset(grow(own, height + 1) for own in branches)

    return grow(list(map(frozenset, _seated(documents, settings.leaf_concentration, rng))), 0)
