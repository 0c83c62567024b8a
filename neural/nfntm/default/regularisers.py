"""The default's loss terms on topics' top words. They start once the forest is linked."""

from collections.abc import Callable
from functools import cached_property
from typing import Any

import numpy as np
import torch
from torch import Tensor

from itree.data.cooccurrence import npmi, presence
from nfntm import distributed
from nfntm.default.settings import DefaultSettings
from nfntm.parts.batch import Batch
from nfntm.parts.controls import Controls
from nfntm.parts.network import Forward
from nfntm.recipe import Term

# NPMI is tabulated for the commonest words, on a sample of documents. Any other word scores 0.
_TABLE_WORDS, _TABLE_DOCUMENTS, _BLOCK = 5000, 20_000, 500


class Regularisers:
    """Each term is a mean over topics. q_k is topic k's distribution, cut to its top words and scaled to sum to 1."""

    def __init__(self, settings: DefaultSettings, counts: Any, device: torch.device) -> None:
        self._settings, self._counts, self._device = settings, counts, device
        self._latest: tuple[Batch, Tensor] | None = None

    def terms(self) -> dict[str, Term]:
        settings = self._settings
        weighted = {"overlap": (self.overlap, settings.overlap_weight)}
        weighted["generality"] = self.generality, settings.generality_weight
        if settings.npmi_terms:
            weighted |= {
                "npmi": (self.coherence, -settings.coherence_weight),
                "edge_npmi": (self.edge_coherence, -settings.edge_weight),
            }
        # Gradients are averaged over processes, of which only the leader has the counts.
        share = 0 if self._counts is None else distributed.place()[1]
        return {name: _ramped(term, share * weight) for name, (term, weight) in weighted.items()}

    def overlap(self, forward: Forward) -> Tensor:
        """Σ_{k≠l} q_k · q_l / Σ_k q_k · q_k. The divisor is a constant, or topics would sharpen to raise it."""
        q, words = self._top(forward)
        pooled = q.new_zeros(forward.batch.vocabulary_size).index_add(0, words.flatten(), q.flatten())
        own = q.square().sum()
        return (pooled.square().sum() - own) / own.detach()

    def generality(self, forward: Forward) -> Tensor:
        """max(0, margin + g_child − g_parent), where g is a topic's cosine with the corpus's word frequencies."""
        phi, (children, parents) = forward.mixture.topics, _edges(forward)
        cosine = self._corpus_direction @ phi / phi.square().sum(0).sqrt()
        return (self._settings.generality_margin + cosine[children] - cosine[parents]).relu().sum() / len(cosine)

    def coherence(self, forward: Forward) -> Tensor:
        """q_kᵀ N q_k, for the training documents' NPMI matrix N with a zero diagonal."""
        return self._mean_npmi(forward, slice(None), slice(None))

    def edge_coherence(self, forward: Forward) -> Tensor:
        """q_childᵀ N q_parent."""
        return self._mean_npmi(forward, *_edges(forward))

    def _mean_npmi(self, forward: Forward, first: Tensor | slice, second: Tensor | slice) -> Tensor:
        (q, words), (table, place) = self._top(forward), self._npmi
        scores = table.take(len(table) * place[words[first]][:, :, None] + place[words[second]][:, None, :])
        return torch.einsum("ki,kij,kj->", q[first], scores, q[second]) / len(q)

    def _top(self, forward: Forward) -> tuple[Tensor, Tensor]:
        """q and its words, which are found once a pass."""
        phi = forward.mixture.topics.T
        # Only the words are kept: a graph that outlived its pass would remember the number of topics.
        if self._latest is None or self._latest[0] is not forward.batch:
            self._latest = forward.batch, phi.detach().topk(min(self._settings.top_words, phi.shape[1])).indices
        values = phi.gather(1, words := self._latest[1])
        return values / values.sum(1, keepdim=True), words

    @cached_property
    def _corpus_direction(self) -> Tensor:
        frequencies = self._counts.sum(0, dtype=float)
        return torch.tensor(frequencies / np.linalg.norm(frequencies), device=self._device).float()

    @cached_property
    def _npmi(self) -> tuple[Tensor, Tensor]:
        """N, and each word's row in it."""
        present = presence(self._counts[:: 1 + self._counts.shape[0] // _TABLE_DOCUMENTS])
        words = np.argsort(-present.sum(0), kind="stable")[:_TABLE_WORDS]
        table, place = np.zeros((len(words) + 1,) * 2, np.float32), np.full(present.shape[1], len(words))
        place[words] = np.arange(len(words))
        for start in range(0, len(words), _BLOCK):
            table[:-1, :-1][start : start + _BLOCK] = npmi(present, words[start : start + _BLOCK], words, apart=0.0)
        np.fill_diagonal(table, 0)
        return torch.from_numpy(table).to(self._device), torch.from_numpy(place).to(self._device)


def _edges(forward: Forward) -> tuple[Tensor, Tensor]:
    """The topics that have a parent, and their parents."""
    parents = forward.mixture.adjacency.argmax(1)
    children = (parents != torch.arange(len(parents), device=parents.device)).nonzero()[:, 0]
    return children, parents[children]


def _ramped(term: Callable[[Forward], Tensor], weight: float) -> Term:
    def ramped(forward: Forward, controls: Controls) -> Tensor:
        scale = weight * controls.regularisation
        return scale * term(forward) if scale else forward.pi.new_zeros(())

    return ramped
