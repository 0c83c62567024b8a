"""Splits and merges of word classes: as the only move on the classes, and mixed with Gibbs."""

from functools import partial
from itertools import product

import numpy as np
import pytest
import test_tree_draws as tokens
import test_tree_types as types

import tree_oracle as oracle
from itree_samplers.checks import SIGMAS, worst_deviation
from itree_samplers.metropolis import Acceptance
from itree_samplers.tree import sampler
from itree_samplers.tree.split_merge import MOVES, SplitMerge
from tree_cases import CROWDED, FIXED, KINDS, TINY, as_events, counted, model, untagged

GIBBS = sampler.step
# Each kind has both emissions, and is tried with split tags under one of them.
every_case = pytest.mark.parametrize(
    ("kind", "by_type", "split"),
    [(kind, by_type, (number + by_type) % 2 == 1) for (number, kind), by_type in product(enumerate(KINDS), (0, 1))],
)


def step(events, state, settings, rng, word_types=None, *, gibbs, acceptance, proposals=3):
    state = SplitMerge(events, word_types, settings, rng).run(state, proposals, acceptance)
    if gibbs:
        return GIBBS(events, state, settings, rng, word_types)
    return sampler.redraw_weights(events, state, settings, counted(events, state, settings), rng)


@every_case
@pytest.mark.parametrize("gibbs", [False, True], ids=["alone", "mixed"])
def test_draws_match_enumeration(kind, by_type, split, gibbs):
    rng, draws, acceptance = np.random.default_rng(0), [], Acceptance()
    if by_type:
        treebank = types.TREEBANK if split else untagged(types.TREEBANK)
        settings = types.by_type(kind, None, split, **FIXED)
        events, node, word_types, state, _ = types.started(treebank, kind, settings, rng)
        emissions = partial(types.log_types, treebank, word_types=word_types)
        exact = oracle.posterior(treebank, kind, emissions, *FIXED.values(), None)
    else:
        treebank, settings = TINY if split else untagged(CROWDED), model(kind, None, split, **FIXED)
        (events, node), word_types = as_events(treebank, kind, 2), None
        state, exact = sampler.init(events, settings, rng), tokens.exact_posterior(treebank, kind, settings)
    for _ in range(600 if gibbs else 1500):
        state, _ = step(events, state, settings, rng, word_types, gibbs=gibbs, acceptance=acceptance)
        draws.append(oracle.partition(state.z[node]))
    assert worst_deviation(draws[50:], exact) < SIGMAS
    assert min(acceptance.rates(MOVES).values()) > 0.02


@every_case
def test_geweke(kind, by_type, split, monkeypatch):
    """Alone for half of the cases, and mixed with Gibbs for the others."""
    gibbs = KINDS.index(kind) // 2 == by_type
    monkeypatch.setattr(sampler, "step", partial(step, gibbs=gibbs, acceptance=Acceptance()))
    drift = (
        types.geweke_drift(kind, None, split, 300) if by_type else tokens.geweke_drift(model(kind, None, split), 300)
    )
    assert drift < SIGMAS
