"""Tests of exactness, for a user's emission model and for our own samplers."""

from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import replace
from itertools import product
from typing import Any

import numpy as np
from scipy.special import expit, softmax

from itree.errors import InputError
from itree_samplers.kernels.predictives import add_in_turn
from itree_samplers.metropolis import Acceptance
from itree_samplers.tree import sampler
from itree_samplers.tree.children.kind import log_events
from itree_samplers.tree.emissions.items import Emission, Gaussian, Items
from itree_samplers.tree.events import Events, build_events, event_keys
from itree_samplers.tree.settings import Settings
from itree_samplers.tree.simulate import simulate
from itree_samplers.tree.split_merge import SplitMerge
from itree_samplers.tree.state import State

SIGMAS = 4.6  # a right sampler passes this on all of a test's statistics, but for a chance of about one in ten thousand
_TRIALS, _CHAINS, _SWEEPS, _HEADS = 10_000, 500, 3000, np.array([3, 3, 0, 3, 4])
Simulate = Callable[[int, np.random.Generator], Any]


def check_emission(
    emission: Emission | Gaussian, simulate_class: Simulate, *, children: str = "markov", random_state: int = 0
) -> dict[str, float]:
    """Raise AssertionError unless the sampler is right with this emission. Returns each test's worst error.

    `simulate_class(count, rng)` draws a parameter from the prior, and returns so many items that share it. Write it
    apart from the emission's functions, as it is what they are judged by. The errors are in standard errors.
    """
    settings = Settings(children=children, emissions="custom", alpha=0.8, gamma=2.0, zeta=1.0)
    rng = np.random.default_rng(random_state)
    tests = {
        "predictive": (_calibration, "`log_predictive` is not that of the model which was simulated"),
        "enumeration": (_against_enumeration, "The draws do not match enumeration: the items' order may matter"),
        "geweke": (_geweke, "Geweke's test fails: the chain drifts from the model which was simulated"),
    }
    if isinstance(emission, Emission) and not _is_undone(emission, _simulated(simulate_class, 20, rng)):
        raise AssertionError("`remove` does not undo `add`.")
    found = {}
    for name, (test, cause) in tests.items():
        found[name] = test(emission, simulate_class, settings, rng)
        if not found[name] < SIGMAS:
            raise AssertionError(f"{cause} ({found[name]:.1f} standard errors).")
    return found


def _simulated(simulate_class: Simulate, count: int, rng: np.random.Generator) -> np.ndarray:
    rows = np.asarray(simulate_class(count, rng), float)
    if rows.shape[:1] != (count,):
        raise InputError("simulate_class(count, rng) must return `count` items")
    return rows.reshape(count, -1)


def _is_undone(emission: Emission, items: np.ndarray) -> bool:
    """Whether a class that gains all the items and loses the first half predicts as one with the second half."""
    emission.check(items := np.ascontiguousarray(items))
    changed, plain = np.zeros((2, emission.statistics))
    first, second = np.array_split(items, 2)
    for change, statistics, own in (
        (emission.add, changed, items),
        (emission.remove, changed, first),
        (emission.add, plain, second),
    ):
        for item in own:
            change(statistics, item)
    found, wanted = ([emission.log_predictive(own, item) for item in items] for own in (changed, plain))
    return np.allclose(found, wanted)


def _calibration(emission: Any, simulate_class: Simulate, settings: Settings, rng: np.random.Generator) -> float:
    """With r = p(x | some items) / p(x), E[f / (1 + r)] for an x of their class is E[f r / (1 + r)] for any other."""
    sizes = rng.integers(1, 6, _TRIALS).tolist()
    values = np.concatenate([_simulated(simulate_class, count, rng) for size in sizes for count in (size + 1, 1)])
    items = Items(values, emission).like(values)

    def weighed(earlier: np.ndarray, last: int, sign: int) -> np.ndarray:
        rows = np.append(earlier, last)
        log_r = add_in_turn(items, rows, 0 * rows)[1] - add_in_turn(items, rows, rows == last)[1]
        return expit(sign * log_r) * np.r_[1, np.tanh(log_r), np.arcsinh(values[last])]

    own, other = [], []
    for end, size in zip(np.cumsum(np.add(sizes, 2)), sizes, strict=True):
        earlier = np.arange(end - 2 - size, end - 2)
        own.append(weighed(earlier, end - 2, -1).tolist())
        other.append(weighed(earlier, end - 1, 1).tolist())
    return worst_drift(own, other)


def _with_items(
    events: Events, z: np.ndarray, emission: Any, simulate_class: Simulate, rng: np.random.Generator
) -> Events:
    """New items for nodes of these classes."""
    rows = [_simulated(simulate_class, int(count), rng) for count in np.unique(z, return_counts=True)[1]]
    values = np.concatenate(rows)[np.argsort(np.argsort(z, kind="stable"))]
    return events._replace(word=np.arange(len(z), dtype=np.uint32), items=Items(values, emission).like(values))


def _against_enumeration(
    emission: Any, simulate_class: Simulate, settings: Settings, rng: np.random.Generator
) -> float:
    """Five items on one tree, with two classes and a fixed β."""
    nodes, tags = np.arange(len(_HEADS)), np.zeros(len(_HEADS), int)
    settings = replace(settings, classes=2, children="markov" if settings.kind.sees_previous else "independent")
    events = build_events(nodes, tags, _HEADS, np.array([len(nodes)]), len(nodes), 1)[0]
    events, state = _with_items(events, tags, emission, simulate_class, rng), sampler.init(events, settings, rng)

    def log_joint(z: tuple[int, ...]) -> float:
        keys = event_keys(
            events, np.array([*z, 0], np.uint32), np.arange(len(events.head)), settings.kind.sees_previous
        )
        return log_events(keys, state) + add_in_turn(events.items, nodes, np.array(z))[1]

    states, draws = list(product((1, 2), repeat=len(nodes))), []
    exact = dict(zip(states, softmax(list(map(log_joint, states))), strict=True))
    for _ in range(_SWEEPS):
        state = sampler.sample_classes(settings.kind.redraw_tokens, events, state, settings, rng, None)[0]
        draws.append(tuple(state.z[:-1].tolist()))
    return worst_deviation(draws, exact)


def _geweke(emission: Any, simulate_class: Simulate, settings: Settings, rng: np.random.Generator) -> float:
    """Many short chains, each started from the joint. If the sampler is right, they stay in it (Geweke, 2004)."""

    def measured(events: Events, state: State) -> list[float]:
        z, first = state.z[:-1], events.items.values[:, 0]  # type: ignore[union-attr]
        together, order = z[:, None] == z, np.argsort(first)
        gaps = np.arcsinh(np.abs(first[:, None] - first))
        return [
            len(set(z)),
            together.mean(),
            (gaps * together).mean(),
            np.mean(z[order] == np.roll(z[order], 1)),
            np.arcsinh(first) @ together.mean(1),
        ]

    before: list[list[float]] = []
    after: list[list[float]] = []
    while len(before) < _CHAINS:
        events, state, _ = simulate(settings, 2, 1, 1, 16, rng)
        events = _with_items(events, state.z[:-1], emission, simulate_class, rng)
        before.append(measured(events, state))
        for _ in range(3):
            state = SplitMerge(events, None, settings, rng).run(state, 1, Acceptance())
            state = sampler.step(events, state, settings, rng)[0]
        after.append(measured(events, state))
    return worst_drift(before, after)


def worst_deviation(draws: Sequence[Hashable], exact: Mapping[Any, float]) -> float:
    """The largest gap between a chain's frequencies and `exact`, in Monte Carlo standard errors.

    The error comes from batch means, and is never taken below that of independent draws. Outcomes too rare for the
    normal approximation are pooled.
    """
    if not set(draws) <= set(exact):
        return np.inf
    common = [outcome for outcome, p in exact.items() if p * len(draws) >= 50]
    column = {outcome: index for index, outcome in enumerate(common)}
    expected = np.array([exact[outcome] for outcome in common])
    expected = np.append(expected, max(1 - expected.sum(), 0))
    hits = np.eye(len(expected))[[column.get(draw, len(common)) for draw in draws]]
    batches = np.array([batch.mean(0) for batch in np.array_split(hits, 50)])
    variance = np.maximum(batches.var(0, ddof=1) / len(batches), (expected + 1 / len(draws)) / len(draws))
    return float(np.abs((hits.mean(0) - expected) / np.sqrt(variance)).max())


def worst_drift(before: Sequence[Sequence[float]], after: Sequence[Sequence[float]]) -> float:
    """The largest mean change between paired rows of statistics, in standard errors."""
    change = np.array(after, float) - np.array(before, float)
    return float(np.abs(change.mean(0) / (change.std(0, ddof=1) / np.sqrt(len(change)) + 1e-12)).max())
