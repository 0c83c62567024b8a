"""Where one chain's work is done: on threads, or on the workers of a cluster. It changes no result."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Self

from itree.errors import InputError, check_number
from itree.training.cluster import Cluster

MAX_THREADS, MAX_SHARDS = 256, 1000


@dataclass(frozen=True)
class Placement:
    threads: int = 1
    shards: int = 1
    scheduler: str | None = None  # of the shards
    cluster: Cluster | None = None  # while it is connected

    @classmethod
    def of(cls, values: Mapping[str, Any], usual_threads: int) -> Self:
        """A shard has one thread, unless more are asked for."""
        threads, shards, scheduler = map(values.get, ("threads", "shards", "scheduler"))
        check_number("threads", threads, 1, MAX_THREADS, whole=True)
        check_number("shards", shards, 1, MAX_SHARDS, whole=True)
        if shards and not scheduler:
            raise InputError("--shards spreads a chain over Dask workers; give their --scheduler, or use --threads")
        return cls(threads or 1, shards, scheduler) if shards else cls(threads or usual_threads)
