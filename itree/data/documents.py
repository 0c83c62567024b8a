"""What topic engines take from Python callers."""

import os
import sys
from collections.abc import Iterable
from typing import Any

import numpy as np
from scipy import sparse

from itree.data.corpus import Corpus, Stream, Tokenized, as_counts, numbered, row_blocks
from itree.data.corpus_reader import open_corpus
from itree.data.files import PathLike
from itree.data.spool import stacked_counts
from itree.data.table_files import as_text
from itree.data.tables import Columns, as_documents, distinct_names
from itree.errors import InputError

Documents = Corpus | PathLike | Iterable[str] | Any
_SOURCE = "the documents"


def as_stream(documents: Documents, **reading: Any) -> Stream:
    """A corpus from itself, a path, a data frame, a matrix of counts, or texts or lists of tokens.

    `reading` has arguments of `read_corpus`.
    """
    if isinstance(documents, Stream):
        return documents
    if isinstance(documents, str | os.PathLike):
        return open_corpus(documents, **reading)
    if not isinstance(documents, Corpus):
        documents = _from_python(documents, Columns(reading.get("text_column"), None, reading.get("id_column")))
        documents.reading = reading
    if not len(documents):
        raise InputError(f"{documents.source}: found 0 sample(s); give some documents")
    return Stream.of(documents)


def as_corpus(documents: Documents, **reading: Any) -> Corpus:
    return documents if isinstance(documents, Corpus) else as_stream(documents, **reading).whole()


def _from_python(documents: Any, columns: Columns) -> Corpus:
    pandas = sys.modules.get("pandas")  # which is not imported for those who do not use it
    if pandas and isinstance(documents, pandas.DataFrame):
        return _from_frame(documents, columns)
    if hasattr(documents, "__arrow_c_stream__") and hasattr(documents, "columns"):  # Polars, Arrow, DuckDB
        import pyarrow

        return _from_frame(pyarrow.table(documents).to_pandas(), columns)
    if pandas and isinstance(documents, pandas.Series):
        return Corpus(list(map(as_text, documents.index)), _texts(documents))
    if sparse.issparse(documents):
        return Corpus(numbered(documents.shape[0]), counts=as_counts(documents, _SOURCE))
    if not isinstance(documents, Iterable) and not hasattr(documents, "__array__"):
        raise InputError(f"the documents are {documents!r:.40}; give strings, a matrix of counts, a path or a Corpus")
    items = np.asarray(documents) if hasattr(documents, "__array__") else list(documents)
    first = next(iter(items), "")
    if isinstance(first, list | tuple | np.ndarray) and len(first) and isinstance(first[0], int | float | np.number):
        return Corpus(numbered(len(items)), counts=as_counts(np.asarray(items), _SOURCE))
    if getattr(items, "ndim", 1) == 2 and items.dtype.kind not in "OU":  # type: ignore[union-attr]
        return Corpus(numbered(len(items)), counts=as_counts(items, _SOURCE))
    if getattr(items, "shape", ())[1:] == (1,):
        items = np.ravel(items)
    return Corpus(numbered(len(items)), _texts(items))


def _is_missing(item: object) -> bool:
    pandas = sys.modules.get("pandas")
    return item is None or (pandas is not None and item is pandas.NA) or (isinstance(item, float) and item != item)


def _texts(items: Iterable[Any]) -> list[str]:
    def text(item: Any) -> str:
        if isinstance(item, str) or _is_missing(item):
            return as_text(item if isinstance(item, str) else None)
        if isinstance(item, list | tuple | np.ndarray) and all(isinstance(token, str) for token in item):
            return Tokenized.of(item, final=True)
        raise InputError(
            "the documents are not texts; give strings, lists of tokens, a path or a Corpus. "
            "Reshape your data to a row a document if they are counts"
        )

    return list(map(text, items))


def _from_frame(frame: Any, columns: Columns) -> Corpus:
    """A frame of numbers holds counts, and its columns name their words."""
    ids, names = list(map(as_text, frame.index)), distinct_names(map(str, frame.columns))
    if columns.text is None and all(kind.kind in "biuf" for kind in frame.dtypes):
        matrix = frame.sparse.to_coo() if hasattr(frame, "sparse") else frame.to_numpy(float, na_value=np.nan)
        named = any(isinstance(name, str) for name in frame.columns)
        return Corpus(ids, counts=as_counts(matrix, _SOURCE), vocabulary=names if named else None)
    if not len(frame):
        return Corpus([], [])
    table = {}
    for name, (_, column) in zip(names, frame.items(), strict=True):
        listed = (isinstance(cell, list | tuple | np.ndarray) for cell in column)
        cells = zip(column, column.isna(), listed, strict=True)
        table[name] = [
            "" if na else Tokenized.of(cell, True) if tokens else as_text(cell) for cell, na, tokens in cells
        ]
    (corpus,) = as_documents(_SOURCE, [table], columns, notes := list[str]())
    if "ids are row numbers" in notes:
        corpus.ids = ids
    return corpus


def is_empty(counts: Any) -> np.ndarray:
    return np.diff(counts.indptr) == 0


def distinct_documents(counts: Any) -> np.ndarray:
    """A number for each document, which its copies share."""
    weights = np.random.default_rng(0).random(counts.shape[1])
    return np.unique(np.concatenate([block @ weights for block in row_blocks(counts)]), return_inverse=True)[1]


def only_rows(counts: Any, is_kept: np.ndarray) -> Any:
    """With the other rows empty."""
    if is_kept.all():
        return counts
    parts = zip(row_blocks(counts), row_blocks(is_kept), strict=True)
    return stacked_counts((as_counts(block * kept[:, None], _SOURCE) for block, kept in parts), counts.shape[1])
