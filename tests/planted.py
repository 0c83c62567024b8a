"""Corpora drawn from a known forest, and how much of it a learned one recovers."""

import numpy as np
from scipy import sparse

from itree import Corpus, TopicForest
from itree.data.corpus import as_counts, numbered

SKEWED_SHARES = np.array([0.4, 0.2, 0.15, 0.1, 0.07, 0.04, 0.025, 0.01, 0.005])


def plant(
    parents: list[int | None], documents: int, words: int, length: int, seed: int, paths: int = 2
) -> tuple[Corpus, TopicForest]:
    return plant_with_weights(parents, documents, words, length, seed, paths)[:2]


def plant_with_weights(
    parents: list[int | None], documents: int, words: int, length: int, seed: int, paths: int = 2
) -> tuple[Corpus, TopicForest, np.ndarray]:
    """Topics are sparse Dirichlet draws. A document mixes some `paths`, each a leaf and all its ancestors."""
    rng = np.random.default_rng(seed)
    truth = TopicForest(rng.dirichlet(np.full(words, 20 / words), len(parents)), numbered(words), parents)
    lineage = truth.lineage()
    leaves = [topic for topic in range(len(parents)) if topic not in parents]
    chosen = lineage[rng.choice(leaves, (documents, paths))] * rng.dirichlet(np.full(paths, 0.5), documents)[..., None]
    theta = chosen.sum(1) * rng.gamma(4, size=(documents, len(parents)))
    theta /= theta.sum(1, keepdims=True)
    counts = as_counts(sparse.csr_array(rng.multinomial(length, theta @ truth.topic_word)), "planted")
    return Corpus(numbered(documents), None, counts, truth.vocabulary), truth, theta


def plant_shares(documents: int, length: int, seed: int, words: int = 1000) -> tuple[Corpus, np.ndarray]:
    """Each document has one subject, by `SKEWED_SHARES`, and 30% common words. Also returns those subjects."""
    rng = np.random.default_rng(seed)
    subjects = np.repeat(np.arange(len(SKEWED_SHARES)), (SKEWED_SHARES * documents).round().astype(int))
    topics, common = rng.dirichlet(np.full(words, 30 / words), len(SKEWED_SHARES)), rng.dirichlet(np.ones(words))
    counts = as_counts(rng.multinomial(length, 0.7 * topics[subjects] + 0.3 * common), "planted")
    return Corpus(numbered(len(subjects)), None, counts, numbered(words)), subjects


def found_shares(weights: np.ndarray, subjects: np.ndarray) -> np.ndarray:
    """A topic counts for the subject whose documents give it most weight."""
    owners = (np.eye(len(SKEWED_SHARES))[subjects].T @ weights).argmax(0)
    return np.bincount(owners, weights.mean(0), len(SKEWED_SHARES))


def trees(roots: int, *branching: int) -> list[int | None]:
    """The parents of a regular forest."""
    parents: list[int | None] = [None] * roots
    level = range(roots)
    for children in branching:
        first = len(parents)
        parents += [parent for parent in level for _ in range(children)]
        level = range(first, len(parents))
    return parents


def _cosines(forest: TopicForest, truth: TopicForest) -> np.ndarray:
    """A row for each planted topic."""
    ours, theirs = (each.topic_word / np.linalg.norm(each.topic_word, axis=1)[:, None] for each in (forest, truth))
    return theirs[:, [truth.vocabulary.index(word) for word in forest.vocabulary]] @ ours.T


def weight_error(forest: TopicForest, weights: np.ndarray, truth: TopicForest, theta: np.ndarray) -> float:
    """The mean total variation from the true weights. A learned topic counts for the nearest planted one."""
    return float(np.abs(weights @ np.eye(len(truth))[_cosines(forest, truth).argmax(0)] - theta).sum(1).mean() / 2)


def recovered(forest: TopicForest, truth: TopicForest) -> tuple[float, float | None]:
    """The shares of planted topics and edges found. A topic is found if the nearest has a cosine over 0.8 with it."""
    cosine = _cosines(forest, truth)
    nearest = cosine.argmax(1)
    kept = [forest.parents[nearest[c]] == nearest[p] for c, p in enumerate(truth.parents) if p is not None]
    return float(np.mean(cosine.max(1) > 0.8)), float(np.mean(kept)) if kept else None


def clades(forest: TopicForest, weights: np.ndarray, truth: TopicForest, theta: np.ndarray) -> tuple[float, float]:
    """The shares of the planted subtrees that are found, and of those found that are planted, by their documents."""
    ours, theirs = (
        each.lineage()[np.where(each.lineage().sum(0) == 1, own, -1).argmax(1)].astype(float)
        for each, own in ((forest, weights), (truth, theta))
    )
    is_same = 2 * theirs.T @ ours > 0.9 * np.add.outer(theirs.sum(0), ours.sum(0))
    return float(is_same.any(1).mean()), float(is_same.any(0).mean())
