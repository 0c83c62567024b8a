"""The first pass: the grammar and the classifiers together draft each sentence's analyses and tree."""

from typing import NamedTuple, Self

import numpy as np
from scipy.special import log_softmax

from itree.classes.contexts import NOBODY
from itree.classes.text_classes import TextClasses
from itree.parsing.decoding import CANDIDATES, Choices, all_pairs, best_trees
from itree.parsing.model import GenerativeModel
from itree.parsing.morphology import Analyser, Analyses, likeliest
from itree.parsing.relations import Relations
from itree.parsing.rescoring import Rescorer
from itree.parsing.training import Trees
from itree.parsing.words import Words

# The weight of the rescorer's log probability of a head, against the rest for the grammar's.
RESCORER_WEIGHT = 0.5
# The grammar gives a crossing arc nothing. This much is added, so that the rescorer can overrule it.
LEAST_ARC = 0.01
# The grammar sees only the arcs that the rescorer finds this likely, and those between neighbours.
RESCORER_THRESHOLD = 0.015
_KEPT_ARC = 100.0


class Draft(NamedTuple):
    analyses: np.ndarray  # (words, candidates), and so on
    analysis_scores: np.ndarray
    classes: np.ndarray  # the label of each candidate analysis
    heads: np.ndarray
    head_scores: np.ndarray
    by_grammar: np.ndarray  # the log probabilities of the candidate heads
    by_rescorer: np.ndarray
    tree: np.ndarray  # (words,)
    relations: np.ndarray
    is_unknown: np.ndarray

    @classmethod
    def joined(cls, drafts: list[Self]) -> Self:
        return cls._make(map(np.concatenate, zip(*drafts, strict=True)))

    def choices(self) -> tuple[Choices, Choices]:
        return Choices(self.analyses, self.analysis_scores), Choices(self.heads, self.head_scores)

    def of(self, rows: np.ndarray) -> "Draft":
        return Draft._make(each[rows] for each in self)


class Drafter:
    def __init__(
        self,
        analyses: Analyses,
        analyser: Analyser,
        trees: Trees,
        guessed: Choices,
        text: TextClasses | None,
        generative: bool,
    ) -> None:
        """If `generative`, the grammar alone chooses tags and heads."""
        self._analyses, self.analyser, self.model = (
            analyses,
            analyser,
            GenerativeModel(trees, analyses.tag[-1] + 1, text),
        )
        self._rescorer = None if generative else Rescorer(analyses, trees, guessed)
        self.relations = Relations(analyses, trees, guessed.chosen())

    def __call__(
        self, words: Words, given: np.ndarray | None = None, prune: bool = True, kept: np.ndarray | None = None
    ) -> Draft:
        """`given` has a tag for each word that must take it, or 0. Likewise `kept` has a head, or −1."""
        judged, (head, child), tag_of = self.analyser(words), all_pairs(words), self._analyses.tag
        cells = child, np.where(head == NOBODY, 0, head - words.bounds()[0][child] + 1)
        by_grammar, by_rescorer = np.full((2, len(words), cells[1].max() + 1), -np.inf, np.float32)
        judged_tags, seen = self._analyses.by_tag(judged), np.ones(len(head), bool)
        if self._rescorer:
            fitting = judged if given is None else judged * ((tag_of == given[:, None]) | (given[:, None] == 0))
            by_rescorer[cells] = self._rescorer(words, likeliest(fitting), head, child)
            by_rescorer = log_softmax(by_rescorer, axis=1)
            if prune:
                least = np.log(RESCORER_THRESHOLD * self.model.strictness)
                seen = (by_rescorer[cells] > least) | (head == NOBODY) | (head == child - 1)
        is_kept = np.zeros(len(head), bool) if kept is None else kept[child] == cells[1]
        # The grammar needs some projective tree, so a kept head only makes the word's others unlikely.
        seen, favour = seen | is_kept, np.where(is_kept, _KEPT_ARC, 1.0)
        found = self.model.posterior(
            words, head[seen], child[seen], favour[seen], judged_tags if self._rescorer else None, given, prune
        )

        arcs = np.zeros(len(head))
        arcs[seen] = found.arcs
        by_grammar[cells] = np.log(arcs + LEAST_ARC)
        by_rescorer = by_rescorer if self._rescorer else by_grammar
        scores = (1 - RESCORER_WEIGHT) * by_grammar + RESCORER_WEIGHT * by_rescorer
        scores[child[is_kept]] = -np.inf
        scores[child[is_kept], cells[1][is_kept]] = 0
        heads = Choices.best(scores, CANDIDATES)
        # The grammar has weighed the tags, and the analyser shares each one's weight among its analyses.
        analyses = likeliest(judged * (found.tags[:, 1:] / judged_tags[:, 1:]).astype(np.float32)[:, tag_of - 1])
        tree = best_trees(words, heads, np.inf, kept)
        return Draft(
            *analyses,
            np.array(self.model.class_names, object)[np.take_along_axis(found.classes, tag_of[analyses.values], 1)],
            *heads,
            np.take_along_axis(by_grammar, heads.values, 1),
            np.take_along_axis(by_rescorer, heads.values, 1),
            tree,
            self.relations(words, analyses.values[:, 0], tree),
            found.is_unknown,
        )
