"""The Infinite Tree's probabilities, written from the model's definition with none of the package's code.

A treebank here is a list of sentences, each a list of (word, tag, head). `z` gives a class, from 1, to every word
in reading order. Class 0 is the root, the start and the stop.
"""

from collections import Counter, defaultdict
from itertools import product
from math import exp, lgamma, log, prod

import numpy as np
from numpy.polynomial import polynomial


def child_lists(treebank, sequence=False):
    """{(head, side): children, outward}. A word is its place in reading order; a root is ("root", sentence)."""
    lists, offset = {}, 0
    for number, sentence in enumerate(treebank):
        heads = range(len(sentence)) if sequence else [head for _, _, head in sentence]
        for head in range(len(sentence) + 1):
            name = offset + head - 1 if head else ("root", number)
            mine = [i for i, h in enumerate(heads, 1) if h == head]
            lists[name, "right"] = [offset + i - 1 for i in mine if i > head]
            if head and not sequence:
                lists[name, "left"] = [offset + i - 1 for i in reversed(mine) if i < head]
        offset += len(sentence)
    return lists


def dishes(treebank, z, kind):
    """{list: (head class, side, child classes)}."""
    return {
        (head, side): (0 if isinstance(head, tuple) else z[head], side, tuple(z[child] for child in children))
        for (head, side), children in child_lists(treebank, kind == "sequence").items()
    }


def event_counts(served, kind):
    counts = defaultdict(Counter)
    for head, side, classes in served:
        outcomes = (*classes, 0)[: 1 if kind == "sequence" else None]
        for previous, outcome in zip((0, *classes), outcomes, strict=False):
            counts[head, side, previous if kind == "markov" else None][outcome] += 1
    return counts


def log_rising(start, steps):
    return sum(log(start + step) for step in range(steps))


def log_words(treebank, z, rho, vocabulary_size):
    """With no `vocabulary_size`, a class can emit only the words that occur with its tag."""
    words, tags, _ = zip(*(row for sentence in treebank for row in sentence), strict=True)
    by_tag = Counter(tag for _, tag in set(zip(words, tags, strict=True)))
    emitted = {k: vocabulary_size or by_tag[tag] for k, tag in zip(z, tags, strict=True)}
    pairs = sum(log_rising(rho, n) for n in Counter(zip(z, words, strict=True)).values())
    return pairs - sum(log_rising(rho * emitted[k], n) for k, n in Counter(z).items())


def log_events(counts, beta, alpha):
    return sum(
        sum(log_rising(alpha * beta[k], n) for k, n in row.items()) - log_rising(alpha, row.total())
        for row in counts.values()
    )


def seated(dish_of, table_of, zeta):
    """The dishes that the tables order, and the seating's log probability."""
    sizes = Counter((dish_of[name], table) for name, table in table_of.items())
    restaurants = Counter(dish[:2] for dish in dish_of.values())
    log_p = sum(log(zeta) + lgamma(n) for n in sizes.values()) - sum(log_rising(zeta, n) for n in restaurants.values())
    return [dish for dish, _ in sizes], log_p


def seatings(dish_of, table_of, unseated):
    """Every way to add the `unseated` lists to a seating."""
    if not unseated:
        yield table_of
        return
    name, *rest = unseated
    for table in {table for other, table in table_of.items() if dish_of[other] == dish_of[name]} | {("new", name)}:
        yield from seatings(dish_of, {**table_of, name: table}, rest)


def log_trees(treebank, z, kind, beta, alpha, zeta=None, table_of=None):
    """log p(trees, classes, seating | β). Lists of simultaneous children that `table_of` leaves out are summed over."""
    dish_of = dishes(treebank, z, kind)
    if kind != "simultaneous":
        return log_events(event_counts(dish_of.values(), kind), beta, alpha)
    terms = []
    for seating in seatings(dish_of, table_of, [name for name in dish_of if name not in table_of]):
        served, log_p = seated(dish_of, seating, zeta)
        terms.append(log_p + log_events(event_counts(served, kind), beta, alpha))
    return np.logaddexp.reduce(terms)


def _without_beta(counts, tag_of_class, tags, alpha, gamma, classes):
    """The probability of these events with β integrated out. Each class contributes a polynomial in its weight."""
    polynomials = defaultdict(lambda: np.ones(1))
    for row in counts.values():
        for k, n in row.items():
            for earlier in range(n):
                polynomials[k] = polynomial.polymul(polynomials[k], [earlier, alpha])
    # By group (the stop, then each tag): the coefficients of the group's share, the stick's moments folded in.
    groups = {group: np.ones(1) for group in range(-1, tags)}
    for k, coefficients in polynomials.items():
        if k and not classes:
            coefficients = np.array([c and c * gamma * exp(lgamma(m)) for m, c in enumerate(coefficients)])
        group = tag_of_class[k] if k else -1
        groups[group] = polynomial.polymul(groups[group], coefficients)
    total = np.ones(1)
    for group, coefficients in groups.items():
        scale = [
            exp(lgamma(m + 1) - (0 if group < 0 else m * log(classes) if classes else log_rising(gamma, m)))
            for m in range(len(coefficients))
        ]
        total = polynomial.polymul(total, coefficients * scale)
    moments = sum(c * exp(-log_rising(tags + 1, m)) for m, c in enumerate(total))
    return moments * prod(exp(-log_rising(alpha, row.total())) for row in counts.values())


def _stirling_seatings(dish_of, zeta):
    """Seatings grouped by how many tables each dish has: the dishes ordered, and the group's probability."""
    customers = Counter(dish_of.values())
    norm = exp(-sum(log_rising(zeta, n) for n in Counter(dish[:2] for dish in dish_of.values()).values()))
    stirling = {dish: polynomial.polyfromroots(-np.arange(n)) for dish, n in customers.items()}
    for tables in product(*(range(1, n + 1) for n in customers.values())):
        chosen = list(zip(customers, tables, strict=True))
        served = [dish for dish, t in chosen for _ in range(t)]
        yield served, norm * prod(stirling[dish][t] * zeta**t for dish, t in chosen)


def partition(z):
    """Classes renumbered in order of first use."""
    numbers = {}
    return tuple(numbers.setdefault(k, len(numbers) + 1) for k in z)


def posterior(treebank, kind, log_emissions, alpha, gamma, zeta, classes):
    """The exact posterior of every partition of the words that keeps tags apart."""
    tags = [tag for sentence in treebank for _, tag, _ in sentence]
    if classes:  # labelled states, so each partition counts as often as it can be labelled
        states = Counter(partition(zip(tags, z, strict=True)) for z in product(range(classes), repeat=len(tags)))
    else:
        every = product(*(range(i + 1) for i in range(len(tags))))
        states = {partition(zip(tags, z, strict=True)): 1 for z in every}
    weights = {}
    for z, labellings in states.items():
        if log_emissions(z) == -np.inf:
            continue
        dish_of = dishes(treebank, z, kind)
        options = _stirling_seatings(dish_of, zeta) if kind == "simultaneous" else [(dish_of.values(), 1)]
        tag_of_class = dict(zip(z, tags, strict=True))
        prior = sum(
            p * _without_beta(event_counts(served, kind), tag_of_class, max(tags) + 1, alpha, gamma, classes)
            for served, p in options
        )
        weights[z] = labellings * prior * exp(log_emissions(z))
    total = sum(weights.values())
    return {z: weight / total for z, weight in weights.items() if weight}


def log_frames(frames, z, copies):
    """Told token by token. The prior is the frames' overall distribution."""
    seen, total = defaultdict(list), 0.0
    for frame, k in zip(frames, z, strict=True):
        total += copies * log((seen[k].count(frame) + frames.count(frame) / len(frames)) / (len(seen[k]) + 1))
        seen[k].append(frame)
    return total


def log_types(
    treebank, z, theta, discount, features, prior, concentration, cost, sense_cost, token_cost, power, senses, fewest
):
    """log p(words, spelling | classes) by type, told token by token. −∞ if a type has more classes than it may."""
    types = [(word, tag) for sentence in treebank for word, tag, _ in sentence]
    emitted, spelled, total = defaultdict(Counter), Counter(), -cost * len(set(z))
    for word, classes in Counter(word for word, _ in set(zip(types, z, strict=True))).items():
        if classes > (senses if types.count(word) >= fewest else 1):
            return -np.inf
        total -= (sense_cost + token_cost * types.count(word)) * (classes - 1)
        sizes = Counter(k for other, k in zip(types, z, strict=True) if other == word).values()
        choice = sum(log_rising(1 - discount, n - 1) for n in sizes) - log_rising(1 - discount, sum(sizes) - 1)
        total += (power - 1) * choice
    for word, k in zip(types, z, strict=True):
        seen = emitted[k]
        if seen[word]:
            total += log((seen[word] - discount) / (seen.total() + theta))
        else:
            total += log((theta + discount * len(seen)) / (seen.total() + theta))
            for value in features[word[0]]:
                total += log((spelled[k, value] + prior[value]) / (len(seen) + concentration))
                spelled[k, value] += 1
        seen[word] += 1
    return total


def slides_table_counts(customers, alpha, rng):
    return np.array([1 + sum(rng.random() < alpha / (alpha + i - 1) for i in range(2, n + 1)) for n in customers])
