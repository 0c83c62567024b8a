"""Reads word counts (.feat, Matrix Market, SciPy .npz) and the lists that name their words and labels."""

import io
import re
import unicodedata
import zipfile
from array import array
from pathlib import Path

import numpy as np
import scipy.io
from scipy import sparse

from itree.data.corpus import MAX_VOCABULARY, Corpus, as_counts, numbered
from itree.data.files import open_file, read_lines, suffix
from itree.errors import InputError

_PAIR = re.compile(r"([0-9]{1,18}):([0-9]{1,18}(?:\.[0-9]*)?)")


def read_vocabulary(path: Path, encoding: str) -> list[str]:
    """The first field of each line that is not blank."""
    line_of: dict[str, int] = {}
    for number, line in enumerate(read_lines(path, encoding), 1):
        if not line.strip():
            continue
        word = unicodedata.normalize("NFC", (line.split("\t")[0] if "\t" in line.strip() else line.split()[0]).strip())
        if word in line_of:
            raise InputError(f"{path}:{number}: {word!r} is also on line {line_of[word]}; list each word once")
        if len(line_of) == MAX_VOCABULARY:
            raise InputError(f"{path}:{number}: over {MAX_VOCABULARY:,} words; drop rare ones")
        line_of[word] = number
    if not line_of:
        raise InputError(f"{path}: no words; list one a line")
    return list(line_of)


def read_feat(path: Path, vocabulary: list[str] | None, encoding: str) -> Corpus:
    """A document a line: an optional label, then id:count pairs with ids from 1."""
    words, counts, starts, labels = array("i"), array("f"), array("q", [0]), []
    most = len(vocabulary) if vocabulary else MAX_VOCABULARY
    for number, line in enumerate(read_lines(path, encoding), 1):
        fields = line.split()
        labels.append(fields.pop(0) if fields and ":" not in fields[0] else "")
        for field in fields:
            if not (pair := _PAIR.fullmatch(field)):
                raise InputError(f"{path}:{number}: {field[:40]!r} is no id:count pair; write them as in 12:3")
            word = int(pair[1])
            if word == 0:
                raise InputError(
                    f"{path}:{number}: word id 0; ids count the vocabulary's lines from 1, so add 1 to each"
                )
            if word > most:
                raise InputError(f"{path}:{number}: word id {word} is past the last, {most:,}; check --vocabulary")
            words.append(word - 1)
            counts.append(float(pair[2]))
        starts.append(len(words))
    shape = (len(labels), most if vocabulary else max(words, default=0) + 1)
    matrix = sparse.csr_array((np.asarray(counts), np.asarray(words), np.asarray(starts)), shape=shape)
    return Corpus(numbered(len(labels)), counts=as_counts(matrix, str(path)), labels=labels if any(labels) else None)


def read_matrix(path: Path, vocabulary: list[str] | None) -> Corpus:
    with open_file(path, "rb") as file:
        content = io.BytesIO(file.read())
    try:
        matrix = sparse.load_npz(content) if suffix(path) == ".npz" else scipy.io.mmread(content)
        if getattr(matrix, "format", None) in ("csr", "csc", "bsr"):
            matrix.check_format(full_check=True)
    except (ValueError, LookupError, OverflowError, EOFError, TypeError, zipfile.BadZipFile) as error:
        raise InputError(f"{path}: {error}; save it with scipy.sparse.save_npz or scipy.io.mmwrite") from None
    if vocabulary and matrix.shape[1] != len(vocabulary):
        remedy = "transpose it, to a row a document" if matrix.shape[0] == len(vocabulary) else "check --vocabulary"
        raise InputError(f"{path}: {matrix.shape[1]:,} columns for {len(vocabulary):,} words; {remedy}")
    return Corpus(numbered(matrix.shape[0]), counts=as_counts(matrix, str(path)))


def name_labels(labels: list[str], path: Path, encoding: str) -> list[str]:
    """Replace numbers by the lines of `path`. They count from 1, or from 0 if a label is 0."""
    names = [line.strip() for line in read_lines(path, encoding) if line.strip()]
    name_of = {"": ""} | {str(number): name for number, name in enumerate(names, 0 if "0" in labels else 1)}
    for label in labels:
        if label not in name_of:
            raise InputError(f"{path}: no line for label {label!r}; list a name for each label number, in order")
    return [name_of[label] for label in labels]
