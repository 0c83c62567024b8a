"""The training loop of every engine: steps, checkpoints, progress and Ctrl-C."""

import signal
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Protocol

import numpy as np
from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeElapsedColumn, TimeRemainingColumn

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


def run_chain(
    chain: Chain, trace: list[TraceRow], until: int | Callable[[], bool], folder: Path | None, progress: bool
) -> None:
    """Step until `trace` has that many rows, or until that function says so.

    Ctrl-C ends the step in hand, saves, and raises KeyboardInterrupt.
    """
    total = None if callable(until) else until
    finished = until if callable(until) else lambda: len(trace) >= until
    bar = Progress(
        TextColumn(chain.unit),
        MofNCompleteColumn(),
        BarColumn(),
        TextColumn("{task.description}"),
        TimeRemainingColumn() if total else TimeElapsedColumn(),
        TextColumn("left" if total else "so far"),
        console=Console(stderr=True),
        disable=not progress,
    )
    next_checkpoint = time.perf_counter() + CHECKPOINT_SECONDS
    with bar, _deferred_interrupt() as interrupted:
        task = bar.add_task("starting", total=total, completed=len(trace))
        while not finished():
            start = time.perf_counter()
            try:
                diagnostics = chain.step(len(trace))
            except InputError:
                if folder and trace:
                    write_checkpoint(folder, Checkpoint(chain.arrays(), trace))
                raise
            now = time.perf_counter()
            trace.append({chain.unit: len(trace) + 1, "seconds": round(now - start, 6), **diagnostics})
            sizes = [f"{diagnostics[name]:,} {name}" for name in ("classes", "topics") if name in diagnostics]
            sizes += [f"{diagnostics['phase']} phase"] if "phase" in diagnostics else []
            bar.update(task, completed=len(trace), description=", ".join(sizes))
            stop = interrupted.is_set()
            if folder and (now >= next_checkpoint or finished() or stop):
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
