"""A second opinion on each word's head. Unlike the grammar, it sees agreement and allows crossing arcs."""

from dataclasses import replace

import numpy as np

from itree.classes.contexts import NOBODY, Lazy, Relatives, distance_band, of, word_atoms
from itree.classes.lexicon import ranges
from itree.classes.loglinear import Atoms, LogLinear, Rows, usual_epochs
from itree.data.treebank import is_punctuation
from itree.parsing.decoding import Choices
from itree.parsing.morphology import Analyses
from itree.parsing.training import Trees
from itree.parsing.words import Words

_TEMPLATES = """distance+tag side+head_tag+tag distance+head_tag+tag side+head_word+tag side+head_tag+word
    side+head_word+word distance+word distance+head_word side+head_suffix2+suffix2 side+head_tag+tag+suffix2
    side+head_tag+head_suffix2+tag distance+head_tag+word side+head_tag+head_next_tag+previous_tag+tag
    side+head_previous_tag+head_tag+previous_tag+tag side+head_tag+head_next_tag+tag+next_tag
    side+head_previous_tag+head_tag+tag+next_tag distance+head_tag+tag+previous_tag distance+head_tag+tag+next_tag
    distance+head_tag+tag+head_previous_tag distance+head_tag+tag+head_next_tag side+head_tag+tag+previous_word
    side+head_tag+tag+head_previous_word side+head_word+previous_word side+head_word+tag+previous_tag
    side+head_tag+tag+next_word side+head_tag+tag+head_next_word side+head_tag+tag+marks side+head_tag+word+marks
    side+head_tag+tag+like_heads side+head_tag+tag+like_words side+head_tag+tag+clauses side+head_tag+word+clauses
    side+head_tag+tag+marks+clauses+like_heads side+head_tag+tag+head_clauses_before side+head_shape+shape+distance
    side+head_tag+tag+marker side+head_word+marker+tag side+head_tag+tag+marker+head_marker
    side+head_tag+tag+head_marker side+head_upos+upos+distance side+marks+clauses+like_heads agreement+head_tag+tag
    agreement+side+head_tag+tag+like_heads agreement+distance agreement+head_kind+kind side+head_kind+kind
    side+head_tag+tag+inflection side+head_tag+head_inflection+tag agreement+tag+inflection+head_tag
    side+head_kind+tag+marks+clauses side+head_kind+word harmony+head_tag+tag harmony+distance+tag
    harmony+kind+head_tag+side harmony+tag+head_tag+marks rhyme+head_tag+tag+harmony side+head_text0+text0
    distance+head_text0+text0 side+head_text2+tag side+head_tag+text2 side+head_text1+text1
    side+head_text1+marker+tag"""
_NEAR, _FAR_CANDIDATES = 4, 5  # training sees the near words, and about so many others
_MOST_WORDS, _BATCH = 250_000, 20_000
_MARKER_SHARE, _MARKER_REACH, _CLAUSE_SHARE = 0.5, 5, 0.1


class Rescorer:
    def __init__(self, analyses: Analyses, trees: Trees, guessed: Choices) -> None:
        """`guessed` has an analysis for each word from a model that never saw it, as new words will."""
        taught = trees.words.blocks(_MOST_WORDS)[0]
        trees, guessed = trees[taught], guessed.of(taught)
        trees = trees if trees.has_head.any() else replace(trees, has_head=~trees.has_head)
        self._analyses, words, tags, size = analyses, trees.words, trees.tags, analyses.tag[-1] + 1
        relatives, own = Relatives.within(words.first, trees.heads), np.arange(len(trees))
        head, counts = relatives.head, np.bincount(tags, minlength=size) + 1
        # Tags that often head a sentence, as verbs do; and those that mostly open a phrase, as prepositions do.
        self._is_clause = np.bincount(tags[(head == NOBODY) & trees.has_head], minlength=size) > _CLAUSE_SHARE * counts
        opens = (relatives.first_child[head] == own) & (head > own)
        types = np.bincount(tags[np.unique(words.atoms["form"], return_index=True)[1]], minlength=size)
        self._is_marker = (types <= 0.05 * counts + 30) & (np.bincount(tags, opens, size) > _MARKER_SHARE * counts)

        # A batch has every so-manyth sentence that has a head, and each epoch draws other far candidates.
        sentence, rng = words.first.cumsum() - 1, np.random.default_rng(0)
        is_taught, count = np.bincount(sentence, trees.has_head) > 0, 1 + int(trees.has_head.sum()) // _BATCH
        batch_of = np.where(is_taught, is_taught.cumsum() % count, -1)[sentence]
        batches = (
            self._examples(trees[rows], guessed.of(rows), rng)
            for number in [*range(count)] * usual_epochs(int(trees.has_head.sum()))
            if (rows := batch_of == number).any()
        )
        atoms, answers, starts = next(batches)
        self._model = LogLinear(_TEMPLATES, atoms, answers, starts=starts, rate=0.07, epochs=1, later=batches)

    def _examples(
        self, trees: Trees, guessed: Choices, rng: np.random.Generator
    ) -> tuple[Atoms, np.ndarray, np.ndarray]:
        (start, stop), head = trees.words.bounds(), Relatives.within(trees.words.first, trees.heads).head
        child, candidate = ranges(start, stop)
        chance = (_FAR_CANDIDATES / np.maximum(stop - start - 2 * _NEAR, 1))[child]
        kept = (np.abs(candidate - child) <= _NEAR) | (candidate == head[child]) | (rng.random(len(child)) < chance)
        kept &= trees.has_head[child]
        child, candidate = child[kept], np.where(candidate == child, NOBODY, candidate)[kept]
        groups = np.searchsorted(child, np.append(np.flatnonzero(trees.has_head), len(trees)))
        answers = np.flatnonzero(candidate == head[child]) - groups[:-1]
        return self.atoms(trees.words, guessed, candidate, child), answers, groups

    def __call__(self, words: Words, guessed: Choices, head: np.ndarray, child: np.ndarray) -> np.ndarray:
        """log p(head | child), up to a term for each child."""
        return self._model.scores(self.atoms(words, guessed, head, child))[:, 0]

    def atoms(self, words: Words, guessed: Choices, head: np.ndarray, child: np.ndarray) -> Atoms:
        analyses = guessed.chosen()
        own, places, start = {**words.atoms, **self._analyses.atoms(analyses)}, np.arange(len(words)), words.bounds()[0]
        tags = own["tag"]
        clause = self._is_clause[tags]
        marker = np.append(NOBODY, np.maximum.accumulate(np.where(self._is_marker[tags], places, NOBODY))[:-1])
        own["marker"] = of(own["word"], np.where(marker >= np.maximum(start, places - _MARKER_REACH), marker, NOBODY))
        own["clauses_before"] = np.minimum((passed := clause.cumsum() - clause) - passed[start], 2).astype(np.int8)
        other = np.where(head == NOBODY, start[child] - 1, head)
        low, high = np.minimum(other, child) + 1, np.maximum(other, child)
        # Up to 2 are counted between the two words, so only the two nearest on either hand matter.
        order = np.argsort(tags, kind="stable")
        alike, before, after = tags[order[1:]] == tags[order[:-1]], *np.full((2, len(words)), NOBODY)
        before[order[1:][alike]], after[order[:-1][alike]] = order[:-1][alike], order[1:][alike]

        def marked_between(marked: np.ndarray) -> np.ndarray:
            total = np.append(0, marked.cumsum(dtype=np.int32))
            return (total[high] - total[low]).clip(0, 2).astype(np.int8)

        def alike_between(word: np.ndarray, is_last: np.ndarray) -> np.ndarray:
            nearest = (
                np.where(is_last, a[word], b[word])
                for a, b in ((before, after), (of(before, before), of(after, after)))
            )
            first, second = ((low <= each) & (each < high) for each in nearest)
            return first.astype(np.int8) + second

        offset = np.where(head == NOBODY, 0, child - head)
        pair = {
            "side": np.sign(offset).astype(np.int8),
            "distance": distance_band(offset).astype(np.int8),
            "rhyme": (own["suffix1"][head] == own["suffix1"][child]).astype(np.int8)
            + (own["suffix2"][head] == own["suffix2"][child]),
            "marks": marked_between(np.array(list(map(is_punctuation, words.forms)))),
            "clauses": marked_between(clause),
            "like_heads": alike_between(head, offset < 0) * (head != NOBODY),
            "like_words": alike_between(child, offset >= 0),
        }
        if "inflection" in own:
            pair["agreement"] = self._analyses.agreement(analyses[child], analyses[head]) * (head != NOBODY)
            pair["harmony"] = self._analyses.harmony(guessed, head, child)
        return Lazy(Rows(word_atoms(own), child, pair), {"head": head}, word_atoms(own))
