"""Stop words, and the languages that a corpus is in."""

import logging
import tomllib
from collections import Counter
from collections.abc import Iterable, Sequence
from functools import cache
from importlib.resources import files

from itree.errors import InputError

_SAME_LIST = {"nb": "no", "nn": "no", "bs": "hr", "sr": "hr", "ms": "id", "arz": "ar", "ary": "ar"}
_NO_LANGUAGE = "zxx"  # ISO 639's code for text such as numbers and codes
_LEAST_DISTINCT = 2  # function words, for a document to count for a language
_LEAST_CORPUS_SHARE = 0.04


@cache
def stop_lists() -> dict[str, frozenset[str]]:
    lists = tomllib.loads((files("itree.data") / "stop_words.toml").read_text("utf-8"))
    return {code: frozenset(word.replace("_", " ") for word in words.split()) for code, words in lists.items()}


def stop_words_of(languages: Iterable[str]) -> frozenset[str]:
    return frozenset[str]().union(*(stop_lists().get(_SAME_LIST.get(code, code), ()) for code in languages))


def named_languages(given: object) -> list[str]:
    """The codes in a value such as "en,de". None for auto and none."""
    codes = [code.strip().lower() for code in (given if isinstance(given, list | tuple) else str(given).split(","))]
    if codes in (["auto"], ["none"]):
        return []
    if unknown := [code for code in codes if len(code) != 2 or not code.isalpha()]:
        raise InputError(f"{unknown[0]!r} is no language code; choose auto, none or some of: {' '.join(stop_lists())}")
    return codes


def warn_of_no_list(languages: Iterable[str]) -> None:
    if lacking := [code for code in languages if not stop_words_of([code])]:
        logging.getLogger(__name__).warning(
            f"There are no stop words for the language {lacking[0]!r}; list its function words with --stop-words."
        )


def find_languages(documents: Sequence[list[str]]) -> list[str]:
    """The commonest first. Short texts are easily mistaken, so a document counts only if its function words agree."""
    from py3langid import classify

    guesses = [(classify(" ".join(tokens).lower())[0], {token.lower() for token in tokens}) for tokens in documents]
    sizes, found = Counter[str](), list[str]()
    for code, words in guesses:
        sizes[_SAME_LIST.get(code, code)] += len(words)
    for code, size in sizes.most_common():
        own, earlier = stop_words_of([code]), stop_words_of(found)
        agreeing = sum(
            len(words)
            for guess, words in guesses
            if _SAME_LIST.get(guess, guess) == code
            and len(words & own) >= max(_LEAST_DISTINCT, len(words & earlier) + 1)
        )
        if agreeing > _LEAST_CORPUS_SHARE * sizes.total() or (not own and size > 0.8 * sizes.total()):
            found.append(code)
    return [code for code in found if code != _NO_LANGUAGE]
