"""The words of some sentences, as every step of the parser reads them."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from itree.classes.contexts import spelling_atoms
from itree.classes.loglinear import Atoms
from itree.classes.text_classes import TextClasses


@dataclass(frozen=True)
class Words:
    """Of one or more sentences."""

    forms: np.ndarray
    atoms: Atoms  # of their spelling, and `first`, which marks those that start a sentence

    @classmethod
    def of(cls, forms: list[str], first: np.ndarray, text: TextClasses | None) -> Self:
        return cls(np.array(forms, object), spelling_atoms(forms, text) | {"first": first})

    def __len__(self) -> int:
        return len(self.forms)

    def __getitem__(self, rows: Any) -> "Words":
        return Words(self.forms[rows], {name: values[rows] for name, values in self.atoms.items()})

    @property
    def first(self) -> np.ndarray:
        return self.atoms["first"]

    def starts(self) -> np.ndarray:
        """Of the sentences, and then the end of the last."""
        return np.append(np.flatnonzero(self.first), len(self))

    def bounds(self) -> tuple[np.ndarray, np.ndarray]:
        """The start and the end of each word's sentence."""
        starts, sentence = self.starts(), self.first.cumsum() - 1
        return starts[sentence], starts[sentence + 1]

    def blocks(self, size: int) -> list[slice]:
        """Whole sentences, of about so many words together."""
        starts = self.starts()
        ends = np.unique(starts[np.searchsorted(starts, [*range(size, len(self), size), len(self)])]).tolist()
        return list(map(slice, [0, *ends], ends))
