"""Where work runs: in local processes or on a Dask cluster."""

import os
import signal
import threading
import time
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import FIRST_COMPLETED, BrokenExecutor, Future, wait
from contextlib import ExitStack, closing
from typing import Any, Self

from joblib.externals.loky import ProcessPoolExecutor

from itree.errors import InputError, check_number
from itree.training.cluster import CHECK_SECONDS, Cluster

MAX_WORKERS = 1000


class Workers:
    """Runs tasks, a few at a time. A task that follows another of its name goes to the same local process."""

    def __init__(self, count: int | None, scheduler: str | None) -> None:
        check_number("workers", count, 1, MAX_WORKERS, whole=True)
        self._count, self._exits = count or (MAX_WORKERS if scheduler else 1), ExitStack()
        self._cluster = self._exits.enter_context(closing(Cluster(scheduler))) if scheduler else None
        self._busy: dict[Any, Cluster | ProcessPoolExecutor] = {}  # by the name of its task
        self._idle: list[Cluster | ProcessPoolExecutor] = []
        self._running: dict[Future, Any] = {}

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._exits.close()

    def _free_worker(self) -> Cluster | ProcessPoolExecutor:
        if self._idle:
            return self._idle.pop()
        if self._cluster:
            return self._cluster
        # A pool for each process, as one that is killed breaks its whole pool.
        pool = ProcessPoolExecutor(1, initializer=_follow_parent, initargs=(os.getpid(),))
        self._exits.callback(pool.shutdown, kill_workers=True)
        return pool

    def share(self, value: Any) -> Any:
        """Stands for `value` in tasks, so that a cluster is sent it once."""
        return self._cluster.share(value) if self._cluster else value

    def submit(self, name: Any, function: Callable[..., Any], *arguments: Any) -> None:
        if name not in self._busy:
            self._busy[name] = self._free_worker()
        self._running[self._busy[name].submit(function, *arguments)] = name

    def results(self, names: Iterable[Any], start: Callable[[Any], None]) -> Iterator[tuple[Any, Future]]:
        """Call `start`, which submits, for each name as a worker comes free, and yield the tasks as they end.

        To keep its worker for a further task, submit that before asking for the next result.
        """
        waiting = list(names)[::-1]
        while waiting or self._running:
            while waiting and len(self._running) < self._count:
                start(waiting.pop())
            done = wait(self._running, CHECK_SECONDS, FIRST_COMPLETED).done
            if self._cluster and (not done or any(future.cancelled() or future.exception() for future in done)):
                self._cluster.check()
            for future in done:
                if future.cancelled():
                    raise InputError("the Dask scheduler dropped the work; check it, and go on with --resume")
                name = self._running.pop(future)
                yield name, future
                if name not in self._running.values():
                    worker = self._busy.pop(name)
                    if not isinstance(future.exception(), BrokenExecutor):
                        self._idle.append(worker)


def _follow_parent(parent: int) -> None:
    """Leave Ctrl-C to the parent, and end if it is killed."""

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(CHECK_SECONDS)
        os._exit(0)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    if os.name == "posix":  # on Windows a launcher may stand between the two
        threading.Thread(target=watch, daemon=True).start()


def describe_failure(error: BaseException) -> str:
    if isinstance(error, BrokenExecutor) or type(error).__name__ == "KilledWorker":
        return "its worker was killed, perhaps for lack of memory"
    return str(error) if isinstance(error, InputError) else f"{type(error).__name__}: {error}".splitlines()[0]
