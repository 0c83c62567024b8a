"""Sparse counts of events with a head, a previous sibling and an outcome, readable along any of the three.

Three kinds of *record* share one index. A cell counts one (side, head, previous, outcome), and a context counts one
(side, head, previous). A row lists the cells or contexts that differ in one class only, within one tag. Records are
never removed: a zero count is harmless, and each sweep starts afresh.
"""

from typing import NamedTuple

import numpy as np

from itree_samplers.index import Index, find, intern, new_index
from itree_samplers.jit import allocating, inner
from itree_samplers.tree.events import CLASS_BITS, CLASS_MASK
from itree_samplers.tree.state import Counts

# Columns of `links`: the rows that a record stands in, and a cell's context.
ALONG_HEAD, ALONG_PREVIOUS, ALONG_OUTCOME, CONTEXT = range(4)
# The most records that counting one event can add.
RECORDS_PER_EVENT = 7

# Kinds of record. A row's kind also tells its axis.
CELL, CELLS_CONTEXT, _CELL_ROW, _CONTEXT_ROW = 0, 1, 2, 5
# A key holds the kind in 3 bits, the side in 3, and each class in `CLASS_BITS`.
_START, _LENGTH, _CAPACITY = range(3)


class Triples(NamedTuple):
    records: Index
    counts: np.ndarray  # (records,)
    links: np.ndarray  # (records, 4); for a row: its start, length and capacity in `entries`
    entries: np.ndarray  # (·, 2) the class that varies, and its record
    entries_used: np.ndarray  # one element
    tag: np.ndarray  # (slots,)


@allocating
def new_triples(capacity: int, tag: np.ndarray) -> Triples:
    # A record stands in three rows at most, and doubling leaves a row under four times its length.
    return Triples(
        new_index(capacity),
        np.zeros(capacity, np.int32),
        np.zeros((capacity, 4), np.uint32),
        np.empty((12 * capacity, 2), np.uint32),
        np.zeros(1, np.int64),
        tag,
    )


@inner
def record_key(kind: int, side: int, head: int, previous: int, outcome: int) -> int:
    return (((((kind * 8 + side) << CLASS_BITS) + head) << CLASS_BITS) + previous << CLASS_BITS) + outcome


@inner
def cell_count(triples: Triples, side: int, head: int, previous: int, outcome: int) -> int:
    return triples.counts[find(triples.records, record_key(CELL, side, head, previous, outcome))]


@inner
def context_count(triples: Triples, side: int, head: int, previous: int) -> int:
    return triples.counts[find(triples.records, record_key(CELLS_CONTEXT, side, head, previous, 0))]


@inner
def row(triples: Triples, record: int, along: int) -> tuple[int, int]:
    """The range of `entries` whose records differ from `record` only along the given axis."""
    links = triples.links[triples.links[record, along]]
    return links[_START], links[_START] + links[_LENGTH]


@inner
def count_cell(triples: Triples, cell: int, change: int) -> None:
    triples.counts[cell] += change
    triples.counts[triples.links[cell, CONTEXT]] += change


@inner
def _new_record(triples: Triples, record: int, kind: int, axes: int, side: int, classes: tuple) -> None:
    """Enter `record` in its row along each of the first `axes` axes."""
    for along in range(axes):
        varying = classes[along]
        if varying == 0:  # the boundary is never a candidate
            continue
        tag = triples.tag[varying]
        head, previous, outcome = classes
        key = record_key(
            kind + along,
            side,
            tag if along == ALONG_HEAD else head,
            tag if along == ALONG_PREVIOUS else previous,
            tag if along == ALONG_OUTCOME else outcome,
        )
        triples.links[record, along] = intern(triples.records, key)
        _append(triples, triples.links[record, along], varying, record)


@inner
def _append(triples: Triples, row_record: int, varying: int, record: int) -> None:
    links, entries = triples.links[row_record], triples.entries
    if links[_LENGTH] == links[_CAPACITY]:
        moved = triples.entries_used[0]
        for entry in range(links[_LENGTH]):
            entries[moved + entry, 0] = entries[links[_START] + entry, 0]
            entries[moved + entry, 1] = entries[links[_START] + entry, 1]
        links[_START], links[_CAPACITY] = moved, max(2, 2 * links[_CAPACITY])
        triples.entries_used[0] += links[_CAPACITY]
    end = links[_START] + links[_LENGTH]
    entries[end, 0], entries[end, 1] = varying, record
    links[_LENGTH] += 1


@inner
def cell_of(triples: Triples, side: int, head: int, previous: int, outcome: int) -> int:
    """The cell of this event, made if it is new."""
    known = triples.records.size[0]
    cell = intern(triples.records, record_key(CELL, side, head, previous, outcome))
    if cell >= known:
        context = intern(triples.records, record_key(CELLS_CONTEXT, side, head, previous, 0))
        triples.links[cell, CONTEXT] = context
        _new_record(triples, cell, _CELL_ROW, 3, side, (head, previous, outcome))
        if context >= known:
            _new_record(triples, context, _CONTEXT_ROW, 2, side, (head, previous, np.uint32(0)))
    return cell


@allocating
def triple_counts(triples: Triples) -> Counts:
    size = triples.records.size[0]
    cell, outcome, context = np.empty(size, np.int64), np.empty(size, np.int64), np.empty(size, np.int64)
    cells = contexts = 0
    for record in range(1, size):
        key, count = triples.records.keys[record], triples.counts[record]
        if count and key >> (3 * CLASS_BITS + 3) == CELL:
            cell[cells], outcome[cells] = count, key & CLASS_MASK
            cells += 1
        elif count:
            context[contexts] = count
            contexts += 1
    return Counts(cell[:cells], outcome[:cells], context[:contexts])
