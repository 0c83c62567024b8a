"""The training loop of every engine: steps, checkpoints, progress and Ctrl-C."""

import signal
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from itree.errors import InputError
from itree.store.checkpoints import Checkpoint, TraceRow, write_checkpoint
from itree.training.engine import Engine

CHECKPOINT_SECONDS = 5.0
# Slow disks and large states space the checkpoints out, so that they take at most this share of the time.
_CHECKPOINT_SHARE = 0.03


@dataclass
class Chain:
    """An engine's state, and the trace of the steps that led to it."""

    engine: Engine
    state: Any
    trace: list[TraceRow]

    @property
    def finished(self) -> bool:
        """A total that falls inside the burn-in, as that of a resumed run may, is passed."""
        done = len(self.trace)
        return self.engine.finished(self.state, done) and not self.engine.burning_in(self.state, done)

    def step(self) -> None:
        start, done = time.perf_counter(), len(self.trace)
        diagnostics = self.engine.step(self.state, done)
        row = {self.engine.unit: done + 1, "seconds": round(time.perf_counter() - start, 6), **diagnostics}
        if done and row.keys() != self.trace[0].keys():  # an earlier release made the first steps, with other columns
            blank = dict.fromkeys(row | self.trace[0])
            self.trace[:], row = [blank | earlier for earlier in self.trace], blank | row
        self.trace.append(row)

    def checkpoint(self) -> Checkpoint:
        return Checkpoint(self.engine.arrays(self.state), self.trace)


def run_chain(chain: Chain, folder: Path | None, show: Callable[[list[TraceRow]], None]) -> None:
    """Step until the chain is finished. Ctrl-C ends the current step, saves, and raises KeyboardInterrupt."""
    next_checkpoint = time.perf_counter() + CHECKPOINT_SECONDS
    show(chain.trace)
    with _deferred_interrupt() as interrupted:
        while not chain.finished:
            try:
                chain.step()
            except InputError:
                if folder and chain.trace:
                    write_checkpoint(folder, chain.checkpoint())
                raise
            show(chain.trace)
            now, stop = time.perf_counter(), interrupted.is_set()
            if folder and (now >= next_checkpoint or stop):
                write_checkpoint(folder, chain.checkpoint())
                cost = time.perf_counter() - now
                next_checkpoint = now + max(CHECKPOINT_SECONDS, cost / _CHECKPOINT_SHARE)
            if stop:
                raise KeyboardInterrupt
        if folder:  # even with no step taken, as restoring may have migrated the state
            write_checkpoint(folder, chain.checkpoint())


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
