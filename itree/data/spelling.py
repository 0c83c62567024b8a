"""What a word's spelling says about it, in any script."""

import unicodedata
from functools import cache


@cache
def _kind(character: str) -> str:
    if character == "-":
        return "-"
    return {"L": "a", "M": "a", "N": "0", "Z": " "}.get(unicodedata.category(character)[0], ".")


def shape(word: str) -> str:
    """Which of letters, digits, hyphens, spaces and other signs the word holds."""
    return "".join(sorted(set(map(_kind, word))))


def is_capitalised(word: str) -> bool:
    return word[0].isupper()
