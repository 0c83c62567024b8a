"""A network in training: its optimiser, and an epoch."""

import copy
import math
from collections.abc import Iterable
from contextlib import suppress

import numpy as np
import torch
from torch.nn.parallel import DistributedDataParallel

from itree.errors import InputError
from itree.store.checkpoints import TraceRow
from nfntm import distributed
from nfntm.devices import flushing_denormals, seed_torch, seeded, torch_defaults
from nfntm.parts.network import Network
from nfntm.parts.observed import Observed
from nfntm.parts.views import Share
from nfntm.presets import recipe_for
from nfntm.recipe import EpochEnd, Schedule
from nfntm.settings import Settings
from nfntm.start import network_arrays, restore_network


class Trainer:
    def __init__(
        self,
        network: Network,
        schedule: Schedule,
        documents: Observed | None,
        settings: Settings,
        seed: int,
        device: torch.device,
    ) -> None:
        """A follower under torchrun has no `documents`."""
        self.network, self.schedule = network.to(device), schedule
        self.settings, self.seed, self.device = settings, seed, device
        if documents is not None:
            self._all, self._rows = documents, documents.occupied()
            self.sample = documents[documents.occupied(settings.epoch_documents)]
        self.terms = recipe_for(settings).terms(settings, None if documents is None else self.sample.counts, device)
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
                epoch = EpochEnd(done, means, mass, self.network, self.optimizer, self.sample, rng)
                return {"loss": sum(means.values()), **means, **self.schedule.finish_epoch(epoch)}

    def _own_shares(self, done: int, rng: np.random.Generator) -> Iterable[Share]:
        """This process's share of each of the epoch's batches. Under torchrun, the others are sent theirs."""
        sample = self.sample
        if len(self._rows) > len(sample) and not self.schedule.searching(done):
            sample = self._all[np.sort(rng.choice(self._rows, len(sample), replace=False))]
        documents, processes = self.schedule.documents(sample), distributed.place()[1]
        count = math.ceil(len(documents) / self.schedule.batch_size(len(documents)))
        if len(documents) // count < processes:
            raise InputError(f"a batch has fewer documents than the {processes} processes; raise --batch-size")
        # Batches are of even size, as a last one of a few documents would take a step of noise.
        batches = np.array_split(rng.permutation(len(documents)), count)
        shares = (self.network.view.shares(documents[rows], rng, processes) for rows in batches)
        if processes == 1:
            return (own for (own,) in shares)
        own, *others = zip(*shares, strict=True)
        distributed.scatter([(self.settings, self.seed, self.arrays(), done, theirs) for theirs in others])
        return own

    def train_batches(self, done: int, shares: Iterable[Share]) -> tuple[dict[str, float], np.ndarray]:
        """Returns each term's mean, and θ summed over documents up to a factor."""
        controls, (rank, processes), documents = self.schedule.controls(done), distributed.place(), 0.0
        self.optimizer.param_groups[0]["lr"] = self.settings.learning_rate * controls.learning_rate
        totals = torch.zeros(len(self.terms), dtype=torch.float64, device=self.device)
        mass = torch.zeros(len(self.network.decoder.topics), device=self.device)
        if rank:
            seed_torch(torch.initial_seed() + rank, self.device)
        # Attention's parameters are used in one phase only.
        network = DistributedDataParallel(self.network, find_unused_parameters=True) if processes > 1 else self.network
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
            mass += forward.theta.detach().sum(0)[: len(mass)]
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
        arrays = network_arrays(self.network, self.schedule)
        for index, moments in self.optimizer.state_dict()["state"].items():
            arrays |= {f"adam.{index}.{name}": tensor.cpu().numpy() for name, tensor in moments.items()}
        return arrays

    def restore_optimizer(self, arrays: dict[str, np.ndarray]) -> None:
        state: dict[int, dict[str, torch.Tensor]] = {}
        for key, array in arrays.items():
            if key.startswith("adam."):
                _, index, name = key.split(".")
                state.setdefault(int(index), {})[name] = torch.tensor(array)
        self.optimizer.load_state_dict({**self.optimizer.state_dict(), "state": state})


@torch_defaults()
def follow(device: torch.device) -> None:
    """Under torchrun, train on each share of an epoch that the leader sends."""
    while message := distributed.scatter():
        settings, seed, arrays, done, shares = message
        trainer = Trainer(*restore_network(settings, arrays), None, settings, seed, device)
        trainer.restore_optimizer(arrays)
        # The leader meets the same fault, and reports it.
        with seeded(seed, done + 1, device), flushing_denormals(), suppress(InputError):
            trainer.train_batches(done, shares)
