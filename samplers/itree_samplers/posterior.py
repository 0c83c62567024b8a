"""Draws of every assignment, made by running a fitted model's chains on."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import count, islice
from typing import Any

import numpy as np
import pandas

from itree.errors import InputError, check_number, import_extra
from itree.store.checkpoints import Checkpoint
from itree.training.run import Run

MAX_CELLS, MAX_CHOSEN = 500_000_000, 10_000
_ENDLESS = 10**9


@dataclass(frozen=True)
class Posterior:
    """`assignments` is (chains, draws, items), and `items` has a row for each item.

    Equal numbers in one draw mean the same class or topic. Between draws they mean nothing.
    """

    assignments: np.ndarray
    items: pandas.DataFrame

    def to_pandas(self) -> pandas.DataFrame:
        """A row for each chain and draw, and a column for each item."""
        chains, draws, _ = self.assignments.shape
        index = pandas.MultiIndex.from_product([range(chains), range(draws)], names=["chain", "draw"])
        return pandas.DataFrame(self.assignments.reshape(chains * draws, -1), index, self.items.index)

    def to_arviz(self) -> Any:
        """A data tree, whose posterior has each `assignment`, and the number of `groups` in use."""
        groups = np.apply_along_axis(lambda draw: len(np.unique(draw)), 2, self.assignments)
        return import_extra("arviz_base", "arviz", "to_arviz").from_dict(
            {"posterior": {"assignment": self.assignments, "groups": groups}},
            dims={"assignment": ["item"]},
            coords={"item": self.items.index.to_numpy()},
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


def continued(run: Run, data: Any, read: Callable[[Any], np.ndarray]) -> list[Iterator[np.ndarray]]:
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


def draw_posterior(
    chains: Sequence[Iterator[np.ndarray]], items: pandas.DataFrame, draws: int, thinning: int
) -> Posterior:
    """Each chain gives the items' assignments, a sweep at a time."""
    check_number("draws", draws, 1, MAX_CELLS // (len(items) * len(chains)), whole=True)
    check_number("thinning", thinning, 1, whole=True)
    kept = (islice(chain, thinning - 1, draws * thinning, thinning) for chain in chains)
    return Posterior(np.array([[each.astype(np.int32) for each in chain] for chain in kept]), items)
