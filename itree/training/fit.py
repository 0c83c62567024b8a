"""`fit`: trains any engine, in a run folder or in memory."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
from joblib import cpu_count

from itree.errors import InputError
from itree.metrics.convergence import count_range, describe_chains
from itree.store.checkpoints import Checkpoint, TraceRow, write_checkpoint
from itree.store.files import MANIFEST, METRICS, PENDING, chain_folders, run_files
from itree.store.folder import check_replaceable, replacing_run
from itree.store.manifest import Manifest
from itree.store.resuming import Resumed
from itree.training.chains import Chains, Job
from itree.training.engine import Engine, total_name, total_steps
from itree.training.workers import Workers, describe_failure


@dataclass(frozen=True)
class Execution:
    """Where and how a run is made. None of it changes the result."""

    folder: Path | None = None  # which the caller has locked
    resumed: Resumed | None = None
    workers: int | None = None
    scheduler: str | None = None
    inputs: Sequence[Path] = ()  # which must not be replaced
    extra_files: Sequence[str] = ()  # that the finished run will have, and not every run of its kind
    write_given: Callable[[Path], None] = lambda folder: None  # what a resumed run needs besides its checkpoints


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
        total = total_steps(engine) or done
        if done > total:
            metrics["warnings"].append(
                f"{total} {total_name(engine)} would have ended inside the burn-in, so the run went on to {done}."
            )
        return results, metrics


def fit(engine: Engine, data: Any, manifest: Manifest, execution: Execution) -> Run:
    """Finish every chain. Any earlier run in the folder stays as it is."""
    job = Job(engine, data, manifest["seed"], manifest["settings"]["chains"])
    stored = execution.resumed.checkpoints(manifest, total_name(engine)) if execution.resumed else {}
    workers = cpu_count() if execution.workers is None and not execution.scheduler else execution.workers
    with Workers(workers, execution.scheduler) as pool, job.threads():
        # Started before anything is written, so that a chain that cannot start leaves nothing behind.
        first = None if 0 in stored else job.open(0)
        chains = Chains(job, _start_folder(manifest, execution, stored), stored, first)
        if execution.scheduler or min(workers or 1, job.chains) > 1:
            chains.run_on(pool)
        else:
            chains.run_here()
    if chains.failures:
        number, error = min(chains.failures.items())
        if job.chains == 1 and isinstance(error, InputError):
            raise error
        advice = "; all chains are saved as far as they got, and --resume finishes them" if execution.folder else ""
        raise InputError(f"chain {number + 1} of {job.chains} failed ({describe_failure(error)}){advice}")
    return Run(engine, manifest, [chains.checkpoints[number] for number in range(job.chains)])


def _start_folder(manifest: Manifest, execution: Execution, stored: dict[int, Checkpoint]) -> list[Path] | list[None]:
    """Write an unfinished run, and return the folder for each chain's checkpoints."""
    run, chains = execution.folder, manifest["settings"]["chains"]
    if run is None:
        return [None] * chains
    planned = run_files(manifest["learns"], chains, execution.extra_files)
    check_replaceable(run, planned, execution.inputs)
    is_unfinished = execution.resumed and execution.resumed.folder == run and not (run / METRICS).exists()
    folder = run if is_unfinished or not (run / MANIFEST).exists() else run / PENDING
    with replacing_run(folder, manifest, later=planned) as staging:
        execution.write_given(staging)
        for number, checkpoint in stored.items():
            write_checkpoint(chain_folders(staging, chains)[number], checkpoint)
    return chain_folders(folder, chains)
