"""Fills a tag column that the parser does not model."""

from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable

_LEAST_SEEN = 2  # times, for a word to have a value of its own


class OtherTags:
    """The value that training most often had for the word with its tag, or else for its tag."""

    def __init__(self, words: Iterable[str], tags: Iterable[int], values: Iterable[str]) -> None:
        seen = defaultdict[Hashable, Counter[str]](Counter)
        for (word, tag, value), count in Counter(zip(map(str.lower, words), tags, values, strict=True)).items():
            for key in ((word, tag), tag, None) if value != "_" else ():
                seen[key][value] += count
        trusted = (key for key, row in seen.items() if not isinstance(key, tuple) or row.total() >= _LEAST_SEEN)
        self._best = {key: seen[key].most_common(1)[0][0] for key in trusted}

    def __call__(self, word: str, tag: int) -> str:
        return next((self._best[key] for key in ((word.lower(), tag), tag, None) if key in self._best), "_")
