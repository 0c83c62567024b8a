"""Splits running text into sentences and words as a treebank does. A classifier decides after each character."""

import unicodedata
from collections import Counter
from collections.abc import Container, Iterable, Iterator
from itertools import accumulate, groupby, pairwise

import numpy as np
import regex

from itree.classes.loglinear import Atoms, LogLinear, Rows, codes
from itree.data.surface import Token, tokens_of
from itree.data.treebank import Treebank
from itree.parsing.contractions import Contractions

INSIDE, WORD_END, TOKEN_END, SENTENCE_END = range(4)  # a word ends inside a multiword token
_OFFSETS = range(-3, 5)
_TEMPLATES = """c0 c1 c0+c1 c-1+c0 c1+c2 c-1+c0+c1 c0+c1+c2 c-2+c-1+c0+c1 c0+c1+c2+c3 c1+c2+c3+c4 c-3+c-2+c-1+c0+c1
    k0+k1 k-1+k0+k1+k2 k-2+k-1+k0+k1+k2+k3 k-1+c0+k1+k2 k0+c1+k2+k3 k-3+k-2+k-1+c0+k1+k2+k3 run+c1 run+c1+k2 c0+coming
    run+coming earlier_run+c0+c1 earlier_run+c0+k1+k2 c0+c1+later k0+k1+k2+later chunk_kind+k0+k1 chunk_kind+c0+c1
    run+later earlier_run+run+coming run+coming+later known+coming known+whole_known+c1+c2 known+whole_known+coming"""
_RUN = regex.compile(r"[\p{Han}\p{Hiragana}\p{Katakana}]|[\p{L}\p{M}]+|\d+|.", regex.DOTALL)
_CHUNK_KIND = regex.compile(r"://|www\.|@|\.(?:com|org|net|edu|gov|html?|docx?|xlsx?|pdf)\b|\d[/:.,-]\d")
_GOES_ON = regex.compile(r"\p{L}\.(?= [\p{Ll}\d])")  # if the stop is part of its word
_ONE_SIGN = regex.compile(r"(?=[^ ][\p{M}\p{Cf}\p{Emoji_Modifier}\p{Regional_Indicator}])\X")  # of several characters
_AFTER_EMOJI = regex.compile(r"(?<=[\p{Extended_Pictographic}\p{Emoji_Modifier}\p{Regional_Indicator}]\ufe0f?)\p{P}")
_NO_SPACE = regex.compile(r"[^ \p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\u3000-\u303f\uff00-\uffef”’…](?! )")
_INVISIBLE = regex.compile("[\u00ad\u200b\u2060\ufeff]")  # hints for breaking lines
_PLAIN_QUOTES = str.maketrans("‘’“”", "''\"\"")
_CLOSING, _OPENING = regex.compile(r"[.,;:!?%\p{Pe}]+|'\w*|n't|''"), regex.compile(r"[\p{Ps}\p{Sc}]|``")
_LINK = regex.compile(r"(?:https?://|www\.)[!-~]*[A-Za-z0-9/=_]|\b[\w.+-]++@(?:[\w-]++\.)+[A-Za-z]{2,}")
# Short, and with no vowel: in alphabets that write their vowels, as "Pvt." and "v." are.
_ABBREVIATION = regex.compile(r"(?<![^ (])(?:[B-DF-HJ-NP-TV-XZ][b-df-hj-np-tv-xz]{1,3}|v|vs|cf)\.(?= )")
_MOST_CHARACTERS, _BLOCK, _PARTS = 1_200_000, 200_000, 20


class Splitter:
    def __init__(self, treebank: Treebank) -> None:
        sentences = [tokens_of(treebank, sentence) for sentence in treebank.sentences]
        if all(token.space_after for tokens in sentences for token in tokens[:-1]):
            sentences = list(map(_with_usual_spaces, sentences))
        tags = treebank.tags(next(iter(treebank.filled_tag_columns()), "upos"))
        self._contractions = Contractions(sentences, zip(treebank.words, tags, strict=True))
        self._known = {word.lower() for word in treebank.words}

        sizes = np.cumsum([sum(len(token.form) + 1 for token in tokens) for tokens in sentences])
        sentences, counts = (
            sentences[: np.searchsorted(sizes, _MOST_CHARACTERS) + 1],
            Counter(map(str.lower, treebank.words)),
        )
        size, parts, answers = len(sentences) // _PARTS + 1, [], []
        for start in range(0, len(sentences), size):
            # As in new text, a word is known only if it occurs elsewhere.
            part = sentences[start : start + size]
            own = Counter(word.lower() for tokens in part for token in tokens for word in token.words)
            parts.append(
                _atoms(
                    "".join(token.form + " " * token.space_after for tokens in part for token in tokens), counts - own
                )
            )
            answers += [end for tokens in part for end in _ends(tokens)]
        atoms = {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}
        asked = atoms["c0"] != codes([" "])
        self._model = LogLinear(_TEMPLATES, Rows(atoms, asked), np.array(answers)[asked], SENTENCE_END + 1, rate=0.2)

    def is_contraction(self, form: str) -> bool:
        return self._contractions.is_always_one(form)

    def sentences(self, lines: Iterable[str], by_line: bool = False) -> Iterator[tuple[int, list[Token]]]:
        """Each with its paragraph's first line. A blank line ends a sentence, and other line ends are spaces.

        If `by_line`, each line is one sentence.
        """
        visible = (_INVISIBLE.sub("", line) for line in lines)
        paragraphs = groupby(
            enumerate(visible, 1), lambda line: bool(line[1].strip()) and (line[0] if by_line else True)
        )
        for filled, group in paragraphs:
            if filled:
                numbers, texts = zip(*group, strict=True)
                text = " ".join(unicodedata.normalize("NFC", " ".join(texts)).split()) + " "
                sentences = self._contractions.expanded(list(self._split(text, by_line)))
                yield from ((numbers[0], tokens) for tokens in sentences)

    def _split(self, text: str, is_sentence: bool) -> Iterator[list[Token]]:
        blocks = (text[start : start + _BLOCK] for start in range(0, len(text), _BLOCK))
        p = np.exp(np.concatenate([self._model.log_probabilities(_atoms(block, self._known)) for block in blocks]))
        ends = np.where(p[:, INSIDE] > 0.5, INSIDE, 1 + p[:, 1:].argmax(1))
        spaces = np.array([character == " " for character in text])
        # A small treebank has too few of these to learn from.
        for start, stop in (found.span() for found in _LINK.finditer(text)):
            ends[start : stop - 1], ends[stop - 1] = INSIDE, max(ends[stop - 1], TOKEN_END)
        for start, stop in (found.span() for found in _ABBREVIATION.finditer(text)):
            ends[start : stop - 1], ends[stop - 1] = INSIDE, TOKEN_END
        for stop in (found.end() for found in _GOES_ON.finditer(text)):
            ends[stop - 1] = min(ends[stop - 1], TOKEN_END) if ends[stop - 2] == INSIDE else ends[stop - 1]
        for start, stop in (found.span() for found in _ONE_SIGN.finditer(text)):
            ends[start : stop - 1] = INSIDE
        for start in (found.start() for found in _AFTER_EMOJI.finditer(text)):
            ends[start - 1] = TOKEN_END
        # Where words have spaces between them, so do sentences.
        for start in (found.start() for found in _NO_SPACE.finditer(text)):
            ends[start] = min(ends[start], TOKEN_END)
        if is_sentence:
            ends = np.minimum(ends, TOKEN_END)
        ends[spaces], ends[-2] = INSIDE, SENTENCE_END
        ends[:-1][spaces[1:] & (ends[:-1] == WORD_END)] = TOKEN_END
        tokens, words = list[Token](), list[str]()
        for start, stop in pairwise([0, *np.flatnonzero(ends) + 1]):
            words.append(text[start:stop].strip())
            if ends[stop - 1] >= TOKEN_END:
                tokens.append(Token("".join(words), tuple(words), bool(spaces[stop])))
                words = []
            if ends[stop - 1] == SENTENCE_END:
                yield tokens
                tokens = []


def _ends(tokens: list[Token]) -> list[int]:
    """What ends after each character of a sentence."""
    ends = list[int]()
    for token in tokens:
        for part in token.words if "".join(token.words) == token.form else [token.form]:
            ends += [INSIDE] * (len(part) - 1) + [WORD_END]
        ends[-1] = SENTENCE_END if token is tokens[-1] else TOKEN_END
        ends += [INSIDE] * token.space_after
    return ends


def _with_usual_spaces(tokens: list[Token]) -> list[Token]:
    """For a treebank that does not record its spaces."""
    spaces = [not (_OPENING.fullmatch(a.form) or _CLOSING.fullmatch(b.form)) for a, b in pairwise(tokens)]
    return [token._replace(space_after=space) for token, space in zip(tokens, [*spaces, True], strict=True)]


def _atoms(text: str, known: Container[str]) -> Atoms:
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
    atoms["known"] = np.array([start in known for run in lower for start in accumulate(run)])
    atoms["whole_known"] = np.array([run in known for run in lower])[run_of]
    chunks = text.split(" ")
    kinds = codes(((found := _CHUNK_KIND.search(chunk)) and regex.sub(r"\d", "0", found[0])) or "" for chunk in chunks)
    atoms["chunk_kind"] = np.repeat(kinds, [len(chunk) + 1 for chunk in chunks])[:-1]
    return atoms | {"earlier_run": whole[run_of - 1], "later": codes([*runs, "", ""])[run_of + 2]}
