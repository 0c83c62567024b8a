"""One training run, as the loop in `itree.runs` drives it."""

import copy
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
import torch

from itree.data.vectors import word_vectors
from itree.errors import InputError
from itree.runs.documents import is_empty
from itree.runs.folder import TraceRow
from nfntm.batch import Batch
from nfntm.network import EMBEDDING_SIZE, Network, build_network
from nfntm.objective import cyclicity, loss_terms
from nfntm.schedules import Schedule
from nfntm.settings import Settings
from nfntm.structure import active_topics


def check_device(name: str) -> torch.device:
    kind, _, index = str(name).partition(":")
    if kind not in ("cpu", "cuda") or not (index or "0").isdecimal():
        raise InputError(f"device is {name!r}; choose cpu, cuda or cuda:N")
    if kind == "cuda" and int(index or 0) >= torch.cuda.device_count():
        raise InputError(f"torch finds no device {name}; use --device cpu, or install a CUDA build of torch")
    return torch.device(name)


@contextmanager
def seeded(seed: int, stream: int, device: torch.device) -> Iterator[np.random.Generator]:
    """Random draws that depend on `seed` and `stream` alone, so a checkpoint needs no generator's state.

    The caller's own torch generator is left as it was.
    """
    rng = np.random.default_rng([seed, stream])
    with torch.random.fork_rng([device] if device.type == "cuda" else []):
        torch.manual_seed(int(rng.integers(2**63)))
        yield rng


@contextmanager
def flushing_denormals() -> Iterator[None]:
    """The far end of a stick and a cold softmax are full of denormal numbers, which are slow."""
    torch.set_flush_denormal(True)
    try:
        yield
    finally:
        torch.set_flush_denormal(False)


def start_network(settings: Settings, counts: Any, words: list[str], seed: int) -> tuple[Network, Schedule]:
    with seeded(seed, 0, torch.device("cpu")) as rng:
        vectors = word_vectors(settings.embeddings, words, counts, EMBEDDING_SIZE, rng)
        return build_network(settings, torch.from_numpy(vectors)), Schedule(settings.epochs)


def restore_network(settings: Settings, arrays: dict[str, np.ndarray]) -> tuple[Network, Schedule]:
    weights = {
        name.removeprefix("network."): torch.tensor(a) for name, a in arrays.items() if name.startswith("network.")
    }
    with seeded(0, 0, torch.device("cpu")):
        network = build_network(settings, weights["decoder.words"])
    try:
        network.load_state_dict(weights)
    except RuntimeError as error:
        raise ValueError(error) from None
    return network, Schedule(int(arrays["schedule.length"]), float(arrays["schedule.epsilon"]))


class Trainer:
    unit = "epoch"

    def __init__(
        self, network: Network, schedule: Schedule, counts: Any, settings: Settings, seed: int, device: torch.device
    ) -> None:
        self.network, self.schedule = network.to(device), schedule
        self.counts, self.settings, self.seed, self.device = counts, settings, seed, device
        self.documents = np.flatnonzero(~is_empty(counts))
        self.terms = loss_terms(settings)
        self.optimizer = torch.optim.Adam(network.parameters(), settings.learning_rate, fused=True)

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
        stage, size = self.schedule.stage(done), self.settings.batch_size
        totals = torch.zeros(len(self.terms), dtype=torch.float64, device=self.device)
        mass = torch.zeros(self.settings.max_topics, device=self.device)
        with seeded(self.seed, done + 1, self.device) as rng, flushing_denormals():
            order = rng.permutation(self.documents)
            for start in range(0, len(order), size):
                batch = Batch(self.counts[order[start : start + size]], self.device)
                forward = self.network(batch, stage)
                losses = torch.stack([term(forward, stage) for term in self.terms.values()])
                self._check(losses, done)
                self.optimizer.zero_grad()
                losses.sum().backward()
                self.optimizer.step()
                totals += losses.detach() * batch.documents
                mass += forward.theta.detach().sum(0)
            with torch.no_grad():
                h = cyclicity(self.network.adjacency(stage)).item()
        if not all(weight.isfinite().all() for weight in self.network.parameters()):
            raise self._diverged("a weight", done)
        self.schedule.finish_epoch(done, h)
        means = dict(zip(self.terms, (totals / len(order)).tolist(), strict=True))
        return {"loss": sum(means.values()), **means, "h": h, "topics": len(active_topics(mass.cpu().numpy()))}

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
        tensors = {f"network.{name}": tensor for name, tensor in self.network.state_dict().items()}
        for index, moments in self.optimizer.state_dict()["state"].items():
            tensors |= {f"adam.{index}.{name}": tensor for name, tensor in moments.items()}
        return {
            **{name: tensor.cpu().numpy() for name, tensor in tensors.items()},
            "schedule.length": np.array(self.schedule.length),
            "schedule.epsilon": np.array(self.schedule.epsilon),
        }

    def restore_optimizer(self, arrays: dict[str, np.ndarray]) -> None:
        state: dict[int, dict[str, torch.Tensor]] = {}
        for key, array in arrays.items():
            if key.startswith("adam."):
                _, index, name = key.split(".")
                state.setdefault(int(index), {})[name] = torch.tensor(array)
        self.optimizer.load_state_dict({**self.optimizer.state_dict(), "state": state})
