"""The training documents that are held out to judge the number of topics, and the bound on them."""

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import pad

from itree.data.documents import distinct_documents
from nfntm.default.network import DefaultNetwork
from nfntm.default.settings import DefaultSettings
from nfntm.parts.batch import PROBABILITY_FLOOR
from nfntm.parts.mixture import Mixture, collapsed_shares, shares
from nfntm.parts.observed import Observed

_STEPS = 6
_BLOCK = 64  # documents at a time, which stay in the cache
_LEAST_SHARE = 0.003


def hold_out(settings: DefaultSettings, documents: Observed, seed: int) -> tuple[Observed, Observed]:
    """The documents to train on, and those that judge. Copies of a document stay on one side."""
    number = distinct_documents(counts := documents.counts)
    distinct = number.max() + 1
    wanted = min(int(settings.held_out_share * distinct), settings.most_held_out * counts.shape[0] // counts.nnz)
    if wanted < settings.least_held_out:
        return documents, documents[np.unique(number, return_index=True)[1]]
    held = np.random.default_rng(seed).permutation(distinct)[number] < wanted
    return documents[~held], documents[held]


class HeldOutBound:
    """A lower bound on Σ_d log p(x_d), and how a move would change it.

    The bound of training is loose for topics that overlap, and would merge them. This one is collapsed (Teh, Newman and
    Welling, 2007): word w is topic k's with probability r_wk, and given those choices the sticks have their exact Beta
    posterior. For a document of N words, it is

        Σ_wk x_w r_wk log(ψ_kw / r_wk) + Σ_k P_k log (a_k)_{n_k / P_k} − log (α)_N,

    with rising factorials, n_k = Σ_w x_w r_wk, and P_k = 1 − Π_w (1 − r_wk)^x_w, the chance that k is used at all.
    The middle term is Jensen's bound on E log (a_k)_n given that it is.
    """

    def __init__(self, network: DefaultNetwork, mixture: Mixture, documents: Observed) -> None:
        posterior, batch = network.posterior, network.whole(documents)
        self.prior, self._centres, self._plain = posterior.prior, mixture.centres, batch
        self.batch, self.emitted = mixture.observations(batch)
        self._r = self._responsibilities(network, posterior.counts(network.encode(batch), batch, mixture, 2))
        self._by_topic = self.emitted.T.contiguous()
        tallies = [self._tally(*self._column(k)) for k in range(len(self.prior))]
        self._words, self.counts, self._log_unused = (torch.stack(part, -1) for part in zip(*tallies, strict=True))
        self._choices = _log_choices(self.counts, self._log_unused, self.prior)
        self.mass = self.counts.sum(0) + self.prior

    def _responsibilities(self, network: DefaultNetwork, counts: Tensor) -> Tensor:
        """r, a row a topic."""
        batch, result = self.batch, self.emitted.new_empty(len(self.prior), len(self.batch.counts))
        weights = pad(network.view.weights, (0, batch.documents), value=1)
        for first in range(0, batch.documents, _BLOCK):
            last = min(first + _BLOCK, batch.documents)
            own = slice(int(batch.starts[first]), int(batch.starts[last]))
            rows, x, words = batch.rows[own] - first, batch.counts[own], batch.words[own]
            one, shapes = weights[words].minimum(x), counts[first:last] + self.prior
            result[:, own] = collapsed_shares(rows, x, one, self.emitted[words], shapes, self.prior, _STEPS).T
        return result

    def _column(self, k: int) -> tuple[Tensor, Tensor]:
        """r and ψ of one topic, at each of the batch's counts."""
        return self._r[k], self._by_topic[k].index_select(0, self.batch.words)

    def _tally(self, r: Tensor, psi: Tensor, entries: Tensor | slice = slice(None)) -> tuple[Tensor, Tensor, Tensor]:
        """The first term, and each document's n and log(1 − P), over these entries. Further axes are topics."""
        x, rows = self.batch.counts[entries].view(-1, *[1] * (r.ndim - 1)), self.batch.rows[entries]
        sums = r.new_zeros(self.batch.documents, *r.shape[1:])
        words = (x * r * (psi / (r + 1e-30)).log()).sum(0, dtype=torch.float64)
        return words, sums.index_add(0, rows, x * r), sums.index_add(0, rows, x * (-r.clamp(max=1 - 1e-6)).log1p())

    def value(self, scale: float = 1.0) -> float:
        """With α multiplied by `scale`."""
        prior, lengths = scale * self.prior, self.counts.sum(1).double()
        rising = (prior.sum().double() + lengths).lgamma() - prior.sum().double().lgamma()
        return float(self._words.sum() + _log_choices(self.counts, self._log_unused, prior).sum() - rising.sum())

    def merge_gain(self, i: int, j: int, share: float) -> float:
        """When the topic sψ_i + (1 − s)ψ_j takes the r and the a of both."""
        pair = [i, j]
        words, counts, log_unused = self._tally(self._r[i] + self._r[j], self._merged(i, j, share)[self.batch.words])
        merged = words + _log_choices(counts, log_unused, self.prior[pair].sum())
        return float(merged - self._words[pair].sum() - self._choices[pair].sum())

    def _merged(self, i: int, j: int, share: float) -> Tensor:
        """ψ of the merged topic. Its embeddings have one centre, between the two."""
        psi = self._by_topic[j].lerp(self._by_topic[i], share)
        if (centres := self._centres) is not None:
            centre, x = centres[j].lerp(centres[i], share), self._plain.directions
            scores = x @ centre * (centres[i].norm() / centre.norm()) - (x @ centres.T).amax(1)
            psi[-len(x) :] = scores.exp() + PROBABILITY_FLOOR
        return psi

    def rival(self, k: int) -> int:
        """The topic that shares most words with k, and so would take most of them over."""
        return int(
            (self._r @ (self.batch.counts * self._r[k])).index_fill(0, self.batch.rows.new_tensor(k), -1).argmax()
        )

    def deletion_gain(self, k: int) -> float:
        """When the other topics divide k's r and a in proportion to their own. Its smallest r are neglected."""
        entries = (self._column(k)[0] > _LEAST_SHARE).nonzero()[:, 0]
        others = torch.arange(len(self.prior), device=self.prior.device) != k
        psi = self.emitted[self.batch.words[entries]]
        joint = self._r[:, entries].T + 1e-20
        before, after = (self._tally(shares(r), psi, entries) for r in (joint, joint * others))
        words, counts, log_unused = (new - old for new, old in zip(after, before, strict=True))
        prior = self.prior[others] * self.prior.sum() / self.prior[others].sum()
        choices = _log_choices((self.counts + counts)[:, others], (self._log_unused + log_unused)[:, others], prior)
        return float(words.sum() + choices.sum() - self._choices.sum())


def _log_choices(counts: Tensor, log_unused: Tensor, prior: Tensor) -> Tensor:
    """Σ_d P log (a)_{n / P}, for each topic."""
    used = (-log_unused.expm1()).clamp(min=1e-12)
    return (used * ((prior + counts.clamp(min=0) / used).lgamma() - prior.lgamma())).sum(0, dtype=torch.float64)
