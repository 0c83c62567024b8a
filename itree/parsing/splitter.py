"""Splits running text into sentences and words as a treebank does. A classifier decides after each character."""

import logging
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Container, Iterable, Iterator, Sequence
from itertools import accumulate, groupby, pairwise

import numpy as np
import regex

from itree.classes.loglinear import Atoms, LogLinear, codes, rows_of
from itree.data.surface import Token, tokens_of
from itree.data.treebank import Treebank

INSIDE, WORD_END, TOKEN_END, SENTENCE_END = range(4)  # a word ends inside a multiword token
_OFFSETS = range(-3, 5)
_TEMPLATES = """c0 c1 c0+c1 c-1+c0 c1+c2 c-1+c0+c1 c0+c1+c2 c-2+c-1+c0+c1 c0+c1+c2+c3 c1+c2+c3+c4 c-3+c-2+c-1+c0+c1
    k0+k1 k-1+k0+k1+k2 k-2+k-1+k0+k1+k2+k3 k-1+c0+k1+k2 k0+c1+k2+k3 k-3+k-2+k-1+c0+k1+k2+k3 run+c1 run+c1+k2 c0+coming
    run+coming earlier_run+c0+c1 earlier_run+c0+k1+k2 c0+c1+later k0+k1+k2+later chunk_kind+k0+k1 chunk_kind+c0+c1
    run+later earlier_run+run+coming run+coming+later"""
_RUN = regex.compile(r"[\p{Han}\p{Hiragana}\p{Katakana}]|[\p{L}\p{M}]+|\d+|.", regex.DOTALL)
_CHUNK_KIND = regex.compile(r"://|www\.|@|\.(?:com|org|net|edu|gov|html?|docx?|xlsx?|pdf)\b|\d[/:.,-]\d")
_PLAIN_QUOTES = str.maketrans("‘’“”", "''\"\"")
_CLOSING, _OPENING = regex.compile(r"[.,;:!?%\p{Pe}]+|'\w*|n't|''"), regex.compile(r"[\p{Ps}\p{Sc}]|``")
_GLUED = regex.compile(r"\p{L}{2}[.,;:?!]$|\p{Han}{8}")
_MOST_CHARACTERS, _BLOCK = 1_200_000, 200_000


class Splitter:
    def __init__(self, treebank: Treebank) -> None:
        sentences = [tokens_of(treebank, sentence) for sentence in treebank.sentences]
        if all(token.space_after for tokens in sentences for token in tokens[:-1]):
            sentences = list(map(_with_usual_spaces, sentences))
        readings = defaultdict[str, Counter[tuple[str, ...]]](Counter)
        pieces, answers = [], list[int]()
        for tokens in sentences:
            for token in tokens:
                spelled = "".join(token.words) == token.form
                readings[token.form.lower()][() if spelled else tuple(map(str.lower, token.words))] += 1
                for part in token.words if spelled else [token.form]:
                    answers += [INSIDE] * (len(part) - 1) + [WORD_END]
                answers[-1] = SENTENCE_END if token is tokens[-1] else TOKEN_END
                answers += [INSIDE] * token.space_after
                pieces.append(token.form + " " * token.space_after)
            if len(answers) > _MOST_CHARACTERS:
                break
        # Contractions that do not spell their words, as German "zum", are looked up.
        self._contractions = {form: words for form, seen in readings.items() if (words := seen.most_common(1)[0][0])}
        text = "".join(pieces)
        asked = np.array([character != " " for character in text])
        self._model = LogLinear(
            _TEMPLATES, rows_of(_atoms(text), asked), np.array(answers)[asked], SENTENCE_END + 1, rate=0.3
        )

    def sentences(self, lines: Iterable[str]) -> Iterator[tuple[int, list[Token]]]:
        """Each with its paragraph's first line. A blank line ends a sentence; other line ends are spaces."""
        for filled, group in groupby(enumerate(lines, 1), lambda line: bool(line[1].strip())):
            if filled:
                numbers, texts = zip(*group, strict=True)
                text = " ".join(unicodedata.normalize("NFC", " ".join(texts)).split()) + " "
                yield from ((numbers[0], tokens) for tokens in self._split(text))

    def _split(self, text: str) -> Iterator[list[Token]]:
        blocks = (text[start : start + _BLOCK] for start in range(0, len(text), _BLOCK))
        p = np.exp(np.concatenate([self._model.log_probabilities(_atoms(block)) for block in blocks]))
        ends = np.where(p[:, INSIDE] > 0.5, INSIDE, 1 + p[:, 1:].argmax(1))
        spaces = np.array([character == " " for character in text])
        ends[spaces], ends[-2] = INSIDE, SENTENCE_END
        ends[:-1][spaces[1:] & (ends[:-1] == WORD_END)] = TOKEN_END
        tokens, words = list[Token](), list[str]()
        for start, stop in pairwise([0, *np.flatnonzero(ends) + 1]):
            words.append(text[start:stop].strip())
            if ends[stop - 1] >= TOKEN_END:
                tokens.append(Token(form := "".join(words), self._expanded(form) or tuple(words), bool(spaces[stop])))
                words = []
            if ends[stop - 1] == SENTENCE_END:
                yield tokens
                tokens = []

    def _expanded(self, form: str) -> tuple[str, ...]:
        words = self._contractions.get(form.lower(), ())
        return (words[0].capitalize(), *words[1:]) if words and form[0].isupper() else words


def _with_usual_spaces(tokens: list[Token]) -> list[Token]:
    """For a treebank that does not record its spaces."""
    spaces = [not (_OPENING.fullmatch(a.form) or _CLOSING.fullmatch(b.form)) for a, b in pairwise(tokens)]
    return [token._replace(space_after=space) for token, space in zip(tokens, [*spaces, True], strict=True)]


def _atoms(text: str) -> Atoms:
    """For each character: those around it, their kinds, and the runs of letters that end with it or follow it."""
    text = text.translate(_PLAIN_QUOTES)
    distinct, numbers = np.unique(np.frombuffer(f"   {text}    ".encode("utf-32-le"), np.uint32), return_inverse=True)
    atoms: dict[str, np.ndarray] = {}
    for name, view in (("c", str.lower), ("k", unicodedata.category)):
        values = codes(map(chr, distinct), view)[numbers]
        atoms |= {f"{name}{offset}": values[3 + offset :][: len(text)] for offset in _OFFSETS}
    runs = _RUN.findall(text)
    lower = [run.lower() if len(run.lower()) == len(run) else run for run in runs]
    run_of, whole = np.repeat(np.arange(len(runs)), list(map(len, runs))), codes([*lower, "", ""])
    atoms["run"] = codes(start for run in lower for start in accumulate(run))
    atoms["coming"] = codes(run[at:] or after for run, after in pairwise([*lower, ""]) for at in range(1, len(run) + 1))
    chunks = text.split(" ")
    kinds = codes(((found := _CHUNK_KIND.search(chunk)) and regex.sub(r"\d", "0", found[0])) or "" for chunk in chunks)
    atoms["chunk_kind"] = np.repeat(kinds, [len(chunk) + 1 for chunk in chunks])[:-1]
    return atoms | {"earlier_run": whole[run_of - 1], "later": codes([*runs, "", ""])[run_of + 2]}


def warn_if_untokenised(treebank: Treebank, known: Container[str]) -> None:
    """Of text in which many sentences have an unknown word with its punctuation still on it."""
    if treebank.filled_tag_columns() or max(treebank.heads) >= 0:
        return
    spans: Sequence[list[str]] = [treebank.words[sentence.start : sentence.stop] for sentence in treebank.sentences]
    glued = [next((word for word in words if _GLUED.search(word) and word not in known), None) for words in spans]
    if len(found := list(filter(None, glued))) >= len(spans) / 4:
        logging.getLogger(__name__).warning(
            f"{treebank.sentences[0].file} does not look tokenised: it has words like {found[0][:40]!r}. "
            "Give --raw to split it into sentences and words."
        )
