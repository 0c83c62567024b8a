"""Which documents start in which of a codebook's categories."""

from typing import Any, NamedTuple

import numpy as np
from scipy import sparse
from scipy.special import softmax
from sklearn.preprocessing import normalize
from threadpoolctl import threadpool_limits

from itree.topics.engine import Seeds
from itree.topics.start.directions import centred, first_directions, inverse_document_frequency, neighbour_graph, tf_idf
from itree.topics.start.sample import Sample
from itree.topics.start.search import members
from itree.topics.start.settings import StartSettings

_ROUNDS = 6
_LEAST_KEPT = 0.3  # of a free leaf's documents; one that loses more was about the categories' subjects


class _Places(NamedTuple):
    """Of the documents, and then the examples. They are not smoothed, as that would blur fine categories."""

    vectors: np.ndarray
    words: Any  # tf-idf


@threadpool_limits.wrap(1)
def assign_categories(
    settings: StartSettings, seeds: Seeds, sample: Sample, leaf: np.ndarray, root: np.ndarray, seed: int
) -> np.ndarray:
    """Each document's category, or after those its free leaf.

    A category first claims the leaves that are about it. It then competes with the other leaves for the documents.
    """
    places, documents, categories = _place(settings, seeds, sample, seed), len(leaf), len(seeds.parents)
    vectors, examples = np.split(places.vectors, [documents])
    neighbours = min(settings.category_neighbours, documents // 8)
    graph = neighbour_graph(vectors, neighbours, settings.mutual_weight) if neighbours else sparse.eye_array(documents)
    hits = (sample.counts @ seeds.words.T).toarray()

    likeness = _likeness_to_examples(settings, seeds, graph @ vectors, examples, _tightness(vectors, leaf))
    is_present = hits.any(0) | (likeness.max(0) >= settings.least_likeness_found)
    best = (likeness * is_present).max(1)
    # The more of the corpus a codebook covers, the likelier it is meant to cover the rest, so the less is asked.
    coverage = _coverage(seeds, vectors, examples, likeness * is_present, root)
    least = settings.claiming_likeness * (1 - coverage**settings.coverage_power) + 1e-9
    is_claimed = np.maximum(_means(leaf, best), _means(root, best)[_firsts(leaf, root)]) > least
    is_claimed |= _means(leaf, hits > 0).max(1) >= settings.claiming_share
    is_claimed[_means(leaf, likeness).argmax(0)[is_present & (_example_counts(seeds) == 1)]] = True
    is_open = np.append(is_present, ~is_claimed)

    # Examples stay in their categories, and so does a part of each document that has seed words.
    by_seeds, by_examples = np.sqrt(hits), members(seeds.example_categories, categories).T.toarray()
    anchors = np.vstack([by_seeds, settings.example_weight * by_examples]).astype(np.float32)
    anchors = np.pad(anchors, [(0, 0), (0, len(is_claimed))])
    terms = np.pad(settings.seed_weight * _seed_evidence(seeds, sample.counts, hits), [(0, 0), (0, len(is_claimed))])
    shares = np.pad(members(leaf).T.toarray(), [(0, 0), (categories, 0)])
    for _ in range(_ROUNDS):
        weights = anchors + np.pad(shares, [(0, len(examples)), (0, 0)])
        scores = _cosines(settings, places, weights)[:documents] + terms
        shares = softmax(np.where(is_open, settings.category_sharpness * scores, -np.inf), axis=1).astype(np.float32)
        shares = (1 - settings.neighbours_vote) * shares + settings.neighbours_vote * (graph @ shares)
    chosen = shares.argmax(1)
    sizes = np.bincount(chosen, minlength=len(is_open))[categories:]
    is_open[categories:] &= sizes >= _LEAST_KEPT * np.bincount(leaf)
    return np.where(is_open[chosen], chosen, np.where(is_open, scores, -np.inf).argmax(1))


def _place(settings: StartSettings, seeds: Seeds, sample: Sample, seed: int) -> _Places:
    counts, embeddings = sample.followed_by(Sample(seeds.example_counts, seeds.example_embeddings))
    words = tf_idf(counts, inverse_document_frequency(sample.counts))
    if embeddings is None:
        return _Places(first_directions(settings, words, [], np.random.default_rng([seed, 0])), words)
    return _Places(centred(embeddings).astype(np.float32), words)


def _cosines(settings: StartSettings, places: _Places, weights: np.ndarray) -> np.ndarray:
    """With the mean that each column of `weights` gives."""
    by_vectors, by_words = (each @ normalize(each.T @ weights, axis=0) for each in places)
    return by_vectors + settings.category_word_weight * by_words


def _means(groups: np.ndarray, values: np.ndarray) -> np.ndarray:
    return normalize(members(groups), "l1") @ values


def _firsts(leaf: np.ndarray, values: np.ndarray) -> np.ndarray:
    return values[np.unique(leaf, return_index=True)[1]]


def _example_counts(seeds: Seeds) -> np.ndarray:
    return np.bincount(seeds.example_categories, minlength=len(seeds.parents))


def _tightness(vectors: np.ndarray, leaf: np.ndarray) -> float:
    """The mean cosine of two documents of a leaf."""
    return float(np.average((_means(leaf, vectors) ** 2).sum(1), weights=np.bincount(leaf)))


def _likeness_to_examples(
    settings: StartSettings, seeds: Seeds, vectors: np.ndarray, examples: np.ndarray, usual: float
) -> np.ndarray:
    """A document's mean cosine with a category's examples, over theirs with each other. A further example has about 1.

    The `usual` cosine in a leaf counts as one more pair. A single example is measured by its nearest document instead.
    """
    sums, sizes = members(seeds.example_categories, len(seeds.parents)) @ examples, _example_counts(seeds)
    cosines = vectors @ sums.T / sizes.clip(min=1)
    within = ((sums**2).sum(1) - sizes + 2 * usual) / (sizes * (sizes - 1) + 2)
    nearest = cosines.max(0).clip(min=settings.least_cosine_found)
    return cosines / np.where(sizes == 1, nearest, within.clip(min=usual / 4 + 1e-9))


def _coverage(seeds: Seeds, vectors: np.ndarray, examples: np.ndarray, likeness: np.ndarray, root: np.ndarray) -> float:
    """The share of the documents that the examples stand for.

    Such a document is as near to its nearest example as an example is to another, so it is the nearer half the time.
    Where each category has one example, they are taken to stand for the trees that they lie in.
    """
    has_others = _example_counts(seeds)[seeds.example_categories] > 1
    if not has_others.any():
        return float(np.isin(root, root[likeness.argmax(0)[likeness.any(0)]]).mean())
    rows = np.flatnonzero(has_others)
    among = examples[rows] @ examples.T
    among[np.arange(len(rows)), rows] = -1
    nearer = np.searchsorted(np.sort(among.max(1)), (vectors @ examples.T).max(1)) / len(rows)
    return min(2 * float(nearer.mean()), 1)


def _seed_evidence(seeds: Seeds, counts: Any, hits: np.ndarray) -> np.ndarray:
    """Each document's log likelihood ratio: seed words at their rate in the documents that have any, or in all."""
    lengths, total = counts.sum(1), hits.sum(0) + 1e-9
    inside, overall = total / (lengths @ (hits > 0) + 1), total / (lengths.sum() + 1)
    ratios = hits * np.log(inside / overall) + (lengths[:, None] - hits) * np.log((1 - inside) / (1 - overall))
    return ratios * hits.any(0)
