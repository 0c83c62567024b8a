"""A run's documents and their weights, and the two Parquet tables that store them. A block is a row group of each."""

import json
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from hashlib import blake2b
from itertools import pairwise
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pyarrow
import pyarrow.parquet
from scipy import sparse

from itree.data.corpus import Stream
from itree.data.passages import Cuts
from itree.data.text import Counted
from itree.data.writing import writing
from itree.store.files import DOCUMENTS, WEIGHTS, reading_run_file, result_file
from itree.topics.documents.metadata import LABEL, Metadata
from itree.topics.documents.weights import DECIMALS, WeightBlock

OPENING_LENGTH = 80
_LONG_TEXT = 40  # characters; a shorter text, such as "no comment", may well be written twice
SHORT_CHECKSUMS = 2**24  # those of shorter texts, and of counts, lie below it
_COLUMN = "column:"  # before the name of each of the user's columns
_FIELDS = {
    "doc": pyarrow.string(),
    "text": pyarrow.large_string(),
    "word_ids": pyarrow.large_list(pyarrow.int32()),
    "word_counts": pyarrow.large_list(pyarrow.float32()),
    "unknown_words": pyarrow.float32(),
    "checksum": pyarrow.uint64(),
    "passages": pyarrow.large_list(pyarrow.int64()),  # for each: start, end, entries of word_ids, and unknown words
}


class DocumentBlock(NamedTuple):
    """A run with `--no-texts` stores neither texts nor counts. Formats 1 and 2 had no counts, and only excerpts.

    `counts` and `unknown` have a row a passage.
    """

    ids: list[str]
    columns: dict[str, list[str]]
    texts: list[str] | None = None
    counts: Any = None
    unknown: np.ndarray | None = None  # with the counts
    checksums: np.ndarray | None = None  # by which an update knows a document again
    cuts: Cuts | None = None

    def as_passages(self) -> "DocumentBlock":
        """With a document for each."""
        if not (cuts := self.cuts):
            return self
        return DocumentBlock(cuts.ids(self.ids), {}, self.texts and cuts.texts(self.texts), self.counts, self.unknown)

    def opening(self, at: int, vocabulary: list[str], length: int = OPENING_LENGTH) -> str:
        """The start of a document, or with no text its commonest words."""
        if self.texts is not None:
            text = " ".join(self.texts[at][: 4 * length].split())
        elif self.counts is not None:
            own = slice(*self.counts.indptr[at : at + 2])
            commonest = self.counts.indices[own][np.argsort(-self.counts.data[own], kind="stable")[:25]]
            text = " ".join(vocabulary[word] for word in commonest)
        else:
            text = ""
        return f"{text[:length]}…" if len(text) > length else text


def document_blocks(stream: Stream, cuts: Iterable[Cuts | None], counted: Counted) -> Iterator[DocumentBlock]:
    rows = slice(0, 0)
    for block, own in zip(stream, cuts, strict=True):
        columns = {name.strip(): cells for name, cells in block.columns.items() if not _is_text(cells, block.texts)}
        if block.labels and not block.columns:
            columns[LABEL] = block.labels
        rows = slice(rows.stop, rows.stop + len(own.owners if own else block))
        counts, unknown = counted.counts[rows], counted.unknown[rows]
        yield DocumentBlock(block.ids, columns, block.texts, counts, unknown, checksums(block.texts, counts), own)


def checksums(texts: list[str] | None, counts: Any) -> np.ndarray:
    """Of each text, or else of its counts. A short text gets few bits, which many other texts share."""
    if texts is None:
        rows = (slice(*span) for span in pairwise(counts.indptr))
        contents = ((counts.indices[own] + counts.data[own] * 1j).astype("<c16").tobytes() for own in rows)
        digests = (blake2b(content, digest_size=3).digest() for content in contents)
    else:
        plain = (" ".join(text.split()) for text in texts)
        digests = (
            blake2b(text.encode(errors="replace"), digest_size=8 if len(text) >= _LONG_TEXT else 3).digest()
            for text in plain
        )
    return np.fromiter(map(int.from_bytes, digests), np.uint64)


def _is_text(cells: list[str], texts: list[str] | None) -> bool:
    return texts is not None and all(cell in (text, "NaN") for cell, text in zip(cells, texts, strict=True))


def with_rows(blocks: Iterable[Any]) -> Iterator[tuple[Any, slice]]:
    """Each block, and its documents' rows among all."""
    start = 0
    for block in blocks:
        yield block, slice(start, start + len(block.ids))
        start += len(block.ids)


@contextmanager
def _parquet_writer(path: Path, schema: Any) -> Iterator[Any]:
    def append(columns: dict[str, Any]) -> None:
        table = pyarrow.table(columns, schema)
        writer.write_table(table, len(table))

    options = {"compression": "zstd", "write_statistics": False, "write_page_checksum": True}
    with writing(path, "wb") as file, pyarrow.parquet.ParquetWriter(file, schema, **options) as writer:
        yield append


def _row_groups(path: Path) -> Iterator[Any]:
    with path.open("rb") as file:
        try:
            table = pyarrow.parquet.ParquetFile(file, page_checksum_verification=True)
            for group in range(table.num_row_groups):
                yield table.read_row_group(group, use_threads=False)
        except OSError as error:  # as pyarrow reports a damaged page
            raise ValueError(error) from None


def write_documents(folder: Path, blocks: Iterable[DocumentBlock], metadata: Metadata | None, no_texts: bool) -> None:
    """Any column may quote a document, so with `no_texts` only those of the metadata are kept."""
    names = [] if no_texts else [name for block in blocks for name in block.columns]
    names = list(dict.fromkeys([*names, *(metadata.table if metadata else ())]))
    fields = _FIELDS | {_COLUMN + name: pyarrow.large_string() for name in names}
    schema = pyarrow.schema(fields, {"roles": json.dumps(metadata.roles() if metadata else None)})
    with _parquet_writer(folder / DOCUMENTS, schema) as append:
        for block, rows in with_rows(blocks):
            columns: dict[str, Any] = dict.fromkeys(_FIELDS, [None] * len(block.ids)) | {"doc": _strings(block.ids)}
            if block.checksums is not None:
                columns["checksum"] = block.checksums
            if block.texts is not None and not no_texts:
                columns["text"] = _strings(block.texts)
            columns |= _count_columns(block._replace(counts=None) if no_texts else block)
            for name in names:
                if metadata and name in metadata.table:
                    columns[_COLUMN + name] = _strings(metadata.table[name].iloc[rows].tolist())
                else:
                    columns[_COLUMN + name] = _strings(block.columns.get(name, [""] * len(block.ids)))
            append(columns)


def _count_columns(block: DocumentBlock) -> dict[str, Any]:
    """A document that was cut has its passages' words one after the other."""
    columns, counts, cuts = dict[str, Any](), block.counts, block.cuts
    firsts = np.append(cuts.firsts, len(cuts.owners)) if cuts else np.arange(len(block.ids) + 1)
    if counts is not None:
        starts = counts.indptr[firsts].astype(np.int64)
        columns["word_ids"] = pyarrow.LargeListArray.from_arrays(starts, counts.indices.astype(np.int32))
        columns["word_counts"] = pyarrow.LargeListArray.from_arrays(starts, counts.data)
        columns["unknown_words"] = np.add.reduceat(np.asarray(block.unknown), firsts[:-1])
    if cuts:
        words = 0 * cuts.spans if counts is None else np.c_[np.diff(counts.indptr), block.unknown]
        numbers = np.c_[cuts.spans, words].astype(np.int64)
        columns["passages"] = pyarrow.LargeListArray.from_arrays(numbers.shape[1] * firsts, numbers.ravel())
    return columns


def _with_counts(block: DocumentBlock, table: Any, words: int) -> DocumentBlock:
    ids, values = table["word_ids"].combine_chunks(), table["word_counts"].combine_chunks()
    starts, unknown = np.array(ids.offsets), np.array(table["unknown_words"])
    if "passages" in table.column_names and not table["passages"].null_count:
        lists = table["passages"].combine_chunks()
        numbers = np.array(lists.values).reshape(-1, 4)
        owners = np.repeat(np.arange(len(table)), np.diff(lists.offsets) // 4)
        block, starts, unknown = (
            block._replace(cuts=Cuts(owners, numbers[:, :2])),
            np.r_[0, numbers[:, 2].cumsum()],
            numbers[:, 3],
        )
    if ids.null_count:
        return block
    counts = sparse.csr_array((np.array(values.values), np.array(ids.values), starts), (len(starts) - 1, words))
    counts.check_format(full_check=True)
    return block._replace(counts=counts, unknown=unknown.astype(np.float32))


def _strings(cells: list[str]) -> list[bytes]:
    """Python's strings may hold lone surrogates, which UTF-8 cannot."""
    return [cell.encode(errors="replace") for cell in cells]


def read_documents(folder: Path, words: int) -> Iterator[DocumentBlock]:
    with reading_run_file(result_file(folder, DOCUMENTS)) as path:
        for table in _row_groups(path):
            names = [name for name in table.column_names if name.startswith(_COLUMN)]
            columns = {name.removeprefix(_COLUMN): table[name].to_pylist() for name in names}
            block = DocumentBlock(table["doc"].to_pylist(), columns)
            if not table["checksum"].null_count:
                block = block._replace(checksums=np.array(table["checksum"]))
            if not table["text"].null_count:
                block = block._replace(texts=table["text"].to_pylist())
            yield _with_counts(block, table, words)


def read_roles(folder: Path) -> dict[str, Any] | None:
    """Which columns are the date, the groups and the cluster."""
    with reading_run_file(result_file(folder, DOCUMENTS)) as path:
        return json.loads(pyarrow.parquet.read_schema(path).metadata[b"roles"])


def write_weights(folder: Path, blocks: Iterable[WeightBlock]) -> None:
    """Of each passage, as whole numbers of the last decimal that the tables show."""
    schema = pyarrow.schema({"empty": pyarrow.uint8(), "weights": pyarrow.large_list(pyarrow.int32())})
    with _parquet_writer(folder / WEIGHTS, schema) as append:
        for block in blocks:
            units = (block.weights * 10**DECIMALS).round().astype(np.int32)
            starts = np.arange(len(units) + 1, dtype=np.int64) * units.shape[1]
            append(
                {
                    "empty": block.reasons.astype(np.uint8),
                    "weights": pyarrow.LargeListArray.from_arrays(starts, units.ravel()),
                }
            )


def read_weights(folder: Path, documents: Iterable[DocumentBlock], topics: int) -> Iterator[WeightBlock]:
    with reading_run_file(result_file(folder, WEIGHTS)) as path:
        for block, table in zip(documents, _row_groups(path), strict=True):
            ids = block.cuts.ids(block.ids) if block.cuts else block.ids
            units = np.array(table["weights"].combine_chunks().values).reshape(len(ids), topics)
            yield WeightBlock(ids, np.array(table["empty"]).astype(np.uint8), units / 10**DECIMALS, block.cuts)
