"""`fit`: trains any engine, in a run folder or in memory."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
from joblib import cpu_count

from itree.errors import InputError
from itree.metrics.convergence import count_range, describe_chains
from itree.store.checkpoints import Checkpoint, TraceRow
from itree.store.files import CHECKPOINT, chain_folders
from itree.store.folder import claim_run
from itree.store.manifest import Manifest
from itree.training.chains import Chains, Job
from itree.training.engine import Engine, total_name, total_steps
from itree.training.workers import Workers, describe_failure


@dataclass(frozen=True)
class Execution:
    """Where and how a run is made. None of it changes the result."""

    folder: Path | None = None
    inputs: Sequence[Path] = ()  # which must not be replaced
    resume: bool = False
    overwrite: bool = False
    progress: bool = False
    workers: int | None = None
    scheduler: str | None = None
    prepare: Callable[[Path], None] | None = None  # writes what a resumed run needs besides its checkpoints


@dataclass(frozen=True)
class Run:
    """Finished chains."""

    engine: Engine
    manifest: Manifest
    checkpoints: list[Checkpoint]

    @cached_property
    def best(self) -> int:
        return int(np.argmax([self.engine.score(trace[-1]) for trace in self.traces]))

    @property
    def traces(self) -> list[list[TraceRow]]:
        return [checkpoint.trace for checkpoint in self.checkpoints]

    def results(self, data: Any, agreement: Callable[[Any, Any], float]) -> tuple[list[Any], dict[str, Any]]:
        """Each chain's result, and the entries of metrics.json on the chains. `agreement` of two is from 0 to 1."""
        engine, done = self.engine, len(self.traces[self.best])
        results = [engine.result(data, checkpoint) for checkpoint in self.checkpoints]
        metrics: dict[str, Any] = {}
        if engine.samples:
            state = engine.restore(data, self.manifest["seed"], self.best, self.checkpoints[self.best].arrays)
            metrics["burn_in"] = sum(engine.burning_in(state, step) for step in range(1, done))
            metrics["count_range"] = count_range(self.traces, metrics["burn_in"])
        metrics |= describe_chains(self.traces, self.best, results, agreement, metrics.get("burn_in"))
        if done > (total := total_steps(engine) or done):
            metrics["warnings"].append(
                f"{total} {total_name(engine)} would have ended inside the burn-in, so the run went on to {done}."
            )
        return results, metrics


@contextmanager
def fit(engine: Engine, data: Any, manifest: Manifest, execution: Execution) -> Iterator[Run]:
    """Claim the folder, finish every chain, and yield them while the folder is still locked."""
    job, folder = Job(engine, data, manifest["seed"], manifest["settings"]["chains"]), execution.folder
    homes = chain_folders(folder, job.chains) if folder else [None] * job.chains
    workers = execution.workers if execution.workers is not None or execution.scheduler else cpu_count()
    with Workers(workers, execution.scheduler) as pool, job.threads():
        # Started before the folder is claimed, so that a chain that cannot start costs no earlier run.
        first = None if execution.resume and homes[0] and (homes[0] / CHECKPOINT).exists() else job.open(0)
        with claim_run(
            folder,
            manifest,
            inputs=execution.inputs,
            total=total_name(engine),
            resume=execution.resume,
            overwrite=execution.overwrite,
        ) as stored:
            if folder and execution.prepare:
                execution.prepare(folder)
            chains = Chains(job, homes, stored, first, execution.progress)
            if execution.scheduler or min(workers or 1, job.chains) > 1:
                chains.run_on(pool)
            else:
                chains.run_here()
            if chains.failures:
                number, error = min(chains.failures.items())
                if job.chains == 1 and isinstance(error, InputError):
                    raise error
                advice = "; all chains are saved as far as they got, and --resume finishes them" if folder else ""
                raise InputError(f"chain {number + 1} of {job.chains} failed ({describe_failure(error)}){advice}")
            finished, first, chains = [chains.checkpoints[number] for number in range(job.chains)], None, None  # type: ignore[assignment]
            yield Run(engine, manifest, finished)
