"""Which of an update's documents are new to a run, and ids for them that no other document has."""

import re
from collections.abc import Iterable
from pathlib import Path

import numpy as np

from itree.data.corpus import Corpus, Stream
from itree.data.spool import Spool
from itree.data.text import WordCounter
from itree.data.tokenizer import Vocabulary
from itree.topics.documents.blocks import SHORT_CHECKSUMS, DocumentBlock, checksums, with_rows


def select_newcomers(stream: Stream, old: Iterable[DocumentBlock], vocabulary: Vocabulary) -> tuple[Stream, np.ndarray]:
    """The new documents, and their rows in `stream`.

    A document is known if the run has its id with the same text. Ids that are row numbers say little, so with those it
    is also known by a long text alone. A new document whose id is taken gets its file's name before it.
    """
    count, prefix = WordCounter(vocabulary), "new" if ", " in stream.source else Path(stream.source).name
    is_numbered = all(_has_row_numbers(block, rows) for block, rows in with_rows(stream))
    known, taken = _alike_ids(old, {_bare(key) for block in stream for key in block.ids})
    stored_sums = [block.checksums for block in old if block.checksums is not None]
    every_sum = np.concatenate([np.zeros(0, np.uint64), *stored_sums])
    renames_all = is_numbered and bool(taken)

    blocks, kept = Spool[Corpus](), list[int]()
    for block, rows in with_rows(stream):
        whole = DocumentBlock(block.ids, {}, block.texts, count(block)[0])
        sums = checksums(whole.texts, whole.counts)
        is_copy = np.isin(sums, every_sum) & (sums >= SHORT_CHECKSUMS) & is_numbered
        fresh, ids = [], []
        for at, key in enumerate(block.ids):
            # Of an earlier format, only a document's opening may be known, or not even that.
            signs = {int(sums[at]), whole.opening(at, vocabulary), *([] if is_numbered else [""])}
            if is_copy[at] or any((_bare(key), sign) in known for sign in signs):
                continue
            fresh.append(at)
            ids.append(_free_id(key, prefix, taken) if key in taken or renames_all else key)
            taken.add(ids[-1])
        if fresh:
            blocks.append(_some(block, fresh, ids))
            kept += [rows.start + at for at in fresh]
    return Stream(blocks, stream.source, stream.vocabulary, stream.files, [], len(kept)), np.array(kept, int)


def _bare(key: str) -> str:
    """An id without what was added to keep it distinct."""
    return re.sub(r"#\d+$", "", key.rpartition(":")[2])


def _has_row_numbers(block: Corpus, rows: slice) -> bool:
    """A file counts from 1, and a data frame from 0. A column of ids may do so too."""
    first = rows.start if block.ids[0] == str(rows.start) else rows.start + 1
    return block.ids == list(map(str, range(first, first + len(block)))) and block.ids not in block.columns.values()


def _alike_ids(old: Iterable[DocumentBlock], wanted: set[str]) -> tuple[set[tuple[str, int | str]], set[str]]:
    """Of the old documents with these bare ids: each such id with its checksum or opening, and the whole ids."""
    known, taken = set[tuple[str, int | str]](), set[str]()
    for block in old:
        for at, key in enumerate(block.ids):
            if _bare(key) in wanted:
                taken.add(key)
                known.add((_bare(key), block.opening(at, []) if block.checksums is None else int(block.checksums[at])))
    return known, taken


def _free_id(key: str, prefix: str, taken: set[str]) -> str:
    free, copy = f"{prefix}:{key}", 1
    while free in taken:
        copy += 1
        free = f"{prefix}:{key}#{copy}"
    return free


def _some(block: Corpus, rows: list[int], ids: list[str]) -> Corpus:
    def some(cells: list[str]) -> list[str]:
        return [cells[row] for row in rows]

    return Corpus(
        ids,
        None if block.texts is None else some(block.texts),
        None if block.counts is None else block.counts[rows],
        labels=None if block.labels is None else some(block.labels),
        columns={name: some(cells) for name, cells in block.columns.items()},
    )
