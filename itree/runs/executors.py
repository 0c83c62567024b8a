"""Where work runs: in local processes or on a Dask cluster, behind `concurrent.futures`."""

import signal
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import FIRST_COMPLETED, BrokenExecutor, Future, wait
from contextlib import ExitStack
from typing import Any, Self

from itree.errors import InputError, check_number, import_extra

MAX_WORKERS = 1000
_CONNECT_SECONDS = 10
_IDLE_SECONDS = 60  # after which a local worker leaves, as when its command was killed


class Workers:
    """Runs tasks, a few at a time. A task that follows another of its name goes to the same local process."""

    def __init__(self, count: int | None, scheduler: str | None) -> None:
        check_number("workers", count, 1, MAX_WORKERS, whole=True)
        self._count, self._scheduler = count or (MAX_WORKERS if scheduler else 1), scheduler
        self._cluster: Any = None
        self._lanes: dict[Any, Any] = {}  # by the name of the task in hand
        self._idle: list[Any] = []
        self._running: dict[Future, Any] = {}
        self._exits = ExitStack()

    def __enter__(self) -> Self:
        if self._scheduler:
            distributed = import_extra("distributed", "dask", "--scheduler")
            try:
                client = distributed.Client(self._scheduler, timeout=_CONNECT_SECONDS, set_as_default=False)
            except (OSError, ValueError):
                raise InputError(
                    f"no Dask scheduler answers at {self._scheduler}; give the address that `dask scheduler` prints"
                ) from None
            self._cluster = self._exits.enter_context(client).get_executor(pure=False)
        return self

    def __exit__(self, *_: object) -> None:
        self._exits.close()

    def _new_lane(self) -> Any:
        if self._cluster:
            return self._cluster
        # loky, unlike multiprocessing, does not run the user's script again, and can stop a busy worker.
        from loky import ProcessPoolExecutor

        lane = ProcessPoolExecutor(1, timeout=_IDLE_SECONDS, initializer=_leave_ctrl_c_to_the_parent)
        self._exits.callback(lane.shutdown, kill_workers=True)
        return lane

    def submit(self, name: Any, function: Callable[..., Any], *arguments: Any) -> None:
        if name not in self._lanes:
            self._lanes[name] = self._idle.pop() if self._idle else self._new_lane()
        self._running[self._lanes[name].submit(function, *arguments)] = name

    def results(self, names: Iterable[Any], start: Callable[[Any], None]) -> Iterator[tuple[Any, Future]]:
        """Call `start`, which submits, for each name as a worker comes free, and yield the tasks as they end.

        To keep its worker for a further task, submit that before asking for the next result.
        """
        waiting = list(names)[::-1]
        while waiting or self._running:
            while waiting and len(self._running) < self._count:
                start(waiting.pop())
            for future in wait(self._running, return_when=FIRST_COMPLETED).done:
                name = self._running.pop(future)
                yield name, future
                if name not in self._running.values():
                    lane = self._lanes.pop(name)
                    if not isinstance(future.exception(), BrokenExecutor):
                        self._idle.append(lane)


def describe_failure(error: BaseException) -> str:
    if isinstance(error, BrokenExecutor) or type(error).__name__ == "KilledWorker":
        return "its worker was killed, perhaps for lack of memory"
    return str(error) if isinstance(error, InputError) else f"{type(error).__name__}: {error}".splitlines()[0]


def _leave_ctrl_c_to_the_parent() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)
