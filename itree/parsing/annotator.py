"""All that is learned from a run's trees: a drafter, its revisers, a lemmatiser, and how sure each choice is."""

from contextlib import suppress
from typing import NamedTuple

import numpy as np

from itree.classes.text_classes import TextClasses
from itree.parsing.calibration import Calibration, signs
from itree.parsing.decoding import CANDIDATES, Choices, best_trees, crossing
from itree.parsing.drafting import Draft, Drafter
from itree.parsing.lemmas import Lemmatiser
from itree.parsing.model import TooLong
from itree.parsing.morphology import Analyser, Analyses, likeliest
from itree.parsing.revision import Revision
from itree.parsing.training import Trees
from itree.parsing.words import Words

FOLDS, _STRETCHES = 5, 20  # a fold has whole stretches of the treebank, as new text comes from other documents
_ENOUGH_HELD_OUT = 25_000  # words
_MARGINS = 0.0, 0.1, 0.2, 0.4, np.inf
BLOCK = 2_000  # words that are annotated at once


class Annotation(NamedTuple):
    """A value for each word."""

    analyses: np.ndarray
    tag_probabilities: np.ndarray
    classes: np.ndarray
    heads: np.ndarray
    head_probabilities: np.ndarray
    relations: np.ndarray


class Annotator:
    def __init__(self, trees: Trees, text: TextClasses | None, generative: bool) -> None:
        self.analyses, self.text, self._generative = Analyses(trees), text, generative
        fold = trees.words.bounds()[0] * _STRETCHES // len(trees) % FOLDS
        analyser = Analyser(self.analyses, trees)
        # With all in one fold, as one sentence is, nothing can be held out.
        others = {number: fold != number if fold.any() else fold == number for number in np.unique(fold)}
        analysers = {number: Analyser(self.analyses, trees[rows]) for number, rows in others.items()}

        # Later steps learn from analyses with the mistakes that those of new words will have.
        guessed = Choices(np.zeros((len(trees), CANDIDATES), int), np.zeros((len(trees), CANDIDATES), np.float32))
        for number, own in analysers.items():
            for rows in _blocks(trees.words, fold == number, BLOCK):
                guessed.values[rows], guessed.scores[rows] = likeliest(own(trees.words[rows]))

        held_out, drafts = list[np.ndarray](), list[Draft]()
        for number, rows in others.items():
            if sum(map(len, held_out)) < _ENOUGH_HELD_OUT:
                drafter = Drafter(self.analyses, analysers[number], trees[rows], guessed.of(rows), text, generative)
                for block in _blocks(trees.words, fold == number, BLOCK):
                    with suppress(TooLong):
                        drafts.append(drafter(trees.words[block]))
                        held_out.append(block)
        del analysers, drafter  # the last drafter needs their memory
        self._learn_from(trees[np.concatenate(held_out)], Draft.joined(drafts))
        self.drafter = Drafter(self.analyses, analyser, trees, guessed, text, generative)
        self.lemmatiser = None
        if (trees.lemmas != "_").any():
            self.lemmatiser = Lemmatiser(self.analyses, trees, guessed.chosen(), text.words if text else ())

    def _learn_from(self, trees: Trees, draft: Draft) -> None:
        """From drafts of sentences that their drafter never saw."""
        words, (analyses, heads) = trees.words, (Choices(*map(np.copy, each)) for each in draft.choices())
        self._revision = None if self._generative else Revision(self.analyses, trees, draft)
        # The revision too must be judged on sentences that it never saw.
        half = words.first.cumsum() // 8 % 2 == 1
        for rows in (half, ~half) if self._revision and half.any() else ():
            revised = Revision(self.analyses, trees[~rows], draft.of(~rows))(words[rows], draft.of(rows))
            analyses.scores[rows], heads.scores[rows] = (each.scores for each in revised)

        # Free trees have too many crossing arcs for most languages. They are held to as many as the treebank has.
        for margin in (np.inf,) if self._generative else _MARGINS:
            tree = best_trees(words, heads, margin)
            if crossing(words, tree).sum() <= crossing(words, trees.heads).sum():
                break
        self._margin = margin
        tags = self.analyses.tag[analyses.chosen()]
        tag_signs, head_signs = self._signs(words, draft, analyses, heads, tree)
        self._tag_calibration = Calibration(tag_signs, tags == trees.tags)
        self._head_calibration = Calibration(head_signs, tree == trees.heads)

    def _signs(
        self, words: Words, draft: Draft, analyses: Choices, heads: Choices, tree: np.ndarray
    ) -> list[np.ndarray]:
        tag_of = self.analyses.tag
        of_tags = analyses.probability_of(tag_of[analyses.values] == tag_of[analyses.chosen(), None])
        of_heads = heads.probability_of(heads.values == tree[:, None])
        return [signs(each, words, draft.is_unknown) for each in (of_tags, of_heads)]

    def __call__(self, words: Words, given: np.ndarray | None = None, prune: bool = True) -> Annotation:
        """`given` has a tag for each word that must take it, and 0 for the others."""
        draft = self.drafter(words, given, prune)
        analyses, heads = self._revision(words, draft) if self._revision else draft.choices()
        tree, chosen = best_trees(words, heads, self._margin), analyses.chosen()
        tag_signs, head_signs = self._signs(words, draft, analyses, heads, tree)
        return Annotation(
            chosen,
            self._tag_calibration(tag_signs),
            draft.classes[np.arange(len(words)), analyses.scores.argmax(1)],
            tree,
            self._head_calibration(head_signs),
            self.drafter.relations(words, chosen, tree),
        )

    def fitted_to(self, given: np.ndarray, words: Words, analyses: np.ndarray) -> np.ndarray:
        """The analyses, changed to the likeliest that agrees with the `given` UPOS, XPOS and FEATS.

        Features that training never had are overlooked. If even the tags fit no analysis, the word gets −1.
        """
        columns, analyses = np.array(self.analyses.columns, object), analyses.copy()
        is_known = (given != "_") & (columns != "_").any(0)
        for block in words.blocks(BLOCK):
            rows = np.flatnonzero((is_known[block] & (given[block] != columns[analyses[block]])).any(1))
            for row, judged in zip(
                block.start + rows, self.drafter.analyser(words[block])[rows] if len(rows) else (), strict=True
            ):
                agrees = self.analyses.having(given[row] * is_known[row])
                agrees = agrees if agrees.any() else self.analyses.having(given[row, :2] * is_known[row, :2])
                analyses[row] = (judged * agrees).argmax() if agrees.any() else -1
        return analyses


def _blocks(words: Words, chosen: np.ndarray, size: int) -> list[np.ndarray]:
    """The rows of the chosen sentences' words, about so many together."""
    return [np.flatnonzero(chosen)[block] for block in words[chosen].blocks(size)]
