"""Which of an update's documents are new to a run, and ids for them that no other document has."""

import re
from collections.abc import Iterable, Iterator
from pathlib import Path

import numpy as np

from itree.data.corpus import Corpus, Stream
from itree.data.spool import Spool
from itree.data.text import WordCounter
from itree.data.tokenizer import Vocabulary
from itree.topics.documents import DocumentBlock, with_rows

_LEAST_UNMISTAKABLE = 40  # characters; a shorter text, such as "no comment", may well be written twice


def select_newcomers(stream: Stream, old: Iterable[DocumentBlock], vocabulary: Vocabulary) -> tuple[Stream, np.ndarray]:
    """The new documents, and their rows in `stream`.

    A document is known if the run has its id with the same text. Ids that are row numbers say little, so with those it
    is also known by a long text alone. A new document whose id is taken gets its file's name before it.
    """
    count, source = WordCounter(vocabulary), Path(stream.source.split(", ")[0]).name
    is_numbered = all(block.ids == _row_numbers(rows, block.ids) for block, rows in with_rows(stream))
    wanted = {key for block in stream for key in block.ids}
    known, taken, contents = dict[str, set[int | None]](), set[str](), set[int | None]()
    for block in old:
        for key, content in zip(block.ids, _stored_contents(block), strict=True):
            contents.add(content)
            if key in wanted or key.startswith(f"{source}:"):
                as_given = key if key in wanted else re.sub(r"#\d+$", "", key.removeprefix(f"{source}:"))
                known.setdefault(as_given, set()).add(content)
                taken.add(key)

    blocks, kept = Spool[Corpus](), list[int]()
    for block, rows in with_rows(stream):
        whole = DocumentBlock(block.ids, {}, block.texts, count(block)[0])
        fresh, ids = [], []
        for at, (key, content) in enumerate(zip(block.ids, _stored_contents(whole), strict=True)):
            stored = known.get(key, set())
            forms = {content, hash((whole.opening(at, vocabulary),))}
            is_long = block.texts is not None and len(block.texts[at]) >= _LEAST_UNMISTAKABLE
            if is_numbered:
                is_known = bool(forms & stored) or (is_long and content in contents)
            else:
                is_known = bool(forms & stored) or None in stored
            if is_known:
                continue
            fresh.append(at)
            ids.append(_free_id(key, source, taken) if key in taken or (is_numbered and taken) else key)
        if fresh:
            blocks.append(_some(block, fresh, ids))
            kept += [rows.start + at for at in fresh]
    return Stream(blocks, stream.source, stream.vocabulary, stream._files, [], len(kept)), np.array(kept, int)


def _row_numbers(rows: slice, ids: list[str]) -> list[str]:
    """A file counts from 1, and a data frame from 0."""
    first = rows.start if ids[0] == str(rows.start) else rows.start + 1
    return list(map(str, range(first, first + len(ids))))


def _stored_contents(block: DocumentBlock) -> Iterator[int | None]:
    """A hash of each document, or None if the run has nothing of it. A run with no counts has only openings."""
    for at in range(len(block.ids)):
        if block.counts is None:
            opening = block.opening(at, [])
            yield hash((opening,)) if opening else None
        elif block.texts is not None:
            yield hash(" ".join(block.texts[at].split()))
        else:
            own = slice(*block.counts.indptr[at : at + 2])
            yield hash((*block.counts.indices[own].tolist(), *block.counts.data[own].tolist()))


def _free_id(key: str, source: str, taken: set[str]) -> str:
    free, copy = f"{source}:{key}", 1
    while free in taken:
        copy += 1
        free = f"{source}:{key}#{copy}"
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
