"""Lemmas. A known word keeps the one that it had; for others, a classifier chooses the edit that makes it."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from difflib import SequenceMatcher
from itertools import chain
from typing import NamedTuple

import numpy as np

from itree.classes.loglinear import Atoms, LogLinear, Rows, best_of_groups, codes
from itree.parsing.morphology import Analyses
from itree.parsing.training import Trees
from itree.parsing.words import Words

_TEMPLATES = """edit edit+tag edit+analysis edit+kind edit+suffix1+tag edit+suffix2 edit+suffix2+analysis
    edit+suffix3+tag edit+suffix4 edit+suffix5 edit+prefix3 edit+shape+first edit+text0 edit+word
    casing+tag+shape+first casing+text1 attested attested+tag attested+edit in_text in_text+tag lemma_end2+tag
    lemma_end3+tag lemma_end4+tag lemma_end5+tag lemma_end2+analysis"""
_LONGEST_ENDING, _MOST_EDITS, _MOST_TYPES = 4, 12, 40_000
LOWER, CAPITALISED, AS_WRITTEN = range(3)


class Edit(NamedTuple):
    """Of a word in lower case: what its start and its end become, and then how it is written."""

    old_start: str
    new_start: str
    old_end: str
    new_end: str
    casing: int

    @classmethod
    def between(cls, form: str, lemma: str) -> "Edit":
        a, b = form.lower(), lemma.lower()
        i, j, size = (0, 0, len(b)) if a.startswith(b) else SequenceMatcher(None, a, b).find_longest_match()
        edits = [cls(a[:i], b[:j], a[i + size :], b[j + size :], casing) for casing in (LOWER, AS_WRITTEN, CAPITALISED)]
        return next((edit for edit in edits if edit.applied(form) == lemma), edits[0])

    def fits(self, lower: str) -> bool:
        is_long = len(lower) > len(self.old_start) + len(self.old_end)
        return is_long and lower.startswith(self.old_start) and lower.endswith(self.old_end)

    def applied(self, form: str) -> str:
        written = form if self.casing == AS_WRITTEN else form.lower()
        lemma = self.new_start + written[len(self.old_start) : len(written) - len(self.old_end)] + self.new_end
        return lemma.capitalize() if self.casing == CAPITALISED else lemma


_UNCHANGED = [Edit("", "", "", "", casing) for casing in (AS_WRITTEN, LOWER)]


class Lemmatiser:
    def __init__(self, analyses: Analyses, trees: Trees, guessed: np.ndarray, in_text: Iterable[str]) -> None:
        """`guessed` has an analysis for each word from a model that never saw it, as new words will."""
        self._analyses, self._in_text = analyses, {word.lower() for word in in_text}
        given = np.flatnonzero(trees.lemmas != "_")
        counts, forms_of = Counter[tuple[str, str]](), defaultdict[str, set[str]](set)
        for form, analysis, lemma in zip(
            trees.words.forms[given], analyses.of(trees)[given], trees.lemmas[given], strict=True
        ):
            counts.update((key, lemma) for key in self._keys(form, analysis))
            forms_of[lemma].add(form.lower())
        self._known = {key: lemma for (key, lemma), _ in reversed(counts.most_common())}
        # A lemma vouches for other forms than the one that it was seen with.
        self._only_form = {lemma: min(forms) * (len(forms) == 1) for lemma, forms in forms_of.items()}

        types = {
            pair: at
            for at, pair in zip(given, zip(trees.words.forms[given], trees.lemmas[given], strict=True), strict=True)
        }
        rows = np.array(list(types.values())[:_MOST_TYPES])
        right = [Edit.between(*pair) for pair in list(types)[:_MOST_TYPES]]
        by_ending = defaultdict[str, Counter[Edit]](Counter)
        for form, edit in zip(trees.words.forms[rows], right, strict=True):
            for size in range(_LONGEST_ENDING + 1):
                by_ending[form.lower()[len(form) - size :]][edit] += 1
        self._edits = list(number := {edit: at for at, edit in enumerate(dict.fromkeys(right))})
        self._by_ending = {
            ending: [number[edit] for edit, _ in edits.most_common(_MOST_EDITS)]
            for ending, edits in by_ending.items()
            if edits.total() > 2
        }
        choices = [
            list(dict.fromkeys([edit, *self._candidates(form)]))
            for form, edit in zip(trees.words.forms[rows], right, strict=True)
        ]
        atoms, starts = self._atoms(trees.words[rows], guessed[rows], choices)
        self._model = LogLinear(_TEMPLATES, atoms, np.zeros(len(rows)), starts=starts, epochs=3)

    def _keys(self, form: str, analysis: int) -> list[str]:
        """From the most specific."""
        columns = self._analyses.columns[analysis]
        coarse = columns[columns[0] == "_"]
        return [f"{form}\t{analysis}", f"{form}\t{coarse}\t", f"{form.lower()}\t\t{coarse}"]

    def _candidates(self, form: str) -> list[Edit]:
        """The commonest edits of the words with its ending, the longest ending first."""
        lower = form.lower()
        endings = (lower[len(lower) - size :] for size in range(_LONGEST_ENDING, -1, -1))
        found = dict.fromkeys(_UNCHANGED)
        for number in dict.fromkeys(chain.from_iterable(self._by_ending.get(ending, ()) for ending in endings)):
            if (edit := self._edits[number]).fits(lower):
                found[edit] = None
                if len(found) == _MOST_EDITS:
                    break
        return list(found)

    def _atoms(self, words: Words, analyses: np.ndarray, choices: Sequence[list[Edit]]) -> tuple[Atoms, np.ndarray]:
        owner, edits = (
            np.repeat(np.arange(len(words)), list(map(len, choices))),
            [each for own in choices for each in own],
        )
        forms = words.forms[owner]
        lemmas = list(map(Edit.applied, edits, forms))
        more = {
            "edit": codes("\t".join(edit[:-1]) for edit in edits),
            "casing": np.array([edit.casing for edit in edits]),
            "attested": np.array(
                [
                    self._only_form.get(lemma, each.lower()) != each.lower()
                    for lemma, each in zip(lemmas, forms, strict=True)
                ]
            ),
            "in_text": np.array([lemma.lower() in self._in_text for lemma in lemmas]),
        }
        more |= {f"lemma_end{n}": codes(lemma[-n:] for lemma in lemmas) for n in (2, 3, 4, 5)}
        atoms = Rows({**words.atoms, **self._analyses.atoms(analyses)}, owner, more)
        return atoms, np.cumsum([0, *map(len, choices)])

    def known(self, form: str, analysis: int) -> str:
        """Or nothing, if training lacked the form."""
        return next((self._known[key] for key in self._keys(form, analysis) if key in self._known), "")

    def __call__(self, words: Words, analyses: np.ndarray) -> list[str]:
        lemmas = list(map(self.known, words.forms, analyses.tolist()))
        if unknown := [at for at, lemma in enumerate(lemmas) if not lemma]:
            choices = [self._candidates(form) for form in words.forms[unknown]]
            atoms, starts = self._atoms(words[unknown], analyses[unknown], choices)
            best = best_of_groups(self._model.scores(atoms)[:, 0], starts) - starts[:-1]
            for at, own, chosen in zip(unknown, choices, best, strict=True):
                lemmas[at] = own[chosen].applied(words.forms[at])
        return lemmas
