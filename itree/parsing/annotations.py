"""Fills the columns that the parser does not model, by what training most often had in the same situation."""

from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable, Sequence

Situation = tuple[Hashable, ...]  # descriptions of one word, the most specific first
# The most specific description is trusted once training had it this often.
_LEAST_SEEN = 2


class MostCommon:
    """A back-off classifier: the commonest value under the most specific description that training had."""

    def __init__(self, situations: Iterable[Situation], values: Iterable[str], default: str) -> None:
        seen: dict[tuple[int, Hashable], Counter[str]] = defaultdict(Counter)
        for (situation, value), count in Counter(zip(situations, values, strict=True)).items():
            for level in enumerate(situation):
                seen[level][value] += count
        self._best = {
            level: row.most_common(1)[0][0] for level, row in seen.items() if level[0] or row.total() >= _LEAST_SEEN
        }
        self._default = default

    def __call__(self, situation: Situation) -> str:
        return next((self._best[level] for level in enumerate(situation) if level in self._best), self._default)


def tag_situations(words: Sequence[str], tags: Sequence[int]) -> list[Situation]:
    return [((word.lower(), tag), tag) for word, tag in zip(words, tags, strict=True)]


def relation_situations(words: Sequence[str], tags: Sequence[int], heads: Sequence[int]) -> list[Situation]:
    """A word's tag, its head's, the side, and the tag of its first dependent, which tells an object from an oblique."""
    marker = [0] * (len(words) + 1)
    for head, tag in zip(heads[::-1], tags[::-1], strict=True):
        marker[head] = tag
    situations: list[Situation] = []
    for position, (word, tag, head) in enumerate(zip(words, tags, heads, strict=True), 1):
        side = head and (1 if position > head else -1)
        arc, marked = (side, tag, tags[head - 1] if head else 0), marker[position]
        situations.append(((arc, marked, word.lower()), (arc, marked), arc, (side, tag), side))
    return situations
