"""A network in training: its optimiser, and an epoch."""

import copy
import math
from collections.abc import Iterable
from typing import Any

import numpy as np
import torch
from torch.nn.parallel import DistributedDataParallel

from itree.errors import InputError
from itree.store.checkpoints import TraceRow
from itree.store.files import Arrays
from nfntm import distributed
from nfntm.devices import flushing_denormals, seed_torch, seeded
from nfntm.optimizers import optimizer_arrays, restore_optimizer
from nfntm.paper.losses import paper_terms
from nfntm.paper.network import Network, Share
from nfntm.paper.schedule import Annealing
from nfntm.paper.settings import PaperSettings
from nfntm.paper.start import network_arrays, restore_network


class Trainer:
    def __init__(self, network: Network, schedule: Annealing, counts: Any, seed: int, device: torch.device) -> None:
        """No document of `counts` is empty. A follower under torchrun has None."""
        self.network, self.schedule, self.counts = network.to(device), schedule, counts
        self.settings: PaperSettings = schedule.settings
        self.seed, self.device, self.terms = seed, device, paper_terms(self.settings)
        self.optimizer = self._new_optimizer()

    def _new_optimizer(self) -> torch.optim.Adam:
        for name, parameter in self.network.named_parameters():
            parameter.requires_grad_(not name.startswith(tuple(self.settings.frozen)))
        decay = (0.9, self.settings.second_moment_decay)
        return torch.optim.Adam(self.network.parameters(), self.settings.learning_rate, decay, fused=True)

    def step(self, done: int) -> TraceRow:
        """Train for an epoch. If it diverges, go back to where it started, so that the last good state is saved."""
        good = copy.deepcopy((self.network.state_dict(), self.optimizer.state_dict()))
        try:
            return self._epoch(done)
        except InputError:
            self.network.load_state_dict(good[0])
            self.optimizer.load_state_dict(good[1])
            raise

    def _epoch(self, done: int) -> TraceRow:
        with seeded(self.seed, done + 1, self.device) as rng, flushing_denormals():
            means, mass = self.train_batches(done, self._own_shares(done, rng))
            if not all(weight.isfinite().all() for weight in self.network.parameters()):
                raise self._diverged("a weight", done)
            with torch.no_grad():
                return {"loss": sum(means.values()), **means, **self.schedule.finish_epoch(done, self.network, mass)}

    def _own_shares(self, done: int, rng: np.random.Generator) -> Iterable[Share]:
        """This process's share of each of the epoch's batches. Under torchrun, the others are sent theirs."""
        documents, processes = self.counts.shape[0], distributed.place()[1]
        count = math.ceil(documents / self.settings.batch_size)
        if documents // count < processes:
            raise InputError(f"a batch has fewer documents than the {processes} processes; raise --batch-size")
        # Batches are of even size, as a last one of a few documents would take a step of noise.
        batches = np.array_split(rng.permutation(documents), count)

        def shares(rank: int) -> Iterable[Share]:
            return (Share(self.counts[rows[rank::processes]], len(rows) / processes) for rows in batches)

        if processes > 1:
            state = self.settings, self.seed, self.arrays(), done
            distributed.scatter([(_follow, *state, list(shares(rank))) for rank in range(1, processes)])
        return shares(0)

    def train_batches(self, done: int, shares: Iterable[Share]) -> tuple[dict[str, float], np.ndarray]:
        """Returns each term's mean, and θ summed over documents up to a factor."""
        controls, (rank, processes), documents = self.schedule.controls(done), distributed.place(), 0.0
        totals = torch.zeros(len(self.terms), dtype=torch.float64, device=self.device)
        mass = torch.zeros(len(self.network.decoder.topics), device=self.device)
        if rank:
            seed_torch(torch.initial_seed() + rank, self.device)
        network = DistributedDataParallel(self.network) if processes > 1 else self.network
        for share in shares:
            forward = network(share, controls)
            losses = torch.stack([term(forward, controls) for term in self.terms.values()])
            self.optimizer.zero_grad()
            losses.sum().backward()
            losses = losses.detach()
            distributed.average(losses)
            self._check(losses, done)
            self.optimizer.step()
            totals += losses * share.mean_documents
            documents += share.mean_documents
            mass += forward.theta.detach().sum(0)
        distributed.average(mass)
        return dict(zip(self.terms, (totals / documents).tolist(), strict=True)), mass.cpu().numpy()

    def _check(self, losses: torch.Tensor, done: int) -> None:
        for name, finite in zip(self.terms, losses.isfinite().tolist(), strict=True):
            if not finite:
                raise self._diverged(f"the {name} loss", done)

    def _diverged(self, what: str, done: int) -> InputError:
        return InputError(
            f"{what} is not finite in epoch {done + 1}, so training stops at the epoch before; "
            f"train again with a --learning-rate below {self.settings.learning_rate:g}, or check for huge counts"
        )

    def arrays(self) -> dict[str, np.ndarray]:
        return network_arrays(self.network, self.schedule) | optimizer_arrays(self.optimizer)


def _follow(
    device: torch.device, settings: PaperSettings, seed: int, arrays: Arrays, done: int, shares: list[Share]
) -> None:
    trainer = Trainer(*restore_network(settings, arrays), None, seed, device)
    restore_optimizer(trainer.optimizer, arrays)
    with seeded(seed, done + 1, device), flushing_denormals():
        trainer.train_batches(done, shares)
