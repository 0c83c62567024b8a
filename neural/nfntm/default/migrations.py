"""The default model of formats 1 and 2. It weighs documents as it did, until a resume hands its forest to today's."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import torch
from scipy import sparse
from torch import Tensor
from torch.nn.functional import normalize

from itree.errors import InputError
from itree.store.files import Arrays, from_json_array
from nfntm.batch import PROBABILITY_FLOOR, Batch, shares
from nfntm.default.inference import draw_weights, in_blocks
from nfntm.default.network import word_ratios
from nfntm.default.settings import DefaultSettings
from nfntm.devices import CPU, seeded, torch_defaults

_SHORT_DOCUMENT = 10  # distinct words


def is_earlier_model(arrays: Arrays) -> bool:
    return "network.decoder.topics" in arrays


class EarlierInference:
    """A document has weights π, of which each node passes some to its ancestors. What stays at each node is θ."""

    def __init__(self, settings: DefaultSettings, arrays: Arrays) -> None:
        self._constants: dict[str, Any] = settings.earlier_model or {}
        self._stored = stored = {
            name.removeprefix("network."): torch.tensor(array, dtype=torch.float64)
            for name, array in arrays.items()
            if name.startswith("network.")
        }
        self._parents, self._has_sticks = arrays["network.attention.parents"], "posterior.log_prior" in stored
        self.has_forest = from_json_array(arrays["schedule"])["phase"] >= (3 if self._has_sticks else 2)
        topics = (stored["decoder.words"] @ stored["decoder.topics"].T).softmax(0)
        self._lineage, self._words = self._passing_up(), stored["view.weights"].reciprocal() @ topics
        self._topical, self._background = topics @ self._lineage.T, self._constants["background"]
        self._emitted = self._topical.lerp(stored["decoder.background"].softmax(0), self._background)

    def _passing_up(self) -> Tensor:
        own = torch.eye(len(self._parents), dtype=torch.float64)
        once = own[self._parents]
        if not self._has_sticks:
            return 0.7 * own + 0.3 * (once / 2 + (once @ once + once @ once @ once) / 4)
        low, high = self._constants["passed_shares"]
        up = (low + (high - low) * self._stored["attention.passing"].sigmoid())[:, None] * once * (1 - own)
        return shares((own + up + up @ up + up @ up @ up) * (1 - up.sum(1)))

    def _shapes(self, counts: Any, embeddings: np.ndarray | None) -> Iterator[Tensor]:
        """Of each document's Dirichlet over π. Format 1 has only π itself."""
        stored = self._stored
        for block, embedded in in_blocks(counts, embeddings, len(stored.get("embedded.mean", ()))):
            values = block.data * stored["view.weights"].numpy()[block.indices]
            weighted = sparse.csr_array((values, block.indices, block.indptr), block.shape)
            batch, emitted = Batch(weighted, CPU, torch.float64), self._emitted
            damped = batch.counts.log1p()
            damped /= batch.times(damped**2, damped.new_ones(block.shape[1], 1))[batch.rows, 0].sqrt()
            hidden = batch.times(damped, stored["encoder.weight"]) + stored["encoder.bias"]
            short = batch.starts.diff() <= _SHORT_DOCUMENT
            if embedded is not None:  # an embedding is a further word, which only its document has
                units = normalize(torch.tensor(embedded).double(), dim=1)
                x = normalize((units - stored["embedded.mean"]) @ stored["embedded.components"], dim=1)
                x *= units.any(1, keepdim=True)
                hidden += x @ stored["embedded.encoder.weight"].T
                scores = self._constants["embedding_concentration"] * x @ normalize(stored["embedded.centres"], dim=1).T
                emitted = torch.cat([emitted, (scores - scores.amax(1, keepdim=True)).exp()])
                own = sparse.diags_array((stored["embedded.length"] * x.any(1)).numpy())
                batch = Batch(sparse.hstack([weighted, own], format="csr"), CPU, torch.float64)
            guess = (hidden.tanh() @ stored["posterior.head.weight"].T + stored["posterior.head.bias"]).softmax(1)
            if self._has_sticks:
                yield self._refined(batch, emitted + PROBABILITY_FLOOR, guess, short)
            else:
                yield self._first_refined(batch, guess + 1e-9)

    def _refined(self, batch: Batch, emitted: Tensor, guess: Tensor, short: Tensor) -> Tensor:
        """Steps of π ∝ a + n(π). Those of a short document are collapsed."""
        prior = self._stored["posterior.alpha"] * self._stored["posterior.log_prior"].softmax(0) + 1e-4
        pi, steps, entries = guess, self._constants["inference_refinements"], short[batch.rows]
        for _ in range(steps):
            counts = pi * batch.times(word_ratios(batch, pi, emitted), emitted)
            pi = shares(counts + prior)
        rows, x, psi = batch.rows[entries], batch.counts[entries, None], emitted[batch.words[entries]]
        alone = (guess + 1e-20).log().index_add_(0, rows, x * psi.log()).softmax(1)
        r = shares((alone + 1e-20)[rows] * psi)
        for _ in range(steps):
            shapes = prior.repeat(len(guess), 1).index_add_(0, rows, x * r)
            r.lerp_(shares((shapes[rows] - x * r).clamp(min=1e-6) * psi), 0.75)
        return counts.masked_fill_(short[:, None], 0).index_add_(0, rows, x * r) + prior

    def _first_refined(self, batch: Batch, guess: Tensor) -> Tensor:
        pi = guess
        for _ in range(3):
            slope = batch.times(word_ratios(batch, pi, self._emitted), self._topical)
            pi = shares((1 - self._background) * pi * slope + 0.05 * guess.shape[1] * guess)
        return pi

    def _theta(self, pi: Tensor, nodes: np.ndarray) -> np.ndarray:
        return shares(pi @ self._lineage * self._words if self._has_sticks else pi).numpy()[:, nodes]

    @torch_defaults()
    def __call__(self, counts: Any, nodes: np.ndarray, embeddings: np.ndarray | None = None) -> np.ndarray:
        return np.concatenate([self._theta(shapes, nodes) for shapes in self._shapes(counts, embeddings)])

    @torch_defaults()
    def draws(self, counts: Any, nodes: np.ndarray, embeddings: Any, count: int, seed: int) -> np.ndarray:
        if not self._has_sticks:
            raise InputError("this run has no posterior to draw from; resume it for more epochs, or train anew")
        with seeded(seed, 0, CPU):
            blocks = self._shapes(counts, embeddings)
            return np.concatenate([[self._theta(draw_weights(c), nodes) for _ in range(count)] for c in blocks], 1)

    def leaves_and_parents(self, counts: Any, embeddings: np.ndarray | None) -> tuple[np.ndarray, list[int | None]]:
        """Each document's heaviest leaf, and each node's parent. Leaves hang straight on their roots."""
        nodes, roots = np.arange(len(self._parents)), self._parents
        for _ in nodes:
            roots = self._parents[roots]
        leaves = np.setdiff1d(nodes, self._parents[self._parents != nodes])
        used, leaf = np.unique(self(counts, leaves, embeddings).argmax(1), return_inverse=True)
        return leaf, parents_of(roots[leaves[used]])


def parents_of(group: np.ndarray) -> list[int | None]:
    """From each leaf's group. A group of several gets a new node above it."""
    families = np.flatnonzero(np.bincount(group) > 1).tolist()
    node = {family: len(group) + at for at, family in enumerate(families)}
    return [*(node.get(each) for each in group.tolist()), *[None] * len(families)]
