"""The generative model, and its coarse-to-fine passes over some sentences."""

from typing import NamedTuple

import numpy as np

from itree.classes.contexts import NOBODY
from itree.classes.lexicon import Entries, ranges
from itree.classes.loglinear import best_of_groups
from itree.classes.text_classes import TextClasses
from itree.data.treebank import is_punctuation, number_values
from itree.parsing.arcs import ArcWeights
from itree.parsing.derivations import derivations
from itree.parsing.grammar import Grammar, number_classes
from itree.parsing.lattice import Lattice
from itree.parsing.training import SMALL, Trees
from itree.parsing.word_factors import HeadWords, TagContext, lemma_numbers
from itree.parsing.words import Words

# A tag is a candidate if the bigram tagger finds it at least this likely, relative to the word's best.
TAG_THRESHOLD = 0.02
MOST_TAGS = 6
# The bigram tagger and the tree both judge a tag by its neighbours, so the tagger's part is damped. Beside the
# analyser, it only rules tags out.
CONTEXT_POWER = 0.3
# The chart is cubic in the nodes, so words of long sentences get fewer candidates.
_MOST_NODES = 750
# The split grammars see only arcs that the unsplit one finds at least this likely.
ARC_THRESHOLD = 0.01
# The other chains' grammars see only those that the first finds this likely.
LATER_ARC_THRESHOLD = 0.02
# Without the classifiers the early passes are less sure, and all three thresholds are this much lower.
_ALONE = 0.2
_IF_SMALL = 0.4  # likewise for the arcs' thresholds, with a small treebank
# The weight of the analyser's log probability of a tag, against the rest for the lexicon's.
ANALYSER_WEIGHT = 0.35
_LEAST_EMISSION = 0.01


class TooLong(Exception):
    """A sentence's weights pass the range of a float. The argument is its first word."""


class Posterior(NamedTuple):
    arcs: np.ndarray  # of the pairs of words that were asked about
    tags: np.ndarray  # (words, the run's tags)
    classes: np.ndarray  # the likeliest subclass of each of those, in the first grammar
    is_unknown: np.ndarray  # (words,)


class GenerativeModel:
    def __init__(self, trees: Trees, tag_count: int, text: TextClasses | None) -> None:
        """Its tags are those that these trees have, numbered anew: `self.tags` has each one's number in the run."""
        self.strictness = _IF_SMALL if len(trees) < SMALL else 1.0
        first, self._tag_count = trees.words.first, tag_count
        self.tags, tags = np.unique(np.append(0, trees.tags), return_inverse=True)
        tags, events = tags[1:], derivations(first, trees.projective_heads)
        self.entries = entries = Entries(trees.words.forms.tolist(), first, text)
        self._lemmas = lemma_numbers(entries)
        lemmas = self._lemmas[entries.word_of]
        marks = np.array([is_punctuation(word) for word in entries.vocabulary])[entries.word_of]
        chains = list(trees.subclasses.transpose(1, 2, 0))
        self.unsplit = Grammar(events, entries, tags, np.zeros((1, len(tags)), int))
        self.grammars = [Grammar(events, entries, tags, samples) for samples in chains]
        self._head_words, self._context = HeadWords(events, tags, lemmas), TagContext(tags, first)
        self._arcs = ArcWeights(events, tags, lemmas, marks)
        self.class_names = _commonest_labels(tags, chains[0] if chains else np.zeros((1, len(tags)), int), trees.labels)

    def lattice(
        self, words: Words, head: np.ndarray, child: np.ndarray, judged: np.ndarray | None, given: np.ndarray | None
    ) -> tuple[Lattice, np.ndarray]:
        """With arcs between these pairs of words, and each arc's pair.

        `judged` has the analyser's p(tag | words). `given` has a tag for each word that must take it, or 0.
        """
        entries = np.array(list(map(self.entries.find, words.forms, words.first.tolist())))
        word, tag, emission = self._nodes(words, entries, judged, given)
        first_node = np.searchsorted(word, np.arange(len(words) + 1))
        pair, above = ranges(first_node[head], first_node[head + 1])
        rows, below = ranges(first_node[child[pair]], first_node[child[pair] + 1])
        order = np.argsort(above[rows], kind="stable")
        pair, above, below = pair[rows[order]], above[rows[order]], below[order]
        lemmas, marks = self._lemmas[entries], np.array(list(map(is_punctuation, words.forms)))
        weights = self._arcs.weights(word[above], word[below], tag[np.array([above, below])], lemmas, marks)
        head_words = self._head_words.cells(lemmas[word], tag)
        return Lattice(words.starts(), entries, word, tag, emission, head_words, above, below, weights), pair

    def _nodes(
        self, words: Words, entries: np.ndarray, judged: np.ndarray | None, given: np.ndarray | None
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Each one's word, tag and emission."""
        share, (start, stop) = self._context.share, words.bounds()
        emission = self.unsplit.lexicon.classes_given(entries) / share
        if judged is not None:
            judged = judged[:, self.tags] / share
            emission = (emission + _LEAST_EMISSION * judged) ** (1 - ANALYSER_WEIGHT) * judged**ANALYSER_WEIGHT
        if given is not None:
            emission[given > 0] = self.tags == given[given > 0, None]
        context = self._context.ratios(emission, words.starts())
        ranked = np.argsort(-context * emission, axis=1, kind="stable")[:, :MOST_TAGS]
        likelihood = np.take_along_axis(context * emission, ranked, 1)
        has_room = np.arange(ranked.shape[1]) < np.maximum(_MOST_NODES // (stop - start), 1)[:, None]
        least = TAG_THRESHOLD * (_ALONE if judged is None else 1) * likelihood[:, :1]
        word, rank = np.nonzero(has_room & (likelihood >= least))
        tag = ranked[word, rank]
        weight = emission[word, tag] * (context[word, tag] / share[tag]) ** (CONTEXT_POWER if judged is None else 0)
        return np.ascontiguousarray(word), tag, weight / np.bincount(word, weight * share[tag])[word]

    def posterior(
        self,
        words: Words,
        head: np.ndarray,
        child: np.ndarray,
        favour: np.ndarray,
        judged: np.ndarray | None,
        given: np.ndarray | None,
        prune: bool,
    ) -> Posterior:
        """Over the projective trees of these pairs of words, each weighted by `favour`, averaged over the grammars."""
        is_arc, sentence = head != NOBODY, words.first.cumsum() - 1
        lattice, pair = self.lattice(words, head[is_arc], child[is_arc], judged, given)
        pair, nodes = np.flatnonzero(is_arc)[pair], len(lattice.word)
        lattice.arc_weight[:] *= favour[pair, None]
        (arcs, votes), tags = (np.zeros(len(head)), np.zeros(len(words))), np.zeros(nodes)
        for number, grammar in enumerate([self.unsplit, *self.grammars]):
            found = lattice.marginals(grammar)
            is_found = np.isfinite(found.log_partition)[sentence]
            if number == 0 and not is_found.all():
                raise TooLong(int(is_found.argmin()))
            # The unsplit grammar has a say only where pruning left the others no tree.
            say = 1.0 if number else 1e-6
            by_pair = np.bincount(pair, found.arcs, len(head)).astype(float)
            by_pair[~is_arc] = np.bincount(lattice.word, found.roots)[child[~is_arc]]
            arcs, tags, votes = (
                arcs + say * by_pair,
                tags + say * np.bincount(found.node, found.states),
                votes + say * is_found,
            )
            if number <= 1:
                best = found.classes[best_of_groups(found.states, np.searchsorted(found.node, np.arange(nodes + 1)))]
                least = (LATER_ARC_THRESHOLD if number else ARC_THRESHOLD) * (_ALONE if judged is None else 1)
                kept = found.arcs >= prune * least * self.strictness
                lattice, pair = lattice.restricted(kept), pair[kept]
        cells, shape = (lattice.word, self.tags[lattice.tag]), (len(words), self._tag_count)
        by_tag, classes = np.zeros(shape), np.zeros(shape, int)
        by_tag[cells], classes[cells] = tags / votes[lattice.word], best
        return Posterior(arcs / votes[child], by_tag, classes, lattice.entries >= 2 * self.entries.size)


def _commonest_labels(tags: np.ndarray, samples: np.ndarray, labels: np.ndarray) -> list[str]:
    """For each class of a chain's grammar, in order, the label that its words most often have in tagged.conllu."""
    names, numbers = number_values(labels.tolist())
    classes = number_classes(tags, samples)[1]
    cells = (classes * len(names) + numbers).ravel()
    together = np.bincount(cells, minlength=(classes.max() + 1) * len(names)).reshape(-1, len(names))
    return [names[number] for number in together.argmax(1)]
