"""Extends a forest to new documents, without the old ones.

New words join the old topics, by the documents that they occur in. A second model is trained on the documents that
the forest fits badly, and those of its topics that are new become new trees.
"""

from collections.abc import Iterable
from typing import Any

import numpy as np
from scipy import sparse

from itree.data.tokenizer import Vocabulary
from itree.topics.engine import TopicResult
from itree.topics.forest import TopicForest, arrange
from itree.topics.misfit import BAD_FIT
from itree.topics.weighing import Sources

POOR_FIT = 0.75  # the misfit above which a new model is trained on a document
_LEAST_DOCUMENTS = 5
_LIKE_AN_OLD_TOPIC = 0.5  # a cosine


def padded(rows: np.ndarray, words: int) -> np.ndarray:
    return np.pad(rows, [(0, 0)] * (rows.ndim - 1) + [(0, words - rows.shape[-1])])


def new_topics(old: TopicForest, found: TopicForest, weights: np.ndarray, misfit: np.ndarray) -> np.ndarray:
    """The rows of `found` that are new, given its weights of the documents that it was trained on, and their misfit.

    A subtree is new if most of its weight is in documents that fit badly; a tree needs several of those. A leaf that
    is like an old topic is not new, and a parent needs a new child.
    """
    lineage = found.lineage()
    below, bad = weights @ lineage, misfit >= BAD_FIT
    ours, theirs = (
        rows / np.linalg.norm(rows, axis=1)[:, None]
        for rows in (found.topic_word, padded(old.topic_word, len(found.vocabulary)))
    )
    in_tree = lineage[:, [parent is None for parent in found.parents]]
    is_new_tree = ((bad @ weights @ in_tree) >= _LEAST_DOCUMENTS) @ in_tree.T
    leaves = (lineage.sum(0) == 1) & (bad @ below > 0.5 * below.sum(0)) & is_new_tree
    return np.flatnonzero(lineage[leaves & ((ours @ theirs.T).max(1) < _LIKE_AN_OLD_TOPIC)].any(0))


def grafted(
    old: TopicForest, sources: Sources, vocabulary: Vocabulary, found: TopicResult | None, new: np.ndarray
) -> tuple[TopicForest, Sources]:
    """The old topics over this longer vocabulary, and then the `new` rows of `found`, which have no weight yet."""
    words = len(vocabulary)
    topic_word, parents = padded(old.topic_word, words), old.parents
    if found is not None and len(new):
        new, above = arrange(found.forest.parents, found.forest.weights, new)
        topic_word = np.vstack([topic_word, found.forest.topic_word[new]])
        parents = parents + [None if parent is None else len(old) + parent for parent in above]
        added = (
            found.nodes[new],
            len(old) + np.arange(len(new)),
            np.full(len(new), len(sources.part_words)),
            [words],
        )
        sources = Sources(*map(np.append, sources, added))
    count = len(parents) - len(old)
    background = None if old.background is None else padded(old.background, words)
    forest = TopicForest(
        topic_word,
        vocabulary,
        parents,
        weights=padded(old.weights, len(parents)),
        background=background,
        inherited=old.inherited,
    )
    forest.ids, forest.names = [*old.ids, *range(old.next_id, old.next_id + count)], old.names + [None] * count
    forest.next_id = old.next_id + count
    if old.support is not None and old.edge_support is not None:
        forest.support, forest.edge_support = (
            padded(old.support, len(parents)),
            padded(old.edge_support, len(parents)),
        )
    return forest, sources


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
