"""Sentences that many documents repeat, such as placeholders and signatures. They are about no subject."""

import hashlib
import re
from collections import Counter
from collections.abc import Collection, Sequence
from statistics import median

from itree.data.corpus import Tokenized

_BOUNDARY = re.compile(r"([\n。！？]|[.!?]\s)")
_COPYRIGHT = re.compile(r"(?:Copyright )?©[^\n]{0,120}?(?:\.(?!\S)|$)", re.MULTILINE)
_DIGITS = re.compile(r"\d+")
_BRACKETED = re.compile(r"[\[<(].*[\]>)]")
_LEAST_SHARE, _LEAST_DOCUMENTS, _LEAST_WORDS = 0.01, 5, 3
_LONG_DOCUMENT = 30  # words; among shorter ones, such as survey answers, a common short text is a real answer
_DIGEST = "SHA256:"
_END = 1000  # characters; only the two ends of a longer text are searched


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
