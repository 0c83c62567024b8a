"""The nested HDP's moves on its forest: as the only ones on the tokens, and mixed with Gibbs."""

from dataclasses import replace
from functools import partial

import pytest
from test_topic_samplers import NESTED, nested_deviation, nested_drift

from helpers import SIGMAS
from itree_samplers.metropolis import Acceptance
from itree_samplers.topics.nested import sampler
from itree_samplers.topics.nested.moves import FLAT_MOVES, MOVES, ForestMoves

GIBBS, LEVELS = sampler.step, ("insert", "remove")


@pytest.fixture
def use(monkeypatch):
    def step(moves, gibbs, tokens, state, settings, rng):
        state = ForestMoves(tokens, settings, rng).run(state, 4, acceptance, moves)
        if gibbs:
            return GIBBS(tokens, state, settings, rng)
        return sampler.redraw_sticks(state, sampler.usage(tokens, state, settings), settings, rng)

    acceptance = Acceptance()
    yield lambda moves, gibbs: monkeypatch.setattr(sampler, "step", partial(step, moves, gibbs)) or acceptance


@pytest.mark.parametrize(
    ("moves", "gibbs", "depth", "corpus"),
    [
        (FLAT_MOVES, False, 1, [[0, 0, 1], [1]]),
        (LEVELS, False, 2, [[0, 0], [1]]),
        (LEVELS, False, 3, [[0, 1]]),
        (MOVES, False, 2, [[0, 0], [1]]),
        (MOVES, True, 3, [[0], [1]]),
    ],
)
def test_draws_match_enumeration(use, moves, gibbs, depth, corpus):
    acceptance = use(moves, gibbs)
    assert nested_deviation(corpus, replace(NESTED, depth=depth, alpha=0.6), 2500) < SIGMAS
    assert min(acceptance.rates(moves).values()) > 0.01


@pytest.mark.parametrize(
    ("moves", "gibbs"), [(FLAT_MOVES, False), (LEVELS, False), (["regraft"], False), (MOVES, True)]
)
def test_moves_keep_the_prior(use, moves, gibbs):
    """Geweke's test, in which a move need not be ergodic."""
    acceptance = use(moves, gibbs)
    assert nested_drift(replace(NESTED, alpha=1.5), [8, 5, 3], 400) < SIGMAS
    assert min(acceptance.rates(moves).values()) > 0.02
