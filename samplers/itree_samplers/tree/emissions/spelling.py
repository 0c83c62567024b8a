"""Word types and their spelling features, for the model with one class a type. No language is built in."""

from collections import Counter
from collections.abc import Sequence

import numpy as np

from itree.classes.text_classes import TextClasses
from itree.data.spelling import is_capitalised, shape

# A capitalised form is a slip, or shouting, when the lower-case one is this many times as common inside sentences.
_FOLDING_RATIO = 10
_LONGEST_SUFFIX = 4
_SHORTEST_STEM = 3
_PRODUCTIVE_SUFFIXES = 20
_PARADIGM_SUFFIXES = 4


def fold_case(words: Sequence[str], first: np.ndarray) -> list[str]:
    """Lower-case the words whose capital is only due to their place. `first` marks those that start a sentence."""
    inside = Counter(word for word, flag in zip(words, first, strict=True) if not flag)
    return [
        word.lower() if inside[word.lower()] > inside[word] * (1 if flag else _FOLDING_RATIO) else word
        for word, flag in zip(words, first, strict=True)
    ]


def spelling_features(
    vocabulary: list[str], seen_inside: np.ndarray, text: TextClasses | None = None
) -> tuple[np.ndarray, np.ndarray]:
    """Each word's feature values, numbered across features, and each value's share of the vocabulary.

    The features are the word's shape; its capital, and whether that was `seen_inside` a sentence; its last two letters;
    the productive suffix whose removal leaves another word; and which of the most productive suffixes it takes.
    Its two coarsest classes in any plain `text` are features too.
    """
    lower = {word.lower() for word in vocabulary}

    def splits(word: str) -> list[str]:
        """The suffixes that leave another word when removed, longest first."""
        sizes = range(min(_LONGEST_SUFFIX, len(word) - _SHORTEST_STEM), 0, -1)
        return [word[-size:] for size in sizes if word[:-size] in lower]

    productive = [
        s for s, _ in Counter(s for word in sorted(lower) for s in splits(word)).most_common(_PRODUCTIVE_SUFFIXES)
    ]

    def describe(word: str, inside: bool) -> tuple[object, ...]:
        folded = word.lower()
        removable = next((suffix for suffix in splits(folded) if suffix in productive), "")
        takes = tuple(folded + suffix in lower for suffix in productive[:_PARADIGM_SUFFIXES])
        in_text = text.of([word])[0, :2].tolist() if text else []
        return shape(word), is_capitalised(word) * (1 + inside), folded[-2:], removable, takes, *in_text

    number: dict[tuple[int, object], int] = {}
    rows = map(describe, vocabulary, seen_inside.tolist())
    features = np.array([[number.setdefault(value, len(number)) for value in enumerate(row)] for row in rows])
    return features, np.bincount(features.ravel()) / len(vocabulary)
