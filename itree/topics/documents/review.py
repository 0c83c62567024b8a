"""The documents that are most worth a person's look."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas
from scipy import sparse

from itree.data.corpus import sample_of
from itree.topics.documents.blocks import DocumentBlock
from itree.topics.documents.decisions import Decisions
from itree.topics.documents.weights import DECIMALS, NO_ANSWER, WeightBlock
from itree.topics.forest.topic_forest import TopicForest
from itree.topics.model.misfit import WordModel
from itree.topics.model.places import inverse_document_frequency, tf_idf

REVIEWED = 500  # that a run's files list
_REASONS = np.array(["between two topics", "typical of an uncoded group", "fits none"])
_MISFIT_TURNS = 5  # of each other kind, for one that fits none. Its code teaches little
_MOST_SEARCHED, _MOST_COMPARED = 100_000, 3000  # documents: the first ones, and a sample of those
_GROUP_SHARE = 0.002  # of the documents


def to_review(
    forest: TopicForest, documents: Iterable[DocumentBlock], weights: Iterable[WeightBlock], decided: Decisions
) -> pandas.DataFrame:
    """By row, each one's `doc` and `why`, in the order to look at them. The three kinds take turns.

    A document lies between two topics if its second weight is near its first; each topic offers its own, so that no
    one border takes all. It fits none if its topics explain its words badly, or if it has none.
    """
    table, counts = _measured(forest, documents, weights)
    is_decided = table.index.isin(list(decided))
    table["group"] = np.inf if counts is None else _group_turns(counts, is_decided)
    table = table[~is_decided & table["is_answer"]].drop_duplicates("key")
    by_topic = table.groupby("topic")["lead"]
    between = ((by_topic.rank(method="first") - 0.5) / np.sqrt(by_topic.transform("size"))).where(
        table["topic"] >= 0, np.inf
    )
    turns = np.c_[between.rank(method="first"), table["group"], _MISFIT_TURNS * table["fit"].rank(method="first")]
    return table.assign(why=_REASONS[turns.argmin(1)])[["doc", "why"]].iloc[np.argsort(turns.min(1), kind="stable")]


def _measured(
    forest: TopicForest, documents: Iterable[DocumentBlock], weights: Iterable[WeightBlock]
) -> tuple[pandas.DataFrame, Any]:
    """A table of the documents, and their counts if the run has those. Copies have the same `key`."""
    words, tables, counts = WordModel(forest), list[pandas.DataFrame](), []
    for block, passages in zip(documents, weights, strict=True):
        passages = passages._replace(weights=passages.weights.round(DECIMALS))  # as the run stores them
        whole, fits = passages.by_document(forest.weights), np.zeros(len(passages.ids))
        means = block.cuts.means(~passages.empty) if block.cuts else sparse.eye_array(len(fits))
        if block.unknown is not None:
            fits = words.fits(block.counts, passages.weights, block.unknown)
            counts.append(means @ block.counts)
        second, first = np.sort(np.pad(whole.weights, [(0, 0), (1, 0)]))[:, -2:].T
        columns = {
            "doc": block.ids,
            "is_answer": whole.reasons != NO_ANSWER,
            "topic": np.where(whole.empty, -1, whole.weights.argmax(1)),
            "lead": first / (second + 1e-9),
            "fit": np.where(whole.empty, -np.inf, means @ fits),
            "key": [hash(text.lower()) for text in block.texts]
            if block.texts and block.counts is not None
            else block.ids,
        }
        tables.append(pandas.DataFrame(columns))
        if sum(map(len, tables)) >= _MOST_SEARCHED:
            break
    has_counts = len(counts) == len(tables)
    return pandas.concat(tables, ignore_index=True), sparse.vstack(counts, format="csr") if has_counts else None


def _group_turns(counts: Any, is_decided: np.ndarray) -> np.ndarray:
    """One after the other, the document whose neighbours are nearest, beside the nearest that is coded or chosen."""
    vectors, rows = tf_idf(counts, inverse_document_frequency(counts)), sample_of(len(is_decided), _MOST_COMPARED)
    cosines = (vectors[rows] @ vectors[rows].T).toarray()
    neighbour = min(2 + int(_GROUP_SHARE * len(rows)), len(rows))
    density, turns = np.partition(cosines, -neighbour)[:, -neighbour], np.full(len(is_decided), np.inf)
    nearest = np.zeros(len(rows))
    if is_decided.any():
        nearest = (vectors[rows] @ vectors[is_decided].T).max(1).toarray().ravel()
    for turn in range(1, REVIEWED + 1):
        if (gains := density - nearest).max() <= 0:
            break
        turns[rows[gains.argmax()]], nearest = turn, np.maximum(nearest, cosines[gains.argmax()])
    return turns
