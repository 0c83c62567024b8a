"""The topic models written from their definitions, with nothing of the samplers: joints, enumeration and simulation.

A node is the tuple of child numbers that leads to it. A corpus is a list of documents, each a list of word ids.
"""

from collections import Counter, defaultdict
from itertools import product
from math import factorial, lgamma, log, prod

import numpy as np
from numpy.polynomial import legendre, polynomial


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


def log_stops(nodes, node, stop, kappa):
    """The probability of which walks stop at `node`, if its s is `stop`."""
    went_on = [[walk != node for walk in walks if walk[: len(node)] == node] for walks in nodes]
    return sum(log_urn(own, (kappa * stop, kappa * (1 - stop)).__getitem__, kappa) for own in went_on)


def nested_log_joint(corpus, nodes, beta, stop, alpha, kappa, eta, size):
    """log p(words, nodes | β, s)."""
    total = log_words(corpus, nodes, eta, size) + sum(log_stops(nodes, node, s, kappa) for node, s in stop.items())
    for walks in nodes:
        for children in passing(walks).values():
            total += log_urn(children, lambda child: alpha * beta[child], alpha)
    return total


def _crp(sizes, gamma):
    return gamma ** len(sizes) * prod(factorial(size - 1) for size in sizes) / rising(gamma, sum(sizes))


def _franchise(restaurants, alpha, gamma):
    """The HDP's probability of each restaurant's dishes, summed over the numbers of tables."""
    served = [(dish, n) for dishes in restaurants for dish, n in Counter(dishes).items()]
    total = 0.0
    for tables in product(*(range(1, n + 1) for _, n in served)):
        by_dish, weight = Counter(), 1.0
        for (dish, n), m in zip(served, tables, strict=True):
            by_dish[dish] += m
            weight *= polynomial.polyfromroots(-np.arange(n))[m] * alpha**m
        total += weight * _crp(list(by_dish.values()), gamma)
    return total / prod(rising(alpha, len(dishes)) for dishes in restaurants)


def _normalised(weights):
    total = sum(weights.values())
    return {outcome: weight / total for outcome, weight in weights.items()}


def nested_posterior(corpus, depth, alpha, gamma, kappa, least_stop, eta, size):
    """`least_stop` has the floor of s for each level at which a walk may both stop and go on."""
    weights, (points, shares) = {}, legendre.leggauss(4)
    for paths in all_paths(sum(map(len, corpus)), [*least_stop, depth]):
        nodes = by_document(paths, corpus)
        weights[paths] = np.exp(log_words(corpus, nodes, eta, size))
        for node in {path[:at] for path in paths for at in least_stop if at <= len(path)}:
            values = 1 - (1 - least_stop[len(node)]) * (points + 1) / 2  # integrates a polynomial in s exactly
            weights[paths] *= shares @ np.exp([log_stops(nodes, node, s, kappa) for s in values]) / 2
        for node in passing(paths):
            weights[paths] *= _franchise([passing(walks)[node] for walks in nodes], alpha, gamma)
    return _normalised(weights)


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


def simulate_nested(lengths, depth, alpha, gamma, kappa, least_stop, rng):
    """Each token's node, and the β and s of the nodes that were met. A stick is broken only as far as it is needed."""
    beta, stop, children = {}, {}, defaultdict(list)

    def from_stick(node):
        left = rng.random()
        for child in children[node]:
            if (left := left - beta[child]) < 0:
                return child
        child = (*node, len(children[node]))
        beta[child] = rng.beta(1, gamma) * (1 - sum(map(beta.get, children[node])))
        children[node].append(child)
        return child

    def walk(stops, seats):
        node = ()
        while len(node) < depth:
            if least_stop:
                s = stop.setdefault(node, rng.uniform(least_stop[len(node)], 1))
                if rng.random() < stops.setdefault(node, rng.beta(kappa * s, kappa * (1 - s))):
                    break
            node = _seat(seats[node], alpha, lambda node=node: from_stick(node), rng)
        return node

    return [[walk(*own) for _ in range(n)] for n in lengths for own in [({}, defaultdict(list))]], beta, stop


def simulate_hlda(lengths, depth, alpha, gamma, rng):
    seats, paths = defaultdict(list), []
    for number in range(len(lengths)):
        path = ()
        for _ in range(depth - 1):
            path = (*path, _seat(seats[path], gamma, lambda number=number: number, rng))
        paths.append(path)
    return paths, [rng.choice(depth, n, p=rng.dirichlet([alpha] * depth)).tolist() for n in lengths]
