"""The parser's model, and its coarse-to-fine decoding of one sentence."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np
from scipy.special import softmax

from itree._chart import best_tree
from itree.classes.lexicon import Entries
from itree.data.treebank import is_punctuation
from itree.parsing.arcs import ArcWeights
from itree.parsing.derivations import Derivations
from itree.parsing.grammar import Grammar
from itree.parsing.lattice import TAG, Lattice, Marginals
from itree.parsing.rescoring import Rescorer
from itree.parsing.word_factors import HeadWords, TagContext, lemma_numbers

# A tag is a candidate if the bigram tagger finds it at least this likely, relative to the word's best.
TAG_THRESHOLD = 0.005
MOST_TAGS = 6
# The bigram tagger and the tree both judge a tag by its neighbours, so the tagger's part is damped.
CONTEXT_POWER = 0.3
# The chart is cubic in the nodes, so words of long sentences get fewer candidates.
_MOST_NODES = 750
# The split grammars see only arcs that the unsplit one finds at least this likely.
ARC_THRESHOLD = 0.001
# The other chains' grammars see only those that the first finds this likely.
LATER_ARC_THRESHOLD = 0.003
# The weights of the discriminative models' log probabilities, against the rest for the generative one's.
TAGGER_WEIGHT, ARC_WEIGHT = 0.35, 0.5
_LEAST_EMISSION, _LEAST_ARC = 0.01, 1e-4


class Analysis(NamedTuple):
    heads: np.ndarray  # from 1; 0 is the root
    head_probabilities: np.ndarray
    tags: np.ndarray
    classes: np.ndarray  # in the first grammar


class ParsingModel:
    def __init__(
        self,
        trees: Derivations,
        entries: Entries,
        first: np.ndarray,
        tags: np.ndarray,
        chains: Sequence[np.ndarray],
        rescorer: Rescorer | None = None,
    ) -> None:
        """`chains` has each chain's samples of subclasses; with none, the model is the unsplit one."""
        self.entries, self._lemmas, self._rescorer = entries, lemma_numbers(entries), rescorer
        lemmas = self._lemmas[entries.word_of]
        marks = np.array([is_punctuation(word) for word in entries.vocabulary])[entries.word_of]
        self.unsplit = Grammar(trees, entries, tags, np.zeros((1, len(tags)), int))
        self.grammars = [Grammar(trees, entries, tags, samples) for samples in chains]
        self._head_words, self._context = HeadWords(trees, tags, lemmas), TagContext(tags, first)
        self._arcs = ArcWeights(trees, tags, lemmas, marks)

    def lattice(self, words: Sequence[str], given: Sequence[int] | None = None) -> Lattice:
        """`given` has a tag for each word that must take it, and 0 for the others."""
        entries = self.entries.sentence(words)
        emission = self.unsplit.lexicon.classes_given(entries) / self._context.share
        if self._rescorer:
            judged = self._rescorer.tag_probabilities(words) / self._context.share
            emission = (emission + _LEAST_EMISSION * judged) ** (1 - TAGGER_WEIGHT) * judged**TAGGER_WEIGHT
            emission[:, 0] = 0
        for word, tag in enumerate(given or ()):
            if tag:
                emission[word] = np.arange(emission.shape[1]) == tag
        context = self._context.ratios(emission)
        posterior = context * emission
        most = min(MOST_TAGS, max(_MOST_NODES // len(words), 1), posterior.shape[1])
        ranked = np.argsort(-posterior, axis=1, kind="stable")[:, :most]
        likelihood = np.take_along_axis(posterior, ranked, 1)
        word_of, rank = np.nonzero(likelihood >= TAG_THRESHOLD * likelihood[:, :1])
        tags = ranked[word_of, rank]

        present = np.union1d(tags, 0)
        local = np.full(emission.shape[1], len(present))
        local[present] = np.arange(len(present))
        weight = emission[word_of, tags] * (context[word_of, tags] / self._context.share[tags]) ** CONTEXT_POWER
        weight /= np.bincount(word_of, weight * self._context.share[tags])[word_of]
        lemmas, marks = self._lemmas[entries], np.array([is_punctuation(word) for word in words])
        return Lattice(
            entries,
            np.column_stack([word_of, tags, local[tags]]).astype(np.intp),
            weight,
            self._arcs.weights(word_of, tags, lemmas, marks),
            *self._head_words.tables(lemmas[word_of], tags, local),
            np.ones((len(tags) + 1, len(tags)), bool),
        )

    def analyse(self, words: Sequence[str], given: Sequence[int] | None = None, prune: bool = True) -> Analysis | None:
        """The tree with the most expected correct heads. None if the sentence's weights pass the range of a float."""
        found = self._passes(self.lattice(words, given), prune)
        if found is None:
            return None
        rescore = partial(self._rescorer.arc_log_probabilities, words) if self._rescorer else None
        return _decode(*found, rescore)

    def _passes(self, lattice: Lattice, prune: bool) -> tuple[Lattice, list[Marginals]] | None:
        coarse = lattice.marginals(self.unsplit)
        if coarse is None:
            return None
        if not self.grammars:
            return lattice, [coarse]
        if prune:
            lattice = lattice.restricted(_likely_arcs(lattice, coarse, ARC_THRESHOLD))
        first = lattice.marginals(self.grammars[0])
        if first is None:
            return None
        if prune and len(self.grammars) > 1:
            lattice = replace(lattice, allowed=_likely_arcs(lattice, first, LATER_ARC_THRESHOLD))
        # A later grammar that passes the range of a float has no vote.
        return lattice, [first, *filter(None, map(lattice.marginals, self.grammars[1:]))]


def _likely_arcs(lattice: Lattice, found: Marginals, threshold: float) -> np.ndarray:
    """The arcs of the pass's own tree are always among them, so pruning cannot leave a sentence with none."""
    allowed, best = found.arcs >= threshold, lattice.best_nodes(found.arcs.sum(0))
    allowed[np.append(-1, best)[_decode(lattice, [found]).heads], best] = True
    return allowed


def _decode(
    lattice: Lattice, passes: list[Marginals], rescore: Callable[[np.ndarray], np.ndarray] | None = None
) -> Analysis:
    arcs = np.mean([each.arcs for each in passes], axis=0)
    by_word, best = lattice.by_word(arcs), lattice.best_nodes(arcs.sum(0))
    if rescore:
        by_word = softmax(
            (1 - ARC_WEIGHT) * np.log(by_word + _LEAST_ARC) + ARC_WEIGHT * rescore(lattice.nodes[best, TAG]), axis=0
        )
    heads = best_tree(np.ascontiguousarray(by_word))
    first = passes[0]
    order = np.lexsort((-first.states, first.node))
    classes = first.classes[order[np.searchsorted(first.node, best)]]
    return Analysis(heads, by_word[heads - 1, np.arange(len(heads))].clip(0, 1), lattice.nodes[best, TAG], classes)
