"""Cuts long documents into passages, and chooses the passages that a model learns from."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from itree.data.boilerplate import without_speakers
from itree.data.corpus import Corpus, Stream, Tokenized, sample_of
from itree.errors import InputError

AUTO, NONE = "auto", "none"
# Words. A corpus of long documents is cut; among shorter ones, such as news, a long one is still about one thing.
_LONG, _VERY_LONG = 600, 2500
_USUAL_WORDS, _LEAST_ASKED = (35, 200), 10  # of a passage. Most paragraphs can stand alone
_SOFT_LINE_END = re.compile(r"(?<![.!?:\"”\n\r])\r?\n(?![\r\n])")
_UNSPACED = re.compile("[\u3040-\u9fff]{2}")  # about one Chinese or Japanese word
_MANY = 10  # times the median number of a text's copies, or of a document's passages
_COMMON_SHARES = (
    0.005,
    0.05,
)  # of all texts: a very common one has at least the first, and needs no more than the second


class Cuts(NamedTuple):
    """The passages of a block of documents, in order. A document that is not cut is one passage."""

    owners: np.ndarray  # each one's document, as a row of the block
    spans: np.ndarray  # its start and end, in characters

    @property
    def firsts(self) -> np.ndarray:
        """Each document's first passage."""
        return np.flatnonzero(np.diff(self.owners, prepend=-1))

    def ids(self, ids: Sequence[str]) -> list[str]:
        return [ids[owner] for owner in self.owners.tolist()]

    def texts(self, texts: Sequence[str]) -> list[str]:
        """A passage alone would not show which of its lines name speakers."""
        is_cut = np.bincount(self.owners) > 1
        plain = [without_speakers(text) if cut else text for text, cut in zip(texts, is_cut, strict=True)]
        places = zip(self.owners.tolist(), self.spans.tolist(), strict=True)
        return [plain[owner][start:end] if is_cut[owner] else plain[owner] for owner, (start, end) in places]

    def means(self, counted: np.ndarray) -> Any:
        """The matrix that averages each document's `counted` passages, by their length."""
        lengths = (np.diff(self.spans)[:, 0] + 1e-9) * np.where(counted, 1, 1e-12)
        shares = lengths / np.bincount(self.owners, lengths)[self.owners]
        return sparse.csr_array((shares, (self.owners, np.arange(len(shares)))))


class Cutting(NamedTuple):
    """In words. A run records it, and cuts new documents alike."""

    least: float
    most: float
    longest_whole: float


class Passages(NamedTuple):
    stream: Stream  # with a document for each passage
    cuts: list[Cuts | None]  # for each block; None if nothing in it is cut


def checked_setting(setting: object) -> str | int:
    if str(setting).lower() in (AUTO, NONE):
        return str(setting).lower()
    if not str(setting).isdecimal() or int(str(setting)) < _LEAST_ASKED:
        raise InputError(f"passages is {setting!r}; give {AUTO}, {NONE}, or a number of words from {_LEAST_ASKED}")
    return int(str(setting))


def cutting_for(stream: Stream, setting: str | int) -> Cutting | None:
    if setting == NONE or not stream.has_texts:
        return None
    if isinstance(setting, int):
        return Cutting(0.75 * setting, 1.5 * setting, 1.5 * setting)
    lengths = [_length(text) for block in stream for text in (block.texts or [])[:: len(stream) // 1000 + 1]]
    return Cutting(*_USUAL_WORDS, _LONG if np.median(lengths) > _LONG else _VERY_LONG)


def _length(text: str) -> int:
    return len(text.split()) + len(_UNSPACED.findall(text))


def cut_block(block: Corpus, cutting: Cutting | None) -> tuple[Corpus, Cuts | None]:
    if block.texts is None or cutting is None:
        return block, None
    by_document = [_spans(text, *cutting) for text in block.texts]
    if all(len(own) == 1 for own in by_document):
        return block, None
    cuts = Cuts(np.repeat(np.arange(len(block)), list(map(len, by_document))), np.concatenate(by_document))
    return Corpus(cuts.ids(block.ids), cuts.texts(block.texts), None, block.vocabulary, source=block.source), cuts


def _spans(text: str, least: float, most: float, longest_whole: float) -> list[tuple[int, int]]:
    """At paragraphs where that gives such lengths, and else at sentences, by Unicode's rules."""
    if len(text) <= 2 * longest_whole or isinstance(text, Tokenized) or (words := _length(text)) <= longest_whole:
        return [(0, len(text))]
    from semantic_text_splitter import TextSplitter

    splitter = TextSplitter((int(least * len(text) / words), int(most * len(text) / words)))
    unwrapped = _SOFT_LINE_END.sub(lambda end: " " * len(end[0]), text.encode(errors="replace").decode())
    return [(start, start + len(passage)) for start, passage in splitter.chunk_indices(unwrapped)]


def cut_stream(stream: Stream, cutting: Cutting | None) -> Passages:
    """The stream must have been kept."""
    cuts = [cut_block(block, cutting)[1] for block in stream]
    if not any(cuts):
        return Passages(stream, cuts)
    blocks = (
        Corpus(own.ids(block.ids), own.texts(block.texts or [])) if own else block
        for block, own in zip(stream, cuts, strict=True)
    )
    return Passages(replace(stream, blocks=blocks).keep(), cuts)


def learned_rows(blocks: Iterable[Any], cuts: Iterable[Cuts | None]) -> np.ndarray:
    """Which passages a model learns from, so that no one text or document takes over. `blocks` have texts or counts.

    Copies count once, and those of a very common text ten times, which is enough for a topic of its own.
    A document gives at most ten times the passages that the median one has.
    """
    keys, sizes = [], []
    for block, own in zip(blocks, cuts, strict=True):
        if block.texts is None:
            keys.append(block.counts @ np.random.default_rng(0).random(block.counts.shape[1]))
        else:
            keys.append(np.array([hash(" ".join(text.lower().split()).strip(".!?")) for text in block.texts], float))
        sizes.append(np.bincount(own.owners) if own else np.ones(len(block.ids), np.int32))
    is_learned, passages = _first_copies(np.concatenate(keys)), np.concatenate(sizes, dtype=np.int32)
    most, is_giant = _MANY * int(np.median(passages)), passages > _MANY * np.median(passages)
    for end, size in zip(passages.cumsum()[is_giant], passages[is_giant], strict=True):
        is_learned[end - size : end] &= np.isin(range(size), sample_of(size, most))
    return is_learned


def _first_copies(keys: np.ndarray) -> np.ndarray:
    """It sorts `keys` in place, as a corpus may have millions."""
    order = keys.argsort(kind="stable")
    keys.sort()
    starts = np.flatnonzero(np.r_[True, keys[1:] != keys[:-1]])
    copies, is_first = np.diff(starts, append=len(keys)), np.full(len(keys), len(starts) == 1)
    usual = np.clip(_MANY * np.median(copies), *np.multiply(_COMMON_SHARES, len(keys)))
    is_first[order[starts]] = is_first[order[starts[copies >= max(usual, _MANY), None] + np.arange(_MANY)]] = True
    return is_first
