"""The nodes' words, given the tree and each document's leaf.

Given φ, documents are independent, and each has its own random stream. So threads and shards change nothing.
"""

from concurrent.futures import ThreadPoolExecutor
from functools import reduce
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from itree.topics.model.fitted import Topics
from itree.training.shards import LocalShard, RemoteShards
from itree_samplers.kernels.tallies import count_pairs
from itree_samplers.kernels.words import redraw_tokens
from itree_samplers.placement import Placement
from itree_samplers.topics.tokens import Tokens, word_distributions

_LEAST_TOKENS = 50_000  # that are worth a thread
_LEAST_PHI = 1e-20  # keeps single precision clear of denormal numbers


class Conditional(NamedTuple):
    """What the kernel needs of the topics."""

    phi: np.ndarray
    own: np.ndarray
    other: np.ndarray
    unused: np.ndarray
    other_share: float
    most_other: float


def redraw(
    piece: tuple[Tokens, np.ndarray], nodes: np.ndarray, given: Conditional, seed: int, threads: int
) -> tuple[np.ndarray, np.ndarray]:
    """The tokens' new nodes, and their counts by word and node. `piece` also has each document's leaf."""
    (tokens, main), nodes, threads = piece, nodes.copy(), min(threads, 1 + len(nodes) // _LEAST_TOKENS)

    def count(span: tuple[int, int]) -> np.ndarray:
        redraw_tokens(tokens, main, nodes, *span, given, seed, counts := np.zeros(given.phi.shape, np.int32))
        return counts

    with ThreadPoolExecutor(threads) as pool:
        return nodes, reduce(np.add, (pool.map if threads > 1 else map)(count, pairwise(tokens.divide(threads))))


class WordSampler:
    def __init__(
        self, tokens: Tokens, main: np.ndarray, topics: Topics, eta: float, placement: Placement = Placement()
    ) -> None:
        """Each token starts at its document's leaf."""
        self._topics, self._eta, self._threads = topics, eta, placement.threads
        main = main.astype(np.uint16)
        pieces = [
            (each, main[each.first_document :][: len(each.start) - 1])
            for each in tokens.pieces(placement.shards if placement.cluster else 1)
        ]
        cluster = placement.cluster
        self._shards = RemoteShards(cluster, redraw, pieces) if cluster else LocalShard(redraw, pieces[0])
        self._shards.put([np.repeat(own + 1, np.diff(each.start)) for each, own in pieces])
        by_leaf = count_pairs(
            tokens.word, np.repeat(main, np.diff(tokens.start)), tokens.vocabulary_size, len(topics.paths)
        )
        self.counts = by_leaf.astype(np.float32) @ topics.paths

    def sweep(self, rng: np.random.Generator, burning_in: bool = False) -> None:
        """φ_j ~ Dirichlet(η + n_j), and then each token. The burn-in takes φ's mean, which frees words sooner."""
        shapes, topics = np.add(self.counts, self._eta, dtype=np.float32), self._topics
        phi = shapes if burning_in else rng.standard_gamma(shapes, dtype=np.float32) + _LEAST_PHI
        phi = np.ascontiguousarray(phi / phi.sum(0))
        own, each, most = topics.prior_words.tolist()
        other = topics.shares.astype(np.float32) @ topics.paths
        given = Conditional(phi, own * topics.paths, other, phi @ other, each, most)
        self.counts = np.sum(self._shards.step(given, int(rng.integers(2**63)), self._threads), 0)

    def token_nodes(self) -> np.ndarray:
        return np.concatenate(self._shards.get())

    def burn_in(self, sweeps: int, rng: np.random.Generator) -> None:
        for _ in range(sweeps):
            self.sweep(rng, burning_in=True)

    def mean_words(self, sweeps: int, rng: np.random.Generator) -> np.ndarray:
        """The posterior mean of φ over so many sweeps."""
        total = np.zeros(self.counts.shape)
        for _ in range(sweeps):
            self.sweep(rng)
            total += self.counts
        return word_distributions(total / sweeps, self._eta).astype(np.float32)
