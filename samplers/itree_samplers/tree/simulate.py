"""Forward simulation from the model's prior: the other half of Geweke's test."""

from bisect import bisect
from collections import Counter, defaultdict
from dataclasses import dataclass, field
from functools import partial
from itertools import accumulate
from typing import NamedTuple

import numpy as np

from itree_samplers.hdp import draw_concentration, draw_sticks
from itree_samplers.tree.events import BOUNDARY, LEFT, RIGHT, Events, build_events
from itree_samplers.tree.franchise import Franchise
from itree_samplers.tree.settings import Settings
from itree_samplers.tree.state import State


class Simulation(NamedTuple):
    events: Events
    state: State
    tables: np.ndarray  # m_·k


class _Rejected(Exception):
    pass


@dataclass
class _Word:
    z: int
    children: list[list["_Word"]] = field(default_factory=list)  # by side, outward
    tables: list[int] = field(default_factory=list)  # by side
    position: int = 0


class Grammar:
    """One draw of the parameters. Sticks are broken only as far as the trees need."""

    def __init__(self, settings: Settings, tags: int, most_words: int, rng: np.random.Generator) -> None:
        self.settings, self.words_left, self.rng = settings, most_words, rng
        self.gamma = settings.gamma or draw_concentration(settings.concentration_prior, rng)
        self.contexts = Franchise(settings.alpha or draw_concentration(settings.concentration_prior, rng), rng)
        self.lists = Franchise(settings.zeta or draw_concentration(settings.concentration_prior, rng), rng)
        stop, *shares = rng.dirichlet(np.ones(tags + 1)).tolist()
        classes = settings.classes or 0
        self.class_tag = [-1, *(tag for tag in range(tags) for _ in range(classes))]
        self.beta = [stop, *(share / classes for share in shares for _ in range(classes))]
        self.unused = [0.0 if classes else share for share in shares]

    def _from_beta(self) -> int:
        cumulative = list(accumulate(self.beta + self.unused))
        drawn = bisect(cumulative, self.rng.random() * cumulative[-1])
        if drawn < len(self.beta):
            return drawn
        self.class_tag.append(tag := drawn - len(self.beta))
        weight, self.unused[tag] = self.unused[tag] * draw_sticks(1, self.gamma, self.rng)
        self.beta.append(weight)
        return len(self.beta) - 1

    def draw_in_turn(self, head: int, side: int) -> list[int]:
        classes: list[int] = []
        while len(classes) <= self.words_left and not (self.settings.sequence and classes):
            previous = classes[-1] if classes and self.settings.kind.sees_previous else BOUNDARY
            drawn = self.contexts.serve((head, side, previous), self._from_beta)
            if drawn == BOUNDARY:
                break
            classes.append(drawn)
        return classes

    def grow(self, word: _Word) -> _Word:
        for side in [RIGHT] if word.z == BOUNDARY or self.settings.sequence else [LEFT, RIGHT]:
            classes, tables = self.settings.kind.draw_list(self, word.z, side)
            word.tables += tables
            self.words_left -= len(classes)
            if self.words_left < 0 or (word.z == BOUNDARY and not classes):
                raise _Rejected
            word.children.append([self.grow(_Word(z)) for z in classes])
        return word


def _in_order(word: _Word) -> list[_Word]:
    left = word.children[0][::-1] if len(word.children) == 2 else []
    return [each for part in (*map(_in_order, left), [word], *map(_in_order, word.children[-1])) for each in part]


def simulate(
    settings: Settings, sentences: int, vocabulary_size: int, tags: int, most_words: int, rng: np.random.Generator
) -> Simulation:
    """Draw parameters and a treebank.

    A tree may never end. A treebank above `most_words`, or with an empty sentence, is rejected together with its
    parameters: that conditions on the data alone, and so leaves the posterior as it is.
    """
    while True:
        grammar = Grammar(settings, tags, most_words, rng)
        try:
            roots = [grammar.grow(_Word(BOUNDARY)) for _ in range(sentences)]
        except _Rejected:
            continue
        return _as_simulation(grammar, roots, vocabulary_size)


def simulate_words(classes: np.ndarray, vocabulary_size: int, rho: float, rng: np.random.Generator) -> np.ndarray:
    urns = Franchise(vocabulary_size * rho, rng)
    return np.array([urns.serve(z, lambda: rng.integers(vocabulary_size)) for z in classes.tolist()])


def _as_simulation(grammar: Grammar, roots: list[_Word], vocabulary_size: int) -> Simulation:
    settings, words, heads, lengths = grammar.settings, [], [], []
    for root in roots:
        sentence = _in_order(root)
        for position, word in enumerate(sentence):
            word.position = position
        head_of = {child.position: word.position for word in sentence for side in word.children for child in side}
        words += sentence[1:]
        heads += [head_of[position] for position in range(1, len(sentence))]
        lengths.append(len(sentence) - 1)

    class_tag = np.array(grammar.class_tag)
    by_tag = np.argsort(class_tag, kind="stable")
    classes = np.array([word.z for word in words])
    forms = simulate_words(classes, vocabulary_size, settings.rho, grammar.rng)
    tree = None if settings.sequence else np.array(heads)
    events, node = build_events(
        forms, class_tag[classes], tree, np.array(lengths), vocabulary_size, len(grammar.unused)
    )
    by_node = [words[index] for index in np.argsort(node)]
    state = State(
        z=np.argsort(by_tag)[[*(word.z for word in by_node), BOUNDARY]].astype(np.uint32),
        class_tag=class_tag[by_tag],
        beta=np.array(grammar.beta)[by_tag],
        unused=np.array(grammar.unused),
        table=np.array([table for word in by_node + roots for table in word.tables], np.int32),
        alpha=grammar.contexts.concentration,
        gamma=grammar.gamma,
        zeta=grammar.lists.concentration,
    )
    return Simulation(events, state, np.bincount(grammar.contexts.dishes, minlength=len(by_tag))[by_tag])


def simulate_types(
    classes: np.ndarray,
    theta: float,
    discount: float,
    spelling: float,
    shares: list[np.ndarray],
    rng: np.random.Generator,
) -> tuple[np.ndarray, np.ndarray]:
    """Words by the model with one class a type, and each word's features. `shares` has each feature's prior mean,
    and `spelling` its total.
    """
    words: list[int] = []
    features: list[list[int]] = []
    urns, offsets = Franchise(spelling, rng), np.cumsum([0, *map(len, shares)])
    emitted: dict[int, Counter[int]] = defaultdict(Counter)
    for z in classes.tolist():
        weights = np.array([*(n - discount for n in emitted[z].values()), theta + discount * len(emitted[z])])
        words.append([*emitted[z], len(features)][rng.choice(len(weights), p=weights / weights.sum())])
        emitted[z][words[-1]] += 1
        if words[-1] == len(features):
            draws = [partial(rng.choice, len(each), p=each) for each in shares]
            features.append([offsets[f] + urns.serve((z, f), draw) for f, draw in enumerate(draws)])
    return np.array(words), np.array(features)
