"""Documents' weights under one sample's topics. They are approximate, and depend on no seed or other document."""

from typing import Any, NamedTuple, Self

import numpy as np
from scipy.special import softmax
from sklearn.preprocessing import normalize

from itree.data.embeddings import check_dimensions
from itree.topics.start.directions import inverse_document_frequency, tf_idf
from itree.topics.start.sample import Sample
from itree_samplers.engine import check_fit
from itree_samplers.topics.nested.fold_in import nested_weights
from itree_samplers.topics.nested.nodes import Nodes, Priors, lineage
from itree_samplers.topics.settings import Settings
from itree_samplers.topics.tokens import kernel_rows


class Centres(NamedTuple):
    """Where each node's documents lie, by their tf-idf and by their embeddings. A node is a column."""

    idf: np.ndarray
    mean_embedding: np.ndarray
    by_word: np.ndarray
    by_embedding: np.ndarray
    log_sizes: np.ndarray

    @classmethod
    def of(cls, sample: Sample, weights: np.ndarray) -> Self:
        idf = inverse_document_frequency(sample.counts)
        mean = np.zeros(0) if sample.embeddings is None else normalize(sample.embeddings).mean(0)
        places = _places(*sample, idf, mean)
        sums = [each.T @ weights for each in places]
        by_word, by_embedding = ((each / (np.linalg.norm(each, axis=0) + 1e-12)).astype(np.float32) for each in sums)
        return cls(idf, mean, by_word, by_embedding, np.log(weights.sum(0) + 1e-6))

    def cosines(self, counts: Any, embeddings: np.ndarray | None) -> np.ndarray:
        """The mean of the two, or the one that there is, for each document and node."""
        words, embedded = _places(counts, embeddings, self.idf, self.mean_embedding)
        return (words @ self.by_word + embedded @ self.by_embedding) / (2 if embedded.size else 1)


def _places(counts: Any, embeddings: np.ndarray | None, idf: np.ndarray, mean: np.ndarray) -> tuple[Any, np.ndarray]:
    if embeddings is None or not len(mean):
        return tf_idf(counts, idf), np.zeros((counts.shape[0], len(mean)))
    check_dimensions(embeddings, len(mean))
    centred = (normalize(embeddings.astype(float)) - mean) * embeddings.any(1, keepdims=True)
    return tf_idf(counts, idf), normalize(centred)


class NestedInference(NamedTuple):
    phi: np.ndarray
    nodes: Nodes
    priors: Priors
    settings: Settings
    centres: Centres | None  # runs of formats 1 and 2 have none, and give parents weights of their own

    def __call__(self, counts: Any, nodes: np.ndarray, embeddings: np.ndarray | None = None) -> np.ndarray:
        """A document's expected tokens at each leaf, with pseudo-counts at the leaves whose centres are nearest."""
        check_fit(self.phi.shape == (counts.shape[1], len(self.nodes.parent)))
        tokens = nested_weights(*kernel_rows(counts), self.phi, self.nodes, self.priors)
        if self.centres is None:
            return tokens[:, nodes]
        below = lineage(self.nodes)
        used = np.union1d(nodes, 1 + np.flatnonzero(below[nodes, 1:].any(0)))  # with parents that are not shown
        below = below[np.ix_(used, used)]
        is_leaf, settings = below.sum(0) == 1, self.settings
        fits = settings.centre_sharpness * self.centres.cosines(counts, embeddings) + self.centres.log_sizes
        nearness = softmax(np.where(is_leaf, fits[:, used], -np.inf), axis=1)
        pseudo_count = np.maximum(settings.centre_share * counts.sum(1), settings.least_centre_words)
        # The mode of a Dirichlet under a sparse prior. Stray words would else give every topic a floor.
        weights = at_leaves(np.maximum(tokens[:, used] - 1, 0), pseudo_count[:, None] * nearness, below)
        return weights[:, np.searchsorted(used, nodes)]


def at_leaves(tokens: np.ndarray, pseudo_counts: np.ndarray, below: np.ndarray) -> np.ndarray:
    """A parent's tokens go to the leaves under it, in proportion to their own. `below` is the nodes' lineage."""
    own = (tokens + pseudo_counts + 1e-30) * (below.sum(0) == 1)
    above = (below & ~np.eye(len(below), dtype=bool)).astype(float)
    return own * (1 + (tokens / (own @ below)) @ above.T)
