"""The classes that words have in plain text. They stand in for what a small treebank does not say of a word."""

from collections.abc import Sequence
from pathlib import Path
from typing import Self

import numpy as np

from itree.store.files import from_json_array, json_array, read_arrays, reading_run_file, write_arrays
from itree.store.ranges import Range, check_ranges

NO_CLASS = -1
_MOST_CLASSES = 10_000


class TextClasses:
    def __init__(self, words: list[str], classes: np.ndarray) -> None:
        """`classes` has a row for each word, and a column for each labelling, the coarsest first."""
        self.words, self.classes = words, classes
        self._row = {word.lower(): row for row, word in enumerate(words)} | {
            word: row for row, word in enumerate(words)
        }

    def of(self, words: Sequence[str]) -> np.ndarray:
        """A row of classes for each word, or for its variant in another case."""
        rows = np.array([self._row.get(word, self._row.get(word.lower(), -1)) for word in words], int)
        return np.where(rows[:, None] < 0, NO_CLASS, self.classes[rows])

    def save(self, path: Path) -> None:
        write_arrays(path, {"words": json_array(self.words), "classes": self.classes})

    @classmethod
    def load(cls, path: Path) -> Self:
        with reading_run_file(path):
            arrays = read_arrays(path)
            words = from_json_array(arrays["words"])
            check_ranges(arrays, {"classes": Range((len(words), None), NO_CLASS, _MOST_CLASSES)})
            return cls(words, arrays["classes"])
