"""Reads files and folders of any supported kind as one `Corpus`."""

import re
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from scipy import sparse

from itree.data.corpus import Corpus, numbered
from itree.data.count_files import name_labels, read_feat, read_matrix, read_vocabulary
from itree.data.files import PathLike, as_paths, read_lines, suffix, visible_files
from itree.data.table_files import Columns, read_delimited, read_json_lines
from itree.errors import InputError

TEXT_SUFFIXES = (".txt", ".text", ".md", ".rst", "")
_NOT_PLAIN = (".xlsx", ".xls", ".ods", ".docx", ".pdf", ".parquet", ".zip")


def read_corpus(
    paths: PathLike | Iterable[PathLike],
    *,
    vocabulary: PathLike | None = None,
    label_names: PathLike | None = None,
    text_column: str | int | None = None,
    label_column: str | int | None = None,
    id_column: str | int | None = None,
    quote_char: str = '"',
    header: bool | None = None,
    encoding: str = "utf-8",
) -> Corpus:
    """Read documents. A file's extension tells its format; docs/formats.md describes each, and the options."""
    words = None if vocabulary is None else read_vocabulary(as_paths(vocabulary)[0], encoding)
    columns = Columns(text_column, label_column, id_column)

    def read(path: Path) -> Corpus:
        if path.is_dir():
            return _read_folder(path, encoding)
        match suffix(path):
            case ".csv" | ".tsv":
                return read_delimited(path, columns, quote_char, header, encoding)
            case ".jsonl" | ".ndjson" | ".json":
                return read_json_lines(path, columns, encoding)
            case ".feat":
                return read_feat(path, words, encoding)
            case ".mtx" | ".mm" | ".npz":
                return read_matrix(path, words)
            case ".conllu":
                raise InputError(f"{path}: a treebank, not documents; give it to itree-sample")
            case other if other in _NOT_PLAIN:
                raise InputError(f"{path}: {other} files are not read; save the documents as CSV or plain text")
        if columns != Columns():
            return read_delimited(path, columns, quote_char, header, encoding)
        texts = list(read_lines(path, encoding))
        return Corpus(numbered(len(texts)), texts)

    given = as_paths(paths)
    parts = [read(path) for path in given]
    source = ", ".join(map(str, given))
    if not sum(map(len, parts)):
        raise InputError(f"{source}: no documents; check the path and the format")
    corpus = parts[0] if len(parts) == 1 else _join(given, parts, source)
    corpus.vocabulary, corpus.source = words, source
    corpus._files = [*given, *(Path(name) for name in (vocabulary, label_names) if name is not None)]
    if label_names is not None and corpus.labels:
        corpus.labels = name_labels(corpus.labels, as_paths(label_names)[0], encoding)
    return corpus


READING_OPTIONS = tuple(read_corpus.__kwdefaults__ or ())


def take_corpus_options(given: dict[str, Any]) -> dict[str, Any]:
    """Remove the arguments of `read_corpus` from `given`, and return them."""
    return {name: given.pop(name) for name in READING_OPTIONS if name in given}


def _read_folder(folder: Path, encoding: str) -> Corpus:
    """A document a text file, labelled by the subfolder that it is in."""
    files = [path for path in visible_files(folder) if _is_text(path)]
    if not files:
        raise InputError(f"{folder}: no text files (.txt, .md or no extension); name a CSV or .feat file itself")
    inside = [path.relative_to(folder) for path in files]
    labels = ["/".join(path.parts[:-1]) for path in inside]
    texts = ["\n".join(read_lines(path, encoding)) for path in files]
    return Corpus([path.as_posix() for path in inside], texts, labels=labels if any(labels) else None)


def _is_text(path: Path) -> bool:
    """What follows the dot in `Mr. Smith` or `log.2020-01-01` is no extension."""
    return suffix(path) in TEXT_SUFFIXES or not re.fullmatch(r"\.\d*[a-z][a-z0-9_]*", suffix(path))


def _join(paths: list[Path], parts: list[Corpus], source: str) -> Corpus:
    """If ids would clash, each gets its file's name before it."""
    ids = [key for part in parts for key in part.ids]
    if len(set(ids)) < len(ids):
        ids = [f"{path}:{key}" for path, part in zip(paths, parts, strict=True) for key in part.ids]
    labels = [label for part in parts for label in part.labels or [""] * len(part)]
    joined = Corpus(ids, labels=labels if any(labels) else None)
    if all(part.texts is not None for part in parts):
        joined.texts = [text for part in parts for text in part.texts or []]
    elif any(part.texts is not None for part in parts):
        raise InputError(f"{source}: some hold texts and some counts; give one kind")
    else:
        for part in parts:
            part.counts.resize(len(part), max(other.counts.shape[1] for other in parts))
        joined.counts = sparse.vstack([part.counts for part in parts], format="csr")
    return joined
