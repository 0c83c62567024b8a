"""The probability of one side's list of children given the head's class, summed over the children's classes.

Each model takes the head's candidate classes and, for each child, its candidates with their weights. It returns the
list's weight for each head candidate, and a function that sends weights back down to the children.
"""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

import numpy as np

BOUNDARY = 0  # the root as a head, the start as a previous sibling, the stop as an outcome
LEFT, RIGHT = 0, 1
ONLY_BOUNDARY = np.array([BOUNDARY])

ClassList = tuple[int, tuple[int, ...]]  # a head's class, and its children's from the inside out


class Belief(NamedTuple):
    classes: np.ndarray
    weights: np.ndarray


class Summed(NamedTuple):
    weights: np.ndarray  # by head candidate, to be multiplied by exp(log_scale)
    log_scale: float
    # From weights on the head's candidates to each child's joint weights, which sum to their dot with `weights`.
    posteriors: Callable[[np.ndarray], list[np.ndarray]]


class ChainModel:
    """Children drawn in turn from q(o | h, a) = (n_hao + αβ_o) / (n_ha + α). Without `markov`, a is always the start.

    In a `sequence` the one child is followed by no stop.
    """

    def __init__(self, lists: Iterable[ClassList], mass: np.ndarray, markov: bool, sequence: bool = False) -> None:
        self.markov, self.sequence, self.lists = markov, sequence, Counter(lists)
        draws = [(*event, at) for at, each in enumerate(self.lists) for event in _events(each, markov, sequence)]
        columns = np.array(draws, int).reshape(-1, 4)
        cells, self._cell = np.unique(columns[:, :3], axis=0, return_inverse=True)
        (self._head, self._previous, self._outcome), self._list = cells.T.copy(), columns[:, 3]
        self._first_cell = np.searchsorted(self._head, np.arange(len(mass) + 1))
        self.refit(mass)

    def refit(self, mass: np.ndarray, copies: np.ndarray | None = None) -> None:
        """With this αβ, and so many `copies` of each distinct list, if not those of training."""
        self.mass, self.copies = mass, np.fromiter(self.lists.values(), int) if copies is None else copies
        self._count = np.zeros(len(self._head), self.copies.dtype)
        np.add.at(self._count, self._cell, self.copies[self._list])
        self._total = np.full((len(mass), len(mass) if self.markov else 1), mass.sum(), np.float64)
        np.add.at(self._total, (self._head, self._previous), self._count)

    def tables(self) -> np.ndarray:
        """The expected number of tables that serve each outcome."""
        return np.bincount(self._outcome, expected_tables(self.mass[self._outcome], self._count), len(self.mass))

    def list_probabilities(self) -> np.ndarray:
        """Of each distinct list."""
        return np.exp(np.bincount(self._list, np.log(self.cells()[-1])[self._cell], len(self.lists)))

    def cells(self) -> tuple[np.ndarray, ...]:
        """h, a, o, n and q of each event that training had."""
        q = (self._count + self.mass[self._outcome]) / self._total[self._head, self._previous]
        return self._head, self._previous, self._outcome, self._count, q

    def draw(self, head: int, rng: np.random.Generator) -> tuple[int, ...]:
        children, cells = list[int](), np.arange(*self._first_cell[head : head + 2])
        while not (self.sequence and children):
            own = cells[self._previous[cells] == (children[-1] if self.markov and children else BOUNDARY)]
            weights = self.mass + np.bincount(self._outcome[own], self._count[own], len(self.mass))
            if (child := int(rng.choice(len(weights), p=weights / weights.sum()))) == BOUNDARY:
                break
            children.append(child)
        return tuple(children)

    def sum_over(self, heads: np.ndarray, children: Sequence[Belief]) -> Summed:
        """The forward algorithm over (head, previous child), as a sparse part plus the rank-one part αβ."""
        cells = np.concatenate([np.arange(*self._first_cell[head : head + 2]) for head in heads])
        head_place = _places(heads, self._head[cells], len(self.mass))
        stop = [] if self.sequence and children else [Belief(ONLY_BOUNDARY, np.ones(1))]
        previous, forward, log_scale, steps = ONLY_BOUNDARY, np.ones((len(heads), 1)), 0.0, []
        for classes, weights in (*children, *stop):
            before = _places(previous, self._previous[cells], len(self.mass))
            after = _places(classes, self._outcome[cells], len(self.mass))
            live = np.flatnonzero((before >= 0) & (after >= 0))
            h, a, o, count = head_place[live], before[live], after[live], self._count[cells[live]]
            total = self._total[heads[:, None], previous]
            forward = forward / total
            reached = np.outer(forward.sum(1), self.mass[classes])
            np.add.at(reached, (h, o), forward[h, a] * count)
            reached *= weights
            scale = reached.sum()
            reached /= scale
            log_scale += np.log(scale)
            steps.append((h, a, o, count, total, self.mass[classes], weights / scale, reached))
            previous, forward = (classes, reached) if self.markov else (ONLY_BOUNDARY, reached.sum(1, keepdims=True))

        def posteriors(outside: np.ndarray) -> list[np.ndarray]:
            backward, joint = outside[:, None], []
            for h, a, o, count, total, mass, weights, reached in reversed(steps):
                joint.append((backward * reached).sum(0))
                backward = backward * weights
                earlier = np.repeat((backward @ mass)[:, None], total.shape[1], 1)
                np.add.at(earlier, (h, a), backward[h, o] * count)
                backward = earlier / total
            return joint[::-1][: len(children)]

        return Summed(forward.sum(1), log_scale, posteriors)


class WholeListModel:
    """Simultaneous children: r(l | h) = (N_hl + ζ L_h(l)) / (N_h + ζ). L counts a list once a table."""

    def __init__(self, lists: Iterable[ClassList], mass: np.ndarray, zeta: float) -> None:
        self.base, self.zeta = ChainModel(lists, mass, markov=False), zeta
        self._total, self._lists = np.full(len(mass), zeta, np.float64), self.base.copies
        by_length = defaultdict(list)
        for (head, classes), count in self.base.lists.items():
            by_length[len(classes)].append((count, head, *classes))
            self._total[head] += count
        self._by_length = {length: np.array(rows).T.copy() for length, rows in by_length.items()}

    def refit(self, mass: np.ndarray) -> None:
        self.base.refit(mass, expected_tables(self.zeta * self.base.list_probabilities(), self._lists))

    def tables(self) -> np.ndarray:
        return self.base.tables()

    def draw(self, head: int, rng: np.random.Generator) -> tuple[int, ...]:
        seen = {classes: count for (own, classes), count in self.base.lists.items() if own == head}
        chosen = rng.choice(len(seen) + 1, p=np.array([*seen.values(), self.zeta]) / self._total[head])
        return list(seen)[chosen] if chosen < len(seen) else self.base.draw(head, rng)

    def sum_over(self, heads: np.ndarray, children: Sequence[Belief]) -> Summed:
        base, size = self.base.sum_over(heads, children), len(self._total)
        counts, *columns = self._by_length.get(len(children), np.zeros((len(children) + 2, 0), int))
        candidates = [heads, *(child.classes for child in children)]
        places = np.array([_places(each, column, size) for each, column in zip(candidates, columns, strict=True)])
        live = (places >= 0).all(0)
        head, *child_places = places[:, live]
        log_seen = np.log(counts[live] / self._total[heads[head]])
        for child, place in zip(children, child_places, strict=True):
            log_seen += np.log(child.weights[place])
        log_scale = log_seen.max(initial=base.log_scale)
        seen, fresh = np.exp(log_seen - log_scale), np.exp(base.log_scale - log_scale) * self.zeta / self._total[heads]

        def posteriors(outside: np.ndarray) -> list[np.ndarray]:
            return [
                joint + np.bincount(place, outside[head] * seen, len(joint))
                for joint, place in zip(base.posteriors(outside * fresh), child_places, strict=True)
            ]

        return Summed(base.weights * fresh + np.bincount(head, seen, len(heads)), log_scale, posteriors)


def expected_tables(mass: np.ndarray, customers: np.ndarray) -> np.ndarray:
    """E m = Σ_{i < n} a / (a + i), for n ≥ 1 customers of a dish whose prior mass is a."""
    from scipy.special import digamma  # `--help` imports this module

    return 1 + mass * (digamma(mass + customers) - digamma(mass + 1))


def _events(class_list: ClassList, markov: bool, sequence: bool) -> list[tuple[int, int, int]]:
    """(head, previous, outcome) for each draw."""
    head, classes = class_list
    outcomes = classes if sequence and classes else (*classes, BOUNDARY)
    return [(head, classes[i - 1] if markov and i else BOUNDARY, outcome) for i, outcome in enumerate(outcomes)]


def _places(candidates: np.ndarray, classes: np.ndarray, size: int) -> np.ndarray:
    """Where each of `classes` stands among the candidates, or −1."""
    place = np.full(size, -1)
    place[candidates] = np.arange(len(candidates))
    return place[classes]
