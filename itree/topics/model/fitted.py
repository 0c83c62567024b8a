"""A fitted model, whichever engine fitted it: its tree and words, and the weights that they give documents."""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple, Self

import numpy as np
from scipy.special import softmax

from itree._mixtures import posterior_shapes
from itree.labels import members
from itree.store.files import Arrays
from itree.store.ranges import HUGE, TINY, Range, check_ranges, check_rules
from itree.topics.engine import NO_CATEGORY, Found, TrainingCounts
from itree.topics.forest.topic_forest import TopicForest, arrange
from itree.topics.model.categories import leaf_categories
from itree.topics.model.places import PlaceMap
from itree.topics.model.sample import Sample
from itree.topics.model.settings import ModelSettings
from itree.topics.model.subjects import NO_SUBJECTS

_BLOCK = 2000
# From counts and any embeddings, to each document's probability of each leaf.
Placer = Callable[[Any, np.ndarray | None], np.ndarray]


def named_arrays(prefix: str, record: Any) -> Arrays:
    return {f"{prefix}.{name}": np.asarray(array) for name, array in record._asdict().items()}


def stored_record(prefix: str, kind: Any, arrays: Arrays) -> Any:
    return kind(*(arrays[f"{prefix}.{name}"] for name in kind._fields))


def tree_over(parent: np.ndarray, leaves: np.ndarray) -> np.ndarray:
    """The parents in the tree of these leaves alone. Node 0 is the top, and the leaves follow it in their order.

    A parent with one child is left out, and so is one that has all the leaves.
    """
    below, number = np.zeros(len(parent), int), np.zeros(len(parent), int)
    for node in leaves:
        while node:
            below[node], node = below[node] + 1, parent[node]
    largest_child = np.zeros_like(below)
    np.maximum.at(largest_child, parent[below > 0], below[below > 0])
    nodes = np.r_[0, leaves, np.flatnonzero((largest_child > 0) & (largest_child < below) & (below < len(leaves)))]
    number[nodes] = np.arange(len(nodes))
    above = np.r_[0, parent[nodes[1:]]]
    while (is_gone := (above > 0) & (number[above] == 0)).any():
        above[is_gone] = parent[above[is_gone]]
    return number[above]


def word_paths(parent: np.ndarray, leaves: int, inherited: float, background: float) -> np.ndarray:
    """ω: the share of each leaf's words that each node gives. The top gives the background's."""
    paths = np.zeros((leaves, len(parent)), np.float32)
    for leaf, node in enumerate(range(1, leaves + 1)):
        left = 1 - background
        while parent[node]:
            paths[leaf, node], left, node = left * (1 - inherited), left * inherited, parent[node]
        paths[leaf, [node, 0]] = left, background
    return paths


class Topics(NamedTuple):
    """Nodes are numbered as `tree_over` does."""

    parent: np.ndarray
    paths: np.ndarray
    phi: np.ndarray  # by word and node
    shares: np.ndarray  # β, of each leaf
    observed: np.ndarray  # each leaf's category
    prior_words: np.ndarray  # a; b for each of a document's words; and the most b

    @classmethod
    def without_words(
        cls, parent: np.ndarray, sizes: np.ndarray, observed: np.ndarray, settings: ModelSettings
    ) -> Self:
        paths = word_paths(parent, len(sizes), settings.inherited, settings.background)
        priors = np.array([settings.own_words, settings.other_share, settings.alpha])
        return cls(parent, paths, np.zeros((0, len(parent)), np.float32), sizes / sizes.sum(), observed, priors)

    @classmethod
    def stored(cls, arrays: Arrays) -> "Topics":
        topics = stored_record("topics", cls, arrays)
        leaves, nodes = topics.paths.shape
        ranges = {
            "parent": Range((nodes,), 0, nodes - 1),
            "paths": Range((leaves, nodes), 0.0, 1.0),
            "phi": Range((None, nodes), TINY, 1.0),
            "shares": Range((leaves,), TINY, 1.0),
            "observed": Range((leaves,), NO_CATEGORY, 2**31),
            "prior_words": Range((3,), TINY, HUGE),
        }
        check_ranges(topics._asdict(), ranges)
        check_rules(0 < leaves < nodes, topics.paths[:, 1:].diagonal().all())
        return topics

    def prior(self, main: np.ndarray, lengths: np.ndarray) -> np.ndarray:
        """The shapes of the Dirichlet over each document's nodes: Σ_k (a q_k + b β_k) ω_k."""
        own, each, most = self.prior_words
        leaves = own * main + np.minimum(each * lengths, most)[:, None] * self.shares
        return leaves.astype(np.float32) @ self.paths + 1e-12

    def at_leaves(self, theta: np.ndarray) -> np.ndarray:
        """A parent's weight counts for the leaves below it, in proportion to their own. Rows sum to 1."""
        own, is_above = theta[:, 1 : len(self.shares) + 1].astype(float) + 1e-30, (self.paths > 0).astype(float)
        weights = own * ((theta / (own @ is_above)) @ is_above.T)
        return weights / weights.sum(1, keepdims=True)


class Centres(NamedTuple):
    """The posterior predictive of a place at each leaf, less the pull of its parent."""

    slopes: np.ndarray
    offsets: np.ndarray

    @classmethod
    def of(cls, places: np.ndarray, leaf: np.ndarray, settings: ModelSettings, precision: float) -> Self:
        sizes = np.bincount(leaf)
        means = members(leaf) @ places / (sizes + settings.effective_dimensions / precision)[:, None]
        return cls(precision * means.T, np.log(sizes) - precision * (means**2).sum(1) / 2)

    def chances(self, places: np.ndarray) -> np.ndarray:
        return softmax(places @ self.slopes + self.offsets, axis=1)

    def chances_of(self, place_map: PlaceMap, counts: Any, embeddings: np.ndarray | None) -> np.ndarray:
        return self.chances(place_map(counts, embeddings))


class ForestInference:
    """Weights depend on no seed and on no other document."""

    def __init__(self, topics: Topics, placer: Placer) -> None:
        self.topics, self.placer = topics._replace(phi=np.ascontiguousarray(topics.phi, np.float32)), placer

    @classmethod
    def by_centres(cls, arrays: Arrays) -> Self:
        place_map, centres = stored_record("map", PlaceMap, arrays), stored_record("centres", Centres, arrays)
        return cls(Topics.stored(arrays), partial(centres.chances_of, place_map))

    def _shapes(self, counts: Any, main: np.ndarray) -> np.ndarray:
        return posterior_shapes(counts, self.topics.phi, self.topics.prior(main, counts.sum(1)))

    def _of_nodes(self, theta: np.ndarray, nodes: np.ndarray) -> np.ndarray:
        """A parent has words, and no weight of its own."""
        weights = self.topics.at_leaves(theta)
        return np.pad(weights, [(0, 0), (1, len(self.topics.parent) - weights.shape[1] - 1)])[:, nodes]

    def __call__(self, counts: Any, nodes: np.ndarray, embeddings: np.ndarray | None = None) -> np.ndarray:
        blocks = []
        for start in range(0, counts.shape[0], _BLOCK):
            rows = slice(start, start + _BLOCK)
            main = self.placer(counts[rows], None if embeddings is None else embeddings[rows])
            blocks.append(self._of_nodes(self._shapes(counts[rows], main), nodes))
        return np.concatenate(blocks)

    def draws(self, counts: Any, nodes: np.ndarray, embeddings: Any, count: int, seed: int) -> np.ndarray:
        """(draws, documents, nodes). Each draws a document's leaf, and then θ given it."""
        rng, main = np.random.default_rng(seed), self.placer(counts, embeddings).astype(float)
        leaves = rng.multinomial(1, main / main.sum(1, keepdims=True), (count, len(main)))
        return np.array([self._of_nodes(rng.standard_gamma(self._shapes(counts, each)), nodes) for each in leaves])


def forest_result(inference: ForestInference, data: TrainingCounts, settings: ModelSettings) -> Found:
    """The forest, with the sample's mean weights as its shares."""
    topics, placed = inference.topics, data.placed
    sample, every = Sample.of(data, placed.rows), np.arange(len(topics.parent))
    weights = inference(sample.counts, every, sample.embeddings)
    nodes, parents = arrange([None, *topics.parent[1:].tolist()], weights.mean(0), every[1:])
    forest = TopicForest(
        topics.phi.T[nodes],
        data.vocabulary,
        parents,
        weights=weights.mean(0)[nodes],
        background=topics.phi[:, 0],
        inherited=settings.inherited,
    )
    metrics = {"warnings": [] if placed.places.any() else [NO_SUBJECTS]}
    if not data.seeds and data.observed is None:
        return Found(forest, nodes, metrics)
    main = members(weights.argmax(1), len(every))[1 : len(topics.shares) + 1]
    means = main @ placed.places[: len(placed.rows)] / main.sum(1).clip(min=1)[:, None]
    categories = np.full(len(every), NO_CATEGORY)
    categories[1 : len(means) + 1] = leaf_categories(placed, means, main.sum(1), topics.observed)
    return Found(forest, nodes, metrics, categories=categories[nodes])
