"""What a run's documents tell of its topics: typical documents, coherence, and how well they are explained."""

import re
from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from itree.data.cooccurrence import presence
from itree.data.corpus import sample_of
from itree.metrics.coherence import TOP_SIZES, topic_coherence
from itree.topics.documents.blocks import DocumentBlock, with_rows
from itree.topics.documents.weights import DECIMALS, WeightBlock, main_topics
from itree.topics.forest.topic_forest import TopicForest
from itree.topics.model.misfit import WordModel

EXAMPLES = 4
LEAST_TYPICAL = 0.15  # the weight of a topic's subtree in a document that is typical of it
# Characters: of a typical document, at least and at most; of all those; and of all the documents' ids and openings.
EXCERPT_LENGTHS, EXCERPTS_IN_ALL, OPENINGS_IN_ALL = (280, 3000), 1_000_000, 4_000_000
SCORED_DOCUMENTS, _FITTED_DOCUMENTS = 15_000, 3000  # of a larger corpus, a sample is scored
_CANDIDATES = 25 * EXAMPLES  # as some will be copies
_MOST_SHARED = 0.6  # of the distinct words of two typical documents
_WORD = re.compile(r"[\u3040-\u9fff]{1,2}|\w+|[^\w\s]+")  # Chinese and Japanese have no spaces
_SHORT = 10  # words; a shorter document is a poor example, however pure


class Findings(NamedTuple):
    """The contents of evidence.json."""

    topics: list[dict[str, Any]]  # each one's `npmi` and typical `documents`
    openings: list[str]  # of the first documents
    fits: list[float]  # the percentiles of how well the documents fit


class Scored(NamedTuple):
    """Some of a run's passages."""

    counts: Any
    topics: np.ndarray  # their main ones, or −1
    texts: list[str]


def scored_sample(
    forest: TopicForest, passages: Iterable[DocumentBlock], weights: Iterable[WeightBlock], is_wanted: np.ndarray
) -> Scored:
    chosen = np.flatnonzero(is_wanted)[sample_of(int(is_wanted.sum()), SCORED_DOCUMENTS)]
    counts, topics, texts = [], [], list[str]()
    for (block, span), weighed in zip(with_rows(passages), weights, strict=True):
        rows = chosen[(span.start <= chosen) & (chosen < span.stop)] - span.start
        counts.append(block.counts[rows])
        topics.append(np.where(weighed.empty[rows], -1, main_topics(forest, weighed.weights[rows].round(DECIMALS))[0]))
        texts += [block.texts[row] if block.texts else "" for row in rows]
    return Scored(sparse.vstack(counts, format="csr"), np.concatenate(topics), texts)


def coherences(forest: TopicForest, sample: Any) -> list[float]:
    present, top = presence(sample), np.argsort(-forest.topic_word, 1, kind="stable")[:, : max(TOP_SIZES)]
    return [topic_coherence(present, words) for words in top]


def fit_percentiles(
    forest: TopicForest, documents: Iterable[DocumentBlock], weights: Iterable[WeightBlock]
) -> list[float]:
    model, total, fits = WordModel(forest), sum(len(block.ids) for block in documents), []
    for block, weighed in zip(documents, weights, strict=True):
        rows = sample_of(len(block.ids), 1 + _FITTED_DOCUMENTS * len(block.ids) // total)
        rows = rows[~weighed.empty[rows]]
        if block.unknown is not None and len(rows):
            fits += model.fits(block.counts[rows], weighed.weights[rows].round(DECIMALS), block.unknown[rows]).tolist()
    return np.percentile(fits, range(101)).round(4).tolist() if fits else []


def openings(documents: Iterable[DocumentBlock], vocabulary: list[str]) -> list[str]:
    found, size = [], 0
    for block in documents:
        for at, key in enumerate(block.ids):
            found.append(block.opening(at, vocabulary))
            size += len(found[-1].encode(errors="replace")) + len(key)
        if size >= OPENINGS_IN_ALL:
            break
    return found


class _Candidate(NamedTuple):
    cost: float  # lower is more typical
    row: int
    weight: float
    key: str


def typical_documents(
    forest: TopicForest, documents: Iterable[DocumentBlock], weights: Iterable[WeightBlock], quoted: bool
) -> list[list[dict[str, Any]]]:
    """For each topic, the documents in which its subtree is heaviest. Near-copies of a text count once."""
    candidates = _candidates(forest, documents, weights)
    wanted, excerpts = {each.row for own in candidates for each in own}, {}
    length = int(np.clip(EXCERPTS_IN_ALL / (EXAMPLES * len(forest)), *EXCERPT_LENGTHS))
    for block, rows in with_rows(documents if quoted else ()):
        for row in wanted.intersection(range(rows.start, rows.stop)):
            excerpts[row] = block.opening(row - rows.start, forest.vocabulary, length)
    typical = []
    for own in candidates:
        chosen, earlier = list[dict[str, Any]](), list[set[str]]()
        for each in own:
            text = excerpts.get(each.row, "")
            words = set(_WORD.findall(text.lower()))
            if len(chosen) < EXAMPLES and not any(_are_near_copies(words, other) for other in earlier):
                chosen.append({"doc": each.key, "weight": round(each.weight, 3), "text": text})
                earlier.append(words)
        typical.append(chosen)
    return typical


def _are_near_copies(first: set[str], second: set[str]) -> bool:
    return len(first & second) > _MOST_SHARED * len(first | second)


def _candidates(
    forest: TopicForest, documents: Iterable[DocumentBlock], weights: Iterable[WeightBlock]
) -> list[list[_Candidate]]:
    lineage, best = forest.lineage().astype(float), [list[_Candidate]() for _ in forest.parents]
    for (block, rows), weighed in zip(with_rows(documents), weights, strict=True):
        if block.counts is not None:
            lengths = block.counts.sum(1)
        else:
            lengths = np.array([len(text.split()) for text in block.texts or [""] * len(block.ids)])
        below = (weighed.weights.round(DECIMALS) @ lineage).T
        costs = -below * (lengths + 0.1) / (lengths + _SHORT)
        for topic, own in enumerate(best):
            eligible = np.flatnonzero((below[topic] >= LEAST_TYPICAL) & ~weighed.empty)
            for at in eligible[np.argsort(costs[topic, eligible], kind="stable")[:_CANDIDATES]].tolist():
                own.append(_Candidate(costs[topic, at], rows.start + at, float(below[topic, at]), block.ids[at]))
            own[:] = sorted(own)[:_CANDIDATES]
    return best
