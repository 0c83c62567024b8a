"""Stop words, and the languages that a corpus is in."""

import unicodedata
from collections.abc import Iterable, Sequence
from functools import cache

import stopwordsiso

from itree.errors import InputError

# Function words only. Particles such as "up" and "off" stay, as they name things: a top up, a system that is down.
_ENGLISH = """
a an the this that these those each every either neither some any no none all both several many much more most few
fewer less least other others another such own same enough
i me my mine myself we us our ours ourselves you your yours yourself yourselves he him his himself she her hers herself
it its itself they them their theirs themselves one oneself who whom whose which what whoever whatever whichever
someone somebody something anyone anybody anything everyone everybody everything nobody nothing
am is are was were be been being have has had having do does did doing can cannot could may might must shall should
will would ought
about above across after against along amid among amongst around as at before behind below beneath beside besides
between beyond by despite during except for from in inside into of on onto over per since than through throughout till
to toward towards under unless unlike until upon versus via with within without
and but or nor so yet if because although though while whilst whereas whether once when whenever where wherever why how
here there then now also too very just only even not never ever again already always often sometimes still quite rather
almost else however therefore thus hence moreover furthermore nevertheless otherwise meanwhile instead indeed perhaps
anyway somehow somewhere anywhere everywhere nowhere elsewhere thereby therein thereof whereby wherein etc
im ive dont doesnt didnt isnt arent wasnt werent hasnt havent hadnt cant couldnt shouldnt wouldnt
"""
# A language's stop words make up about 40% of its text, and another's under 20%.
_LEAST_STOP_SHARE, _LEAST_DISTINCT = 0.25, 3
_LEAST_CORPUS_SHARE = 0.04  # for a language to count


def named_languages(given: object) -> list[str]:
    """The codes in a value such as "en,de". None for auto and none."""
    codes = [code.strip().lower() for code in (given if isinstance(given, list | tuple) else str(given).split(","))]
    if codes in (["auto"], ["none"]):
        return []
    if unknown := [code for code in codes if not stopwordsiso.has_lang(code)]:
        known = " ".join(sorted(stopwordsiso.langs()))
        raise InputError(f"no stop words for language {unknown[0]!r}; choose auto, none or some of: {known}")
    return codes


@cache
def _of_language(language: str) -> frozenset[str]:
    words = _ENGLISH.split() if language == "en" else stopwordsiso.stopwords(language)
    return frozenset(unicodedata.normalize("NFC", word) for word in words)


def stop_words_of(languages: Iterable[str]) -> frozenset[str]:
    return frozenset[str]().union(*map(_of_language, languages))


def find_languages(documents: Sequence[list[str]]) -> list[str]:
    """Each language in turn claims the documents that are rich in its stop words, the commonest first."""
    left, found = [[token.lower() for token in tokens] for tokens in documents], list[str]()
    total = sum(map(len, left))
    stops = {
        language: [[token for token in tokens if token in _of_language(language)] for tokens in left]
        for language in sorted(stopwordsiso.langs())
    }
    overall = {language: sum(map(len, own)) for language, own in stops.items()}
    claims = {
        language: {
            at
            for at, tokens in enumerate(left)
            if len(own[at]) > _LEAST_STOP_SHARE * len(tokens) and len(set(own[at])) >= _LEAST_DISTINCT
        }
        for language, own in stops.items()
    }
    while True:
        best = max(claims, key=lambda language: sum(len(stops[language][at]) for at in claims[language]))
        if sum(len(left[at]) for at in claims[best]) <= _LEAST_CORPUS_SHARE * total:
            break
        found.append(best)
        # A document stays with this language unless another has twice its stop words.
        claims = {
            language: {at for at in own if len(stops[language][at]) >= 2 * len(stops[best][at])}
            for language, own in claims.items()
        }
    best = max(overall, key=overall.__getitem__)
    return found or [best] * (overall[best] > _LEAST_STOP_SHARE * total)
