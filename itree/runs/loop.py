"""The training loop of every engine: steps, checkpoints, progress and Ctrl-C."""

import signal
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Protocol

import numpy as np
from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TimeElapsedColumn, TimeRemainingColumn

from itree.errors import InputError
from itree.runs.folder import Checkpoint, TraceRow, write_checkpoint

CHECKPOINT_SECONDS = 5.0
# Slow disks and large states space the checkpoints out, so that they take at most this share of the time.
_CHECKPOINT_SHARE = 0.03


class Chain(Protocol):
    """One run of an engine, which the loop advances."""

    unit: str  # "sweep" or "epoch"

    def step(self, done: int) -> TraceRow:
        """Take the step that follows `done` earlier ones, and return its diagnostics.

        A step that cannot be taken raises InputError, and leaves the state as it was.
        """

    def arrays(self) -> dict[str, np.ndarray]:
        """The whole state, random generator included."""


def is_finished(chain: Any, trace: list[TraceRow], total: int | None) -> bool:
    """An engine that may be given no total has chains that say when they are `finished`."""
    return len(trace) >= total if total else chain.finished


def take_step(chain: Chain, trace: list[TraceRow]) -> None:
    start = time.perf_counter()
    diagnostics = chain.step(len(trace))
    trace.append({chain.unit: len(trace) + 1, "seconds": round(time.perf_counter() - start, 6), **diagnostics})


class ProgressBars(Progress):
    """A bar for each chain."""

    def __init__(self, total: int | None, shown: bool) -> None:
        self._total = total
        clock = (TimeRemainingColumn(), "left") if total else (TimeElapsedColumn(), "so far")
        columns = "{task.fields[label]}", MofNCompleteColumn(), BarColumn(), "{task.description}", *clock
        super().__init__(*columns, console=Console(stderr=True), disable=not shown)  # type: ignore[arg-type]

    def add(self, label: str) -> Callable[[list[TraceRow]], None]:
        """Returns the function that shows a trace on the new bar."""
        task = self.add_task("starting", total=self._total, label=label)

        def show(trace: list[TraceRow]) -> None:
            for row in trace[-1:]:
                sizes = [f"{row[name]:,} {name}" for name in ("classes", "topics") if name in row]
                sizes += [f"{row['phase']} phase"] if "phase" in row else []
                self.update(task, completed=len(trace), description=", ".join(sizes))

        return show


def run_chain(
    chain: Chain, trace: list[TraceRow], total: int | None, folder: Path | None, show: Callable[[list[TraceRow]], None]
) -> None:
    """Step until the chain is finished. Ctrl-C ends the step in hand, saves, and raises KeyboardInterrupt."""
    next_checkpoint = time.perf_counter() + CHECKPOINT_SECONDS
    show(trace)
    with _deferred_interrupt() as interrupted:
        while not is_finished(chain, trace, total):
            try:
                take_step(chain, trace)
            except InputError:
                if folder and trace:
                    write_checkpoint(folder, Checkpoint(chain.arrays(), trace))
                raise
            show(trace)
            now, stop = time.perf_counter(), interrupted.is_set()
            if folder and (now >= next_checkpoint or is_finished(chain, trace, total) or stop):
                write_checkpoint(folder, Checkpoint(chain.arrays(), trace))
                cost = time.perf_counter() - now
                next_checkpoint = now + max(CHECKPOINT_SECONDS, cost / _CHECKPOINT_SHARE)
            if stop:
                raise KeyboardInterrupt


@contextmanager
def _deferred_interrupt() -> Iterator[threading.Event]:
    """Note the first Ctrl-C instead of raising it in the middle of a step. A second one raises at once."""
    interrupted = threading.Event()
    if threading.current_thread() is not threading.main_thread():
        yield interrupted
        return

    def note(*_: object) -> None:
        interrupted.set()
        signal.signal(signal.SIGINT, previous)

    previous = signal.signal(signal.SIGINT, note)
    try:
        yield interrupted
    finally:
        signal.signal(signal.SIGINT, previous)
