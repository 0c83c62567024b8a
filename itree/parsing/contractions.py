"""Multiword tokens that do not spell their words, as German "zum". Some, as French "des", are one only in context."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from itertools import repeat

import numpy as np

from itree.classes.contexts import spelling_atoms, word_atoms
from itree.classes.loglinear import Atoms, LogLinear, Rows, codes
from itree.data.surface import Token

_TEMPLATES = """word form+first word+previous_word word+next_word word+previous_tag word+next_tag word+previous_suffix1
    word+previous_suffix2 word+previous_suffix3 word+previous_tag+second_previous_tag word+second_previous_word
    word+previous_shape word+next_suffix2 previous_tag"""


def _reading(token: Token) -> str:
    """Its words, with tabs between; nothing if they spell it."""
    return "" if "".join(token.words) == token.form else "\t".join(token.words).lower()


class Contractions:
    def __init__(self, sentences: Sequence[Sequence[Token]], tagged: Iterable[tuple[str, str]]) -> None:
        """`tagged` has each training word with its tag."""
        tokens, seen = [token for sentence in sentences for token in sentence], defaultdict[str, Counter[str]](Counter)
        for token in tokens:
            seen[token.form.lower()][_reading(token)] += 1
        # Of each form's readings, the commonest and then the next.
        self._readings = {form: [each for each, _ in own.most_common(2)] for form, own in seen.items() if any(own)}
        self._usual_tag, self._model = dict[str, str](), None
        if asked := [at for at, token in enumerate(tokens) if len(self._readings.get(token.form.lower(), ())) > 1]:
            counts = Counter((word.lower(), tag) for word, tag in tagged)
            # A word that was seen once stands in for unknown ones.
            self._usual_tag = {word: tag for (word, tag), count in reversed(counts.most_common()) if count > 1}
            answers = [_reading(tokens[at]) != self._readings[tokens[at].form.lower()][0] for at in asked]
            self._model = LogLinear(_TEMPLATES, Rows(self._atoms(sentences), np.array(asked)), np.array(answers), 2)

    def _atoms(self, sentences: Sequence[Sequence[Token]]) -> Atoms:
        forms = [token.form for sentence in sentences for token in sentence]
        first = np.concatenate([np.arange(len(sentence)) == 0 for sentence in sentences])
        tags = codes(self._usual_tag.get(form.lower(), "") for form in forms)
        return word_atoms(spelling_atoms(forms) | {"first": first, "tag": tags})

    def is_always_one(self, form: str) -> bool:
        return all(self._readings.get(form.lower(), [""]))

    def expanded(self, sentences: list[list[Token]]) -> list[list[Token]]:
        choices = iter(self._model.scores(self._atoms(sentences)).argmax(1).tolist()) if self._model else repeat(0)
        return [[self._expanded(token, next(choices)) for token in sentence] for sentence in sentences]

    def _expanded(self, token: Token, choice: int) -> Token:
        readings = self._readings.get(token.form.lower(), [""])
        if not (words := readings[min(choice, len(readings) - 1)]):
            return token
        if token.form[0].isupper():
            words = words.upper() if token.form.isupper() else words.capitalize()
        return token._replace(words=tuple(words.split("\t")))
