"""Reads files of plain text: to parse, or to learn from beside the trees."""

import logging
import unicodedata
from collections.abc import Callable, Container, Iterable, Iterator, Sequence
from functools import cache
from itertools import chain, groupby, islice
from pathlib import Path

import regex

from itree.data.files import PathLike, as_paths, read_lines, visible_files
from itree.data.treebank import Treebank
from itree.data.treebank_reader import read_treebank, treebank_of
from itree.errors import InputError
from itree.parsing.splitter import Splitter

MOST_TEXT_WORDS = 1_000_000
_GLUED = regex.compile(r"\p{L}{2}[.,;:?!]$|\p{Han}{8}")
_SAMPLE, _LONGEST_CHAIN = 500, 200  # lines that tell a file's kind; words
_log = logging.getLogger(__name__)


def _files(paths: PathLike | Iterable[PathLike]) -> list[Path]:
    return [file for path in as_paths(paths) for file in (visible_files(path) if path.is_dir() else [path])]


def _is_conll(lines: Iterable[str]) -> bool:
    return any(line.count("\t") >= 9 and line.startswith("1\t") for line in lines)


def read_raw(splitter: Splitter, paths: PathLike | Iterable[PathLike], by_line: bool, encoding: str) -> Treebank:
    """Files of running text, and folders of them."""
    texts = [(str(file), list(read_lines(file, encoding))) for file in _files(paths)]
    if not texts:
        raise InputError(f"{', '.join(map(str, as_paths(paths)))}: no files; give some text")
    for name, lines in texts:
        if _is_conll(lines[:_SAMPLE]):
            raise InputError(f"{name}: a treebank, which is split already; leave out --raw")
    return split_texts(splitter, texts, by_line)


def split_texts(splitter: Splitter, texts: list[tuple[str, list[str]]], by_line: bool) -> Treebank:
    treebank = treebank_of(
        ((name, *each) for name, lines in texts for each in splitter.sentences(lines, by_line)), not by_line
    )
    if not treebank.words:
        raise InputError(f"{', '.join(name for name, _ in texts)}: no words; give some text")
    return treebank


def _glued_word(sentences: Sequence[Sequence[str]], known: Container[str]) -> str | None:
    """An unknown word with its punctuation still on it, if many of the sentences have one."""
    glued = [next((word for word in words if _GLUED.search(word) and word not in known), None) for words in sentences]
    found = list(filter(None, glued))
    return found[0] if found and len(found) >= len(sentences) / 4 else None


def untokenised_word(treebank: Treebank, known: Container[str]) -> str | None:
    """One that shows plain text to be running text."""
    is_plain = not treebank.filled_tag_columns() and max(treebank.heads) < 0
    return _glued_word(list(map(treebank.words_of, treebank.sentences)), known) if is_plain else None


def warn_if_untokenised(treebank: Treebank, known: Container[str], splitter: Splitter | None = None) -> None:
    file, is_plain = treebank.sentences[0].file, not treebank.filled_tag_columns() and max(treebank.heads) < 0
    if word := untokenised_word(treebank, known):
        _log.warning(
            f"{file} does not look tokenised: it has words like {word[:40]!r}. "
            "Give --raw to split it into sentences and words."
        )
    elif is_plain and splitter and (word := next(filter(splitter.is_contraction, treebank.words), None)):
        _log.warning(
            f"{file} has {word!r}, which the treebank writes as several words. Give --raw --lines to split it."
        )


def read_plain_text(paths: PathLike | Iterable[PathLike], treebank: Treebank, encoding: str) -> list[list[str]]:
    """The sentences of running text, tokenised text or treebanks, up to the limit. The rest is not read."""
    files, sentences, size = _files(paths), list[list[str]](), 0
    splitter, known = cache(lambda: Splitter(treebank)), set(treebank.words)
    has_spaces = sum(" " in word for word in treebank.words) > len(treebank.words) / 100  # as Vietnamese words do
    for file in files:
        for words in _sentences(file, encoding, splitter, known, has_spaces):
            sentences += [words[start : start + _LONGEST_CHAIN] for start in range(0, len(words), _LONGEST_CHAIN)]
            size += len(words)
            if size > MOST_TEXT_WORDS:
                _log.warning(f"Only the first {MOST_TEXT_WORDS:,} words of --text are used; they end in {file}.")
                return sentences
    if not sentences:
        raise InputError(f"{', '.join(map(str, as_paths(paths)))}: no words; give --text some text")
    _log.info(f"Read {size:,} words of plain text.")
    return sentences


def _sentences(
    file: Path, encoding: str, splitter: Callable[[], Splitter], known: Container[str], has_spaces: bool
) -> Iterator[list[str]]:
    lines = read_lines(file, encoding)
    sample = list(islice(lines, _SAMPLE))
    lines = (unicodedata.normalize("NFC", line) for line in chain(sample, lines))
    filled = list(filter(None, map(str.strip, sample)))
    if _is_conll(sample):
        for _, rows in groupby((line.split("\t") for line in lines), lambda cells: len(cells) > 1):
            yield [cells[1].strip() or "_" for cells in rows if len(cells) > 1 and cells[0].isdigit()]
    elif sum("\t" in line and " " not in line for line in filled) > len(filled) / 2:  # a treebank in another format
        other = read_treebank(file, encoding=encoding)
        yield from (other.words[each.start : each.stop] for each in other.sentences)
    elif has_spaces or _glued_word(list(map(str.split, filled)), known):
        # In pieces, as a file may have no blank line.
        while piece := list(islice(lines, _SAMPLE)):
            yield from ([word for token in tokens for word in token.words] for _, tokens in splitter().sentences(piece))
    else:
        yield from (line.split() for line in lines)
