"""Sentences made ready for the chart: their candidate tags and arcs, and the weights that all grammars share."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from itree._chart import Chart
from itree.classes.lexicon import ranges
from itree.parsing.grammar import Grammar


class Marginals(NamedTuple):
    log_partition: np.ndarray  # (sentences,) NaN if the weights cannot be kept within the range of a float
    arcs: np.ndarray  # (arcs,)
    roots: np.ndarray  # (nodes,)
    states: np.ndarray  # (states,)
    node: np.ndarray  # (states,)
    classes: np.ndarray  # (states,)


@dataclass(frozen=True)
class Lattice:
    """A *node* is a word with one of its candidate tags. Nodes are in order of word, and arcs in order of head."""

    starts: np.ndarray  # (sentences + 1,) each one's first word
    entries: np.ndarray  # (words,) in the lexicon
    word: np.ndarray  # (nodes,)
    tag: np.ndarray
    emission: np.ndarray  # of the word given the tag
    head_words: tuple[np.ndarray, np.ndarray, np.ndarray]  # see `HeadWords.cells`
    head: np.ndarray  # (arcs,) a node, like `child`
    child: np.ndarray
    arc_weight: np.ndarray  # (arcs, 2) for a first child and for a later one

    def marginals(self, grammar: Grammar) -> Marginals:
        node, classes = ranges(grammar.first_class[self.tag], grammar.first_class[self.tag + 1])
        emission = self.emission[node] * grammar.word_ratios(self.entries[self.word], node, classes)
        first_state = np.searchsorted(node, np.arange(len(self.word) + 1))
        chart = Chart(grammar, self, first_state, emission, grammar.root_weight[classes])
        return Marginals._make([*chart.marginals(), node, classes])

    def restricted(self, arcs: np.ndarray) -> "Lattice":
        return replace(self, head=self.head[arcs], child=self.child[arcs], arc_weight=self.arc_weight[arcs])
