"""Several chains of one run. Workers advance them a few seconds at a time, and only this process writes.

So a worker needs no disk, and one that dies loses only those seconds.
"""

import threading
import time
import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

from threadpoolctl import threadpool_limits

from itree.errors import InputError
from itree.runs import folder as run_folder
from itree.runs import loop
from itree.runs.executors import Workers, describe_failure
from itree.runs.folder import Arrays, Checkpoint
from itree.runs.loop import Chain

MAX_CHAINS = 1000
# A Dask worker may have several threads, and torch's generator belongs to the whole process.
WORKER_LOCK = threading.Lock()


@dataclass(frozen=True)
class Job:
    """All that a worker needs. `make(number, stored)` gives a new chain, or the one that `stored` holds."""

    make: Callable[[int, Arrays | None], Chain]
    chains: int
    total: int | None  # of steps; None leaves it to the chain
    identity: uuid.UUID = field(default_factory=uuid.uuid4)

    @contextmanager
    def threads(self) -> Iterator[None]:
        """Each of several chains has one thread, so that its sums do not depend on the number of workers."""
        with threadpool_limits(1 if self.chains > 1 else None):
            yield


def run_job(
    job: Job,
    folder: Path | None,
    manifest: run_folder.Manifest,
    adopt: Callable[[list[Checkpoint]], None],
    *,
    workers: int | None,
    scheduler: str | None,
    resume: bool,
    overwrite: bool,
    progress: bool,
) -> None:
    """Claim the folder, finish every chain, and call `adopt` with them while the folder is still locked."""
    with Workers(workers, scheduler) as pool:
        # Made before the folder is claimed, so that a chain that cannot start costs no earlier run.
        homes = run_folder.chain_folders(folder, job.chains) if folder else [None] * job.chains
        with job.threads():
            first = None if resume and homes[0] and (homes[0] / run_folder.CHECKPOINT).exists() else job.make(0, None)
        with run_folder.claim_run(folder, manifest, resume=resume, overwrite=overwrite) as stored:
            with job.threads():
                chains = _Chains(job, homes, stored, first, progress)
                if scheduler or min(workers or 1, job.chains) > 1:
                    chains.run_on(pool)
                else:
                    chains.run_here()
            if chains.failures:
                number, error = min(chains.failures.items())
                if job.chains == 1 and isinstance(error, InputError):
                    raise error
                advice = "; all chains are saved as far as they got, and --resume finishes them" if folder else ""
                raise InputError(f"chain {number + 1} of {job.chains} failed ({describe_failure(error)}){advice}")
            with job.threads():
                adopt([chains.checkpoints[number] for number in range(job.chains)])


@dataclass
class _Chains:
    job: Job
    homes: list[Path] | list[None]
    checkpoints: dict[int, Checkpoint]
    first: Chain | None
    progress: bool
    failures: dict[int, BaseException] = field(default_factory=dict)

    def _open(self, number: int) -> tuple[Chain, list[run_folder.TraceRow]]:
        if checkpoint := self.checkpoints.get(number):
            with run_folder.restoring(self.homes[number]):
                return self.job.make(number, checkpoint.arrays), checkpoint.trace
        return self.first if self.first and not number else self.job.make(number, None), []

    def _label(self, number: int, chain: Chain) -> str:
        return f"chain {number + 1}, {chain.unit}" if self.job.chains > 1 else chain.unit

    def run_here(self) -> None:
        with loop.ProgressBars(self.job.total, self.progress) as bars:
            for number in range(self.job.chains):
                chain, trace = self._open(number)
                try:
                    loop.run_chain(
                        chain, trace, self.job.total, self.homes[number], bars.add(self._label(number, chain))
                    )
                except (InputError, MemoryError) as error:
                    self.failures[number] = error
                else:
                    self.checkpoints[number] = Checkpoint(chain.arrays(), trace)

    def run_on(self, pool: Workers) -> None:
        shows: dict[int, Callable[[list[run_folder.TraceRow]], None]] = {}
        sent: dict[int, float] = {}

        def start(number: int) -> None:
            chain, trace = self._open(number)
            self.checkpoints[number], shows[number] = (
                Checkpoint(chain.arrays(), trace),
                bars.add(self._label(number, chain)),
            )
            send(number, loop.CHECKPOINT_SECONDS)

        def send(number: int, seconds: float) -> None:
            shows[number](self.checkpoints[number].trace)
            sent[number] = time.perf_counter() + seconds
            pool.submit(number, _advance, self.job, number, self.checkpoints[number], seconds)

        with loop.ProgressBars(self.job.total, self.progress) as bars:
            for number, future in pool.results(range(self.job.chains), start):
                if error := future.exception():
                    self.failures[number] = error
                    continue
                self.checkpoints[number], finished = future.result()
                if home := self.homes[number]:
                    run_folder.write_checkpoint(home, self.checkpoints[number])
                if finished:
                    shows[number](self.checkpoints[number].trace)
                else:  # slices grow until sending them costs little, but a stop never loses over a minute
                    send(number, min(max(loop.CHECKPOINT_SECONDS, 10 * (time.perf_counter() - sent[number])), 60))


class _Worker:
    """A worker keeps its last chain, as the next task usually goes on with it."""

    position: object = None
    chain: Chain


def _advance(job: Job, number: int, checkpoint: Checkpoint, seconds: float) -> tuple[Checkpoint, bool]:
    """Step for about `seconds`. Also returns whether the chain is finished."""
    trace, deadline = list(checkpoint.trace), time.perf_counter() + seconds
    with WORKER_LOCK, job.threads():
        if _Worker.position != (job.identity, number, len(trace)):
            _Worker.chain = job.make(number, checkpoint.arrays)
        chain, _Worker.position = _Worker.chain, None
        while not loop.is_finished(chain, trace, job.total):
            loop.take_step(chain, trace)
            if time.perf_counter() > deadline:
                break
        _Worker.position = job.identity, number, len(trace)
        arrays = {name: array.copy() for name, array in chain.arrays().items()}
        return Checkpoint(arrays, trace), loop.is_finished(chain, trace, job.total)
