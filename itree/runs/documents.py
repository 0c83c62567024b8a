"""What topic engines take from Python callers, and the table of each document's topics that they write."""

import csv
import os
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np
from scipy import sparse

from itree.data.corpus import Corpus, as_counts, numbered
from itree.data.corpus_reader import read_corpus
from itree.data.files import PathLike, as_written, write_csv
from itree.errors import InputError
from itree.runs.folder import DOC_TOPICS, reading_run_file, result_file

Documents = Corpus | PathLike | Iterable[str] | Any


def as_corpus(documents: Documents) -> Corpus:
    """A corpus from itself, a path, a matrix of counts, or a collection of texts (None and NaN are empty ones)."""
    if isinstance(documents, Corpus):
        return documents
    if isinstance(documents, str | os.PathLike):
        return read_corpus(documents)
    items = documents if hasattr(documents, "shape") else list(documents)
    if len(getattr(items, "shape", ())) == 2:
        counts = as_counts(items if sparse.issparse(items) else np.asarray(items), "the documents")
        return Corpus(numbered(counts.shape[0]), counts=counts)
    texts = ["" if item is None or (isinstance(item, float) and np.isnan(item)) else item for item in items]
    if not texts or not all(isinstance(text, str) for text in texts):
        raise InputError("the documents are not texts; give strings, a matrix of counts, a path or a Corpus")
    return Corpus(numbered(len(texts)), texts)


def is_empty(counts: Any) -> np.ndarray:
    return np.diff(counts.indptr) == 0


def write_doc_topics(path: Path, ids: list[str], empty: np.ndarray, weights: np.ndarray) -> None:
    rows = ([key, int(flag), *np.round(row, 7).tolist()] for key, flag, row in zip(ids, empty, weights, strict=True))
    write_csv(path, ["doc", "empty", *range(weights.shape[1])], rows)


def read_doc_topics(folder: Path) -> tuple[list[str], np.ndarray, np.ndarray]:
    """A run's document ids, empty flags and topic weights."""
    with reading_run_file(result_file(folder, DOC_TOPICS)) as path, path.open(encoding="utf-8", newline="") as file:
        rows = csv.reader(file)
        next(rows, None)
        ids, numbers = zip(*((as_written(row[0]), np.array(row[1:], float)) for row in rows), strict=True)
        table = np.array(numbers)
        return list(ids), table[:, 0] > 0, table[:, 1:]
