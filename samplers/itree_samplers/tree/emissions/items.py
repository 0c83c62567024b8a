"""Items that are no words: vectors of numbers, under a Gaussian or under the user's own model."""

from collections.abc import Callable
from dataclasses import dataclass, fields
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from itree.errors import InputError, check_number
from itree_samplers.kernels import gaussian


@dataclass(frozen=True, eq=False)
class Emission:
    """A conjugate model of one class's items, as functions that Numba can compile.

    A class is an array of so many `statistics`, all 0 while it is empty. An item is an array too, even of one number.

    - `add(statistics, item)` and `remove(statistics, item)` change them in place;
    - `log_predictive(statistics, item)` is the log probability of one more item, with the parameter integrated out;
    - `draw_parameter(statistics, rng)`, in plain Python, draws that parameter given them. It is needed only for `phi`.
    """

    add: Callable[[np.ndarray, np.ndarray], None]
    remove: Callable[[np.ndarray, np.ndarray], None]
    log_predictive: Callable[[np.ndarray, np.ndarray], float]
    statistics: int
    draw_parameter: Callable[[np.ndarray, np.random.Generator], Any] | None = None

    def __post_init__(self) -> None:
        check_number("statistics", self.statistics, 1, 10**7, whole=True)

    def __getstate__(self) -> dict[str, Any]:
        """A worker compiles its own."""
        return {field.name: getattr(self, field.name) for field in fields(self)}

    def size(self, length: int) -> int:
        return self.statistics

    @cached_property
    def _compiled(self) -> Any:
        from itree_samplers.tree.emissions.compiling import compiled

        return compiled(self.add, self.remove, self.log_predictive, self.statistics)

    @property
    def addresses(self) -> tuple[int, int]:
        return self._compiled.change.address, self._compiled.log_predictive.address

    def check(self, values: np.ndarray) -> None:
        """A kernel could not report the functions' errors, so they meet every item here first."""
        try:
            wrong = self._compiled.first_wrong(values)
        except (IndexError, ArithmeticError) as error:
            raise InputError(f"the emission's functions fail on these items ({error}); check its statistics") from None
        if wrong >= 0:
            raise InputError(f"the emission's log_predictive is not finite for the item {values[wrong]}; check both")


class Gaussian:
    """The model of kernels/gaussian.pyx, for items that were centred and scaled."""

    @property
    def addresses(self) -> tuple[int, int]:
        return gaussian.addresses()

    def size(self, length: int) -> int:
        return 2 + length + length**2

    def check(self, values: np.ndarray) -> None:
        check_number("the length of an item", values.shape[1], 1, gaussian.LONGEST)

    def draw(self, statistics: np.ndarray, length: int, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
        """A class's mean and covariance, given its statistics."""
        count, mean, lower = statistics[0], statistics[2 : 2 + length], statistics[2 + length :].reshape(length, length)
        lower = lower + np.sqrt(gaussian.PSI) * np.eye(length)
        # Bartlett's factor of a Wishart matrix with the identity for its scale.
        squares = rng.chisquare(length + 2 + count - np.arange(length))
        root = lower @ np.linalg.inv(np.tril(rng.normal(size=lower.shape), -1) + np.diag(np.sqrt(squares))).T
        return mean + root @ rng.normal(size=length) / np.sqrt(gaussian.KAPPA + count), root @ root.T


class Items(NamedTuple):
    values: np.ndarray  # a row for each of the vocabulary's words, as the emission sees it
    emission: Emission | Gaussian
    centre: np.ndarray | float = 0.0  # that was taken from the items
    scale: np.ndarray | float = 1.0  # that they were then divided by

    @classmethod
    def of(cls, values: np.ndarray, counts: np.ndarray, emission: Emission | Gaussian) -> "Items":
        """Each row occurs so many times. A Gaussian's prior is set by the data's means and standard deviations."""
        if isinstance(emission, Emission):
            return cls(values, emission).like(values)
        centre = np.average(values, 0, counts)
        scale = np.sqrt(np.average((values - centre) ** 2, 0, counts))
        return cls(values, emission, centre, np.where(scale > 0, scale, 1)).like(values)

    def like(self, values: np.ndarray) -> "Items":
        """Other items under the same model."""
        if values.shape[1] != self.values.shape[1]:
            raise InputError(f"the items have {values.shape[1]} numbers; give {self.values.shape[1]}, as in training")
        self.emission.check(values := np.ascontiguousarray((values - self.centre) / self.scale, float))
        return self._replace(values=values)
