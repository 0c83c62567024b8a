"""The classifier behind relations, rescored arcs, missing and doubtful tags, and the splitting of raw text.

An example is described by named *atoms*, such as a word or its head's tag. A *template* like "word+head_tag" joins
some of them into a feature.
"""

import zlib
from collections.abc import Callable, Iterable, Mapping
from functools import lru_cache

import numpy as np
from scipy.special import log_softmax

from itree._loglinear import scores, train_epoch

Atoms = Mapping[str, np.ndarray]
_MOST_BITS, _FIRST_SQUARES = 23, 0.3
_FEWEST_STEPS, _MOST_EPOCHS = 150_000, 8


class LogLinear:
    def __init__(
        self,
        templates: str,
        atoms: Atoms,
        answers: np.ndarray,
        classes: int = 1,
        starts: np.ndarray | None = None,
        rate: float = 0.15,
    ) -> None:
        """Each row has a class for an answer. With `starts`, rows are the candidates of groups, and one of each is."""
        parts = [template.split("+") for template in templates.split()]
        parts = [part for part in parts if set(part) <= set(atoms)]
        self._names, self._classes = sorted({name for part in parts for name in part}), classes
        self._templates = np.full((len(parts), max(map(len, parts))), -1, np.int32)
        for row, part in zip(self._templates, parts, strict=True):
            row[: len(part)] = [self._names.index(name) for name in part]
        table, rng = self._table(atoms), np.random.default_rng(0)
        starts = np.arange(len(table) + 1) if starts is None else starts
        size = 2 ** min((8 * len(answers) * len(parts)).bit_length(), _MOST_BITS) + classes
        self._weights, squares = np.zeros(size, np.float32), np.full(size, _FIRST_SQUARES, np.float32)
        problem = table, self._templates, classes, starts.astype(np.int64), answers.astype(np.int64)
        for _ in range(min(2 + _FEWEST_STEPS // len(answers), _MOST_EPOCHS)):
            train_epoch(self._weights, squares, *problem, rng.permutation(len(answers)), rate)

    def _table(self, atoms: Atoms) -> np.ndarray:
        return np.stack([atoms[name] for name in self._names], 1, dtype=np.int32, casting="unsafe")

    def scores(self, atoms: Atoms) -> np.ndarray:
        """A row an example, and a column a class."""
        return scores(self._weights, self._table(atoms), self._templates, self._classes)

    def log_probabilities(self, atoms: Atoms) -> np.ndarray:
        return log_softmax(self.scores(atoms), axis=1)


@lru_cache(2**18)
def _code(text: str) -> int:
    return zlib.crc32(text.encode(errors="replace")) >> 1


def codes(texts: Iterable[str], view: Callable[[str], str] = str) -> np.ndarray:
    """An atom from some view of each text."""
    return np.array([_code(view(text)) for text in texts], np.int32)


def rows_of(atoms: Atoms, rows: np.ndarray) -> Atoms:
    return {name: values[rows] for name, values in atoms.items()}
