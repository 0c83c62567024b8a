"""The atoms that describe words: their spelling, their neighbours, and their place in a tree."""

from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np

from itree.classes.loglinear import codes
from itree.data.spelling import is_capitalised, shape
from itree.data.treebank import number_values

NOBODY = -1  # as an index, it finds the last entry of a padded atom
# A word's tag from the words alone.
BY_SPELLING = """shape shape+first word form suffix1 suffix2 suffix3 suffix4 prefix1 prefix3 suffix2+shape
    previous_word next_word previous_word+word word+next_word previous_suffix2 next_suffix2 previous_suffix3
    next_suffix3 previous_shape+shape+next_shape second_previous_word second_next_word previous_word+suffix2
    suffix2+next_word"""


def spelling_atoms(words: Sequence[str]) -> dict[str, np.ndarray]:
    forms, number = number_values(words)
    lower = [form.lower() for form in forms]
    atoms = {
        "form": codes(forms),
        "word": codes(lower),
        "shape": 2 * codes(forms, shape) + list(map(is_capitalised, forms)),
    }
    atoms |= {f"suffix{n}": codes(word[-n:] for word in lower) for n in (1, 2, 3, 4)}
    atoms |= {f"prefix{n}": codes(word[:n] for word in lower) for n in (1, 3)}
    return {name: values[number] for name, values in atoms.items()}


def of(atom: np.ndarray, words: np.ndarray) -> np.ndarray:
    """The atom of these words, of which some may be `NOBODY`."""
    return np.append(atom, -1)[words]


class Neighbours(NamedTuple):
    """For each word of some sentences, other words by their number among all."""

    previous: np.ndarray
    next: np.ndarray
    second_previous: np.ndarray
    second_next: np.ndarray

    @classmethod
    def within(cls, first: np.ndarray) -> Self:
        """`first` marks the words that start a sentence."""
        words = np.arange(len(first))
        previous, following = np.where(first, NOBODY, words - 1), np.where(np.roll(first, -1), NOBODY, words + 1)
        return cls(previous, following, of(previous, previous), of(following, following))


class Relatives(NamedTuple):
    """Like `Neighbours`. Siblings are the nearest on either hand."""

    head: np.ndarray
    grandparent: np.ndarray
    first_child: np.ndarray
    second_child: np.ndarray
    last_child: np.ndarray
    left_sibling: np.ndarray
    right_sibling: np.ndarray
    first_sibling: np.ndarray

    @classmethod
    def within(cls, first: np.ndarray, heads: np.ndarray) -> Self:
        words = np.arange(len(first))
        head = np.where(heads > 0, np.maximum.accumulate(words * first) + heads - 1, NOBODY)
        order = np.argsort(head, kind="stable")[(head == NOBODY).sum() :]
        opens, closes = (np.diff(head[order], **{end: -2}) != 0 for end in ("prepend", "append"))
        eldest, youngest, left, right = np.full((4, len(words)), NOBODY)
        eldest[head[order[opens]]], youngest[head[order[closes]]] = order[opens], order[closes]
        left[order[~opens]], right[order[~closes]] = order[~closes], order[~opens]
        return cls(head, of(head, head), eldest, of(right, eldest), youngest, left, right, of(eldest, head))


def with_others(atoms: dict[str, np.ndarray], others: Neighbours | Relatives, names: str) -> dict[str, np.ndarray]:
    """With these atoms of the other words too, named like `previous_word`."""
    shared = [name for name in names.split() if name in atoms]
    return atoms | {
        f"{who}_{name}": of(atoms[name], words) for who, words in others._asdict().items() for name in shared
    }


def word_atoms(words: Sequence[str], first: np.ndarray, **more: np.ndarray) -> dict[str, np.ndarray]:
    atoms = spelling_atoms(words) | {"first": first} | more
    return with_others(atoms, Neighbours.within(first), "word suffix2 suffix3 shape tag")


def tree_atoms(words: Sequence[str], first: np.ndarray, heads: np.ndarray, **more: np.ndarray) -> dict[str, np.ndarray]:
    """`more` may have each word's `tag`, `class` and `relation`."""
    relatives, atoms = Relatives.within(first, heads), word_atoms(words, first, **more)
    offset = np.where(relatives.head == NOBODY, 0, np.arange(len(words)) - relatives.head)
    atoms |= {"side": np.sign(offset), "distance": distance_band(offset)}
    for name in {"tag", "relation"} & set(more):  # the set of the children's values, with their sides
        pairs = np.unique(np.column_stack([relatives.head, more[name] + 7919 * atoms["side"]]), axis=0)
        atoms[f"{name}s_below"] = np.zeros(len(words) + 1, np.int64)
        np.add.at(atoms[f"{name}s_below"], pairs[:, 0], (pairs[:, 1] % 46337) ** 2)
        atoms[f"{name}s_below"] = atoms[f"{name}s_below"][:-1]
    return with_others(atoms, relatives, "word suffix2 tag class relation side tags_below")


def distance_band(offset: np.ndarray) -> np.ndarray:
    return np.sign(offset) * np.searchsorted([0, 1, 2, 3, 4, 6, 10, 16], np.abs(offset))
