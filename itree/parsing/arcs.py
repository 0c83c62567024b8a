"""Weights of single arcs, from their length and their two words.

Each is a damped ratio of smoothed counts over the training arcs. Like distance in Collins's parser, they generate some
facts twice, so the model's total is not a probability; the chart normalises it for each sentence.
"""

import numpy as np
import pandas

from itree.parsing.derivations import Derivations, count, witten_bell

_DISTANCE_BUCKET = np.repeat(np.arange(9), [2, 1, 1, 1, 1, 2, 3, 6, 1])  # by distance; all longer ones share the last
_SPANS = 3 * (_DISTANCE_BUCKET[-1] + 1)
# Chosen on development data.
_SPAN_SMOOTHING = 3.0
_SPAN_POWER = 0.6
# The chart already prefers short arcs, so this much of the preference that all tags share is divided out.
_SHARED_SPAN_POWER = 0.35
_WORD_PAIR_PRIOR, _WORD_PAIR_POWER = 1.0, 0.5
_CHILD_WORD_PRIOR, _CHILD_WORD_POWER = 3.0, 0.25


class Association:
    """How much more often two values meet in a group than chance would have it: (seen + a) / (expected + a).

    Values lie from −1 to below `size`.
    """

    def __init__(self, group: np.ndarray, first: np.ndarray, second: np.ndarray, size: int, prior: float) -> None:
        self._size, self._prior = size + 1, prior
        # A last key that nothing matches keeps every search inside the table.
        keys = (np.append(each, np.iinfo(np.int64).max) for each in self._keys(group, first, second))
        self._tables = [np.unique(each, return_counts=True) for each in keys]

    def _keys(self, group: np.ndarray, first: np.ndarray, second: np.ndarray) -> list[np.ndarray]:
        start = group.astype(np.int64) * self._size + 1
        return [(start + first) * self._size + second + 1, start + first, start + second, start]

    def __call__(self, group: np.ndarray, first: np.ndarray, second: np.ndarray) -> np.ndarray:
        found = []
        for (keys, counts), wanted in zip(self._tables, self._keys(group, first, second), strict=True):
            which, distinct = pandas.factorize(wanted)  # few are, and a search is dear
            place = np.searchsorted(keys, distinct)
            found.append((counts[place] * (keys[place] == distinct))[which])
        both, with_first, with_second, total = found
        return (both + self._prior) / (with_first * with_second / np.maximum(total, 1) + self._prior)


class ArcWeights:
    """An arc's span given its tags; its two words given their tags; and its child's word with the head's tag."""

    def __init__(self, trees: Derivations, tags: np.ndarray, lemmas: np.ndarray, marks: np.ndarray) -> None:
        """`marks` flags punctuation."""
        drawn, size = trees.outcome < len(tags), int(tags.max()) + 1
        side, head, child = trees.side[drawn], trees.head[drawn], trees.outcome[drawn]
        later = (trees.previous[drawn] < len(tags)).astype(int)
        spans = count((2, 2, size, size, _SPANS), later, side, tags[head], tags[child], _span(head, child, marks))
        shared = spans.sum((2, 3), keepdims=True) + 0.5
        shared /= shared.sum(-1, keepdims=True)
        by_child = witten_bell(spans.sum(2, keepdims=True), shared, _SPAN_SMOOTHING)
        self._spans = witten_bell(spans, by_child, _SPAN_SMOOTHING) ** _SPAN_POWER / shared**_SHARED_SPAN_POWER

        self._size, values, towards = size, max(int(lemmas.max()) + 1, 2 * size), side * size + tags[head]
        self._pairs = Association(towards * size + tags[child], lemmas[head], lemmas[child], values, _WORD_PAIR_PRIOR)
        self._children = Association(tags[child], lemmas[child], towards, values, _CHILD_WORD_PRIOR)

    def weights(
        self, head: np.ndarray, child: np.ndarray, tags: np.ndarray, lemmas: np.ndarray, marks: np.ndarray
    ) -> np.ndarray:
        """For arcs between these words, which have two rows of `tags`: as a first child, and as a later one."""
        side, (head_tag, tag) = (child > head).astype(int), tags
        towards = side * self._size + head_tag
        by_words = self._pairs(towards * self._size + tag, lemmas[head], lemmas[child]) ** _WORD_PAIR_POWER
        by_words *= self._children(tag, lemmas[child], towards) ** _CHILD_WORD_POWER
        return np.ascontiguousarray((self._spans[:, side, head_tag, tag, _span(head, child, marks)] * by_words).T)


def _span(head: np.ndarray, child: np.ndarray, marks: np.ndarray) -> np.ndarray:
    """The distance's bucket, with whether none, one or more punctuation marks lie between."""
    low, high, passed = np.minimum(head, child), np.maximum(head, child), marks.cumsum()
    between = (passed[high] - marks[high] - passed[low]).clip(0, 2)
    return 3 * _DISTANCE_BUCKET[np.minimum(high - low, len(_DISTANCE_BUCKET) - 1)] + between
