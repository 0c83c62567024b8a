"""Reads CoNLL-U, CoNLL-X, Malt-TAB and tokenised text into a `Treebank`."""

import logging
import os
import re
import sys
import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice, pairwise
from pathlib import Path
from typing import Any

from itree.data.files import PathLike, as_paths, is_about_the_data, read_lines, suffix, visible_files
from itree.data.surface import Token, with_spacing
from itree.data.treebank import DEPS, FORM, HEAD, ID, MISC, NO_HEAD, UPOS, XPOS, Sentence, Treebank
from itree.errors import InputError

MAX_SENTENCE_LENGTH = 5_000
TREEBANK_SUFFIXES = (".conllu", ".conllup", ".conll", ".conllx", ".conll09", ".dp", ".malt", ".tab")

_COLUMNS = ["ID", "FORM", "LEMMA", "UPOS", "XPOS", "FEATS", "HEAD", "DEPREL", "DEPS", "MISC"]
_CONLL_2009 = ["ID", "FORM", "LEMMA", "PLEMMA", "XPOS", "PPOS", "FEATS", "PFEAT", "HEAD", "PHEAD", "DEPREL", "PDEPREL"]
_DECLARED_COLUMNS = re.compile(r"#\s*global\.columns\s*=(.*)")
_SPLIT = re.compile(r"(?<![a-z])(train|dev|test)(?:ing|el)?(?![a-z])")
_LINES_TO_TELL_FORMAT = 200
_NUMBER = re.compile(r"[0-9]{1,9}")
_TOKEN_ID = re.compile(r"[0-9]{1,9}([-.][0-9]{1,9})?")

# A line's number in its file, and its content: ten CoNLL-U cells, a comment, or "" at the end of a sentence.
Row = tuple[int, list[str] | str]
Trees = Treebank | PathLike | Iterable[PathLike]


def read_treebank(
    paths: PathLike | Iterable[PathLike], *, encoding: str = "utf-8", longest: int | None = MAX_SENTENCE_LENGTH
) -> Treebank:
    """Read files, gzipped or not, and folders of them, as one treebank. Each file's content tells its format."""
    treebank = Treebank(encoding=encoding)
    given = as_paths(paths)
    for path in chain.from_iterable(map(_treebank_files, given)):
        _append_sentences(treebank, path, _rows(path, read_lines(path, encoding)), longest)
    if not treebank.words:
        raise InputError(f"{', '.join(map(str, given))}: no sentences; give CoNLL-U, CoNLL-X or Malt-TAB")
    return treebank


def treebank_of(sentences: Iterable[tuple[str, int, Sequence[Token]]], paragraphs: bool = False) -> Treebank:
    """From each sentence's source, its line there, and its tokens. With `paragraphs`, each new line starts one."""
    treebank, last = Treebank(), None
    for source, line, tokens in sentences:
        rows: list[list[str] | str] = ["# newpar"] if paragraphs and (source, line) != last else []
        word, last = 0, (source, line)
        for form, words, space_after in tokens:
            misc = with_spacing("_", space_after)
            if len(words) > 1:
                rows.append([f"{word + 1}-{word + len(words)}", form, *"_______", misc])
            rows += [[str(word := word + 1), each, *"_______", "_" if len(words) > 1 else misc] for each in words]
        _append_sentences(treebank, Path(source), ((line, row) for row in rows))
    return treebank


def say_what_was_read(treebank: Treebank) -> None:
    files = sorted(map(str, treebank.files))
    tags = " and ".join(map(str.upper, treebank.filled_tag_columns())) or "no"
    logging.getLogger(__name__).info(
        f"Read {len(treebank.sentences):,} sentences ({len(treebank.words):,} words, {tags} tags) from "
        f"{', '.join(files[:3])}{f' and {len(files) - 3:,} more files' * (len(files) > 3)}."
    )


def as_treebank(trees: Trees | Iterable[Sequence[str]], encoding: str = "utf-8") -> Treebank:
    """From itself, from paths, or from sentences that are lists of words."""
    if isinstance(trees, Treebank):
        return trees
    items: list[Any] = list(trees) if isinstance(trees, Iterable) and not isinstance(trees, str) else [trees]
    if all(isinstance(item, str | os.PathLike) for item in items):
        return read_treebank(items, encoding=encoding)
    for number, words in enumerate(items, 1):
        if not (isinstance(words, list | tuple) and words and all(map(_is_word, words))):
            raise InputError(f"sentence {number} is {words!r:.40}; give lists of words, paths, or a Treebank")
    return treebank_of(
        ("the sentences", number, [Token(word, (word,), True) for word in words])
        for number, words in enumerate(items, 1)
    )


def _is_word(word: object) -> bool:
    return isinstance(word, str) and bool(word.strip()) and not re.search("[\t\r\n]", word)


def _treebank_files(path: Path) -> list[Path]:
    if not path.is_dir():
        return [path]
    files = [file for file in visible_files(path) if not is_about_the_data(file)]
    for suffixes in (TREEBANK_SUFFIXES, (".txt", ".tsv", "")):
        if found := [file for file in files if suffix(file) in suffixes]:
            splits = {split for file in found for split in _SPLIT.findall(str(file.relative_to(path)).lower())}
            if len(splits) > 1:
                raise InputError(f"{path}: it has {' and '.join(sorted(splits))} files; name those that you want")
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
    if declared := next(filter(None, map(_DECLARED_COLUMNS.fullmatch, start)), None):
        return _named_rows(path, numbered, separator, declared[1].upper().split())
    if separator:
        if all(len(cells) >= len(_CONLL_2009) and ":" not in cells[DEPS] and cells[6] != "0" for cells in split):
            return _named_rows(path, numbered, separator, _CONLL_2009, more=True)
        if any(len(cells) > 4 for cells in split):
            return _conll_rows(path, numbered, separator)
        if _is_numbered(split) and not any(len(cells) == 2 and len(cells[1].split()) > 2 for cells in split):
            return _named_rows(path, numbered, separator, ["ID", "FORM", "XPOS", "HEAD"][: len(split[0])])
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
        if _NUMBER.fullmatch(cells[DEPS]):  # CoNLL-X has a projective head and relation here
            cells[DEPS] = cells[MISC] = "_"
        yield number, cells


def _is_numbered(rows: list[list[str]]) -> bool:
    """Whether the first cells count each sentence's words. In Malt-TAB they are the words."""
    numbers = [int(cells[0]) if _NUMBER.fullmatch(cells[0]) else -1 for cells in rows]
    counted = all(number in (1, before + 1) for before, number in pairwise([0, *numbers]))
    return counted and max(numbers) > 1 and len(rows[0]) > 1


def _named_rows(
    path: Path, lines: Iterable[tuple[int, str]], separator: str | None, names: list[str], more: bool = False
) -> Iterator[Row]:
    """Columns with these names, in any order. Those that CoNLL-U lacks go into MISC, as `NAME=value`.

    With `more`, further columns may follow, and only CoNLL-U's are kept.
    """
    position = 0
    for number, line in lines:
        if declared := _DECLARED_COLUMNS.fullmatch(line):
            names = declared[1].upper().split()
        elif line.startswith("#") or not line.strip():
            position *= line.startswith("#")
            yield number, line if line.startswith("#") else ""
        else:
            cells, position = line.strip(" ").rstrip("\t").split(separator), position + 1
            if len(cells) < len(names) or (len(cells) > len(names) and not more) or "FORM" not in names:
                raise InputError(
                    f"{path}:{number}: {len(cells)} columns; a word needs FORM, and all of {' '.join(names)}"
                )
            named = {"ID": str(position)} | dict(zip(names, cells, strict=False))
            row = [named.pop(name, "_") for name in _COLUMNS]
            if not _TOKEN_ID.fullmatch(row[ID]):
                raise InputError(f"{path}:{number}: {row[ID][:40]!r} is no word number; a comment starts with #")
            extra = [f"{name}={cell.replace('|', '¦')}" for name, cell in named.items() if cell != "_" and not more]
            row[MISC] = "|".join([*[row[MISC]] * (row[MISC] != "_"), *extra]) or "_"
            yield number, row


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


def _append_sentences(
    treebank: Treebank, path: Path, rows: Iterable[Row], longest: int | None = MAX_SENTENCE_LENGTH
) -> None:
    numbers: list[int] = []  # the file's line for each word of the open sentence

    def close_sentence() -> None:
        start = len(treebank.words) - len(numbers)
        fault = tree_fault(treebank.heads[start:])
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
            if len(numbers) == longest:
                raise InputError(f"{path}:{number}: a sentence of over {longest:,} words; split it")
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


def tree_fault(heads: list[int]) -> tuple[int, str] | None:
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


def only_sentences(treebank: Treebank, sentences: Iterable[Sentence]) -> Treebank:
    """Of a well-formed treebank. They no longer make up documents and paragraphs."""
    chosen = Treebank()
    for sentence in sentences:
        lines = [line for line in treebank.lines_of(sentence) if not re.match(r"#\s*new(doc|par)\b", line)]
        _append_sentences(
            chosen,
            Path(sentence.file),
            ((sentence.line, line if line[0] == "#" else line.split("\t")) for line in lines),
        )
    return chosen
