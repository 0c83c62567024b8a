"""Whole trees, drawn given π and φ."""

from functools import partial

import numpy as np
import pytest
import test_tree_draws as tokens
from test_items import log_gaussians, with_gaussians

import tree_oracle as oracle
from itree_samplers import InfiniteTree
from itree_samplers.checks import SIGMAS, worst_deviation
from itree_samplers.tree import sampler
from itree_samplers.tree.blocked import BlockedSweep
from tree_cases import FIXED, TINY, as_events, model, untagged

COLLAPSED = sampler.step
every_model = pytest.mark.parametrize(
    ("kind", "classes"), [("independent", 2), ("independent", None), ("sequence", 3), ("sequence", None)]
)


def step(events, state, settings, rng):
    """In the infinite tree, a collapsed sweep must open and close the classes."""
    if settings.classes is None:
        state, _ = COLLAPSED(events, state, settings, rng)
    state, counts = BlockedSweep(events)(state, settings, rng)
    return sampler.redraw_weights(events, state, settings, counts, rng)


@every_model
@pytest.mark.parametrize("gaussian", [False, True])
def test_draws_match_enumeration(kind, classes, gaussian):
    treebank, settings, rng, draws = untagged(TINY), model(kind, classes, False, **FIXED), np.random.default_rng(0), []
    events, node = with_gaussians(treebank, kind) if gaussian else as_events(treebank, kind, 2)
    state = sampler.init(events, settings, rng)
    for _ in range(2500):
        state, _ = step(events, state, settings, rng)
        draws.append(oracle.partition(state.z[node]))
    emissions = (
        partial(log_gaussians, treebank)
        if gaussian
        else partial(oracle.log_words, treebank, rho=0.4, vocabulary_size=2)
    )
    assert worst_deviation(draws[50:], oracle.posterior(treebank, kind, emissions, *FIXED.values(), classes)) < SIGMAS


@pytest.mark.parametrize("kind", ["independent", "sequence"])
def test_blocked_sweeps_alone_match_enumeration_given_the_class_count(kind):
    """With no collapsed sweep between them to hide a fault."""
    treebank, settings, rng, draws = untagged(TINY), model(kind, None, False, **FIXED), np.random.default_rng(0), []
    events, node = as_events(treebank, kind, 2)
    state = sampler.init(events, settings, rng)
    while len(set(state.z[node])) != 2:
        state, _ = COLLAPSED(events, state, settings, rng)
    for _ in range(4000):
        state, counts = BlockedSweep(events)(state, settings, rng)
        state, _ = sampler.redraw_weights(events, state, settings, counts, rng)
        draws.append(oracle.partition(state.z[node]))
    emissions = partial(oracle.log_words, treebank, rho=0.4, vocabulary_size=2)
    exact = {z: p for z, p in oracle.posterior(treebank, kind, emissions, *FIXED.values(), None).items() if max(z) == 2}
    assert worst_deviation(draws[50:], {z: p / sum(exact.values()) for z, p in exact.items()}) < SIGMAS


@every_model
def test_geweke(kind, classes, monkeypatch):
    monkeypatch.setattr(sampler, "step", step)
    assert tokens.geweke_drift(model(kind, classes, False), 300) < SIGMAS


def test_threads_change_no_draw():
    data = list(np.random.default_rng(0).integers(6, size=(600, 30)))
    options = {"sequence": True, "classes": 5, "sweeps": 4, "chains": 1, "random_state": 0}
    one, three = (InfiniteTree(threads=threads, **options).fit(data) for threads in (1, 3))
    assert one.labels_ == three.labels_
