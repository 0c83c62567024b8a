"""One sentence made ready for the chart: its candidate tags, and all weights that do not depend on subclasses."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from itree._chart import Chart
from itree.classes.lexicon import ranges
from itree.parsing.grammar import Grammar

WORD, TAG, LOCAL_TAG = range(3)
# About the inverse of what a word and its events weigh, so that few sentences need a second try at a scale.
_PER_WORD = 20.0


class Marginals(NamedTuple):
    log_partition: float
    arcs: np.ndarray  # (nodes + 1, nodes) by head and child; the last head is the root
    node: np.ndarray  # (states,)
    classes: np.ndarray  # (states,)
    states: np.ndarray  # (states,)


@dataclass(frozen=True)
class Lattice:
    entries: np.ndarray  # (words,) in the lexicon
    nodes: np.ndarray  # (nodes, 3) in order of word: the word, its tag, and the tag's number in this sentence
    emission: np.ndarray  # (nodes,) of the word given the tag
    arc_weight: np.ndarray  # (2, nodes, nodes) for a first child and for a later one
    word_share: np.ndarray  # see `HeadWords`
    word_weight: np.ndarray
    allowed: np.ndarray  # (nodes + 1, nodes) like `Marginals.arcs`

    def marginals(self, grammar: Grammar) -> Marginals | None:
        """None if the weights cannot be kept within the range of a float."""
        tags = self.nodes[:, TAG]
        node, classes = ranges(grammar.first_class[tags], grammar.first_class[tags + 1])
        emission = self.emission[node] * grammar.word_ratios(self.entries)[self.nodes[node, WORD], classes]
        roots = grammar.root_weight[classes] * self.allowed[-1, node]
        weights = (self.arc_weight, self.word_share, self.word_weight)
        found = Chart(grammar, self.nodes, emission, roots, *weights, self.allowed.view(np.uint8)).marginals(_PER_WORD)
        return found and Marginals(found[0], found[1], node, classes, found[2])

    def restricted(self, allowed: np.ndarray) -> "Lattice":
        """The lattice of these arcs alone, without the nodes that none of them reaches."""
        kept = np.flatnonzero(allowed.any(0))
        return replace(
            self,
            nodes=self.nodes[kept],
            emission=self.emission[kept],
            arc_weight=np.ascontiguousarray(self.arc_weight[:, kept[:, None], kept]),
            word_share=self.word_share[kept],
            word_weight=self.word_weight[kept],
            allowed=np.ascontiguousarray(allowed[np.append(kept, -1)[:, None], kept]),
        )

    def by_word(self, arcs: np.ndarray) -> np.ndarray:
        """Arc probabilities summed over tags."""
        starts = np.searchsorted(self.nodes[:, WORD], np.arange(len(self.entries) + 1))
        return np.add.reduceat(np.add.reduceat(arcs, starts, 0), starts[:-1], 1)

    def best_nodes(self, weights: np.ndarray) -> np.ndarray:
        """Each word's heaviest node."""
        order = np.lexsort((-weights, self.nodes[:, WORD]))
        return order[np.searchsorted(self.nodes[order, WORD], np.arange(len(self.entries)))]
