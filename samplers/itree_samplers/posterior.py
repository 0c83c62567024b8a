"""Draws of every assignment, made by running a fitted model's chains on."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import count, islice
from typing import Any, NamedTuple

import numpy as np
import pandas

from itree.errors import InputError, check_number, import_extra
from itree.store.checkpoints import Checkpoint
from itree.training.run import Run

MAX_CELLS, MAX_CHOSEN = 500_000_000, 10_000
_ENDLESS, _MOST_FOR_ARVIZ = 10**9, 20_000_000


class Parameter(NamedTuple):
    axes: dict[str, list[Any]]  # each one's labels
    draw: Callable[[Any, np.random.Generator], np.ndarray]  # given a chain's state


@dataclass(frozen=True)
class Posterior:
    """`assignments` is (chains, draws, items), and `items` has a row for each item.

    Equal numbers in one draw mean the same class or topic. Between draws they mean nothing.

    The Infinite Tree also has `beta`, `pi` and `phi`, and with Gaussians `sigma`. Each has the chains and the draws
    first, and then its `axes`.
    """

    assignments: np.ndarray
    items: pandas.DataFrame
    _parameters: dict[str, Parameter] = field(default_factory=dict, repr=False)
    _states: list[list[Any]] = field(default_factory=list, repr=False)  # by chain and draw

    @property
    def axes(self) -> dict[str, dict[str, list[Any]]]:
        """For each parameter, the names of its own axes, and their labels."""
        return {name: each.axes for name, each in self._parameters.items()}

    def _cells(self, name: str) -> int:
        return math.prod([*self.assignments.shape[:2], *map(len, self.axes[name].values())])

    def _drawn(self, name: str) -> np.ndarray:
        if name not in self._parameters:
            raise AttributeError(f"this model's draws have no {name}; an Emission needs draw_parameter for phi")
        if self._cells(name) > MAX_CELLS:
            raise InputError(
                f"{name} has {self._cells(name):,} numbers, over the limit of {MAX_CELLS:,}; take fewer draws"
            )
        # A Gaussian's mean and covariance are one draw, so they share a seed.
        rng = np.random.default_rng([name == "pi", int(self.assignments.sum())])
        return np.array([[self._parameters[name].draw(state, rng) for state in chain] for chain in self._states])

    @cached_property
    def beta(self) -> np.ndarray:
        """The weight of each outcome."""
        return self._drawn("beta")

    @cached_property
    def pi(self) -> np.ndarray:
        """The probability of each outcome in each context."""
        return self._drawn("pi")

    @cached_property
    def phi(self) -> np.ndarray:
        """Each class's probabilities of words, its Gaussian's mean, or its emission's own parameter."""
        return self._drawn("phi")

    @cached_property
    def sigma(self) -> np.ndarray:
        """Each class's Gaussian's covariance."""
        return self._drawn("sigma")

    def to_pandas(self) -> pandas.DataFrame:
        """A row for each chain and draw, and a column for each item."""
        chains, draws, _ = self.assignments.shape
        index = pandas.MultiIndex.from_product([range(chains), range(draws)], names=["chain", "draw"])
        return pandas.DataFrame(self.assignments.reshape(chains * draws, -1), index, self.items.index)

    def to_arviz(self) -> Any:
        """A data tree, whose posterior has each `assignment`, and the number of `groups` in use.

        It has each parameter too, unless that would take over 20 million numbers.
        """
        groups = np.apply_along_axis(lambda draw: len(np.unique(draw)), 2, self.assignments)
        axes = {name: own for name, own in self.axes.items() if self._cells(name) <= _MOST_FOR_ARVIZ}
        return import_extra("arviz_base", "arviz", "to_arviz").from_dict(
            {
                "posterior": {"assignment": self.assignments, "groups": groups}
                | {name: getattr(self, name) for name in axes}
            },
            dims={"assignment": ["item"]} | {name: list(own) for name, own in axes.items()},
            coords={"item": self.items.index.to_numpy()} | {axis: own[axis] for own in axes.values() for axis in own},
        )

    def co_clustering(self, items: Sequence[Any] | pandas.DataFrame) -> pandas.DataFrame:
        """The share of the draws in which each two of these are together. Give rows of `items`, or their index."""
        index = items.index if isinstance(items, pandas.DataFrame) else pandas.Index(items, name=self.items.index.name)
        if len(index) > MAX_CHOSEN:
            raise InputError(f"{len(index):,} items pass the limit of {MAX_CHOSEN:,}; choose fewer")
        if len(unknown := index.difference(self.items.index)):
            raise InputError(f"{unknown[0]!r} is no item; give rows of `items`, or values of its index")
        chosen = self.to_pandas()[index]
        together = sum((draw[:, None] == draw).astype(np.float32) for draw in chosen.to_numpy())
        return pandas.DataFrame(np.divide(together, len(chosen), dtype=float), chosen.columns, chosen.columns)


def continued(run: Run, data: Any, read: Callable[[Any], Any]) -> list[Iterator[Any]]:
    """For each chain, what `read` finds in the engine's state after each further sweep. The run is left as it is."""
    engine: Any = run.engine
    engine = replace(engine, settings=replace(engine.settings, sweeps=_ENDLESS))

    def sweeps(chain: int, checkpoint: Checkpoint) -> Iterator[np.ndarray]:
        arrays = {name: array.copy() for name, array in checkpoint.arrays.items()}
        state = engine.restore(data, run.manifest["seed"], chain, arrays)
        for done in count(len(checkpoint.trace)):
            engine.step(state, done)
            if not engine.burning_in(state, done + 1):
                yield read(state)

    return [sweeps(*each) for each in enumerate(run.checkpoints)]


def thinned(chains: Sequence[Iterator[Any]], items: int, draws: int, thinning: int) -> list[list[Any]]:
    check_number("draws", draws, 1, MAX_CELLS // (items * len(chains)), whole=True)
    check_number("thinning", thinning, 1, whole=True)
    return [list(islice(chain, thinning - 1, draws * thinning, thinning)) for chain in chains]


def draw_posterior(
    chains: Sequence[Iterator[np.ndarray]], items: pandas.DataFrame, draws: int, thinning: int
) -> Posterior:
    """Each chain gives the items' assignments, a sweep at a time."""
    copies = [(each.astype(np.int32) for each in chain) for chain in chains]
    return Posterior(np.array(thinned(copies, len(items), draws, thinning)), items)
