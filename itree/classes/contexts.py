"""The atoms that describe words: their spelling, their neighbours, and their place in a tree."""

from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple, Self

import numpy as np

from itree.classes.lexicon import ranges
from itree.classes.loglinear import Atoms, codes
from itree.classes.text_classes import TextClasses
from itree.data.spelling import is_capitalised, shape
from itree.data.treebank import number_values

NOBODY = -1  # as an index, it finds the last entry of a padded atom
# A word's tag from the words alone.
BY_SPELLING = """shape shape+first word form suffix1 suffix2 suffix3 suffix4 suffix5 prefix1 prefix3 prefix5
    suffix2+shape previous_word next_word previous_word+word word+next_word previous_suffix2 next_suffix2
    previous_suffix3 next_suffix3 previous_shape+shape+next_shape second_previous_word second_next_word
    previous_word+suffix2 suffix2+next_word previous_suffix2+suffix2 suffix2+next_suffix2 text0 text1 text2 text3
    text0+suffix2 text1+shape previous_text0 next_text0 previous_text2 next_text2 previous_text1+text1
    text1+next_text1 previous_text0+suffix2 previous_text0+next_text0"""


def spelling_atoms(words: Sequence[str], text: TextClasses | None = None) -> dict[str, np.ndarray]:
    forms, number = number_values(words)
    lower = [form.lower() for form in forms]
    atoms = {
        "form": codes(forms),
        "word": codes(lower),
        "shape": 2 * codes(forms, shape) + list(map(is_capitalised, forms)),
    }
    atoms |= {f"suffix{n}": codes(word[-n:] for word in lower) for n in (1, 2, 3, 4, 5)}
    atoms |= {f"prefix{n}": codes(word[:n] for word in lower) for n in (1, 3, 5)}
    atoms |= {f"text{n}": classes for n, classes in enumerate(text.of(forms).T if text else ())}
    return {name: values.astype(np.int32)[number] for name, values in atoms.items()}


def of(atom: np.ndarray, words: np.ndarray) -> np.ndarray:
    """The atom of these words, of which some may be `NOBODY`."""
    return np.append(atom, np.int8(-1))[words]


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


class Lazy(Mapping[str, np.ndarray]):
    """Atoms, with those of other words, named like `previous_word` or `head_next_tag`. Each is made on demand."""

    def __init__(self, own: Atoms, others: Mapping[str, np.ndarray], theirs: Atoms | None = None) -> None:
        """The `others` are rows of `theirs`, if that is not the same as `own`."""
        self._own, self._others, self._theirs = own, others, own if theirs is None else theirs

    def _owner(self, name: str) -> str | None:
        named = (who for who in self._others if name.startswith(f"{who}_") and name[len(who) + 1 :] in self._theirs)
        return next(named, None)

    def __contains__(self, name: object) -> bool:
        return name in self._own or self._owner(str(name)) is not None

    def __getitem__(self, name: str) -> np.ndarray:
        if name in self._own:
            return self._own[name]
        if (who := self._owner(name)) is None:
            raise KeyError(name)
        return of(self._theirs[name[len(who) + 1 :]], self._others[who])

    def __iter__(self) -> Iterator[str]:
        return iter(self._own)

    def __len__(self) -> int:
        return len(self._own)


def word_atoms(atoms: Atoms) -> Atoms:
    """With those of the neighbours. The atom `first` marks the words that start a sentence."""
    return Lazy(atoms, Neighbours.within(atoms["first"])._asdict())


def tree_atoms(atoms: Atoms, heads: np.ndarray) -> Atoms:
    """With those of the neighbours and the relatives. `atoms` may have each word's `tag` and `relation`."""
    relatives = Relatives.within(atoms["first"], heads)
    offset = np.where(relatives.head == NOBODY, 0, np.arange(len(heads)) - relatives.head)
    more = {"side": np.sign(offset), "distance": distance_band(offset)}
    for name in {"tag", "relation"} & set(atoms):  # the set of the children's values, with their sides
        pairs = np.unique(relatives.head << 16 | (atoms[name] + 7919 * more["side"]) % 46337)
        more[f"{name}s_below"] = np.bincount((pairs >> 16) + 1, (pairs & 0xFFFF) ** 2, len(heads) + 1)[1:].astype(int)
    return Lazy(word_atoms({**atoms, **more}), relatives._asdict())


def distance_band(offset: np.ndarray) -> np.ndarray:
    return np.sign(offset) * np.searchsorted([0, 1, 2, 3, 4, 6, 10, 16], np.abs(offset))


def words_between(head: np.ndarray, child: np.ndarray, new: np.ndarray, start: np.ndarray) -> tuple[np.ndarray, ...]:
    """Of the words between each child and its `new` head, up to 2: those with a `head` outside, and with the new.

    `start` has the first word of each word's sentence. The root stands before it.
    """
    new = np.where(new == NOBODY, start[child] - 1, new)
    low, high = np.minimum(child, new), np.maximum(child, new)
    pair, between = ranges(low + 1, high)
    theirs = np.where(head == NOBODY, start - 2, head)[between]
    marked = (theirs < low[pair]) | (theirs > high[pair]), theirs == new[pair]
    return tuple(np.bincount(pair, each, len(child)).clip(0, 2).astype(np.int8) for each in marked)


def descends(head: np.ndarray, words: np.ndarray, ancestors: np.ndarray) -> np.ndarray:
    """Whether each of `words` is its one of `ancestors`, or lies below it."""
    above = words.copy()
    while (rising := (above != NOBODY) & (above != ancestors)).any():
        above[rising] = head[above[rising]]
    return above == ancestors
