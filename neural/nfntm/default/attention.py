"""Self-attention among the leaves, as the posterior of the tree.

Each leaf attends to one earlier leaf with one head, or to none. Head t says that the two share their path for t + 1
steps, and none makes it a new root. Attending only to earlier leaves rules out cycles, and excludes no tree.
"""

import math

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import normalize

from nfntm.default.settings import DefaultSettings

_SHARPNESS, _RELUCTANCE = 36.0, 5.0  # of the first scores: how they rise with likeness, and how far they lie below none
_WIDTH_PENALTY = 3.0  # nats, for the square of a node's children past the limit


class Attention(nn.Module):
    def __init__(self, settings: DefaultSettings, sticks: int, dimensions: int) -> None:
        super().__init__()
        self.settings = settings
        self.queries = nn.Parameter(torch.zeros(settings.heights, sticks, dimensions))
        self.biases = nn.Parameter(torch.zeros(settings.heights, sticks, 1))
        self.spread_logit = nn.Parameter(torch.ones(()))
        if settings.structure == "random":
            self.queries.requires_grad_(False).normal_(std=_RELUCTANCE)
            self.biases.requires_grad_(False)

    def _correlations(self) -> Tensor:
        """Of two leaves' vectors, by the steps that they share, from 0."""
        return 1 - (1 - self.settings.height_step) ** torch.arange(len(self.queries) + 1).to(self.queries)

    def forward(self, vectors: Tensor) -> Tensor:
        """The logits of each leaf's choices: none, and then each head's leaves.

        A query is the leaf's own direction, scaled to the head's correlation, and a part that is learned.
        """
        keys, leaves, shared = normalize(vectors.detach(), dim=1), len(vectors), self._correlations()[1:, None, None]
        scores = self.queries[:, :leaves] @ keys.T + self.biases[:, :leaves] - _RELUCTANCE
        if self.settings.structure != "random":
            scores = scores + _SHARPNESS * shared * (keys @ keys.T - shared / 2)
        is_later = torch.ones_like(keys @ keys.T, dtype=torch.bool).triu()
        return torch.cat([keys.new_zeros(leaves, 1), scores.masked_fill(is_later, -1e4).transpose(0, 1).flatten(1)], 1)

    def spread(self) -> Tensor:
        """B."""
        least, most = self.settings.spread_range
        return least + (most - least) * self.spread_logit.sigmoid()

    def tree_terms(self, choices: Tensor, width: int) -> tuple[Tensor, Tensor, Tensor]:
        """For (relaxed) one-hot choices: their tree's log prior, the log number of choices that give it, and the
        covariance that it gives the leaves.

        At each height, a leaf *founds* a node unless it follows another there.
        """
        leaves, gamma = len(choices), self.settings.gamma
        own = torch.eye(leaves, device=choices.device)
        follows = choices[:, 1:].unflatten(1, (-1, leaves)).transpose(0, 1).flip(0).cumsum(0).flip(0)
        reaches = torch.linalg.solve_triangular(own - follows, own.expand_as(follows), upper=False, unitriangular=True)
        founds = (1 - follows.sum(2)).clamp(min=0)
        members = reaches * founds[:, None]

        sizes = reaches.sum(1)
        together = math.log(gamma) + math.lgamma(gamma) + sizes.lgamma() - (sizes + gamma).lgamma()
        below = torch.cat([founds[1:], founds.new_ones(1, leaves)])[: len(founds)]
        children = torch.cat([founds[:1].sum(1), (below[:, None] @ members).flatten()])
        excess = (children - (width - 1)).clamp(min=0).square().sum()
        together_at = members @ members.mT
        shared = (self._correlations().diff()[:, None, None] * together_at).sum(0)
        covariance = self.settings.top_variance + self.spread() * (shared * (1 - own) + own)
        # Any earlier leaf of the node that a leaf joins would have led it there.
        guides = (together_at.tril(-1).sum(2) / (1 - founds + 1e-6)).clamp(min=1)
        log_ways = (choices[:, 1:].unflatten(1, (-1, leaves)).sum(2).T * guides.log()).sum()
        return (founds * together).sum() - _WIDTH_PENALTY * excess, log_ways, covariance


def likeliest_tree(chances: np.ndarray, width: int) -> np.ndarray:
    """Each leaf in turn joins the node that it attends to most, of those with room. Returns the nodes' parents.

    Node 0 is the top, and then come the leaves. A parent may have one child.
    """
    leaves = len(chances)
    by_head = chances[:, 1:].reshape(leaves, -1, leaves)
    heights = by_head.shape[1]
    parent, paths = [0] * (leaves + 1), np.zeros((leaves, heights + 1), int)
    for leaf in range(leaves):
        mass = np.bincount(paths[:leaf, 1:].T.ravel(), by_head[leaf, :, :leaf].ravel(), len(parent))
        mass[0], mass[1 : leaves + 1] = chances[leaf, 0], -2
        children = np.bincount(np.r_[parent[1 : leaf + 1], parent[leaves + 1 :]].astype(int), minlength=len(parent))
        if node := int(np.where(children < width, mass, -1).argmax()):
            other, height = np.argwhere(paths == node)[0]
            paths[leaf, : height + 1] = paths[other, : height + 1]
        for below in range(1 + (height if node else 0), heights + 1):
            paths[leaf, below] = len(parent)
            parent.append(int(paths[leaf, below - 1]))
        parent[leaf + 1] = int(paths[leaf, -1])
    return np.array(parent)
