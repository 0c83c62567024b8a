"""A Dask cluster as an executor, and what to say when it cannot work."""

import logging
import time
import warnings
from collections.abc import Callable, Sequence
from concurrent.futures import Future
from contextlib import suppress
from copy import copy
from dataclasses import is_dataclass
from functools import partial
from typing import Any

import numpy as np

from itree.errors import InputError, import_extra

_CONNECT_SECONDS, CHECK_SECONDS = 10, 1.0
_log = logging.getLogger(__name__)


def aligned(value: Any) -> Any:
    """Dask delivers arrays at any byte, and kernels need them aligned. Records of arrays are copied."""
    if isinstance(value, np.ndarray):
        return np.require(value, requirements="A")
    if isinstance(value, dict):
        return {key: aligned(each) for key, each in value.items()}
    if isinstance(value, tuple):
        return getattr(value, "_make", tuple)(map(aligned, value))
    if is_dataclass(value) and not isinstance(value, type):
        value = copy(value)
        vars(value).update(aligned(vars(value)))
    return value


class Cluster:
    def __init__(self, address: str) -> None:
        distributed = import_extra("distributed", "dask", "--scheduler")
        self._address, self._waiting = address, False
        # Dask logs a traceback for each fault that `check` reports in a line.
        self._dask_log = logging.getLogger("distributed.client")
        self._level = self._dask_log.level
        try:
            self._client = distributed.Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
        except (OSError, ValueError):
            raise InputError(
                f"no Dask scheduler answers at {address}; give the address that `dask scheduler` prints"
            ) from None
        self._dask_log.setLevel(logging.CRITICAL)
        self._executor = self._client.get_executor(pure=False)

    def submit(self, function: Callable[..., Any], *arguments: Any) -> Future:
        try:
            return self._executor.submit(function, *arguments)
        except Exception:
            self.check()
            raise

    def assign_workers(self, count: int) -> list[str]:
        """A worker for each of so many pieces of work. Waits for the first."""
        self.check()
        while self._waiting:
            time.sleep(CHECK_SECONDS)
            self.check()
        workers = sorted(self._client.nthreads())
        return [workers[piece % len(workers)] for piece in range(count)]

    def run(self, worker: str | None, function: Callable[..., Any], *arguments: Any) -> Any:
        """A Dask future, on this worker for as long as it lives."""
        place = {"workers": [worker], "allow_other_workers": True} if worker else {}
        try:
            with warnings.catch_warnings():
                warnings.filterwarnings("ignore", "Sending large graph")
                return self._client.submit(function, *arguments, pure=False, **place)
        except Exception:
            self.check()
            raise

    def share(self, value: Any, worker: str | None = None) -> Any:
        """Stands for `value` in tasks. It is sent once, and the scheduler keeps it in case workers die."""
        return self.run(worker, partial(copy, value))

    def gather(self, futures: Sequence[Any]) -> list[Any]:
        while True:
            try:
                return [aligned(future.result(CHECK_SECONDS)) for future in futures]
            except TimeoutError:
                self.check()
            except Exception as error:
                self.check()
                raise InputError(f"a Dask worker failed ({error!r:.200}); go on with --resume") from None

    def check(self) -> None:
        """Stop if the scheduler has gone. Workers may still be queued for, so their absence is only said."""
        try:
            workers = self._client.nthreads() if self._client.status == "running" else None
        except (OSError, AttributeError):  # a client that is closing forgets its scheduler
            workers = None
        if workers is None:
            raise InputError(
                f"the Dask scheduler at {self._address} has gone; start it again, and go on with --resume "
                "(or repeat a grid's command)"
            )
        if not workers and not self._waiting:
            _log.warning(
                f"The Dask scheduler has no workers; waiting for one. Start it with: dask worker {self._address}"
            )
        self._waiting = not workers

    def close(self) -> None:
        try:
            with suppress(OSError):
                self._client.close()
        finally:
            self._dask_log.setLevel(self._level)
