"""A trained default model, applied to documents."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.distributions import Gamma
from torch.nn.functional import one_hot, pad

from itree.data.embeddings import check_dimensions
from itree.sticks import break_sticks
from nfntm.batch import shares
from nfntm.default.network import Documents, Network
from nfntm.devices import seeded, torch_defaults

_BLOCK = 1024


def draw_weights(shapes: Tensor) -> Tensor:
    """θ from v_k ~ Beta(c_k, Σ_{j>k} c_j). For g ~ Gamma(c), the g_k / Σ_{j≥k} g_j are such, and independent."""
    if shapes.shape[1] == 1:
        return torch.ones_like(shapes)
    gammas = Gamma(shapes, 1.0, validate_args=False).sample()
    return break_sticks((gammas / gammas.flip(1).cumsum(1).flip(1))[:, :-1])


def in_blocks(counts: Any, embeddings: np.ndarray | None, dimensions: int) -> Iterator[tuple[Any, np.ndarray | None]]:
    if embeddings is not None:
        check_dimensions(embeddings, dimensions)
    for start in range(0, counts.shape[0], _BLOCK):
        rows = slice(start, start + _BLOCK)
        yield counts[rows], None if embeddings is None else embeddings[rows]


class Inference:
    """Works in double precision, so that batch, order and device change nothing that is reported."""

    def __init__(self, network: Network) -> None:
        self.network = network.double().requires_grad_(False)
        self._emitted = self.network.emitted()

    def _read(self, counts: Any, embeddings: np.ndarray | None) -> Iterator[Documents]:
        return (self.network.read(*each) for each in in_blocks(counts, embeddings, len(self.network.mean_embedding)))

    def _shapes(self, documents: Documents, main: Tensor) -> Tensor:
        return self.network.posterior(documents.counts, self.network.prior(main), self._emitted)

    def _of_nodes(self, weights: Tensor, nodes: np.ndarray) -> np.ndarray:
        """A parent has words, and no weight of its own."""
        return pad(weights, (0, len(self.network.parents) - self.network.leaves)).cpu().numpy()[:, nodes]

    @torch_defaults()
    def __call__(self, counts: Any, nodes: np.ndarray, embeddings: np.ndarray | None = None) -> np.ndarray:
        """The posterior mean of θ."""
        means = (shares(self._shapes(each, self.network(each).exp())) for each in self._read(counts, embeddings))
        return np.concatenate([self._of_nodes(mean, nodes) for mean in means])

    @torch_defaults()
    def draws(self, counts: Any, nodes: np.ndarray, embeddings: Any, count: int, seed: int) -> np.ndarray:
        """(draws, documents, nodes). Each draws a main leaf, and then θ given it."""
        blocks = []
        with seeded(seed, 0, self._emitted.device):
            for documents in self._read(counts, embeddings):
                leaves = self.network(documents).exp().multinomial(count, replacement=True)
                mains = (one_hot(leaf, self.network.leaves).double() for leaf in leaves.T)
                blocks.append([self._of_nodes(draw_weights(self._shapes(documents, main)), nodes) for main in mains])
        return np.concatenate(blocks, 1)
