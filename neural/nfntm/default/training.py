"""Gradient steps on the bound, in three stages: the leaves; the tree too; and then the words, which move neither."""

import math
from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import gumbel_softmax

from itree.errors import InputError
from itree.labels import members
from itree.store.files import Arrays
from itree.topics.engine import NO_CATEGORY
from itree.topics.model.fitted import Topics, named_arrays, stored_record, tree_over
from itree.topics.model.subjects import are_subjects
from nfntm import distributed
from nfntm.default.attention import Attention, likeliest_tree
from nfntm.default.bound import Documents, place_terms, vector_terms, word_terms
from nfntm.default.leaves import Leaves
from nfntm.default.settings import DefaultSettings
from nfntm.devices import flushing_denormals, seeded
from nfntm.optimizers import optimizer_arrays, restore_optimizer

LEAVES, TREE, WORDS = range(3)
TERMS = ("places", "tree", "reconstruction")
_COOLING_SHARE = 0.7  # of the first stage
_TEMPERATURES = (0.6, 0.3)  # of the relaxed draws from the attention, first and last
_ENTROPY_WEIGHTS = (4.0, 0.2)  # of the attention, first and last; the bound's own is 1
_LEAST_OPEN = 0.02  # documents; Adam overshoots, so a stick that is merely short may come back


class Schedule(NamedTuple):
    """Fixed by the total that a run starts with. Steps added later train the words."""

    steps: int  # in all
    documents: int  # that the corpus counts for
    done: int = 0
    stage: int = LEAVES

    def span(self, stage: int, settings: DefaultSettings) -> tuple[int, int]:
        """The step at which a stage begins, and that at which it ends."""
        ends = 0, *(int(share * self.steps) for share in settings.stage_ends), self.steps
        return ends[stage], ends[stage + 1]


class Trainer:
    def __init__(
        self, settings: DefaultSettings, leaves: Leaves, schedule: Schedule, seed: int, device: torch.device
    ) -> None:
        self.settings, self.schedule, self.seed, self.device = settings, schedule, seed, device
        self.leaves, self.attention = leaves, Attention(settings, *leaves.vectors.shape)
        self.network = nn.ModuleDict({"leaves": leaves, "attention": self.attention}).to(device)
        self.order = np.zeros(0, int)  # of the open leaves, for the attention
        self.topics: Topics | None = None
        self.word_counts = torch.zeros(0, device=device)  # the decoder: q(φ_j) = Dirichlet(η + its column j)
        groups = [
            ([*leaves.hidden.parameters(), *leaves.output.parameters()], settings.encoder_rate),
            ([leaves.vectors], settings.vector_rate),
            ([leaves.fractions], settings.stick_rate),
            ([self.attention.queries, self.attention.biases], settings.attention_rate),
            ([self.attention.spread_logit], 2 * settings.attention_rate),
        ]
        self._rates = [settings.learning_rate * rate for _, rate in groups]
        self.optimizer = torch.optim.Adam([{"params": own} for own, _ in groups], betas=(0.9, 0.99), fused=True)

    def arrays(self) -> Arrays:
        arrays = {name: tensor.cpu().numpy().copy() for name, tensor in self.network.state_dict().items()}
        arrays |= {"order": self.order, "word_counts": self.word_counts.cpu().numpy()}
        if self.topics:
            arrays |= named_arrays("topics", self.topics._replace(phi=self._phi().cpu().numpy()))
        return arrays | named_arrays("schedule", self.schedule) | optimizer_arrays(self.optimizer)

    @classmethod
    def restored(cls, settings: DefaultSettings, arrays: Arrays, seed: int, device: torch.device) -> Self:
        schedule = Schedule(*map(int, stored_record("schedule", Schedule, arrays)))
        with seeded(seed, 0, device):
            trainer = cls(settings, stored_leaves(arrays), schedule, seed, device)
        load(trainer.attention, "attention", arrays)
        trainer.order, trainer.word_counts = arrays["order"], torch.tensor(arrays["word_counts"], device=device)
        trainer.topics = Topics.stored(arrays) if schedule.stage == WORDS else None
        restore_optimizer(trainer.optimizer, arrays)
        return trainer

    def _phi(self) -> Tensor:
        return (shapes := self.word_counts + self.settings.eta) / shapes.sum(0)

    @property
    def _width(self) -> int:
        return self.settings.width(len(self.leaves.categories))

    def train(self, window: Documents, batches: Sequence[np.ndarray]) -> np.ndarray:
        """A step for each batch of the window's rows. Returns each term's sum over the steps."""
        totals, (_, processes) = np.zeros(len(TERMS)), distributed.place()
        while len(batches):
            while self.schedule.stage < WORDS and not self._left_in_stage():
                self._next_stage(window)
            count = len(batches) if self.schedule.stage == WORDS else self._left_in_stage()
            now, batches = batches[:count], batches[count:]
            shares = [[window.rows(rows[rank::processes]) for rows in now] for rank in range(processes)]
            if processes > 1:
                state = self.settings, self.arrays(), self.seed
                distributed.scatter([(_follow, *state, own, len(now[0])) for own in shares[1:]])
            totals += self.take_steps(shares[0], len(now[0]))
        return totals

    def _left_in_stage(self) -> int:
        return self.schedule.span(self.schedule.stage, self.settings)[1] - self.schedule.done

    def take_steps(self, shares: Sequence[Documents], batch_size: int) -> np.ndarray:
        """On this process's share of each batch."""
        totals = torch.zeros(len(TERMS), device=self.device)
        scale = self.schedule.documents * distributed.place()[1] / batch_size
        with seeded(self.seed, 1 + self.schedule.done, self.device), flushing_denormals():
            for share in shares:
                totals += self._word_step(share, scale) if self.topics else self._step(share, scale)
                self.schedule = self.schedule._replace(done=self.schedule.done + 1)
        distributed.average(totals)
        if not totals.isfinite().all():
            raise InputError(
                f"the loss is not finite; train again with a --learning-rate below {self.settings.learning_rate:g}, "
                "or check for huge counts"
            )
        return -totals.cpu().numpy() / self.schedule.documents

    def _step(self, share: Documents, scale: float) -> Tensor:
        """Of Adam. The first stage lowers κ to the prior's, and the second cools the attention to one tree."""
        settings, leaves = self.settings, self.leaves
        stage, documents = self.schedule.stage, self.schedule.documents
        first, last = self.schedule.span(stage, settings)
        progress = (self.schedule.done + 1 - first) / (last - first)
        heat = max(1 - progress / _COOLING_SHARE, 0) if stage == LEAVES else 0
        leaves.precision.copy_(leaves.prior_precision * settings.first_heat**heat)

        # Pressure on the sticks clears out small leaves that no document would leave of itself.
        vectors, weights = leaves.vectors[leaves.is_open], leaves.weights()
        pressure = settings.pressure * (heat > 0 and not settings.leaves)
        weights = weights.detach().lerp(weights, float(pressure))
        precisions = documents * weights * leaves.precision / settings.effective_dimensions + 1e-9
        log_prior, covariance = vectors.new_zeros(()), self.attention.spread().detach()
        leaves.costs[leaves.is_open] = (1 - pressure) * leaves.precision / 2 / (precisions.detach() + 1 / covariance)
        if stage == TREE:
            vectors, precisions = vectors[self.order], precisions[self.order]
            log_chances = self.attention(vectors).log_softmax(1)
            temperature, entropy_weight = (a * (b / a) ** progress for a, b in (_TEMPERATURES, _ENTROPY_WEIGHTS))
            choices = gumbel_softmax(log_chances, temperature)
            log_prior, log_ways, covariance = self.attention.tree_terms(choices, self._width)
            log_prior = log_prior - entropy_weight * ((log_chances.exp() * log_chances).sum() + log_ways)
        terms = scale * place_terms(leaves, share), log_prior + vector_terms(vectors, precisions, covariance, settings)

        self.optimizer.zero_grad()
        (-terms[0] - terms[1]).backward()
        distributed.average(*(each.grad for each in self.network.parameters() if each.grad is not None))
        for group, rate in zip(self.optimizer.param_groups, self._rates, strict=True):
            group["lr"] = rate * (min(2 * (1.02 - progress), 1) if stage == TREE else 1)
        self.optimizer.step()
        if stage == LEAVES:
            self._close_short_sticks(heat)
        return torch.stack([*terms, torch.zeros_like(terms[0])]).detach()

    @torch.no_grad()
    def _close_short_sticks(self, heat: float) -> None:
        """With a number of `leaves`, the prior has ever fewer sticks, and at last so many."""
        leaves, wanted = self.leaves, self.settings.leaves
        sizes = self.schedule.documents * leaves.weights()
        sizes[: len(leaves.categories)] = math.inf
        kept = sizes >= sizes.max().clamp(max=_LEAST_OPEN)
        if wanted:
            count = max(round(wanted * (len(leaves.is_open) / wanted) ** heat), len(leaves.categories))
            kept[sizes.argsort(descending=True, stable=True)[count:]] = False
        if not kept.all():
            leaves.keep(kept)

    def _word_step(self, share: Documents, scale: float) -> Tensor:
        """Along the natural gradient of q(φ), which points to the batch's expected counts φ ∂/∂φ."""
        assert self.topics
        phi = self._phi().requires_grad_()
        prior = self.topics.prior(self.main_leaves(share), share.counts.sum(1))
        term = scale * word_terms(share.counts, prior, phi)
        expected = phi.detach() * torch.autograd.grad(term, phi)[0]
        distributed.average(expected)
        self.word_counts.lerp_(expected, self.settings.word_rate * min(max(distributed.place()[1] / scale, 0.1), 1))
        return torch.stack([torch.zeros_like(term), torch.zeros_like(term), term]).detach()

    @torch.no_grad()
    def main_leaves(self, documents: Documents) -> np.ndarray:
        return self.leaves(torch.as_tensor(documents.directions).to(self.leaves.vectors)).exp().cpu().numpy()

    @torch.no_grad()
    def _next_stage(self, window: Documents) -> None:
        """Only the leaves that are subjects go on. The attention takes them largest first."""
        leaves, observed = self.leaves, self.leaves.categories.cpu().numpy()
        is_own = np.diff(window.counts.indptr) > 0
        own = members(self.main_leaves(window).argmax(1)[is_own], int(leaves.is_open.sum()))
        sizes, is_observed = own.sum(1), np.arange(own.shape[0]) < len(observed)
        means = own @ window.places[is_own] / sizes.clip(min=1)[:, None]
        kept = are_subjects(means, sizes, is_observed, self.settings, leaves.precision.item())
        if self.schedule.stage == LEAVES:
            leaves.keep(kept | is_observed)
            self.order = np.argsort(-leaves.weights().cpu().numpy(), kind="stable")
        else:
            chances = self.attention(leaves.vectors[leaves.is_open][self.order]).softmax(1).cpu().numpy()
            parent = tree_over(likeliest_tree(chances, self._width), 1 + np.argsort(self.order)[kept])
            leaves.keep(kept)
            main = self.main_leaves(window)
            categories = np.r_[observed, np.full(len(kept) - len(observed), NO_CATEGORY)][kept]
            self.topics = Topics.without_words(parent, main.sum(0) + 1e-6, categories, self.settings)
            by_node = window.counts.T @ main @ self.topics.paths * self.schedule.documents / len(main)
            self.word_counts = torch.as_tensor(by_node).to(leaves.vectors).contiguous()
        self.schedule = self.schedule._replace(stage=self.schedule.stage + 1)


def _follow(
    device: torch.device, settings: DefaultSettings, arrays: Arrays, seed: int, shares: list[Documents], batch_size: int
) -> None:
    Trainer.restored(settings, arrays, seed, device).take_steps(shares, batch_size)


def load(module: nn.Module, prefix: str, arrays: Arrays) -> None:
    try:
        module.load_state_dict({name: torch.tensor(arrays[f"{prefix}.{name}"]) for name in module.state_dict()})
    except RuntimeError as error:
        raise ValueError(error) from None


def stored_leaves(arrays: Arrays) -> Leaves:
    (sticks, dimensions), hidden = arrays["leaves.vectors"].shape, len(arrays["leaves.hidden.bias"])
    with torch.random.fork_rng([]):
        leaves = Leaves(sticks, dimensions, hidden, len(arrays["leaves.categories"]))
    load(leaves, "leaves", arrays)
    return leaves
