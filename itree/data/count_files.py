"""Reads word counts, and the lists that name their words and labels."""

import io
import re
import unicodedata
import zipfile
from array import array
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from pathlib import Path

import numpy as np
import scipy.io
from scipy import sparse

from itree.data.corpus import MAX_DOCUMENTS, MAX_VOCABULARY, Corpus, as_counts, numbered
from itree.data.files import read_lines, read_whole
from itree.data.spool import Spool
from itree.errors import InputError

_PAIR = re.compile(r"([0-9]{1,18}):([0-9]{1,18}(?:\.[0-9]*)?(?:[eE][+-]?[0-9]{1,2})?)")
_COUNTED_WORD = re.compile(r"(.*\S) +[0-9.]+")
_MOST_EMPTY_ROWS = 1_000_000  # a header can declare them for nothing, and each needs an id


def read_words(path: Path, encoding: str) -> list[tuple[int, str]]:
    """Each line that is not blank, with its number. A tab ends the entry, and so does a number that ends every line."""
    lines = [(number, line.strip()) for number, line in enumerate(read_lines(path, encoding), 1) if line.strip()]
    if all("\t" not in line and _COUNTED_WORD.fullmatch(line) for _, line in lines):
        lines = [(number, re.sub(r"( +[0-9.]+)+$", "", line)) for number, line in lines]
    return [(number, unicodedata.normalize("NFC", line.split("\t")[0].strip())) for number, line in lines]


def read_vocabulary(path: Path, encoding: str) -> list[str]:
    line_of: dict[str, int] = {}
    for number, word in read_words(path, encoding):
        if word in line_of:
            raise InputError(f"{path}:{number}: {word!r} is also on line {line_of[word]}; list each word once")
        if len(line_of) == MAX_VOCABULARY:
            raise InputError(f"{path}:{number}: over {MAX_VOCABULARY:,} words; drop rare ones")
        line_of[word] = number
    if not line_of:
        raise InputError(f"{path}: no words; list one a line")
    return list(line_of)


def _read_pairs(
    first_id: int | None, path: Path, vocabulary: list[str] | None, encoding: str, notes: list[str]
) -> Corpus:
    """A document a line: an optional label, then id:count pairs. With no `first_id`, the ids must show it.

    LDA-C, whose ids count from 0, has the number of pairs in place of a label.
    """
    words, counts, starts, labels, lines = array("q"), array("f"), array("q", [0]), [], array("q")
    for number, line in enumerate(read_lines(path, encoding), 1):
        if line.lstrip().startswith("#"):
            continue
        fields = [field for field in line.partition(" #")[0].split() if not field.startswith("qid:")]
        labels.append(fields.pop(0) if fields and ":" not in fields[0] else "")
        for field in fields:
            if not (pair := _PAIR.fullmatch(field)):
                raise InputError(f"{path}:{number}: {field[:40]!r} is no id:count pair; write them as in 12:3")
            words.append(int(pair[1]))
            counts.append(float(pair[2]))
        starts.append(len(words))
        lines.append(number)
    ids, most = np.asarray(words), len(vocabulary) if vocabulary else MAX_VOCABULARY
    is_ldac = len(labels) > 1 and labels == [str(length) for length in np.diff(starts)]
    first = int(not is_ldac and 0 not in ids) if first_id is None else first_id
    if first_id is None and first and ids.max(initial=most) == most and most not in ids:
        raise InputError(
            f"{path}: its word ids may count from 0 or from 1; end its name in .ldac for 0, or .feat for 1"
        )
    for wrong, fault in (
        (ids < first, "ids count from 1 here; if they count from 0, end the name in .ldac"),
        (ids >= most + first, f"the last is {most + first - 1:,}; check --vocabulary"),
    ):
        if wrong.any():
            number, word = lines[np.searchsorted(starts, wrong.argmax(), "right") - 1], ids[wrong.argmax()]
            raise InputError(f"{path}:{number}: word id {word} is {'past the end' if word else 'wrong'}, as {fault}")
    notes.append(f"word ids count from {first}")
    shape = (len(labels), most if vocabulary else ids.max(initial=first) + 1 - first)
    matrix = as_counts(sparse.csr_array((np.asarray(counts), ids - first, np.asarray(starts)), shape), str(path))
    return Corpus(
        numbered(len(labels)), counts=matrix, labels=labels if any(labels) and (first or not is_ldac) else None
    )


def _check_shape(path: Path, rows: int, columns: int, entries: int, vocabulary: list[str] | None) -> None:
    if vocabulary and columns != len(vocabulary):
        remedy = "transpose it, to a row a document" if rows == len(vocabulary) else "check --vocabulary"
        raise InputError(f"{path}: {columns:,} columns for {len(vocabulary):,} words; {remedy}")
    if rows > min(MAX_DOCUMENTS, entries + _MOST_EMPTY_ROWS) or columns > MAX_VOCABULARY:
        raise InputError(
            f"{path}: {rows:,} rows and {columns:,} columns pass the limits of {MAX_DOCUMENTS:,} documents "
            f"({_MOST_EMPTY_ROWS:,} empty) and {MAX_VOCABULARY:,} words; check its header, or give a part of it"
        )


def _read_matrix(market: bool, path: Path, vocabulary: list[str] | None, encoding: str, notes: list[str]) -> Corpus:
    content = read_whole(path)
    try:
        if market:
            rows, columns, entries, *_ = scipy.io.mminfo(io.BytesIO(content.getvalue()))
            if 2 * entries > len(content.getbuffer()):
                raise ValueError(f"it is too short for the {entries:,} entries that its header declares")
            _check_shape(path, rows, columns, entries, vocabulary)
        matrix = scipy.io.mmread(content) if market else sparse.load_npz(content)
        _check_shape(path, matrix.shape[0], matrix.shape[1], matrix.size, vocabulary)
        if getattr(matrix, "format", None) in ("csr", "csc", "bsr"):
            matrix.check_format(full_check=True)
    except InputError:
        raise
    except (ValueError, LookupError, OverflowError, EOFError, TypeError, zipfile.BadZipFile) as error:
        raise InputError(f"{path}: {error}; save it with scipy.sparse.save_npz or scipy.io.mmwrite") from None
    return Corpus(numbered(matrix.shape[0]), counts=as_counts(matrix, str(path)))


def _read_uci(path: Path, vocabulary: list[str] | None, encoding: str, notes: list[str]) -> Corpus:
    """The numbers of documents, words and entries, a line each; then a document, a word and a count a line."""
    lines = filter(str.strip, read_lines(path, encoding))
    try:
        rows, columns, entries = (int(next(lines, "")) for _ in range(3))
        _check_shape(path, rows, columns, entries, vocabulary)
        documents, words, counts = np.loadtxt(lines, np.int32, ndmin=2).T
        if len(counts) != entries:
            raise ValueError(f"{len(counts):,} entries, not {entries:,}")
        matrix = sparse.coo_array((counts, (documents - 1, words - 1)), (rows, columns))
    except InputError:
        raise
    except ValueError as error:
        raise InputError(f"{path}: not a whole UCI bag of words ({error}); copy it again, or rename it") from None
    return Corpus(numbered(rows), counts=as_counts(matrix, str(path)))


COUNT_READERS: dict[str, Callable[[Path, list[str] | None, str, list[str]], Corpus]] = {
    ".feat": partial(_read_pairs, 1),
    **dict.fromkeys([".ldac", ".lda-c"], partial(_read_pairs, 0)),
    **dict.fromkeys([".svmlight", ".svm", ".libsvm"], partial(_read_pairs, None)),
    **dict.fromkeys([".mtx", ".mm"], partial(_read_matrix, True)),
    ".npz": partial(_read_matrix, False),
    **dict.fromkeys(["docword", ".uci"], _read_uci),
}


def name_labels(blocks: Iterable[Corpus], path: Path, encoding: str) -> Iterator[Corpus]:
    """Replace numbers by the lines of `path`. They count from 1, or from 0 if a label is 0."""
    names, blocks = [line.strip() for line in read_lines(path, encoding) if line.strip()], Spool(blocks)
    first = 0 if any("0" in (block.labels or ()) for block in blocks) else 1
    name_of = {"": ""} | {str(number): name for number, name in enumerate(names, first)}
    for block in blocks:
        if unknown := [label for label in block.labels or () if label not in name_of]:
            raise InputError(f"{path}: no line for label {unknown[0]!r}; list a name for each label number, in order")
        block.labels = block.labels and [name_of[label] for label in block.labels]
        yield block
