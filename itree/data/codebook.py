"""Reads a table of a user's categories."""

import logging
import os
import re
import unicodedata
from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

from itree.data.corpus_reader import read_corpus
from itree.data.documents import as_corpus
from itree.data.tables import fold
from itree.errors import InputError

MAX_CATEGORIES = 1000
# The headings that each column may have. Several columns may hold words or examples.
_HEADINGS = {
    "name": "name",
    "parent": r"parent\b.*",
    "words": r"(seed|key)?[ _]?words?|seeds?",
    "example": r"examples?[ _]?\d*",
}
_log = logging.getLogger(__name__)


class Category(NamedTuple):
    name: str
    parent: int | None  # its place in the codebook
    words: list[str]
    examples: list[str]


def read_codebook(
    source: Any, encoding: str = "utf-8", split: Callable[[str], Iterable[str]] = re.compile("[,;\n]").split
) -> list[Category]:
    """From a table's file, or a data frame. `split` finds the words of a cell. A parent needs no row of its own."""
    options: dict[str, Any] = {"text_column": "name"}
    try:
        if isinstance(source, str | os.PathLike):
            table = read_corpus(source, header=True, encoding=encoding, **options)
        else:
            table = as_corpus(source, **options)
    except InputError as error:
        raise InputError(
            re.sub("; give --text-column.*", "; a codebook needs one, and quotes around a cell with commas", str(error))
        ) from None
    owner = source if isinstance(source, str | os.PathLike) else "the codebook"
    columns = {
        role: {name: cells for name, cells in table.columns.items() if re.fullmatch(heading, fold(name))}
        for role, heading in _HEADINGS.items()
    }
    found: dict[str, Category] = {}
    above: dict[str, str] = {}

    def category(name: str) -> Category:
        return found.setdefault(fold(name), Category(" ".join(name.split()), None, [], []))

    for number in range(1, len(table) + 1):
        names, parents, lists, examples = ([cells[number - 1] for cells in own.values()] for own in columns.values())
        name, parent = (unicodedata.normalize("NFC", "".join(cells[:1])) for cells in (names, parents))
        if not name.strip():
            raise InputError(f"{owner}: row {number} below the header has no name; repeat the name on each of its rows")
        if parent.strip() and above.setdefault(fold(name), fold(category(parent).name)) != fold(parent):
            raise InputError(f"{owner}: {name!r} has two parents; give it one, or use two names")
        listed = (word for cell in lists for word in getattr(cell, "tokens", None) or split(cell))
        category(name).words.extend(filter(None, map(str.strip, listed)))
        category(name).examples.extend(str(example) for example in examples if example.strip())
    place = {key: at for at, key in enumerate(found)}
    codebook = [each._replace(parent=place.get(above.get(key, ""))) for key, each in found.items()]
    _check(codebook, owner)
    if wild := [word for each in codebook for word in each.words if "*" in word != "*"]:
        _log.warning(
            f"{owner}: a * is ignored, so these stand for one word each: {', '.join(wild)}. Write out each form."
        )
    if unused := [name for name in table.columns if not any(name in own for own in columns.values())]:
        _log.warning(f"{owner}: only {', '.join(_HEADINGS)} are read, and not these columns: {', '.join(unused)}.")
    return codebook


def _check(codebook: list[Category], owner: object) -> None:
    parents = [each.parent for each in codebook]
    if not 0 < len(codebook) <= MAX_CATEGORIES:
        raise InputError(f"{owner}: {len(codebook):,} categories; give from 1 to {MAX_CATEGORIES:,}")
    for at, each in enumerate(codebook):
        path = [at]
        while (parent := parents[path[-1]]) is not None and parent not in path:
            path.append(parent)
        if parent == at:
            raise InputError(f"{owner}: {each.name!r} is under itself, a cycle; change a parent")
        if not (each.words or each.examples or at in parents):
            raise InputError(
                f"{owner}: {each.name!r} has nothing to go by; fill its column words, or for topics example"
            )
