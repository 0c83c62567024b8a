"""Trees and chains of any symbols or vectors, as a `Treebank` whose words spell them."""

from collections.abc import Iterable, Sequence
from numbers import Real
from typing import Any

import numpy as np
import pandas

from itree.data.treebank import Sentence, Treebank
from itree.data.treebank_reader import tree_fault
from itree.errors import InputError

_SOURCE = "the data"


def holds_items(data: Any) -> bool:
    """Whether these are no paths, and no lists of words."""
    if not isinstance(data, Sequence | np.ndarray) or isinstance(data, str) or not len(data):
        return False
    first = data[0]
    if isinstance(first, Real | np.ndarray | pandas.Series | pandas.DataFrame):
        return True
    return (
        isinstance(first, Sequence) and not isinstance(first, str) and not all(isinstance(each, str) for each in first)
    )


def treebank_of_items(data: Iterable[Any], *, sequence: bool, vectors: bool) -> Treebank:
    """Each of `data` is (values, heads), or in a `sequence` the values alone."""
    if vectors and isinstance(data, np.ndarray) and data.ndim == 2:
        raise InputError(
            "a matrix X is ambiguous; give [X] for one sequence of its rows, or list(X) for a sequence a row"
        )
    treebank, length = Treebank(), None
    for number, each in enumerate(data, 1):
        name = f"{'sequence' if sequence else 'tree'} {number}"
        if isinstance(each, str) or not hasattr(each, "__len__"):
            raise InputError(
                f"{name} is {each!r:.40}; give a list of {'sequences' if sequence else 'trees'}, even of one"
            )
        is_pair = (
            isinstance(each, tuple | list)
            and len(each) == 2
            and hasattr(each[1], "__len__")
            and not isinstance(each[1], str)
        )
        if not (sequence or is_pair):
            raise InputError(f"{name} is no pair of values and heads; give one, or set sequence=True")
        values, given = (each, None) if sequence else each
        words = _vectors(values, name) if vectors else _symbols(values, name)
        if not words:
            raise InputError(f"{name} is empty; leave it out")
        if vectors and (length := length or words[0].count(",") + 1) != words[0].count(",") + 1:
            raise InputError(
                f"{name} has items of {words[0].count(',') + 1} numbers, and the first of {length}; make them alike"
            )
        heads = list(range(len(words))) if given is None else _heads(given, len(words), name)

        start, line = len(treebank.words), len(treebank.lines)
        treebank.sentences.append(Sentence(start, start + len(words), _SOURCE, number, None))
        treebank.lines += [
            f"{at}\t{word}\t_\t_\t_\t_\t{head}\t_\t_\t_"
            for at, (word, head) in enumerate(zip(words, heads, strict=True), 1)
        ]
        treebank.lines.append("")
        treebank.word_lines += range(line, line + len(words))
        treebank.words += words
        treebank.heads += heads
    if not treebank.words:
        raise InputError(f"{_SOURCE}: no {'sequences' if sequence else 'trees'}; give a list of at least one")
    treebank.upos, treebank.xpos = ["_"] * len(treebank.words), ["_"] * len(treebank.words)
    return treebank


def _vectors(values: Any, name: str) -> list[str]:
    try:
        rows = np.asarray(values, float)
    except (TypeError, ValueError):
        raise InputError(
            f"{name} is not an array of numbers; give a number or a row of one length for each item"
        ) from None
    if rows.ndim not in (1, 2) or (len(rows) and not rows.size):
        raise InputError(f"{name} has the shape {rows.shape}; give a number or a row for each item")
    rows = rows.reshape(len(rows), -1 if len(rows) else 1)
    if len(wrong := np.flatnonzero(~np.isfinite(rows).all(1))):
        raise InputError(f"{name}, item {wrong[0] + 1}: a missing or infinite value; fill it in, or leave the item out")
    return [",".join(map(repr, row)) for row in rows.tolist()]


def _symbols(values: Any, name: str) -> list[str]:
    words = []
    for at, value in enumerate(values.to_numpy() if isinstance(values, pandas.DataFrame) else values, 1):
        if isinstance(value, np.ndarray | list) or (isinstance(value, Real) and value == value and value % 1):
            raise InputError(
                f'{name}, item {at}: {value!r:.40} is no symbol; for real numbers, set emissions="gaussian"'
            )
        if pandas.isna(value) is True:
            raise InputError(f"{name}, item {at}: a missing value; give it a symbol of its own, or leave the item out")
        word = str(int(value)) if isinstance(value, float | np.floating) else str(value)
        words.append(word if word.isprintable() and word and word == word.strip() else repr(word))
    return words


def _heads(given: Any, items: int, name: str) -> list[int]:
    heads = np.asarray(given)
    if heads.shape != (items,):
        raise InputError(f"{name} has {items:,} items, and heads of the shape {heads.shape}; give one head an item")
    if heads.dtype.kind not in "iuf" or not ((heads >= 0) & (heads % 1 == 0)).all():
        raise InputError(f"{name} has a head that is no whole number from 0; count items from 1, with 0 for the root")
    if fault := tree_fault(heads.astype(int).tolist()):
        raise InputError(f"{name}: {fault[1].replace('word', 'item')}; count items from 1, with 0 for the root")
    return heads.astype(int).tolist()


def vectors_of(words: Sequence[str], source: str) -> np.ndarray:
    """A row for each word, which is numbers with commas between."""
    try:
        rows = np.array([word.split(",") for word in words], float)
    except ValueError:
        rows = np.full(1, np.nan)
    if not np.isfinite(rows).all():
        raise InputError(
            f"{source}: these emissions need each word to be the same count of numbers, with commas between"
        )
    return rows
