"""A treebank in memory: its words as columns, and its lines for writing it out again."""

import unicodedata
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path

import numpy as np

from itree.data.files import PathLike
from itree.data.writing import writing
from itree.errors import InputError

ID, FORM, LEMMA, UPOS, XPOS, FEATS, HEAD, DEPREL, DEPS, MISC = range(10)
NO_HEAD = -1
INFERRED = "HeadInferred"  # the key in MISC that marks a head which was not annotated
_PENN_PUNCTUATION = frozenset(["``", "`", "-LRB-", "-RRB-", "-LCB-", "-RCB-", "-LSB-", "-RSB-"])
TAG_COLUMNS = ("upos", "xpos")


@dataclass(frozen=True)
class Sentence:
    """Words `start:stop` of a treebank, read from `file` at `line`."""

    start: int
    stop: int
    file: str
    line: int
    fault: str | None  # why the heads are no tree, with file and line

    def __len__(self) -> int:
        return self.stop - self.start


@dataclass(repr=False)
class Treebank:
    """Sentences as `read_treebank` found them. The word columns run over all sentences."""

    words: list[str] = field(default_factory=list)
    upos: list[str] = field(default_factory=list)
    xpos: list[str] = field(default_factory=list)
    heads: list[int] = field(default_factory=list)  # from 1 within the sentence; 0 is the root
    sentences: list[Sentence] = field(default_factory=list)
    lines: list[str] = field(default_factory=list)  # the input as CoNLL-U
    word_lines: list[int] = field(default_factory=list)
    encoding: str = field(default="utf-8", compare=False)  # of the files that it was read from

    def __repr__(self) -> str:
        return f"<Treebank of {len(self.sentences):,} sentences, {len(self.words):,} words>"

    def tags(self, column: str) -> list[str]:
        return {"upos": self.upos, "xpos": self.xpos}[column]

    def filled_tag_columns(self) -> list[str]:
        return [column for column in TAG_COLUMNS if any(tag != "_" for tag in self.tags(column))]

    @property
    def files(self) -> list[Path]:
        return [Path(name) for name in {sentence.file for sentence in self.sentences}]

    def trees(self, skip_invalid: bool) -> list[Sentence]:
        """The sentences whose heads form a tree. Any other is an error, unless it may be skipped."""
        faults = [sentence.fault for sentence in self.sentences if sentence.fault]
        if all(head == NO_HEAD for head in self.heads):
            raise InputError(
                f"{self.sentences[0].file}:{self.sentences[0].line}: no word has a head; "
                "give dependency trees, or train with --sequence, which needs none"
            )
        if len(faults) == len(self.sentences) and skip_invalid:
            raise InputError(f"{faults[0]}, and no other sentence is a tree either; correct the heads")
        if faults and not skip_invalid:
            raise InputError(
                f"{faults[0]}; correct it, or pass over such sentences ({len(faults):,} in all) with --skip-invalid"
            )
        return [sentence for sentence in self.sentences if not sentence.fault]

    def column(self, index: int) -> Iterator[str]:
        return (self.lines[line].split("\t")[index] for line in self.word_lines)

    def words_of(self, sentence: Sentence) -> tuple[str, ...]:
        return tuple(self.words[sentence.start : sentence.stop])

    def lines_of(self, sentence: Sentence) -> list[str]:
        """With its comments, and with no blank line."""
        start = self.word_lines[sentence.start - 1] + 1 if sentence.start else 0
        return list(filter(None, self.lines[start : self.word_lines[sentence.stop - 1] + 1]))

    def comments(self, sentence: Sentence) -> list[str]:
        return [line for line in self.lines_of(sentence) if line.startswith("#")]

    def sentence_ids(self) -> list[str | None]:
        return [comment_value(self.comments(sentence), "sent_id") for sentence in self.sentences]

    def misc(self, key: str) -> list[str | None]:
        """Each word's value of `key` in MISC."""
        prefix = f"{key}="
        return [
            next((item.removeprefix(prefix) for item in misc.split("|") if item.startswith(prefix)), None)
            for misc in self.column(MISC)
        ]

    def write(self, path: PathLike, misc: Mapping[str, Sequence[str | None]] | None = None) -> None:
        """Write CoNLL-U, line for line as it was read. `misc` gives each word a value for some keys of MISC."""
        with writing(Path(path)) as file:
            file.writelines(f"{line}\n" for line in (self.edited_lines(misc, {}) if misc else self.lines))

    def edited_lines(self, misc: Mapping[str, Sequence[str | None]], columns: Mapping[int, Sequence[str]]) -> list[str]:
        """The lines with each word's `misc` keys set (None removes one) and its `columns` replaced."""
        lines = self.lines.copy()
        for word, line in enumerate(self.word_lines):
            cells = lines[line].split("\t")
            items = [item for item in cells[MISC].split("|") if item != "_" and item.partition("=")[0] not in misc]
            items += [f"{key}={values[word]}" for key, values in misc.items() if values[word] is not None]
            cells[MISC] = "|".join(items) or "_"
            for index, values in columns.items():
                cells[index] = values[word]
            lines[line] = "\t".join(cells)
        return lines


def comment_value(comments: Sequence[str], key: str) -> str | None:
    parts = (comment[1:].partition("=") for comment in comments)
    return next((value.strip() for name, _, value in parts if name.strip() == key), None)


@lru_cache(2**16)
def is_punctuation(word: str) -> bool:
    """The CoNLL-X rule: every character is punctuation to Unicode. The Penn Treebank's spellings count too."""
    return word in _PENN_PUNCTUATION or all(unicodedata.category(character)[0] == "P" for character in word)


def word_positions(sentences: Sequence[Sentence]) -> np.ndarray:
    """Where the words of these sentences stand in their treebank's columns."""
    return np.concatenate([np.arange(sentence.start, sentence.stop) for sentence in sentences])


def sentence_starts(sentences: Sequence[Sentence]) -> np.ndarray:
    """For each word of these sentences, whether it is the first of its own."""
    return np.isin(word_positions(sentences), [sentence.start for sentence in sentences])


def number_values(values: Sequence[str]) -> tuple[list[str], np.ndarray]:
    """The distinct values in sorted order, and each value's place among them."""
    distinct = sorted(set(values))
    place = {value: index for index, value in enumerate(distinct)}
    return distinct, np.array([place[value] for value in values], np.int32)


def features_of(cell: str) -> dict[str, str]:
    """Of a cell of FEATS. A feature that is only a value, as in CoNLL-X, is its own name."""
    pairs = (item.partition("=") for item in cell.split("|") if item != "_")
    return {name: value or name for name, _, value in pairs}
