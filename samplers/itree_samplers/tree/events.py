"""Trees as the events that generate them.

A *node* is a word of the treebank. Each node heads a left and a right *list* of children, read outward, and each
sentence has a list of roots. An *event* draws one element of a list, or the stop that ends it. In a sequence each
node heads a single event, which draws the next node or stops.

Nodes are numbered in order of word type, so that a sweep needs the emission counts of one type at a time. The number
after the last node is the *boundary*, whose class is 0: the root as a head, the start as a previous sibling, and the
stop as an outcome.
"""

from typing import NamedTuple

import numpy as np

from itree.classes.lexicon import ranges
from itree_samplers.kernels import keys
from itree_samplers.tree.emissions.items import Items

BOUNDARY = 0
LEFT, RIGHT = 0, 1


class Events(NamedTuple):
    word: np.ndarray  # (nodes,) ascending
    tag: np.ndarray  # (nodes,) the stick that the node's class comes from; all 0 unless tags are split
    own: np.ndarray  # (nodes,) the event that draws the node
    # That event's side, head and previous sibling, and the next sibling, again by node: a sweep reads them in order.
    own_side: np.ndarray
    parent: np.ndarray
    before: np.ndarray
    after: np.ndarray
    headed: np.ndarray  # (nodes + 1,) node t heads events headed[t]:headed[t + 1], left list first
    head: np.ndarray  # (events,) a node or the boundary, like `previous` and `outcome`
    previous: np.ndarray
    outcome: np.ndarray
    side: np.ndarray
    list_of: np.ndarray  # (events,)
    list_start: np.ndarray  # (lists + 1,) in a tree, node t heads lists 2t and 2t + 1
    emitted: np.ndarray  # (tags,) how many words the classes of each tag can emit: V, or those seen with the tag
    vocabulary_size: int
    tag_count: int
    sequence: bool
    frame: np.ndarray  # (nodes,) see `emissions/frames.py`
    frame_prior: np.ndarray  # (frames,)
    frame_copies: int
    items: Items | None = None  # what the words stand for, if the classes emit vectors


def with_tag_dictionary(events: Events) -> Events:
    """Let each tag's classes emit only the words that occur with the tag."""
    pairs = np.unique(events.word.astype(np.int64) * events.tag_count + events.tag)
    return events._replace(emitted=np.bincount(pairs % events.tag_count, minlength=events.tag_count))


def build_events(
    words: np.ndarray,
    tags: np.ndarray,
    heads: np.ndarray | None,
    lengths: np.ndarray,
    vocabulary_size: int,
    tag_count: int,
) -> tuple[Events, np.ndarray]:
    """The events of sentences with the given `lengths`, and each word's node.

    `heads` count from 1 within a sentence, with 0 for a root. None reads each sentence as a chain.
    """
    count = len(words)
    order = np.lexsort((tags, words))
    node = np.empty(count, np.int64)
    node[order] = np.arange(count)
    sentence = np.repeat(np.arange(len(lengths)), lengths)
    first = (lengths.cumsum() - lengths)[sentence]
    position = np.arange(count) - first + 1

    sequence = heads is None
    sides = 1 if sequence else 2
    heads = position - 1 if heads is None else heads
    to_right = (position > heads) & (not sequence)
    parent = node[np.maximum(first + heads - 1, 0)]
    word_list = np.where(heads == 0, sides * count + sentence, sides * parent + to_right)
    lists = sides * count + len(lengths)
    sizes = np.bincount(word_list, minlength=lists)
    list_start = np.concatenate([[0], (np.ones_like(sizes) if sequence else sizes + 1).cumsum()])

    outward = np.lexsort((np.abs(position - heads), word_list))
    rank = np.arange(count) - (sizes.cumsum() - sizes)[word_list[outward]]
    own = np.empty(count, np.int64)
    own[node[outward]] = list_start[word_list[outward]] + rank

    list_of = np.repeat(np.arange(lists), np.diff(list_start))
    outcome = np.full(len(list_of), count)
    outcome[own] = np.arange(count)
    previous = np.roll(outcome, 1)
    previous[list_start[:-1]] = count
    head = np.minimum(list_of // sides, count)
    side = np.where(head == count, RIGHT, list_of % sides)
    headed = list_start[: sides * count + 1 : sides]
    by_node = (words[order], tags[order], own, side[own], head[own], previous[own], np.roll(outcome, -1)[own])
    columns = (*by_node, headed, head, previous, outcome, side, list_of, list_start)
    unsigned = [np.ascontiguousarray(column, np.uint32) for column in columns]
    scalars = vocabulary_size, tag_count, sequence
    no_frames = np.zeros(count, np.uint32), np.ones(1), 0
    return Events._make([*unsigned, np.full(tag_count, vocabulary_size), *scalars, *no_frames, None]), node


class EventKeys(NamedTuple):
    """Some events, as numbers that are equal where their classes are."""

    context: np.ndarray
    cell: np.ndarray  # the context and the outcome
    outcome: np.ndarray  # its class


def event_keys(events: Events, z: np.ndarray, at: np.ndarray, markov: bool) -> EventKeys:
    return EventKeys(*keys.event_keys(events, z, at.astype(np.int64, copy=False), markov))


def touched_events(events: Events, nodes: np.ndarray, markov: bool) -> np.ndarray:
    """Those that draw these nodes, that they head, or (if `markov`) that follow them."""
    touched = np.zeros(len(events.head), bool)
    touched[ranges(events.headed[nodes].astype(int), events.headed[nodes + 1].astype(int))[1]] = True
    own = events.own[nodes].astype(int)
    touched[own] = touched[own + markov] = True
    return np.flatnonzero(touched)
