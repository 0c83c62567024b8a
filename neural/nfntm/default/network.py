"""The default model's parameters, and a document's posterior under them."""

from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import normalize, pad

from itree.sticks import break_sticks
from itree.topics.start.directions import tf_idf
from nfntm.batch import PROBABILITY_FLOOR, Batch, counts_times, shares
from nfntm.default.settings import DefaultSettings


class Documents(NamedTuple):
    counts: Batch
    tf_idf: Tensor  # at the counts' entries
    embeddings: Tensor  # centred; with no columns if the model reads none


class Network(nn.Module):
    """Nodes are the leaves, and then their parents. Only the encoder has gradients; EM sets the rest."""

    parents: Tensor  # of each node; a root is its own
    idf: Tensor
    word_weights: Tensor  # what each word counts for
    mean_embedding: Tensor
    sticks: Tensor  # (2, leaves − 1): the shapes of their Beta posteriors
    topics: Tensor  # Φᵀ: each node's own words, and then the background's

    def __init__(self, settings: DefaultSettings, parents: Tensor, leaves: int, words: int, dimensions: int) -> None:
        super().__init__()
        self.settings, self.leaves = settings, leaves
        self.by_word, self.by_embedding = (nn.Parameter(torch.zeros(size, leaves)) for size in (words, dimensions))
        self.bias = nn.Parameter(torch.zeros(leaves))
        self.register_buffer("parents", parents)
        self.register_buffer("idf", torch.ones(words))
        self.register_buffer("word_weights", torch.ones(words))
        self.register_buffer("mean_embedding", torch.zeros(dimensions))
        self.register_buffer("sticks", torch.ones(2, leaves - 1))
        self.register_buffer("topics", torch.zeros(words, len(parents) + 1))

    def read(self, counts: Any, embeddings: np.ndarray | None) -> Documents:
        device, dtype = self.bias.device, self.bias.dtype
        values = torch.as_tensor(tf_idf(counts, self.idf.cpu().numpy()).data, device=device, dtype=dtype)
        if embeddings is None:
            embeddings = np.zeros((counts.shape[0], len(self.mean_embedding)))
        units = normalize(torch.tensor(embeddings, device=device, dtype=dtype), dim=1)
        centred = normalize(units - self.mean_embedding, dim=1) * units.any(1, keepdim=True)
        batch = Batch(counts, device, dtype)
        batch.counts = batch.counts * self.word_weights[batch.words]
        return Documents(batch, values, centred)

    def forward(self, documents: Documents) -> Tensor:
        """The encoder: log q(z) for each document's main leaf z, from that document alone."""
        by_words = counts_times(documents.counts, documents.tf_idf, self.by_word)
        return (by_words + documents.embeddings @ self.by_embedding + self.bias).log_softmax(1)

    def corpus_weights(self) -> Tensor:
        """β: the sticks' mean."""
        return break_sticks(self.sticks[0] / self.sticks.sum(0)) if self.leaves > 1 else self.bias.new_ones(1)

    def word_sources(self) -> Tensor:
        """(nodes + 1, leaves): the share of each leaf's words that each node gives, and then the background."""
        nodes, background = torch.eye(len(self.parents)).to(self.topics), self.settings.background
        path = nodes[:, : self.leaves].lerp(nodes[:, self.parents[: self.leaves]], self.settings.inherited)
        return pad((1 - background) * path, (0, 0, 0, 1), value=background)

    def emitted(self) -> Tensor:
        """Ψᵀ: each leaf's words, with its parent's and the background's."""
        return self.topics @ self.word_sources()

    def prior(self, main: Tensor) -> Tensor:
        """a = λ q(z) + αβ: the shapes of the Dirichlet over each document's leaves."""
        return self.settings.main_words * main + self.settings.other_words * self.corpus_weights()

    def posterior(self, counts: Batch, prior: Tensor, emitted: Tensor) -> Tensor:
        """Steps of c = a + n, where n_k = Σ_w x_w r_wk and r_wk ∝ ψ_kw exp E log θ_k, for θ ~ Dirichlet(c).

        exp E log θ_k is about c_k − ½, so a further topic must explain enough words to be used at all.
        """
        weights = shares(prior + counts.times(counts.counts, emitted.new_ones(len(emitted), 1)) / self.leaves / 2)
        for _ in range(self.settings.weighing_steps):
            shapes = prior + weights * counts.times(word_ratios(counts, weights, emitted), emitted)
            weights = expected_log_weights(shapes).exp()
        return shapes


def expected_log_weights(shapes: Tensor) -> Tensor:
    return shapes.digamma() - shapes.sum(-1, keepdim=True).digamma()


def word_ratios(counts: Batch, weights: Tensor, emitted: Tensor) -> Tensor:
    """x_w / Σ_k θ_k ψ_kw, at each count."""
    return counts.counts / (counts.sample_product(weights, emitted) + PROBABILITY_FLOOR)
