"""Progress bars for the long steps around training. A step that is over in a second shows none."""

import time
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from contextvars import ContextVar
from typing import TypeVar

from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TimeElapsedColumn

Item = TypeVar("Item")
QUIET_SECONDS = 1.0
_shown = ContextVar("shown", default=False)


@contextmanager
def showing_progress(shown: bool) -> Iterator[None]:
    before = _shown.set(shown)
    try:
        yield
    finally:
        _shown.reset(before)


def tracked(blocks: Iterable[Item], label: str, total: int | None = None) -> Iterator[Item]:
    """Counts the documents in each block: its length, or its first axis."""
    start, done, bar = time.perf_counter(), 0, None
    with ExitStack() as exits:
        for block in blocks:
            yield block
            done += block.shape[0] if hasattr(block, "shape") else len(block)  # type: ignore[arg-type]
            if bar is None and _shown.get() and time.perf_counter() - start >= QUIET_SECONDS:
                columns = label, MofNCompleteColumn(), BarColumn(), TimeElapsedColumn()
                bar = exits.enter_context(Progress(*columns, console=Console(stderr=True), redirect_stdout=False))
                bar.add_task(label, total=total)
            if bar:
                bar.update(bar.task_ids[0], completed=done)
