"""The classifier behind every discriminative step: tags, features, lemmas, arcs, relations, checks and raw text.

An example is described by named *atoms*, such as a word or its head's tag. A *template* like "word+head_tag" joins
some of them into a feature. A class may be made of *parts*, as a plural noun is; classes share their parts' weights.
"""

import zlib
from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import lru_cache
from typing import Any

import numpy as np
from scipy import sparse
from scipy.special import log_softmax

from itree._loglinear import scores, train_epoch

Atoms = Mapping[str, np.ndarray]
_MOST_BITS, _FIRST_SQUARES = 22, 0.3
_FEWEST_STEPS, _MOST_EPOCHS = 150_000, 3


class LogLinear:
    def __init__(
        self,
        templates: str,
        atoms: Atoms,
        answers: np.ndarray,
        classes: int | sparse.csr_array = 1,
        starts: np.ndarray | None = None,
        offsets: np.ndarray | None = None,
        rate: float = 0.15,
        epochs: int | None = None,
        later: Iterable[tuple[Atoms, np.ndarray, np.ndarray]] = (),
    ) -> None:
        """Each row has a class for an answer. `classes` is their number, or a row of parts for each.

        With `starts`, rows are the candidates of groups, and one of each is the answer. The model then learns what to
        add to the rows' `offsets`. A template is left out if one of its atoms is. It then goes once through
        any `later` atoms, answers and starts, which need not be in memory together.
        """
        joined = usable(templates, atoms)
        self._names = sorted({name for names in joined for name in names})
        self._templates = np.full((len(joined), max(map(len, joined))), -1, np.int32)
        for row, names in zip(self._templates, joined, strict=True):
            row[: len(names)] = [self._names.index(name) for name in names]
        if isinstance(classes, sparse.csr_array):
            self._parts, self._prior = classes, np.log(np.bincount(answers, minlength=classes.shape[0]) + 0.01) / 2
        else:
            self._parts, self._prior = sparse.eye_array(classes, dtype=np.float32, format="csr"), np.zeros(classes)

        rng, parts = np.random.default_rng(0), self._parts.shape[1]
        size = 2 ** min((8 * len(answers) * len(joined)).bit_length(), _MOST_BITS) + parts
        weights, squares = np.zeros(size, np.float32), np.full(size, _FIRST_SQUARES, np.float32)
        layout = self._templates, self._parts.indptr.astype(np.int32), self._parts.indices.astype(np.int32), parts

        def learn(atoms: Atoms, answers: np.ndarray, starts: Any, offsets: Any = None, epochs: int = 1) -> None:
            table = self._table(atoms)
            starts = np.arange(len(table) + 1) if starts is None else starts
            offsets = np.append(np.zeros(len(table)) if offsets is None else offsets, self._prior).astype(np.float32)
            problem = table, *layout, offsets, starts.astype(np.int64), answers.astype(np.int64)
            for _ in range(epochs):
                train_epoch(weights, squares, *problem, rng.permutation(len(answers)), rate)

        learn(atoms, answers, starts, offsets, epochs or usual_epochs(len(answers)))
        for batch in later:
            learn(*batch)
        self._weights = weights.astype(np.float16).astype(np.float32)  # as they are stored

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_weights": self._weights.astype(np.float16)}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state, _weights=state["_weights"].astype(np.float32))

    def _table(self, atoms: Atoms) -> np.ndarray:
        table = np.empty((len(atoms[self._names[0]]), len(self._names)), np.int32)
        for column, name in zip(table.T, self._names, strict=True):  # one at a time, as each is made on demand
            column[:] = atoms[name]
        return table

    def scores(self, atoms: Atoms) -> np.ndarray:
        """A row an example, and a column a class."""
        by_part = scores(self._weights, self._table(atoms), self._templates, self._parts.shape[1])
        return by_part @ self._parts.T + self._prior.astype(np.float32)

    def log_probabilities(self, atoms: Atoms) -> np.ndarray:
        return log_softmax(self.scores(atoms), axis=1)


def usual_epochs(examples: int) -> int:
    return min(2 + _FEWEST_STEPS // examples, _MOST_EPOCHS)


def usable(templates: str, atoms: Atoms) -> list[list[str]]:
    """The atoms' names in each template that has them all."""
    return [names for template in templates.split() if all(map(atoms.__contains__, names := template.split("+")))]


def best_of_groups(values: np.ndarray, starts: np.ndarray) -> np.ndarray:
    """The row with each group's largest value."""
    largest = np.flatnonzero(values == np.repeat(np.maximum.reduceat(values, starts[:-1]), np.diff(starts)))
    return largest[np.searchsorted(largest, starts[:-1])]


@lru_cache(2**18)
def _code(text: str) -> int:
    return zlib.crc32(text.encode(errors="replace")) >> 1


def codes(texts: Iterable[str], view: Callable[[str], str] | None = None) -> np.ndarray:
    """An atom from some view of each text."""
    return np.fromiter(map(_code, map(view, texts) if view else texts), np.int32)


class Rows(Mapping[str, np.ndarray]):
    """Some rows of atoms, each taken when it is asked for, and `more` atoms that those rows have."""

    def __init__(self, atoms: Atoms, rows: np.ndarray | slice, more: Atoms | None = None) -> None:
        self._atoms, self._rows, self._more = atoms, rows, more or {}

    def __contains__(self, name: object) -> bool:
        return name in self._more or name in self._atoms

    def __getitem__(self, name: str) -> np.ndarray:
        return self._more[name] if name in self._more else self._atoms[name][self._rows]

    def __iter__(self) -> Iterator[str]:
        return iter(dict.fromkeys([*self._atoms, *self._more]))

    def __len__(self) -> int:
        return len(list(iter(self)))
