"""Extends a forest to new documents.

The model is fitted to them together with a sample of the old ones, whose leaves are observed. The other leaves are new.
New words join the old topics, by the documents that they occur in.
"""

from collections.abc import Iterable
from typing import Any

import numpy as np
from scipy import sparse

from itree.data.tokenizer import Vocabulary
from itree.topics.engine import NO_CATEGORY, Found
from itree.topics.forest.topic_forest import TopicForest, arrange, extended
from itree.topics.inference.weighing import Sources

POOR_FIT = 0.75  # the median misfit of a new leaf's documents
LEAST_DOCUMENTS = 5


def padded(rows: np.ndarray, words: int) -> np.ndarray:
    return np.pad(rows, [(0, 0)] * (rows.ndim - 1) + [(0, words - rows.shape[-1])])


def new_leaves(found: Found, main: np.ndarray, misfit: np.ndarray) -> np.ndarray:
    """Which of its topics are new subjects, by the new documents' `main` ones.

    More documents also support finer leaves. One whose documents the run fits well is a part of an old topic.
    """
    is_new = (found.categories == NO_CATEGORY) & (np.bincount(main, minlength=len(found.nodes)) >= LEAST_DOCUMENTS)
    for topic in np.flatnonzero(is_new):
        is_new[topic] = np.median(misfit[main == topic]) >= POOR_FIT
    return is_new


def grafted(
    old: TopicForest, sources: Sources, vocabulary: Vocabulary, found: Found, is_new: np.ndarray
) -> tuple[TopicForest, Sources]:
    """The old topics, and then the new, which have no weight yet. `found`'s categories are entries of `sources`."""
    assert found.categories is not None
    refit, lineage = found.forest, found.forest.lineage()
    old_topic = np.append(sources.node_topics, -1)[found.categories]
    # The weight of old documents that lies both under each of the refit's topics and under each old one.
    shared = (lineage.T * refit.weights * (old_topic >= 0)) @ old.lineage()[old_topic]
    is_root = np.array([parent is None for parent in old.parents])
    old_below, new_below = shared[:, is_root].sum(1), (refit.weights * is_new) @ lineage
    parent_rows = np.array([len(refit) if parent is None else parent for parent in refit.parents])
    branches = np.bincount(parent_rows, new_below > 0, len(refit) + 1)[:-1]
    rows, parents = arrange(
        refit.parents, refit.weights, np.flatnonzero(is_new | (branches > 1) & (new_below > old_below))
    )

    def old_parent(row: int | None) -> int | None:
        """The lowest old parent that is most of the first subtree above with old documents, and mostly in it."""
        while row is not None and not old_below[row]:
            row = refit.parents[row]
        if row is None:
            return None
        fits = (2 * shared[row] > old_below[row]) & (2 * shared[row] > shared[parent_rows == len(refit)].sum(0))
        candidates = [topic for topic in np.flatnonzero(fits).tolist() if topic in old.parents]
        return max(candidates, key=old.levels().__getitem__, default=None)

    above = [
        old_parent(row) if parent is None else len(old) + parent for row, parent in zip(rows, parents, strict=True)
    ]
    topic_word = np.vstack([padded(old.topic_word, len(vocabulary)), refit.topic_word[rows]])
    forest = extended(old, topic_word, vocabulary, above, padded(old.weights, len(topic_word)))
    leaves, takes = np.flatnonzero(is_new[rows]), np.ones(len(sources.nodes), bool)
    return forest, sources.with_part(found.nodes[rows[leaves]], len(old) + leaves, len(vocabulary), takes)


def admit_words(
    forest: TopicForest, old: TopicForest, old_documents: int, blocks: Iterable[tuple[Any, np.ndarray]]
) -> None:
    """Give the topics their shares of all documents, and the old ones their shares of the new words, in place.

    `blocks` has the counts and weights of new documents that are not empty.
    """
    known, mass = len(old.vocabulary), old_documents * forest.weights
    seen = np.zeros((len(old), len(forest.vocabulary) - known))
    for counts, weights in blocks:
        shares = sparse.diags_array(1 / counts.sum(1).clip(min=1)) @ counts[:, known:]
        # Squared, so that a word goes to its documents' main topics and not to every one that they touch.
        seen += (shares.T @ (weights**2 / (weights**2).sum(1, keepdims=True))[:, : len(old)]).T
        mass += weights.sum(0)
    rows = forest.topic_word[: len(old)]
    rows[:, known:] = seen / (mass[: len(old), None] + seen.sum(1, keepdims=True) + 1e-12)
    rows[:, :known] *= 1 - rows[:, known:].sum(1, keepdims=True)
    forest.weights = mass / mass.sum()
