"""Word vectors: from a file, from a sentence-transformers model, or from the corpus itself."""

import unicodedata
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.utils.extmath import randomized_svd

from itree.data.cooccurrence import npmi, presence
from itree.data.embeddings import load_model
from itree.data.files import open_file, read_lines, suffix
from itree.errors import InputError

_VECTOR_SUFFIXES = (".txt", ".vec", ".bin", ".w2v", ".emb")
# Words are described by their NPMI with this many common words, which keeps memory linear in the vocabulary.
_CONTEXT_WORDS = 2000
_BLOCK = 2000
_MOST_DIMENSIONS = 100_000


def word_vectors(source: str, vocabulary: list[str], counts: Any, size: int, rng: np.random.Generator) -> np.ndarray:
    """A row a word, centred and with a mean squared length of 1. A file or a model sets its own `size`.

    A word that the source lacks gets a short random vector.
    """
    path = Path(source).expanduser()
    if source == "random":
        vectors = rng.normal(size=(len(vocabulary), size))
    elif source == "corpus":
        vectors = _from_corpus(counts, size, rng)
    elif path.is_file():
        vectors = _from_file(path, vocabulary)
    elif suffix(path) in _VECTOR_SUFFIXES:
        raise InputError(f"{source}: no such file; check the path given to --embeddings")
    else:
        vectors = _from_model(source, vocabulary)
    known = vectors.any(1)
    if known.any():
        vectors[known] -= vectors[known].mean(0)
        vectors /= np.sqrt((vectors[known] ** 2).sum(1).mean()) or 1.0
    vectors[~known] = rng.normal(scale=0.1 / np.sqrt(vectors.shape[1]), size=vectors[~known].shape)
    return vectors.astype(np.float32)


def _from_corpus(counts: Any, size: int, rng: np.random.Generator) -> np.ndarray:
    """The leading singular vectors of the positive NPMI matrix."""
    present = presence(counts)
    words = np.arange(counts.shape[1])
    contexts = np.argsort(-present.sum(0), kind="stable")[:_CONTEXT_WORDS]
    matrix = np.empty((len(words), len(contexts)), np.float32)
    for start in range(0, len(words), _BLOCK):
        matrix[start : start + _BLOCK] = npmi(present, words[start : start + _BLOCK], contexts).clip(min=0)
    left, values, _ = randomized_svd(matrix, min(size, len(contexts)), random_state=int(rng.integers(2**31)))
    vectors = np.zeros((len(words), size))
    vectors[:, : len(values)] = left * np.sqrt(values)
    vectors[~matrix.any(1)] = 0
    return vectors


def _from_file(path: Path, vocabulary: list[str]) -> np.ndarray:
    """A word takes the entry with its own spelling, or else the first that matches it in lower case."""
    wanted = set(vocabulary)
    found: dict[str, np.ndarray] = {}
    for word, vector in _binary_entries(path) if suffix(path) == ".bin" else _text_entries(path, wanted):
        if word in wanted:
            found[word] = vector
        elif word.lower() in wanted:
            found.setdefault(word.lower(), vector)
    if not found:
        raise InputError(f"{path}: none of the corpus's words has a vector; give vectors for its language")
    missing = np.zeros_like(next(iter(found.values())))
    vectors = np.array([found.get(word, missing) for word in vocabulary], float)
    if not np.isfinite(vectors).all():
        raise InputError(f"{path}: the vector of {vocabulary[np.argmin(np.isfinite(vectors).all(1))]!r} is not finite")
    return vectors


def _trailing_numbers(fields: list[str]) -> int:
    for count, field in enumerate(reversed(fields[1:])):
        try:
            float(field)
        except ValueError:
            return count
    return len(fields) - 1


def _text_entries(path: Path, wanted: set[str]) -> Iterator[tuple[str, np.ndarray]]:
    """GloVe, or word2vec with its header line. The numbers end the line, so a word may hold spaces."""
    size = 0
    for number, line in enumerate(read_lines(path), 1):
        if not line.strip():
            continue
        if not size:
            fields = line.split()
            if len(fields) == 2 and all(map(str.isdecimal, fields)) and float(fields[1]) <= _MOST_DIMENSIONS:
                size = int(float(fields[1]))
                continue
            size = _trailing_numbers(fields)
        # Not any white space: some vocabularies have a no-break space as a word.
        word, *values = line.rstrip(" \t").replace("\t", " ").rsplit(" ", size)
        word = unicodedata.normalize("NFC", word)
        try:
            if not size or len(values) != size:
                raise ValueError
            if word in wanted or word.lower() in wanted:
                yield word, np.array(values, float)
        except ValueError:
            raise InputError(
                f"{path}:{number}: not a word and {size or 'its'} numbers; give GloVe or word2vec"
            ) from None


def _binary_entries(path: Path) -> Iterator[tuple[str, np.ndarray]]:
    with open_file(path) as file:
        try:
            entries, size = map(int, file.readline(100).split())
            if not 0 < size <= _MOST_DIMENSIONS:
                raise ValueError
            for _ in range(entries):
                word = bytearray()
                while (byte := file.read(1)) not in (b" ", b""):
                    word += byte
                yield word.decode(errors="replace").strip(), np.frombuffer(file.read(4 * size), "<f4", size)
        except ValueError:
            raise InputError(f"{path}: not a whole binary word2vec file; export the vectors as text") from None


def _from_model(name: str, vocabulary: list[str]) -> np.ndarray:
    choices = "corpus, random, a vector file or a sentence-transformers model"
    model = load_model(name, "--embeddings", choices)
    return np.array(model.encode(vocabulary, batch_size=256, show_progress_bar=False), float)
