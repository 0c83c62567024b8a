"""Several chains of one run. Workers advance them a few seconds at a time, and only this process writes.

So a worker needs no disk, and one that dies loses only those seconds.
"""

import threading
import time
import uuid
from contextlib import AbstractContextManager, nullcontext, suppress
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

from itree.errors import InputError
from itree.progress import Bars
from itree.store.checkpoints import Checkpoint, TraceRow, restoring, write_checkpoint
from itree.training import loop
from itree.training.cluster import aligned
from itree.training.engine import Engine, total_steps
from itree.training.loop import Chain
from itree.training.workers import Workers

_QUICK_SECONDS = 8.0  # for all chains
# A Dask worker may have several threads, and torch's generator belongs to the whole process.
WORKER_LOCK = threading.Lock()


@dataclass(frozen=True)
class Job:
    """All that a worker needs."""

    engine: Engine
    data: Any
    seed: int
    chains: int
    identity: uuid.UUID = field(default_factory=uuid.uuid4)

    def open(self, number: int, checkpoint: Checkpoint | None = None) -> Chain:
        """A new chain, or the one that `checkpoint` holds."""
        if checkpoint is None:
            return Chain(self.engine, self.engine.init(self.data, self.seed, number), [])
        state = self.engine.restore(self.data, self.seed, number, checkpoint.arrays)
        return Chain(self.engine, state, list(checkpoint.trace))

    def threads(self) -> AbstractContextManager[object]:
        """Each of several chains has one thread, so that its sums do not depend on the number of workers."""
        return self.engine.one_thread() if self.chains > 1 else nullcontext()


@dataclass
class Chains:
    """Runs a job's chains to their ends. One that fails does not stop the others."""

    job: Job
    folders: list[Path] | list[None]
    checkpoints: dict[int, Checkpoint]
    first: Chain | None  # if it has been started already
    failures: dict[int, BaseException] = field(default_factory=dict)

    def _open(self, number: int) -> Chain:
        if checkpoint := self.checkpoints.get(number):
            with restoring(self.folders[number]):
                return self.job.open(number, checkpoint)
        return self.first if self.first and not number else self.job.open(number)

    def _show(self, bars: Bars, number: int, trace: list[TraceRow]) -> None:
        label, last = self.job.engine.unit, trace[-1] if trace else {}
        remarks = [f"{last[name]:,} {name}" for name in ("classes", "topics") if name in last]
        bars.show(f"chain {number + 1}, {label}" if self.job.chains > 1 else label, len(trace), ", ".join(remarks))

    def are_quick(self) -> bool:
        """Whether the first chain ends sooner than workers would start. Its steps are kept."""
        chain = self._open(0)
        with suppress(InputError, MemoryError):  # the chain meets it again, and is then reported
            if not chain.finished:
                chain.step()  # which may compile kernels, that the workers then find cached
            deadline = time.perf_counter() + _QUICK_SECONDS / self.job.chains
            while not chain.finished and time.perf_counter() < deadline:
                chain.step()
        self.checkpoints[0] = chain.checkpoint()
        return chain.finished

    def run_here(self) -> None:
        with Bars(total_steps(self.job.engine)) as bars:
            for number in range(self.job.chains):
                chain = self._open(number)
                try:
                    loop.run_chain(chain, self.folders[number], partial(self._show, bars, number))
                except (InputError, MemoryError) as error:
                    self.failures[number] = error
                else:
                    self.checkpoints[number] = chain.checkpoint()

    def run_on(self, pool: Workers) -> None:
        sent: dict[int, float] = {}
        job = pool.share(self.job)

        def start(number: int) -> None:
            self.checkpoints[number] = self._open(number).checkpoint()
            send(number, loop.CHECKPOINT_SECONDS)

        def send(number: int, seconds: float) -> None:
            self._show(bars, number, self.checkpoints[number].trace)
            sent[number] = time.perf_counter() + seconds
            pool.submit(number, _advance, job, number, self.checkpoints[number], seconds)

        with Bars(total_steps(self.job.engine)) as bars:
            for number, future in pool.results(range(self.job.chains), start):
                if error := future.exception():
                    self.failures[number] = error
                    continue
                self.checkpoints[number], finished = aligned(future.result())
                if folder := self.folders[number]:
                    write_checkpoint(folder, self.checkpoints[number])
                if finished:
                    self._show(bars, number, self.checkpoints[number].trace)
                else:  # slices grow until sending them costs little, but a stop never loses over a minute
                    send(number, min(max(loop.CHECKPOINT_SECONDS, 10 * (time.perf_counter() - sent[number])), 60))


class _Worker:
    """A worker keeps its last chain, as the next task usually goes on with it."""

    position: object = None
    chain: Chain


def _advance(job: Job, number: int, checkpoint: Checkpoint, seconds: float) -> tuple[Checkpoint, bool]:
    """Step for about `seconds`. Also returns whether the chain is finished."""
    deadline = time.perf_counter() + seconds
    with WORKER_LOCK, job.threads():
        if _Worker.position != (job.identity, number, len(checkpoint.trace)):
            _Worker.chain = aligned(job).open(number, aligned(checkpoint))
        chain, _Worker.position = _Worker.chain, None
        while not chain.finished:
            chain.step()
            if time.perf_counter() > deadline:
                break
        _Worker.position = job.identity, number, len(chain.trace)
        arrays = {name: array.copy() for name, array in chain.checkpoint().arrays.items()}
        return Checkpoint(arrays, list(chain.trace)), chain.finished
