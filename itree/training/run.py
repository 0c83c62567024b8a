"""`Run`: finished chains, and what a run's folder records of them. Each result has one."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any, Self

from itree.engines import model_of
from itree.metrics.convergence import describe_chains
from itree.store.checkpoints import Checkpoint, TraceRow, read_checkpoints, restoring
from itree.store.files import MANIFEST, read_metrics, read_usage, reading_run_file
from itree.store.manifest import PATH_SETTINGS, Manifest, read_manifest
from itree.training.engine import total_name, total_steps

HARDWARE = ("device", "threads")  # the options that an engine keeps after training. They change no result


@dataclass(frozen=True, eq=False)
class Run:
    manifest: Manifest
    checkpoints: list[Checkpoint]
    shown: Checkpoint  # the one that the result comes from
    metrics: dict[str, Any] = field(default_factory=dict)
    usage: dict[str, int] = field(default_factory=dict)
    folder: Path | None = None  # that it was read from, or trained in
    inputs: Sequence[Path] = ()  # which writing it may not replace
    hardware: Mapping[str, Any] = field(default_factory=dict)

    @classmethod
    def read(cls, folder: Path, **options: Any) -> Self:
        """The `options` may name hardware, or a file of the run's settings that has moved."""
        manifest = read_manifest(folder)
        manifest["settings"] |= {name: str(Path(options[name]).resolve()) for name in options.keys() & PATH_SETTINGS}
        metrics, hardware = read_metrics(folder), {name: options[name] for name in options.keys() & HARDWARE}
        with restoring(folder):
            return cls(manifest, *read_checkpoints(folder, manifest), metrics, read_usage(folder), folder, (), hardware)

    @cached_property
    def engine(self) -> Any:
        """Its package is loaded only now, so a run can be read and shown without it."""
        with reading_run_file((self.folder or Path()) / MANIFEST):
            return model_of(self.manifest).new_engine({**self.manifest["settings"], **self.hardware})

    @property
    def name(self) -> str:
        return self.folder.resolve().name if self.folder else ""

    @property
    def traces(self) -> list[list[TraceRow]]:
        return [checkpoint.trace for checkpoint in self.checkpoints]

    @property
    def history(self) -> list[dict[str, Any]]:
        """The edits and updates since training."""
        return self.manifest.get("history", [])

    def after(self, change: dict[str, Any]) -> Self:
        return replace(self, manifest=self.manifest | {"history": [*self.history, change]})

    def describe(self, data: Any, agreement: float | None) -> dict[str, Any]:
        """The entries of metrics.json on the chains. Several have an `agreement`, from 0 to 1."""
        engine, done = self.engine, len(self.traces[0])
        metrics: dict[str, Any] = {}
        if engine.samples:
            state = engine.restore(data, self.manifest["seed"], 0, self.checkpoints[0].arrays)
            metrics["burn_in"] = sum(engine.burning_in(state, step) for step in range(1, done))
        metrics |= describe_chains(self.traces, agreement, metrics.get("burn_in"))
        total = total_steps(engine) or done
        if done > total:
            metrics["warnings"].append(
                f"{total} {total_name(engine)} would have ended inside the burn-in, so the run went on to {done}."
            )
        return metrics
