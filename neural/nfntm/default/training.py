"""Variational EM for the default model, and the encoder that learns its posterior."""

import math
from typing import NamedTuple, Self

import numpy as np
import torch
from torch import Tensor
from torch.distributions import Beta, Dirichlet, kl_divergence
from torch.nn.functional import normalize, one_hot, pad

from itree.errors import InputError
from itree.store.checkpoints import TraceRow
from itree.store.files import Arrays
from itree.topics.engine import Seeds
from itree.topics.start.directions import inverse_document_frequency
from itree.topics.start.forest import Start
from itree.topics.start.sample import Sample
from nfntm.batch import shares
from nfntm.default.network import Network, expected_log_weights, word_ratios
from nfntm.optimizers import optimizer_arrays, restore_optimizer

_LEAST_BATCHES = 8  # an epoch; a small corpus has smaller batches
_BLOCK = 2000


class Guide(NamedTuple):
    """What a codebook adds to the priors."""

    documents: np.ndarray  # the category that each starts in
    leaves: np.ndarray  # the category of each
    words: np.ndarray  # (nodes, words): the counts of the seed words and examples

    @classmethod
    def of(cls, start: Start, seeds: Seeds, seed_count: int) -> Self:
        return cls(start.categories[start.leaf], start.categories, start.given_words(seeds, seed_count).toarray())


class Trainer:
    def __init__(
        self, network: Network, sample: Sample, directions: np.ndarray, seed: int, guide: Guide | None = None
    ) -> None:
        self.network, self.settings, self.sample, self.seed = network, network.settings, sample, seed
        self.directions = torch.as_tensor(directions, device=network.bias.device)
        self.centres = self.directions.new_zeros(network.leaves, directions.shape[1])  # μ
        self.optimizer = torch.optim.Adam(network.parameters(), self.settings.learning_rate, fused=True)
        self.guide = guide

    def _word_prior(self) -> Tensor | float:
        if self.guide is None:
            return self.settings.eta
        given = torch.tensor(self.guide.words).to(self.directions) * self.network.word_weights
        return self.settings.eta + pad(given, (0, 0, 0, 1))

    @torch.no_grad()
    def start_from(self, leaf: np.ndarray) -> None:
        """Set every part as if each document were all about this leaf. The encoder starts as the nearest centre."""
        network, counts, embeddings = self.network, *self.sample
        network.idf[:] = torch.from_numpy(inverse_document_frequency(counts))
        frequencies, emphasis = (
            torch.from_numpy(counts.sum(0) + 1).to(network.idf),
            network.idf**self.settings.idf_power,
        )
        network.word_weights[:] = self.settings.word_scale * emphasis * frequencies.sum() / (emphasis @ frequencies)
        if embeddings is not None:
            network.mean_embedding[:] = normalize(torch.from_numpy(embeddings), dim=1).mean(0)
        documents = network.read(*self.sample)
        main = one_hot(torch.from_numpy(leaf), network.leaves).to(self.directions)
        self._fit_paths(main)
        own_words = documents.counts.transposed_times(documents.counts.counts, main)
        network.topics[:] = shares(network.word_sources().sign() @ own_words.T + self._word_prior()).T
        scale = self.settings.encoder_scale
        network.by_word[:] = scale * normalize(documents.counts.transposed_times(documents.tf_idf, main), dim=0)
        network.by_embedding[:] = scale * normalize(documents.embeddings.T @ main, dim=0)

    def step(self, done: int) -> TraceRow:
        with torch.no_grad():
            main, paths = self._main_leaves()
            self._fit_paths(main)
            reconstruction, weights_kl = self._fit_words(main)
        terms = {"reconstruction": reconstruction, "kl": weights_kl + paths["kl"], "direction": paths["direction"]}
        gap = self._train_encoder(main, np.random.default_rng([self.seed, 2, done]))
        return {"loss": sum(terms.values()), **terms, "amortisation": gap, "topics": len(self.network.parents)}

    def _main_leaves(self) -> tuple[Tensor, dict[str, float]]:
        """q(z = k) ∝ exp(E log β_k + κ μ_k·y), and its terms of the loss, a document.

        With a codebook, a document's prior is lower for the leaves outside its category.
        """
        sticks, fits = self.network.sticks, self.settings.kappa * self.directions @ self.centres.T
        taken, left = expected_log_weights(sticks.T).T
        log_prior = pad(taken, (0, 1)) + pad(left.cumsum(0), (1, 0))
        if self.guide is not None:
            is_other = torch.from_numpy(self.guide.documents[:, None] != self.guide.leaves).to(fits)
            log_prior = log_prior - self.settings.category_cost * is_other
        log_main = (fits + log_prior).log_softmax(1)
        main, prior = log_main.exp(), Beta(*sticks.new_tensor([1, self.settings.concentration]))
        kl = (main * (log_main - log_prior)).sum() + kl_divergence(
            Beta(sticks[0], sticks[1], validate_args=False), prior
        ).sum()
        return main, {"kl": kl.item() / len(main), "direction": -(main * fits).sum().item() / len(main)}

    def _fit_paths(self, main: Tensor) -> None:
        """μ_k ∝ Σ_d q_dk y_d, and v_k ~ Beta(1 + N_k, γ + Σ_{j>k} N_j) for N_k = Σ_d q_dk."""
        sizes = main.sum(0)
        later = sizes.flip(0).cumsum(0).flip(0)[1:]
        self.network.sticks[:] = torch.stack([1 + sizes[:-1], self.settings.concentration + later])
        self.centres = normalize(main.T @ self.directions, dim=1)

    def _fit_words(self, main: Tensor) -> tuple[float, float]:
        """φ_jw ∝ η + the expected count of word w from node j. Returns −E log p(words) and θ's KL, a document."""
        network, emitted = self.network, self.network.emitted()
        slopes, reconstruction, kl = torch.zeros_like(emitted), 0.0, 0.0
        for start in range(0, len(main), _BLOCK):
            rows = slice(start, start + _BLOCK)
            counts, prior = network.read(*self.sample.rows(rows)).counts, network.prior(main[rows])
            shapes = network.posterior(counts, prior, emitted)
            weights = expected_log_weights(shapes).exp()
            ratios = word_ratios(counts, weights, emitted)
            slopes += counts.transposed_times(ratios, weights)
            reconstruction += (counts.counts @ (ratios / counts.counts).log()).item()
            kl += (
                kl_divergence(*(Dirichlet(each.double(), validate_args=False) for each in (shapes, prior))).sum().item()
            )
        if not math.isfinite(reconstruction + kl):
            raise InputError("the loss is not finite; check for huge counts")
        expected = network.topics * (slopes @ network.word_sources().T)
        network.topics[:] = shares(expected.T + self._word_prior()).T
        return reconstruction / len(main), kl / len(main)

    def _train_encoder(self, main: Tensor, rng: np.random.Generator) -> float:
        """A pass of Adam on KL(q(z) ‖ encoder), so that a new document needs no neighbours. Returns its mean."""
        batches = min(max(math.ceil(len(main) / self.settings.batch_size), _LEAST_BATCHES), len(main))
        total = 0.0
        for rows in np.array_split(rng.permutation(len(main)), batches):
            guess = self.network(self.network.read(*self.sample.rows(rows)))
            loss = torch.nn.functional.kl_div(guess, main[rows], reduction="batchmean")
            self.optimizer.zero_grad()
            loss.backward()
            self.optimizer.step()
            total += loss.item() * len(rows)
        return total / len(main)

    def arrays(self) -> Arrays:
        tensors = {f"model.{name}": tensor for name, tensor in self.network.state_dict().items()}
        arrays = {name: tensor.cpu().numpy() for name, tensor in (tensors | {"centres": self.centres}).items()}
        if self.guide is not None:
            arrays |= {f"guide.{name}": array for name, array in self.guide._asdict().items()}
        return arrays | optimizer_arrays(self.optimizer)

    def restore(self, arrays: Arrays) -> None:
        self.centres[:] = torch.from_numpy(arrays["centres"].reshape(self.centres.shape))
        restore_optimizer(self.optimizer, arrays)
