"""What topic engines take from Python callers."""

import os
from collections.abc import Iterable
from typing import Any

import numpy as np
from scipy import sparse

from itree.data.corpus import Corpus, as_counts, numbered
from itree.data.corpus_reader import read_corpus
from itree.data.files import PathLike
from itree.errors import InputError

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


def distinct_documents(counts: Any) -> np.ndarray:
    """A number for each document, which its copies share."""
    return np.unique(counts @ np.random.default_rng(0).random(counts.shape[1]), return_inverse=True)[1]
