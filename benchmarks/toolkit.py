"""The sampler on symbols: `python -m benchmarks.toolkit hmm threads emission`. Leave the machine idle."""

import sys
import time
from collections.abc import Callable
from contextlib import closing
from dataclasses import replace
from math import log

import numpy as np
from arviz_stats.base import array_stats
from distributed import LocalCluster
from scipy.special import gammaln

from benchmarks.common import data_path, print_header, print_row
from benchmarks.dense_tree import DenseSampler
from benchmarks.tree_speed import Sweeper, microseconds_a_word
from itree import read_treebank
from itree.data.items import treebank_of_items
from itree.training.cluster import Cluster
from itree_samplers import Emission
from itree_samplers.placement import Placement
from itree_samplers.tree.data import TrainingData, training_data
from itree_samplers.tree.emissions.items import Items
from itree_samplers.tree.engine import TreeEngine
from itree_samplers.tree.settings import Settings, resolve_settings

SECONDS, SYMBOLS = 12, 12


def planted(settings: Settings, chains: int, length: int) -> TrainingData:
    """Four states that last about ten steps. Two symbols in five are noise."""
    rng, shape = np.random.default_rng(0), (chains, length)
    states = rng.choice(4, shape, p=[0.9, 0.04, 0.03, 0.03]).cumsum(1) % 4
    symbols = np.where(
        rng.random(shape) < 0.6, 3 * states + rng.integers(3, size=shape), rng.integers(SYMBOLS, size=shape)
    )
    return training_data(treebank_of_items(symbols, sequence=True, vectors=False), settings)


def stepper(settings: Settings, data: TrainingData, placement: Placement = Placement()) -> Callable[[], np.ndarray]:
    engine, done = TreeEngine(settings, placement), iter(range(10**9))
    state = engine.init(data, 0, 0)

    def step() -> np.ndarray:
        engine.step(state, next(done))
        return state.sample.z[data.node]

    return step


def hmm() -> None:
    """Effective draws of two figures that need no labels, from the second half of the time."""
    settings = resolve_settings(sequence=True, items=True)
    data, finite = planted(settings, 1, 10_000), replace(settings, classes=4)
    dense = DenseSampler(data.events, np.append(1 + data.events.word % 4, 0), 4, settings.rho, 1.0)
    dense.sweep()
    contenders = {
        "A plain Numba loop, 4 states": lambda: (dense.sweep(), dense.z[data.node])[1],
        "Ours, 4 states": stepper(finite, data),
        "Ours, states inferred": stepper(settings, data),
        "Ours, states inferred, with no whole chains": stepper(replace(settings, preset="paper"), data),
    }
    print_header(
        "10,000 symbols", "Sweeps a second", "Effective draws a second: changes of state", "Fit of the symbols"
    )
    for name, step in contenders.items():
        seconds, rows = 0.0, []
        while seconds < SECONDS:
            start, z = time.perf_counter(), step()
            seconds += time.perf_counter() - start
            fit = (
                gammaln(1 + np.bincount(z * SYMBOLS + data.events.word[data.node])).sum()
                - gammaln(1 + np.bincount(z)).sum()
            )
            rows.append([np.count_nonzero(np.diff(z)), fit])
        effective = (array_stats.ess(each[None]) / (seconds / 2) for each in np.array(rows[len(rows) // 2 :]).T)
        print_row(name, f"{len(rows) / seconds:.0f}", *(f"{each:.1f}" for each in effective))


def threads() -> None:
    print_header("One chain, 10,000 sequences of 50", "Seconds: one thread", "Two", "Ratio", "Two shards", "Ratio")
    local = LocalCluster(n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None)
    with local, closing(Cluster(local.scheduler_address)) as cluster:
        placements = Placement(1), Placement(2), Placement(1, 2, cluster=cluster)
        for classes in (15, 45, None):
            start = None if classes else 4
            settings = resolve_settings(sequence=True, items=True, classes=classes, initial_classes=start)
            data = planted(settings, 10_000, 50)
            steps, seconds = [stepper(settings, data, each) for each in placements], np.zeros(3)
            for step in steps:  # which sends the shards
                step()
            for _ in range(40 if classes else 8):
                for at, step in enumerate(steps):  # in turns, so that a change in the machine's pace falls on all
                    begun = time.perf_counter()
                    step()
                    seconds[at] += time.perf_counter() - begun
            cells = [cell for each in seconds[1:] for cell in (f"{each:.1f}", f"{seconds[0] / each:.2f}×")]
            print_row(f"{classes or 'Inferred'} states", f"{seconds[0]:.1f}", *cells)


def emission() -> None:
    """The built-in words, written as a user would."""
    print_header("WSJ sample, independent children", "µs a word: built in", "In Numba", "Ratio")
    wsj = read_treebank(data_path("treebanks/wsj-sample"))
    built_in, own = Sweeper(wsj, "independent", 45), Sweeper(wsj, "independent", 45)
    words, rho = own.events.vocabulary_size, own.settings.rho

    def add(counts: np.ndarray, item: np.ndarray) -> None:
        counts[int(item[0])] += 1
        counts[-1] += 1

    def remove(counts: np.ndarray, item: np.ndarray) -> None:
        counts[int(item[0])] -= 1
        counts[-1] -= 1

    def log_predictive(counts: np.ndarray, item: np.ndarray) -> float:
        return log((counts[int(item[0])] + rho) / (counts[-1] + words * rho))

    items = Items(np.arange(words, dtype=float)[:, None], Emission(add, remove, log_predictive, words + 1))
    own.events = own.events._replace(items=items)
    own.sweep()
    fast, slow = microseconds_a_word(built_in, own)
    print_row("45 classes", f"{fast:.2f}", f"{slow:.2f}", f"{slow / fast:.1f}×")


if __name__ == "__main__":
    for part in sys.argv[1:] or ["hmm", "threads", "emission"]:
        globals()[part]()
