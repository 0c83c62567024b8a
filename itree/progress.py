"""The progress display: a bar for each chain, and for each long step around training."""

import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any, Self, TypeVar

from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TaskID, TimeElapsedColumn, TimeRemainingColumn

Item = TypeVar("Item")
QUIET_SECONDS = 1.0  # work that is over by then shows no bar
_shown = ContextVar("shown", default=False)


@contextmanager
def showing_progress(shown: bool) -> Iterator[None]:
    before = _shown.set(shown)
    try:
        yield
    finally:
        _shown.reset(before)


class Bars:
    """Bars with one total, each known by its label."""

    def __init__(self, total: int | None) -> None:
        clock: Any = (TimeRemainingColumn(), "left") if total else (TimeElapsedColumn(), "so far")
        columns: Any = "{task.fields[label]}", MofNCompleteColumn(), BarColumn(), "{task.description}", *clock
        self._display = Progress(*columns, console=Console(stderr=True), redirect_stdout=False)
        self._total, self._tasks = total, dict[str, TaskID]()
        self._visible_from = time.perf_counter() + QUIET_SECONDS

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if self._display.live.is_started:
            self._display.stop()

    def show(self, label: str, done: int, remark: str = "") -> None:
        if not _shown.get():
            return
        if label not in self._tasks:
            self._tasks[label] = self._display.add_task(remark, total=self._total, label=label)
        self._display.update(self._tasks[label], completed=done, description=remark)
        if time.perf_counter() >= self._visible_from:
            self._display.start()


def tracked(blocks: Iterable[Item], label: str, total: int | None = None) -> Iterator[Item]:
    """Counts the documents in each block: its first axis, or its length."""
    done = 0
    with Bars(total) as bars:
        for block in blocks:
            yield block
            done += block.shape[0] if hasattr(block, "shape") else len(block)  # type: ignore[arg-type]
            bars.show(label, done)
