"""What the shared layer needs of an engine. It is given one, and never asks which."""

from contextlib import AbstractContextManager
from typing import Any, Protocol, TypeVar

from itree.store.checkpoints import Checkpoint, TraceRow
from itree.store.files import Arrays

State = TypeVar("State")
Result = TypeVar("Result", covariant=True)


class Engine(Protocol[State, Result]):
    """An algorithm with its settings. It holds no data and no state, so that it is cheap to make and to send."""

    name: str  # as run.json records it
    library: str  # whose version run.json records
    unit: str  # of a step: "sweep" or "epoch". Its plural names the setting that counts them
    samples: bool  # whether late steps are draws from a posterior, to which R-hat applies

    @property
    def settings(self) -> Any:
        """A dataclass with everything that changes the result. Its `unused()` names the options that it ignores."""

    def init(self, data: Any, seed: int, chain: int) -> State:
        """The start of the run's chain of this number."""

    def step(self, state: State, done: int) -> TraceRow:
        """Advance `state` by the step that follows `done` earlier ones, and return its diagnostics.

        A step that cannot be taken raises InputError, and leaves the state as it was.
        """

    def burning_in(self, state: State, done: int) -> bool:
        """Whether the state after `done` steps is still part of a search, and so no result."""

    def finished(self, state: State, done: int) -> bool:
        """Whether the steps that were asked for are done."""

    def arrays(self, state: State) -> Arrays:
        """The whole state, random generator included."""

    def restore(self, data: Any, seed: int, chain: int, arrays: Arrays) -> State:
        """The inverse of `arrays`. Raises ValueError if they do not fit the data."""

    def result(self, data: Any, checkpoint: Checkpoint) -> Result:
        """What a finished chain found."""

    def chain_places(self, workers: int | None, scheduler: str | None) -> tuple[int | None, str | None]:
        """Of the workers and the cluster that the user gave, those that whole chains go to."""

    def one_thread(self) -> AbstractContextManager[object]:
        """Keeps the engine's libraries to one thread."""


def total_name(engine: Engine) -> str:
    return f"{engine.unit}s"


def total_steps(engine: Engine) -> int | None:
    """None leaves it to the engine."""
    return getattr(engine.settings, total_name(engine))
