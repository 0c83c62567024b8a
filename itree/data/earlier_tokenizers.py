"""How earlier formats found words. A run keeps its rules, so that new text meets its vocabulary as the old did."""

import unicodedata
from typing import Any

import regex

from itree.data.corpus import Tokenized
from itree.data.tokenizer import PARTS, PLAIN_WORD, Tokenizer, without_ligatures

_FIRST_WORD = regex.compile(r"\b\p{L}\w+|\p{Han}")


class ThirdTokenizer(Tokenizer):
    """It counts speakers' names and non-answers, keeps vowel marks, and cuts terms at their signs."""

    parts = regex.compile(PARTS.replace("WORD", PLAIN_WORD))

    def plain_letters(self, text: str) -> str:
        return without_ligatures(text)

    def said(self, text: str) -> str:
        return text


class SecondTokenizer(ThirdTokenizer):
    """It keeps handles, ligatures and rival phrases, looks lemmas up in lower case, and cuts a file's lists anew."""

    drops_rival_phrases = False

    def plain_letters(self, text: str) -> str:
        return text

    def without_handles(self, text: str) -> str:
        return text

    def as_written(self, word: str, piece: str) -> str:
        return word

    def keeps_tokens(self, text: Tokenized) -> bool:
        return text.final or self.tokenized


class FirstTokenizer(SecondTokenizer):
    """A word is any run of letters, also in markup and addresses."""

    joins_phrases = False

    def pieces(self, text: str) -> list[str]:
        return text.split()

    def words(self, piece: str) -> list[str]:
        if self.tokenized:
            return super().words(piece)
        return _FIRST_WORD.findall(unicodedata.normalize("NFC", piece.lower()))

    def keeps_tokens(self, text: Tokenized) -> bool:
        return False


def stored_tokenizer(fields: dict[str, Any]) -> Tokenizer:
    frozen: dict[str, Any] = {name: tuple(each) if isinstance(each, list) else each for name, each in fields.items()}
    return {1: FirstTokenizer, 2: SecondTokenizer, 3: ThirdTokenizer}.get(fields["rules"], Tokenizer)(**frozen)
