"""A collection of documents, as texts or as word counts."""

import logging
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
from scipy import sparse

from itree.data.spool import Spool
from itree.errors import InputError
from itree.progress import tracked

Item = TypeVar("Item")
MAX_VOCABULARY, MAX_DOCUMENTS = 500_000, 20_000_000
_BLOCK_CHARACTERS = 10_000_000
BLOCK = 10_000  # documents that are worked on at a time


class Tokenized(str):
    """A text that came as a list of tokens. They are its words.

    Runs of format 2 cut a file's lists anew, which are not `final`.
    """

    tokens: list[str]
    final: bool

    @classmethod
    def of(cls, tokens: Iterable[object], final: bool) -> "Tokenized":
        words = [str(token) for token in tokens]
        text = cls(" ".join(words))
        text.tokens, text.final = words, final
        return text


@dataclass(repr=False)
class Corpus:
    """Documents as `read_corpus` found them. It has either `texts` or `counts`."""

    ids: list[str]
    texts: list[str] | None = None
    counts: Any = None  # a CSR array, documents by words
    vocabulary: list[str] | None = None  # names the columns of `counts`, or fixes the words kept from `texts`
    labels: list[str] | None = None
    source: str = "the documents"
    columns: dict[str, list[str]] = field(default_factory=dict)  # all those of a table, by name
    files: list[Path] = field(default_factory=list, init=False, compare=False)  # that it was read from
    notes: list[str] = field(default_factory=list, init=False, compare=False)  # how it was read
    reading: dict[str, Any] = field(default_factory=dict, init=False, compare=False)

    def __len__(self) -> int:
        return len(self.ids)

    def __repr__(self) -> str:
        return f"<Corpus of {len(self):,} documents>"

    def blocks(self, size: int = BLOCK) -> Iterator["Corpus"]:
        for start in range(0, len(self), size):
            rows = slice(start, start + size)
            texts, counts, labels = (
                None if all_ is None else all_[rows] for all_ in (self.texts, self.counts, self.labels)
            )
            columns = {name: cells[rows] for name, cells in self.columns.items()}
            yield Corpus(list(self.ids[rows]), texts, counts, self.vocabulary, labels, self.source, columns)


@dataclass
class Stream:
    """A corpus that is read a block at a time. It can be read once, or again and again after `keep`."""

    blocks: Iterable[Corpus]
    source: str
    vocabulary: list[str] | None
    files: list[Path]
    notes: list[str]
    length: int = 0  # of what has been read
    reading: dict[str, Any] = field(default_factory=dict)  # the options that it is read with

    @classmethod
    def of(cls, corpus: Corpus) -> "Stream":
        return cls(corpus.blocks(), corpus.source, corpus.vocabulary, corpus.files, corpus.notes, 0, corpus.reading)

    def __iter__(self) -> Iterator[Corpus]:
        done = 0
        for block in self.blocks:
            block.vocabulary, block.source, done = self.vocabulary, self.source, done + len(block)
            self.length = max(self.length, done)
            yield block

    def __len__(self) -> int:
        return self.length

    @property
    def has_texts(self) -> bool:
        """Or else counts. The stream must have been kept."""
        return next(iter(self)).texts is not None

    def with_texts(self, change: Callable[[str], str]) -> "Stream":
        """A copy with each text changed, which can be read again."""
        blocks = (replace(block, texts=block.texts and list(map(change, block.texts))) for block in self)
        return replace(self, blocks=Spool(blocks))

    def keep(self) -> "Stream":
        self.blocks = Spool(tracked(iter(self), "reading"))
        return self

    def whole(self) -> Corpus:
        parts = list(iter(self))
        corpus = Corpus([key for part in parts for key in part.ids], vocabulary=self.vocabulary, source=self.source)
        if parts[0].texts is None:
            corpus.counts = sparse.vstack([part.counts for part in parts], format="csr")
        else:
            corpus.texts = [text for part in parts for text in part.texts or ()]
        if any(part.labels is not None for part in parts):
            corpus.labels = [label for part in parts for label in part.labels or [""] * len(part)]
        for name in dict.fromkeys(name for part in parts for name in part.columns):
            corpus.columns[name] = [cell for part in parts for cell in part.columns.get(name, [""] * len(part))]
        corpus.files, corpus.notes, corpus.reading = self.files, self.notes, self.reading
        return corpus


def say_what_was_read(documents: Corpus | Stream) -> None:
    notes = "; ".join(dict.fromkeys(documents.notes))
    logging.getLogger(__name__).info(
        f"Read {len(documents):,} documents from {documents.source}{notes and ': '}{notes}."
    )


def batched(items: Iterable[Item], length: Callable[[Item], int]) -> Iterator[list[Item]]:
    """Blocks of documents, which are cut short where those are long."""
    block, characters = [], 0
    for item in items:
        block.append(item)
        characters += length(item)
        if len(block) == BLOCK or characters > _BLOCK_CHARACTERS:
            yield block
            block, characters = [], 0
    if block:
        yield block


def numbered(count: int, after: int = 0) -> list[str]:
    return list(map(str, range(after + 1, after + count + 1)))


def as_words(vocabulary: Iterable[str]) -> list[str]:
    """A mapping, such as scikit-learn's `vocabulary_`, gives each word its column."""
    words = sorted(vocabulary, key=vocabulary.__getitem__) if isinstance(vocabulary, Mapping) else vocabulary
    return [str(word) for word in words]


def as_counts(matrix: Any, source: str) -> Any:
    """A matrix in the one form that the engines take: CSR, float32, sorted, and with no stored zeros."""
    if matrix.dtype.kind == "O":
        matrix = matrix.astype(float)
    if matrix.dtype.kind == "c":
        raise InputError(f"{source}: Complex data not supported; give word counts")
    if matrix.ndim != 2 or matrix.dtype.kind not in "biuf":
        raise InputError(f"{source}: not a matrix of numbers; give texts, or counts with a row a document")
    if not matrix.shape[1]:
        raise InputError(f"{source}: 0 feature(s) (shape={matrix.shape}) while a minimum of 2 is required; give words")
    if matrix.shape[1] > MAX_VOCABULARY:
        raise InputError(f"{source}: {matrix.shape[1]:,} words pass the limit of {MAX_VOCABULARY:,}; drop rare ones")
    counts = sparse.csr_array(matrix, dtype=np.float32, copy=True)
    counts.sum_duplicates()
    counts.eliminate_zeros()
    if not np.isfinite(counts.data).all():
        raise InputError(f"{source}: a count is NaN or inf; give word counts")
    if (counts.data < 0).any():
        raise InputError(f"{source}: Negative values in data; give word counts")
    return counts


def select_words(counts: Any, words: list[str], wanted: list[str]) -> Any:
    """Counts whose columns are `words`, with the `wanted` columns instead. A word that is missing counts zero."""
    if words == wanted:
        return counts
    column = {word: index for index, word in enumerate(wanted)}
    shared = np.array([(index, column[word]) for index, word in enumerate(words) if word in column], int).reshape(-1, 2)
    chooser = sparse.csr_array((np.ones(len(shared), np.float32), tuple(shared.T)), shape=(len(words), len(wanted)))
    return (counts @ chooser).sorted_indices()


def row_blocks(counts: Any) -> Iterator[Any]:
    """Some rows at a time, so that nothing the size of the corpus is made."""
    return (counts[start : start + BLOCK] for start in range(0, counts.shape[0], BLOCK))


def sample_of(count: int, most: int) -> np.ndarray:
    return np.sort(np.random.default_rng(0).choice(count, min(count, most), replace=False))
