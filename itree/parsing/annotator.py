"""All that is learned from a run's trees: a drafter, its revisers, a lemmatiser, and how sure each choice is."""

from concurrent.futures import Executor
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
from itree.parsing.rules import Options, Rules
from itree.parsing.training import Trees
from itree.parsing.words import Words

FOLDS, _STRETCHES = 5, 20  # a fold has whole stretches of the treebank, as new text comes from other documents
_ENOUGH_HELD_OUT = 25_000  # words
_MARGINS = 0.0, 0.1, 0.2, 0.4, np.inf
_LEAST_LIKELY, _REPAIRS = 1e-4, 2
BLOCK = 2_000  # words that are annotated at once


class Given(NamedTuple):
    """What each word must take."""

    tags: np.ndarray  # or 0
    heads: np.ndarray  # or −1
    relations: np.ndarray  # or _


class Annotation(NamedTuple):
    """A value for each word."""

    analyses: np.ndarray
    tag_probabilities: np.ndarray
    classes: np.ndarray
    heads: np.ndarray
    head_probabilities: np.ndarray
    relations: np.ndarray
    lemmas: np.ndarray


class Annotator:
    def __init__(self, trees: Trees, text: TextClasses | None, generative: bool, pool: Executor) -> None:
        self.analyses, self.text, self._generative = Analyses(trees), text, generative
        fold = trees.words.bounds()[0] * _STRETCHES // len(trees) % FOLDS
        # With all in one fold, as one sentence is, nothing can be held out.
        others = {number: fold != number if fold.any() else fold == number for number in np.unique(fold)}
        analyser, *rest = pool.map(lambda rows: Analyser(self.analyses, trees[rows]), [slice(None), *others.values()])
        analysers = dict(zip(others, rest, strict=True))

        # Later steps learn from analyses with the mistakes that those of new words will have.
        guessed = Choices(np.zeros((len(trees), CANDIDATES), int), np.zeros((len(trees), CANDIDATES), np.float32))
        for number, own in analysers.items():
            for rows in _blocks(trees.words, fold == number, BLOCK):
                guessed.values[rows], guessed.scores[rows] = likeliest(own(trees.words[rows]))

        in_text, has_lemmas = text.words if text else (), (trees.lemmas != "_").any()
        lemmatiser = pool.submit(Lemmatiser, self.analyses, trees, guessed.chosen(), in_text) if has_lemmas else None
        held_out, drafts = list[np.ndarray](), list[Draft]()
        for number, rows in others.items():
            if sum(map(len, held_out)) < _ENOUGH_HELD_OUT:
                drafter = Drafter(self.analyses, analysers[number], trees[rows], guessed.of(rows), text, generative)
                for block in _blocks(trees.words, fold == number, BLOCK):
                    with suppress(TooLong):
                        drafts.append(drafter(trees.words[block]))
                        held_out.append(block)
        del analysers, rest, own, drafter  # the last drafter needs their memory
        self._learn_from(trees[np.concatenate(held_out)], Draft.joined(drafts))
        self.drafter = Drafter(self.analyses, analyser, trees, guessed, text, generative)
        self.lemmatiser = lemmatiser.result() if lemmatiser else None
        self._rules = Rules(self.analyses, trees, self.drafter.relations.names)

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
        tag_signs, head_signs = self._signs(words, draft, analyses, analyses.chosen(), heads, tree)
        self._tag_calibration = Calibration(tag_signs, tags == trees.tags)
        self._head_calibration = Calibration(head_signs[trees.has_head], (tree == trees.heads)[trees.has_head])

    def _signs(
        self, words: Words, draft: Draft, analyses: Choices, chosen: np.ndarray, heads: Choices, tree: np.ndarray
    ) -> list[np.ndarray]:
        tag_of = self.analyses.tag
        of_tags = analyses.probability_of(tag_of[analyses.values] == tag_of[chosen, None])
        of_heads = heads.probability_of(heads.values == tree[:, None])
        return [signs(each, words, draft.is_unknown) for each in (of_tags, of_heads)]

    def __call__(self, words: Words, given: Given, prune: bool = True) -> Annotation:
        kept = given.heads if (given.heads >= 0).any() else None
        draft = self.drafter(words, given.tags if given.tags.any() else None, prune, kept)
        analyses, heads = self._revision(words, draft) if self._revision else draft.choices()
        tree, own = best_trees(words, heads, self._margin, kept), np.arange(len(words))
        lemmas = self._lemmas(words, analyses)
        place, tree, relations = self._obeying_rules(words, analyses, lemmas, heads, tree, given)
        chosen, lemmas = analyses.values[own, place], lemmas[own, place]
        if self.lemmatiser and (lacking := lemmas == "").any():
            lemmas[lacking] = self.lemmatiser(words[lacking], chosen[lacking])
        tag_signs, head_signs = self._signs(words, draft, analyses, chosen, heads, tree)
        return Annotation(
            chosen,
            self._tag_calibration(tag_signs),
            draft.classes[own, place],
            tree,
            self._head_calibration(head_signs),
            np.where(
                given.relations == "_", np.array(self.drafter.relations.names, object)[relations], given.relations
            ),
            lemmas,
        )

    def _lemmas(self, words: Words, analyses: Choices) -> np.ndarray:
        """Under each candidate analysis. With another tag than its likeliest, a word has a known lemma or none."""
        lemmas, tags = np.full(analyses.values.shape, "_", object), self._rules.tag_of
        if self.lemmatiser:
            lemmas[:] = np.array(self.lemmatiser(words, analyses.chosen()), object)[:, None]
            others = (tags[analyses.values] != tags[analyses.chosen(), None]) & (
                analyses.probabilities() > _LEAST_LIKELY
            )
            lemmas[others] = list(
                map(self.lemmatiser.known, words.forms[others.nonzero()[0]], analyses.values[others].tolist())
            )
        return lemmas

    def _obeying_rules(
        self, words: Words, analyses: Choices, lemmas: np.ndarray, heads: Choices, tree: np.ndarray, given: Given
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Each word's place among its analyses, its head and its relation."""
        own, (start, stop), names = np.arange(len(words)), words.bounds(), self.drafter.relations.names
        place, head = analyses.scores.argmax(1), np.zeros(len(words), np.int64)
        # The tree's own head comes first, and the two neighbours last, as those never cross.
        options = np.c_[tree, heads.values, own - start, np.minimum(own - start + 2, stop - start)]
        chances = (heads.probabilities()[:, None] * (options[:, :, None] == heads.values[:, None])).sum(2)
        head_scores, analysis_scores = np.log(chances + _LEAST_LIKELY), analyses.scores.copy()
        head_scores[(given.heads >= 0) | self._generative, 1:] = -np.inf
        analysis_scores[
            (self._generative | (analyses.probabilities() <= _LEAST_LIKELY)) & (place[:, None] != range(CANDIDATES))
        ] = -np.inf
        is_other = np.isin(given.relations, names)[:, None] & (given.relations[:, None] != np.array(names, object))
        numbers = self._rules.kind_of[analyses.values], self._rules.lemma_numbers(lemmas)
        for _ in range(_REPAIRS):  # a repair changes what the relations' classifier sees
            before = place.copy(), head.copy()
            scores = self.drafter.relations.scores(words, analyses.values[own, place], options[own, head])
            scores = np.where(is_other, -np.inf, np.where(is_other.any(1, keepdims=True), 0, scores))
            relations = scores.argmax(1)
            self._rules.repair(
                words.starts(), Options(*numbers, analysis_scores, options, head_scores, scores), place, head, relations
            )
            if np.array_equal(before, (place, head)):
                break
        return place, options[own, head], relations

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
