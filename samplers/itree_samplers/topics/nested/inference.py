"""Documents' weights under one sample's topics. They are approximate, and depend on no seed or other document."""

from typing import Any, NamedTuple

import numpy as np
from scipy.special import softmax

from itree.store.ranges import check_rules
from itree.topics.centres import Centres
from itree_samplers.kernels.fold_in import nested_weights
from itree_samplers.topics.nested.nodes import Nodes, Priors, lineage
from itree_samplers.topics.settings import Settings


class NestedInference(NamedTuple):
    phi: np.ndarray
    nodes: Nodes
    priors: Priors
    settings: Settings
    centres: Centres | None  # runs of formats 1 and 2 have none, and give parents weights of their own

    def __call__(self, counts: Any, nodes: np.ndarray, embeddings: np.ndarray | None = None) -> np.ndarray:
        """A document's expected tokens at each leaf, with pseudo-counts at the leaves whose centres are nearest."""
        check_rules(len(self.phi) == counts.shape[1])
        tokens = nested_weights(counts, self.phi, self.nodes, self.priors)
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
