"""Extends a forest to new documents, without the old ones.

New words join the old topics, by the documents that they occur in. The search that starts a run is made over the new
documents and a sample of the old together, so its leaves have the old ones' grain. Those that are new join the forest.
"""

from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse
from sklearn.preprocessing import normalize

from itree.data.tokenizer import Vocabulary
from itree.topics.engine import TopicResult
from itree.topics.forest import TopicForest, extended
from itree.topics.start.directions import find_directions
from itree.topics.start.sample import Sample
from itree.topics.start.search import find_leaves, find_parents, members, renumbered
from itree.topics.start.settings import Size, StartSettings
from itree.topics.weighing import Sources

NOT_NEW = -1
_POOR_FIT = 0.75  # the median misfit of a new leaf's documents
_MOST_OLD = 0.2  # of a new leaf's documents
_LEAST_DOCUMENTS = 5


class Subjects(NamedTuple):
    leaf: np.ndarray  # of each new document, or NOT_NEW
    families: np.ndarray  # a number for each of those leaves, which siblings share
    old_parents: dict[int, int]  # the topic that a family goes under, if there is one


def padded(rows: np.ndarray, words: int) -> np.ndarray:
    return np.pad(rows, [(0, 0)] * (rows.ndim - 1) + [(0, words - rows.shape[-1])])


def find_subjects(
    settings: StartSettings, both: Sample, old_topics: np.ndarray, misfit: np.ndarray, forest: TopicForest, size: Size
) -> Subjects:
    """`both` has the old documents, whose main topics are given, and then the new, whose misfits are."""
    directions, known = find_directions(settings, both, [], seed=0), len(old_topics)
    found = find_leaves(settings, both, directions, 0, size.most_leaves, size.leaf_cost)
    leaf = np.full(len(misfit), NOT_NEW)
    for each in np.unique(found[known:]):
        own = found[known:] == each
        is_unlike = own.sum() >= (1 - _MOST_OLD) * (found == each).sum()
        if is_unlike and own.sum() >= _LEAST_DOCUMENTS and np.median(misfit[own]) >= _POOR_FIT:
            leaf[own] = leaf.max() + 1
    if (count := leaf.max() + 1) == 0 or size.levels == 1:
        return Subjects(leaf, np.arange(count), {})
    if not known:
        return Subjects(leaf, np.zeros(count, int), {})

    # The new leaves are grouped together with the old topics, as a run's first leaves are.
    rows = np.append(np.arange(known), known + np.flatnonzero(leaf != NOT_NEW))
    node = np.append(count + renumbered(old_topics), leaf[leaf != NOT_NEW])
    parents = find_parents(settings, directions[rows], node, 2)
    family = np.array([each if parent is None else parent for each, parent in enumerate(parents)])
    above = np.array([-1 if parent is None else parent for parent in forest.parents])[old_topics]
    old_parents = {}
    for each in np.unique(family[:count]).tolist():
        kin, sizes = np.unique(above[family[node[:known]] == each], return_counts=True)
        # They must be most of that parent, and most of the family. A stray old topic does not make a subject old.
        if (
            len(kin)
            and (parent := int(kin[sizes.argmax()])) >= 0
            and sizes.max() > max(sizes.sum(), (above == parent).sum()) / 2
        ):
            old_parents[each] = parent
    return Subjects(leaf, family[:count], old_parents)


def grafted(
    old: TopicForest,
    sources: Sources,
    vocabulary: Vocabulary,
    subjects: Subjects,
    found: TopicResult,
    weights: np.ndarray,
) -> tuple[TopicForest, Sources]:
    """The old topics, and then the new, which have no weight yet.

    `found` was trained on the new subjects' documents, and gave them `weights`. Each of its topics joins the leaf that
    holds most of it.
    """
    mass = members(subjects.leaf[subjects.leaf != NOT_NEW]) @ weights
    leaf_of, words = mass.argmax(0), mass.sum(0)[:, None] * found.forest.with_inherited_words()
    leaves = np.unique(leaf_of[mass.any(0)])
    rows, parents, row_of = list[np.ndarray](), list[int | None](), np.full(len(mass), -1)
    for family in np.unique(subjects.families[leaves]).tolist():
        own, parent = leaves[subjects.families[leaves] == family], subjects.old_parents.get(family)
        if parent is None and len(own) > 1:
            parent = len(old) + len(rows)
            rows.append(words[np.isin(leaf_of, own)].sum(0))
            parents.append(None)
        for leaf in own:
            row_of[leaf] = len(old) + len(rows)
            rows.append(words[leaf_of == leaf].sum(0))
            parents.append(parent)
    topic_word = np.vstack([padded(old.topic_word, len(vocabulary)), normalize(np.array(rows), "l1")])
    forest = extended(old, topic_word, vocabulary, parents, padded(old.weights, len(topic_word)))
    return forest, sources.with_part(found.nodes, row_of[leaf_of], len(vocabulary))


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
