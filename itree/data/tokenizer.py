"""From a text to its words. A run stores its `Tokenizer`, so that new text is treated as the training text was."""

import html
import unicodedata
from array import array
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cache, cached_property
from itertools import chain

import numpy as np
import regex

from itree.data.boilerplate import digest, is_non_answer, without_boilerplate, without_speakers
from itree.data.corpus import Tokenized, as_words
from itree.errors import InputError, import_extra

BREAK = ""  # stands for punctuation, numbers and the end of a document, which no phrase spans
# Unlike `re`, `regex` counts combining marks as parts of words, so Hindi and Thai words stay whole.
_MARKUP = regex.compile(
    r"<(script|style)\b[^<>]*>[^<]*+(?:<(?!/?\1)[^<]*+)*+</\1\s*>|<!--[^<>]*-->|<[!?][a-z][^<>]*>"
    r"|</?[a-z][\w:-]*+(?:(?:\s+[\w:-]++)+?\s*=[^<>]*+)?\s*/?>",
    regex.IGNORECASE,
)
_ADDRESS = regex.compile(
    r"(?:\b(?:https?|ftp)://|\bwww\.|\bmailto:)[!-~]*|(?<![\w.+-])[\w.+-]++@[\w-]++\.[\w.-]+|(?<![\w.-])(?:[\w-]++\.)+[a-z]{2,4}/[!-~]*"
)
# A word with any apostrophes inside it. A term such as c++, r&d or il-6 is one too.
PLAIN_WORD, _TERM = r"\w+(?:'\w+)*", r"[a-z](?:\+\+|#)(?![a-z])|[a-z]{1,2}&[a-z]\b|\p{L}{2,}-\d{1,3}(?![\w-]|[.,]\d)"
# An amount or an ordinal; a word; or a sign that ends a phrase.
PARTS = r"\p{Sc}\d[\w.,]*|\d++(?:[.,:]\d\w*|st\b|nd\b|rd\b|th\b)|(?<word>WORD)|[^\w-]"
_CONTRACTION = regex.compile(
    r"\w+n't(?:'ve)?|\w+'(?:ll|ve|re|d|m)(?:'ve)?|(?:let|it|that|he|she|there|here|what|who)'s|y'all"
)
_WORD = regex.compile(r"(?=.*\p{L})\w[\w+#&-]+|[\p{Han}\p{Hangul}]")
_PICTURES = regex.compile(r"\p{Extended_Pictographic}\p{Variation_Selector}?")
# Vowel marks and stretching, which Arabic and Hebrew may leave out; and the letters that keyboards differ in.
_OPTIONAL_MARKS = regex.compile(r"[[\p{Mn}&&[\p{Block=Arabic}\p{Block=Hebrew}]]\N{ARABIC TATWEEL}]", regex.V1)
_SAME_LETTERS = {"ar": str.maketrans("أإآٱىیک", "ااااييك"), "fa": str.maketrans("يىك", "ییک")}
_KANA = regex.compile(r"[\p{Hiragana}\p{Katakana}]")
_CJK_RUN = regex.compile(r"([\p{Han}\p{Hiragana}\p{Katakana}ー]+)")
_HANDLE = regex.compile(r"(?<!\w)(?:RT )?@\w+")
_COMPATIBILITY_LETTERS = regex.compile(
    r"[\p{L}&&\P{Decomposition_Type=None}&&\P{Decomposition_Type=Canonical}]+", regex.V1
)
_MOST_CACHED = 500_000


@dataclass(frozen=True)
class Tokenizer:
    rules: int = 4  # as a run stores it; `earlier_tokenizers.py` has the others
    tokenized: bool = False
    languages: tuple[str, ...] = ()
    segmenter: str | None = None  # zh or ja
    lemmas: bool = False
    stop_words: tuple[str, ...] = ()
    keep_words: tuple[str, ...] = ()
    boilerplate: tuple[str, ...] = ()  # sentences, or their digests

    joins_phrases = drops_rival_phrases = True
    parts = regex.compile(PARTS.replace("WORD", f"{_TERM}|{PLAIN_WORD}"))

    @cached_property
    def _turkish(self) -> bool:
        return "tr" in self.languages

    @cached_property
    def _as_they_are(self) -> frozenset[str]:
        return frozenset(self.stop_words + self.keep_words)

    def fold(self, text: str) -> str:
        text = unicodedata.normalize("NFC", text)
        if self.tokenized:
            return text
        text = self.plain_letters(text).replace("İ", "i").replace("’", "'").replace("\xad", "")
        return (text.replace("I", "ı") if self._turkish else text).lower()

    def plain_letters(self, text: str) -> str:
        """One spelling for each word."""
        if text.isascii():
            return text
        text = without_ligatures(_OPTIONAL_MARKS.sub("", _PICTURES.sub(".", text)))
        return text.translate(next((_SAME_LETTERS[code] for code in self.languages if code in _SAME_LETTERS), {}))

    def without_handles(self, text: str) -> str:
        return _HANDLE.sub(" . ", text) if "@" in text else text

    def as_written(self, word: str, piece: str) -> str:
        """Only its capital tells the German noun "Schulen" from the verb."""
        return word.capitalize() if word.capitalize() in piece else word

    def keeps_tokens(self, text: Tokenized) -> bool:
        return True

    @cached_property
    def _boilerplate(self) -> frozenset[str]:
        return frozenset(map(digest, self.boilerplate))

    def content(self, text: str) -> str:
        """What is counted and embedded."""
        return (
            text
            if self.tokenized or isinstance(text, Tokenized)
            else without_boilerplate(self.said(text), self._boilerplate)
        )

    def said(self, text: str) -> str:
        return "" if is_non_answer(text, self.keep_words) else without_speakers(text)

    def pieces(self, text: str) -> list[str]:
        """What lies between spaces. `words` is slow, but sees each distinct piece only once."""
        text = self.content(text)
        if not self.tokenized:
            text = self.without_handles(text)
            if "&" in text:
                text = html.unescape(html.unescape(text))
            if "<" in text:
                text = _MARKUP.sub(" . ", text)
        return text.split()

    def words(self, piece: str) -> list[str]:
        if self.tokenized:
            return [self._lemma(self.fold(piece), piece)]
        found = (part["word"] or BREAK for part in self.parts.finditer(_ADDRESS.sub(".", self.fold(piece))))
        return [
            self._lemma(each, piece) if _WORD.fullmatch(each) else BREAK for word in found for each in self._split(word)
        ]

    def _split(self, word: str) -> list[str]:
        if "'" in word:
            if _CONTRACTION.fullmatch(word):
                return [BREAK]
            return word.split("'")[: 1 if self._turkish else None]
        if self.segmenter and _CJK_RUN.search(word):
            segment = segmenter("ja" if _KANA.search(word) else self.segmenter)
            return [
                each
                for at, run in enumerate(_CJK_RUN.split(word))
                for each in (segment(run) if at % 2 else [run])
                if each
            ]
        return [word]

    def _lemma(self, word: str, piece: str) -> str:
        if not self.lemmas or word in self._as_they_are:
            return word
        languages = lemma_languages(self.languages)
        from simplemma import lemmatize

        lemma = self.fold(lemmatize(self.as_written(word, piece), languages))
        return lemma if _WORD.fullmatch(lemma) else word

    def entry(self, text: str) -> str:
        """A word or phrase that a user gives, as the vocabulary would have it."""
        return " ".join(word for piece in text.split() for word in self.words(piece) if word)

    def __call__(self, text: str) -> list[str]:
        return [word for piece in self.pieces(text) for word in self.words(piece) if word]


def without_ligatures(text: str) -> str:
    """Nor wide letters. NFKC of signs too would glue ™ to its word."""
    return _COMPATIBILITY_LETTERS.sub(lambda found: unicodedata.normalize("NFKC", found[0]), text)


@cache
def lemma_languages(languages: tuple[str, ...]) -> tuple[str, ...]:
    supported = import_extra("simplemma.strategies.dictionaries.dictionary_factory", "lemmas", "--lemmas")
    codes = ({"no": "nb", "hr": "hbs"}.get(code, code) for code in languages)
    if not (known := tuple(code for code in codes if code in supported.SUPPORTED_LANGUAGES)):
        raise InputError(
            f"no lemmas for language {','.join(languages) or 'none'}; give another --language, or leave out --lemmas"
        )
    return known


@cache
def segmenter(language: str) -> Callable[[str], Iterable[str]]:
    need = "Chinese or Japanese, unless it is segmented and you give --tokenized,"
    if language == "zh":
        return import_extra("rjieba", "cjk", need).cut
    return import_extra("janome.tokenizer", "cjk", need).Tokenizer(wakati=True).tokenize


def is_japanese(text: str) -> bool:
    return len(_KANA.findall(text)) > 0.3 * sum(map(len, _CJK_RUN.findall(text)))


class Vocabulary(list[str]):
    """Words, with the tokeniser that finds them in a text."""

    def __init__(self, words: Iterable[str] = (), tokenizer: Tokenizer | None = None) -> None:
        super().__init__(as_words(words))
        self.tokenizer: Tokenizer = tokenizer or getattr(words, "tokenizer", Tokenizer())


class Numbering(dict[str, int]):
    """Numbers words as they come, from the break's 0, and so turns texts into one sequence."""

    def __init__(self, tokenizer: Tokenizer, words: Iterable[str] | None = None) -> None:
        """Given `words`, all others are numbered `unknown`."""
        super().__init__((word, number) for number, word in enumerate(dict.fromkeys([BREAK, *(words or ())])))
        self.tokenizer, self.unknown = tokenizer, None if words is None else len(self)
        self._stops, self._pieces = frozenset(tokenizer.stop_words), _Pieces(self)

    def __missing__(self, word: str) -> int:
        if self.unknown is None:
            return self.setdefault(word, len(self))
        return 0 if word.lower() in self._stops else self.unknown

    def sequence(self, texts: Iterable[str]) -> tuple[np.ndarray, np.ndarray]:
        """The words of all texts, with a break after each text, and where each text starts and the last ends."""
        numbers, starts, tokenizer, find = array("i"), array("q", [0]), self.tokenizer, self._pieces.__getitem__
        for text in texts:
            if isinstance(text, Tokenized) and tokenizer.keeps_tokens(text):
                numbers.extend(self[unicodedata.normalize("NFC", token)] for token in text.tokens)
            else:
                numbers.extend(chain.from_iterable(map(find, tokenizer.pieces(text))))
            numbers.append(0)
            starts.append(len(numbers))
        if len(self._pieces) > _MOST_CACHED:
            self._pieces.clear()
        return np.asarray(numbers), np.asarray(starts)


class _Pieces(dict[str, tuple[int, ...]]):
    def __init__(self, numbering: Numbering) -> None:
        self._numbering = numbering

    def __missing__(self, piece: str) -> tuple[int, ...]:
        return self.setdefault(piece, tuple(self._numbering[word] for word in self._numbering.tokenizer.words(piece)))
