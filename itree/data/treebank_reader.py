"""Reads CoNLL-U, CoNLL-X, Malt-TAB and tokenised text into a `Treebank`."""

import re
import sys
import unicodedata
from collections.abc import Iterable, Iterator
from itertools import chain, islice
from pathlib import Path

from itree.data.files import PathLike, as_paths, read_lines, suffix, visible_files
from itree.data.treebank import FORM, HEAD, ID, NO_HEAD, UPOS, XPOS, Sentence, Treebank
from itree.errors import InputError

MAX_SENTENCE_LENGTH = 5_000
TREEBANK_SUFFIXES = (".conllu", ".conll", ".conllx", ".dp", ".malt", ".tab")

_LINES_TO_TELL_FORMAT = 200
_NUMBER = re.compile(r"[0-9]{1,9}")
_TOKEN_ID = re.compile(r"[0-9]{1,9}([-.][0-9]{1,9})?")

# A line's number in its file, and its content: ten CoNLL-U cells, a comment, or "" at the end of a sentence.
Row = tuple[int, list[str] | str]
Trees = Treebank | PathLike | Iterable[PathLike]


def read_treebank(paths: PathLike | Iterable[PathLike], *, encoding: str = "utf-8") -> Treebank:
    """Read files, gzipped or not, and folders of them, as one treebank. Each file's content tells its format."""
    treebank = Treebank()
    given = as_paths(paths)
    for path in chain.from_iterable(map(_treebank_files, given)):
        _append_sentences(treebank, path, _rows(path, read_lines(path, encoding)))
    if not treebank.words:
        raise InputError(f"{', '.join(map(str, given))}: no sentences; give CoNLL-U, CoNLL-X or Malt-TAB")
    return treebank


def as_treebank(trees: Trees) -> Treebank:
    return trees if isinstance(trees, Treebank) else read_treebank(trees)


def _treebank_files(path: Path) -> list[Path]:
    if not path.is_dir():
        return [path]
    files = visible_files(path)
    for suffixes in (TREEBANK_SUFFIXES, (".txt", ".tsv", "")):
        if found := [file for file in files if suffix(file) in suffixes]:
            return found
    raise InputError(f"{path}: no file ends in {', '.join(TREEBANK_SUFFIXES)} or .txt; name the files themselves")


def _rows(path: Path, lines: Iterator[str]) -> Iterator[Row]:
    """Tell the format from the first lines that are not comments, and convert every line."""
    start: list[str] = []
    sample: list[str] = []
    while not sample and (more := list(islice(lines, _LINES_TO_TELL_FORMAT))):
        start += more
        sample = [line.rstrip() for line in more if line.strip() and not line.startswith("#")]
    numbered = enumerate(chain(start, lines), 1)
    separator = "\t" if any("\t" in line for line in sample) else None
    split = [line.split(separator) for line in sample]
    if separator:
        if any(len(cells) > 4 for cells in split):
            return _conll_rows(path, numbered, separator)
        return _malt_rows(path, numbered, separator)
    if not sample and any(line.startswith("#\t") for line in start):
        return _malt_rows(path, numbered, "\t")
    if all(len(cells) >= 8 and _TOKEN_ID.fullmatch(cells[ID]) for cells in split) and (
        suffix(path) in TREEBANK_SUFFIXES or all("_" in cells for cells in split)
    ):
        return _conll_rows(path, numbered, None)
    if all(len(cells) in (3, 4) and _NUMBER.fullmatch(cells[2]) for cells in split) and any(
        cells[2] == "0" for cells in split
    ):
        return _malt_rows(path, numbered, None)
    if suffix(path) in TREEBANK_SUFFIXES:
        line = [line.rstrip() for line in start].index(sample[0]) + 1
        raise InputError(f"{path}:{line}: no tabs between columns; restore them, or name tokenised text *.txt")
    return _text_rows(numbered)


def _conll_rows(path: Path, lines: Iterable[tuple[int, str]], separator: str | None) -> Iterator[Row]:
    for number, line in lines:
        if line.startswith("#") or not line.strip():
            yield number, line if line.startswith("#") else ""
            continue
        cells = line.strip(" ").split(separator)
        while len(cells) > 10 and not cells[-1].strip():
            cells.pop()
        if len(cells) == 8:  # CoNLL-X without its projective head
            cells += ["_", "_"]
        if len(cells) != 10:
            cause = "" if separator else " (the file has spaces for tabs, so a space inside a cell is ambiguous)"
            raise InputError(f"{path}:{number}: {len(cells)} columns{cause}; a word needs 10, separated by tabs")
        if not _TOKEN_ID.fullmatch(cells[ID]):
            raise InputError(f"{path}:{number}: {cells[ID][:40]!r} is no word number; a comment starts with #")
        yield number, cells


def _malt_rows(path: Path, lines: Iterable[tuple[int, str]], separator: str | None) -> Iterator[Row]:
    position = 0
    for number, line in lines:
        cells = line.rstrip().split(separator)
        if not line.strip():
            position = 0
            yield number, ""
        elif len(cells) == 2 and len(cells[1].split()) > 2:
            raise InputError(f"{path}:{number}: a tab, then several words; tokenised text has no tabs or line numbers")
        elif 2 <= len(cells) <= 4:
            position += 1
            word, tag, head, relation = cells + ["_"] * (4 - len(cells))
            yield number, [str(position), word, "_", "_", tag, "_", head, relation, "_", "_"]
        else:
            raise InputError(f"{path}:{number}: {len(cells)} columns; Malt-TAB needs word, tag and head, with tabs")


def _text_rows(lines: Iterable[tuple[int, str]]) -> Iterator[Row]:
    for number, line in lines:
        words = line.split()
        for position, word in enumerate(words, 1):
            yield number, [str(position), word, *"________"]
        if words:
            yield number, ""


def _append_sentences(treebank: Treebank, path: Path, rows: Iterable[Row]) -> None:
    numbers: list[int] = []  # the file's line for each word of the open sentence

    def close_sentence() -> None:
        start = len(treebank.words) - len(numbers)
        fault = _tree_fault(treebank.heads[start:])
        located = fault and f"{path}:{numbers[fault[0]]}: {fault[1]}"
        treebank.sentences.append(Sentence(start, len(treebank.words), str(path), numbers[0], located))
        numbers.clear()

    for number, row in rows:
        if isinstance(row, str):
            if not row and numbers:
                close_sentence()
            treebank.lines.append(row)
            continue
        if row[ID].isdigit():
            if int(row[ID]) != len(numbers) + 1:
                raise InputError(
                    f"{path}:{number}: word {row[ID]} stands where word {len(numbers) + 1} should; "
                    "number the words from 1, with a blank line between sentences and none inside"
                )
            if len(numbers) == MAX_SENTENCE_LENGTH:
                raise InputError(f"{path}:{number}: a sentence of over {MAX_SENTENCE_LENGTH:,} words; split it")
            if not row[FORM]:
                raise InputError(f"{path}:{number}: the word is empty; write it, or _")
            if "" in row:
                row = [cell or "_" for cell in row]
            numbers.append(number)
            treebank.word_lines.append(len(treebank.lines))
            treebank.words.append(sys.intern(unicodedata.normalize("NFC", row[FORM].strip() or row[FORM])))
            treebank.upos.append(sys.intern(row[UPOS].strip()))
            treebank.xpos.append(sys.intern(row[XPOS].strip()))
            treebank.heads.append(int(head[0]) if (head := _NUMBER.fullmatch(row[HEAD].strip())) else NO_HEAD)
        treebank.lines.append("\t".join(row))
    if numbers:
        close_sentence()
        treebank.lines.append("")


def _tree_fault(heads: list[int]) -> tuple[int, str] | None:
    """The first word (from 0) that keeps these heads from being a tree, and why. Several roots are allowed."""
    for word, head in enumerate(heads):
        if head == NO_HEAD:
            return word, f"word {word + 1} has no head"
        if head > len(heads):
            return word, f"word {word + 1} has head {head}, out of range in a sentence of {len(heads)} words"
    reached_from = [0] * (len(heads) + 1)
    for first in range(1, len(heads) + 1):
        word = first
        while word and not reached_from[word]:
            reached_from[word] = first
            word = heads[word - 1]
        if word and reached_from[word] == first:
            return word - 1, f"word {word} is its own ancestor, so the heads form a cycle"
    return None
