"""hLDA written from its definition, with nothing of the sampler: its joint, enumeration and simulation.

A node is the tuple of child numbers that leads to it. A corpus is a list of documents, each a list of word ids.
"""

from collections import Counter, defaultdict
from itertools import product
from math import factorial, lgamma, log, prod

import numpy as np


def rising(start, steps):
    return prod(start + i for i in range(steps))


def log_urn(outcomes, weight, total):
    """The Pólya urn's probability of a sequence."""
    counts = Counter(outcomes)
    return sum(lgamma(weight(k) + n) - lgamma(weight(k)) for k, n in counts.items()) - log(rising(total, len(outcomes)))


def log_words(corpus, nodes, eta, size):
    emitted = defaultdict(list)
    for word, node in zip(sum(corpus, []), sum(nodes, []), strict=True):
        emitted[node].append(word)
    return sum(log_urn(words, lambda _: eta, size * eta) for words in emitted.values())


def canonical(paths):
    """The same paths with children numbered in order of first use."""
    numbers = defaultdict(dict)
    return tuple(
        tuple(numbers[path[:at]].setdefault(path[at], len(numbers[path[:at]])) for at in range(len(path)))
        for path in paths
    )


def all_paths(count, lengths):
    """Every canonical sequence of paths with these lengths."""
    found = {()}
    for size in range(1, count + 1):
        options = [path for length in lengths for path in product(range(size), repeat=length)]
        found = {canonical((*paths, path)) for paths in found for path in options}
    return sorted(found)


def by_document(values, corpus):
    values = iter(values)
    return [[next(values) for _ in document] for document in corpus]


def passing(walks):
    """For each node, the children that these walks go on to."""
    children = defaultdict(list)
    for walk in walks:
        for at in range(len(walk)):
            children[walk[:at]].append(walk[: at + 1])
    return children


def _crp(sizes, gamma):
    return gamma ** len(sizes) * prod(factorial(size - 1) for size in sizes) / rising(gamma, sum(sizes))


def _normalised(weights):
    total = sum(weights.values())
    return {outcome: weight / total for outcome, weight in weights.items()}


def hlda_log_joint(corpus, paths, levels, alpha, gamma, eta, size):
    """A path leaves out the root, which is level 0."""
    nodes = [[path[:level] for level in own] for path, own in zip(paths, levels, strict=True)]
    total = sum(log(_crp(list(Counter(children).values()), gamma)) for children in passing(paths).values())
    total += sum(log_urn(own, lambda _: alpha, (len(paths[0]) + 1) * alpha) for own in levels)
    return total + log_words(corpus, nodes, eta, size)


def hlda_posterior(corpus, depth, *priors):
    outcomes = product(all_paths(len(corpus), [depth - 1]), product(range(depth), repeat=sum(map(len, corpus))))
    return _normalised(
        {(p, z): np.exp(hlda_log_joint(corpus, p, by_document(z, corpus), *priors)) for p, z in outcomes}
    )


def _seat(earlier, concentration, fresh, rng):
    """One draw of a Chinese restaurant, added to `earlier`."""
    place = rng.random() * (len(earlier) + concentration)
    earlier.append(earlier[int(place)] if place < len(earlier) else fresh())
    return earlier[-1]


def simulate_words(nodes, eta, size, rng):
    urns = defaultdict(list)
    return [[_seat(urns[node], size * eta, lambda: int(rng.integers(size)), rng) for node in own] for own in nodes]


def simulate_hlda(lengths, depth, alpha, gamma, rng):
    seats, paths = defaultdict(list), []
    for number in range(len(lengths)):
        path = ()
        for _ in range(depth - 1):
            path = (*path, _seat(seats[path], gamma, lambda number=number: number, rng))
        paths.append(path)
    return paths, [rng.choice(depth, n, p=rng.dirichlet([alpha] * depth)).tolist() for n in lengths]
