"""`fit`: trains any engine, in a run folder or in memory."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from joblib import cpu_count

from itree.errors import InputError
from itree.store.checkpoints import Checkpoint, write_checkpoint
from itree.store.files import MANIFEST, METRICS, PENDING, chain_folders, run_files
from itree.store.folder import check_replaceable, replacing_run
from itree.store.manifest import Manifest
from itree.store.resuming import Resumed
from itree.training.chains import Chains, Job
from itree.training.engine import Engine, total_name
from itree.training.run import Run
from itree.training.workers import Workers, describe_failure


@dataclass(frozen=True)
class Execution:
    """Where and how a run is made. None of it changes the result."""

    folder: Path | None = None  # which the caller has locked
    resumed: Resumed | None = None
    workers: int | None = None
    scheduler: str | None = None
    inputs: Sequence[Path] = ()  # which must not be replaced
    hardware: Mapping[str, Any] = field(default_factory=dict)
    extra_files: Sequence[str] = ()  # that the finished run will have, and not every run of its kind
    write_given: Callable[[Path], None] = lambda folder: None  # what a resumed run needs besides its checkpoints


def fit(engine: Engine, data: Any, manifest: Manifest, execution: Execution) -> Run:
    """Finish every chain. Any earlier run in the folder stays as it is."""
    job = Job(engine, data, manifest["seed"], manifest["settings"]["chains"])
    stored = execution.resumed.checkpoints(manifest, total_name(engine)) if execution.resumed else {}
    workers = cpu_count() if execution.workers is None and not execution.scheduler else execution.workers
    with Workers(workers, execution.scheduler) as pool, job.threads():
        # Started before anything is written, so that a chain that cannot start leaves nothing behind.
        first = None if 0 in stored else job.open(0)
        chains = Chains(job, _start_folder(manifest, execution, stored), stored, first)
        is_parallel = min(workers or 1, job.chains) > 1
        if execution.scheduler or (is_parallel and (execution.workers or not chains.are_quick())):
            chains.run_on(pool)
        else:
            chains.run_here()
    if chains.failures:
        number, error = min(chains.failures.items())
        if job.chains == 1 and isinstance(error, InputError):
            raise error
        advice = "; all chains are saved as far as they got, and --resume finishes them" if execution.folder else ""
        raise InputError(f"chain {number + 1} of {job.chains} failed ({describe_failure(error)}){advice}")
    checkpoints = [chains.checkpoints[number] for number in range(job.chains)]
    return Run(manifest, checkpoints, checkpoints[0], {}, {}, execution.folder, execution.inputs, execution.hardware)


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
