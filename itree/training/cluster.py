"""A Dask cluster as an executor, and what to say when it cannot work."""

import logging
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import suppress
from typing import Any

from itree.errors import InputError, import_extra

_CONNECT_SECONDS = 10
_log = logging.getLogger(__name__)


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
