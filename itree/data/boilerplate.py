"""Text that is about no subject: sentences that many documents repeat, speakers' names, and non-answers."""

import hashlib
import re
from collections import Counter
from collections.abc import Collection, Sequence
from statistics import median

import regex

from itree.data.corpus import Tokenized

_BOUNDARY = re.compile(r"([\n。！？]|[.!?]\s)")
_COPYRIGHT = re.compile(r"(?:Copyright )?©[^\n]{0,120}?(?:\.(?!\S)|$)", re.MULTILINE)
_DIGITS = re.compile(r"\d+")
_BRACKETED = re.compile(r"[\[<(].*[\]>)]")
_LEAST_SHARE, _LEAST_DOCUMENTS, _LEAST_WORDS = 0.01, 5, 3
_LONG_DOCUMENT = 30  # words; among shorter ones, such as survey answers, a common short text is a real answer
_DIGEST = "SHA256:"
_END = 1000  # characters; only the two ends of a longer text are searched
_TIME = r"[\[(]?\d\d?:\d\d(?::\d\d)?[\])]?"
_SPEAKER = regex.compile(
    rf"^[ \t]*+(?:{_TIME}[ \t]*+)?(?<name>\p{{Lu}}[\w.'-]*+(?: [\p{{Lu}}\d][\w.'-]*+(?!:\d)){{0,3}})"
    rf"(?:[ \t]++{_TIME}:?|:(?!\S))",
    regex.MULTILINE,
)
_LEAST_TURNS = 3
# A non-answer has one of the first words, and otherwise only the second.
_DENIALS = frozenset(
    """nothing none no nope not t dont nil n na idk dunno unsure nichts nein keine kein rien aucun aucune non nada
    ninguno ninguna nenhum não niente nessuno nulla nee niets geen нет ничего
    なし 特になし ありません 无 没有""".split()
)
_PADDING = frozenset(
    """a absolutely add all an answer answered anything applicable at can come comes comment comments could did didn do
    don else further had has have i idea in know m mind more much of opinion particular really response say special sure
    thank thanks that think to you ahnung angabe gar kommentar commentaire du tout à signaler comentarios comentario
    особенного""".split()
)
_LONGEST_NON_ANSWER = 50  # characters


def is_non_answer(text: str, kept: Collection[str]) -> bool:
    """Such as "N/A", "nothing to add" or an emoji. One with a `kept` word is an answer."""
    if len(text) > _LONGEST_NON_ANSWER and any(map(str.isalpha, text)):
        return False
    words = set(re.findall(r"[^\W\d_ℹ]+", text.lower()))
    return not words or (bool(words & _DENIALS) and not words - _DENIALS - _PADDING and words.isdisjoint(kept))


def without_speakers(text: str) -> str:
    """A transcript's names and times become spaces. A speaker is a name that starts several lines."""
    if text.count("\n") < _LEAST_TURNS or text.count(":") < _LEAST_TURNS:
        return text
    turns = Counter(found["name"] for found in _SPEAKER.finditer(text))
    if max(turns.values(), default=0) < _LEAST_TURNS:
        return text
    return _SPEAKER.sub(lambda found: " " * len(found[0]) if turns[found["name"]] > 1 else found[0], text)


def _key(sentence: str) -> str:
    return _DIGITS.sub("0", " ".join(sentence.lower().split())).rstrip(".!?")


def digest(sentence: str) -> str:
    """What recognises a sentence without quoting it. A digest stays as it is: no sentence's key has a capital."""
    if sentence.startswith(_DIGEST):
        return sentence
    return _DIGEST + hashlib.sha256(sentence.encode(errors="replace")).hexdigest()


def find_boilerplate(texts: Sequence[str], keep_universal: bool) -> tuple[str, ...]:
    """The commonest first. `keep_universal` spares a sentence that every document has."""
    copies = Counter(text for text in texts if text.strip() and not isinstance(text, Tokenized))
    usual_length = median([len(text[:_END].split()) for text in copies] or [0])
    alone, beside = Counter[str](), Counter[str]()
    for text, count in copies.items():
        sentences = set(map(_key, _BOUNDARY.split(f"{text[:_END]}{text[_END:][-_END:]}")[::2])) - {""}
        if len(sentences) > 1:
            beside.update(sentences)  # copies of a whole document count once
        else:
            alone.update(dict.fromkeys(sentences, count))

    def is_boilerplate(sentence: str, count: int) -> bool:
        words = len(sentence.split())
        if _BRACKETED.fullmatch(sentence):
            return True
        if alone[sentence] > beside[sentence] / 4:
            return usual_length >= max(_LONG_DOCUMENT, 10 * words)
        return count >= _LEAST_DOCUMENTS and words >= _LEAST_WORDS and not (keep_universal and count == len(copies))

    least = max(2, _LEAST_SHARE * len(texts))
    common = sorted((-count, sentence) for sentence, count in (alone + beside).items() if count >= least)
    return tuple(sentence for count, sentence in common if is_boilerplate(sentence, -count))


def without_boilerplate(text: str, digests: Collection[str]) -> str:
    """Copyright notices go too, however rare each is."""
    if isinstance(text, Tokenized):
        return text
    if "©" in text:
        text = _COPYRIGHT.sub("", text)
    if not digests:
        return text
    parts = _BOUNDARY.split(text)
    sentences = zip(parts[::2], [*parts[1::2], ""], strict=True)
    return "".join(sentence + end for sentence, end in sentences if digest(_key(sentence)) not in digests)
