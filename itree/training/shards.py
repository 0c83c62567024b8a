"""Pieces of one chain's data, each with its part of the state. A step sends a message to all, and gathers results."""

from collections.abc import Callable, Sequence
from operator import itemgetter
from typing import Any

from itree.training.cluster import Cluster, aligned

# From a piece, its state and a message, to its next state and a result. It changes none of its arguments.
Step = Callable[..., tuple[Any, Any]]
_LONGEST_REPLAY = 50  # steps


class LocalShard:
    def __init__(self, step: Step, piece: Any) -> None:
        self._step, self._piece = step, piece

    def put(self, states: Sequence[Any]) -> None:
        (self._state,) = states

    def get(self) -> list[Any]:
        return [self._state]

    def step(self, *message: Any) -> list[Any]:
        self._state, result = self._step(self._piece, self._state, *message)
        return [result]


class RemoteShards:
    """Each piece is sent once, and stays on its worker. If that dies, Dask replays its steps since the last `get`."""

    def __init__(self, cluster: Cluster, step: Step, pieces: Sequence[Any]) -> None:
        self._cluster, self._step, self._workers = cluster, step, cluster.assign_workers(len(pieces))
        self._pieces = [cluster.share(piece, worker) for piece, worker in zip(pieces, self._workers, strict=True)]

    def put(self, states: Sequence[Any]) -> None:
        self._states = [self._cluster.share(state, worker) for state, worker in zip(states, self._workers, strict=True)]
        self._steps = 0

    def get(self) -> list[Any]:
        self.put(states := self._cluster.gather(self._states))
        return states

    def step(self, *message: Any) -> list[Any]:
        if self._steps == _LONGEST_REPLAY:
            self.get()
        run, results = self._cluster.run, []
        for at, worker in enumerate(self._workers):
            both = run(worker, _apply, _Message(self._step, message), self._pieces[at], self._states[at])
            self._states[at] = run(worker, itemgetter(0), both)
            results.append(run(worker, itemgetter(1), both))
        self._steps += 1
        return self._cluster.gather(results)


class _Message:
    """Dask would look inside a tuple for tasks."""

    def __init__(self, step: Step, arguments: tuple[Any, ...]) -> None:
        self.step, self.arguments = step, arguments


def _apply(message: _Message, piece: Any, state: Any) -> tuple[Any, Any]:
    return message.step(*aligned((piece, state, *message.arguments)))
