"""Words with several senses, and seed words, under the tests of exactness."""

from dataclasses import replace
from itertools import product

import numpy as np
import pytest
from scipy.special import softmax
from test_tree_types import FEATURES, SHARES, WORDS, by_type, log_types

import tree_oracle as oracle
from itree_samplers.checks import SIGMAS, worst_deviation
from itree_samplers.kernels import sense_moves
from itree_samplers.metropolis import Acceptance
from itree_samplers.tree import sampler
from itree_samplers.tree.emissions.types import build_word_types
from itree_samplers.tree.joint import log_joint
from itree_samplers.tree.slots import lay_out
from itree_samplers.tree.split_merge import SplitMerge
from tree_cases import FIXED, KINDS, as_events, random_treebank, untagged

# Word 0 is its own sibling, head and child, and word 1 is too rare for senses.
TREEBANK = [[(0, 0, 3), (0, 0, 3), (0, 0, 0), (1, 0, 3)], [(2, 0, 2), (0, 0, 0), (1, 0, 2)]]
every_model = pytest.mark.parametrize(
    ("kind", "classes"), list(product(["independent", "markov", "sequence"], [3, None]))
)


def with_senses(kind, classes, split=False, senses=2):
    return by_type(
        kind, classes, split, senses=senses, sense_cost=-0.4, token_cost=0.1, sense_power=0.6, fewest_tokens=3, **FIXED
    )


def started(treebank, kind, settings, rng, seed=None):
    events, node = as_events(treebank, kind, WORDS)
    word_types = build_word_types(events, FEATURES, SHARES, settings)
    word_types.seed[node] = 0 if seed is None else seed
    return events, node, word_types, sampler.init(events, settings, rng, seed=word_types.seed)


def enumeration_deviation(kind, settings, seed, sweeps):
    rng, draws = np.random.default_rng(0), []
    events, node, word_types, state = started(TREEBANK, kind, settings, rng, seed)
    for _ in range(sweeps):
        if not settings.classes:
            state = SplitMerge(events, word_types, settings, rng).run(state, 1, Acceptance())
        state, _ = sampler.step(events, state, settings, rng, word_types)
        draws.append(oracle.partition(state.z[node]))

    def emissions(z):
        observed = {(own, k) for own, k in zip(seed, z, strict=True) if own}
        holds = len(observed) == len({own for own, _ in observed}) == len({k for _, k in observed})
        return log_types(TREEBANK, z, word_types) if holds else -np.inf

    return worst_deviation(draws[50:], oracle.posterior(TREEBANK, kind, emissions, *FIXED.values(), settings.classes))


@every_model
def test_draws_match_enumeration(kind, classes):
    assert (
        enumeration_deviation(kind, with_senses(kind, classes, senses=2 + (kind == "markov")), [0] * 7, 4000) < SIGMAS
    )


@pytest.mark.parametrize(("kind", "classes"), list(zip(KINDS, [None, None, 3, None], strict=True)))
def test_draws_with_seeds_match_enumeration(kind, classes):
    """But for simultaneous children, one token of a word is observed and its others are not."""
    seed = [0, 0, 0, 1, 2, 0, 1] if kind == "simultaneous" else [1, 0, 0, 0, 2, 0, 0]
    assert enumeration_deviation(kind, with_senses(kind, classes), seed, 2500) < SIGMAS


@every_model
@pytest.mark.parametrize("split", [False, True])
def test_conditional_and_trace_match_the_joint(kind, classes, split):
    """The kernel leaves the weights of a word's last token."""
    settings, rng, checked = with_senses(kind, classes, split, senses=3), np.random.default_rng(1), 0
    treebank = random_treebank(rng, 25, 4, 2)
    treebank = treebank if split else untagged(treebank)
    events, node, word_types, state = started(treebank, kind, replace(settings, initial_classes=3), rng)

    def joint(z, beta):
        return oracle.log_trees(treebank, z.tolist(), kind, beta, state.alpha) + log_types(treebank, z, word_types)

    for _ in range(12):
        state, sweep = sampler.step(events, state, settings, rng, word_types)
        assert log_joint(events, state, settings, sweep.counts, word_types) == pytest.approx(
            joint(state.z[node], state.beta)
        )
        for first, last in zip(word_types.start, word_types.start[1:], strict=False):
            slots, slot = lay_out(state.class_tag, state.beta, state.unused, state.alpha, state.gamma, not classes)
            working = replace(state, z=slot[state.z])
            weights = sampler.run_kernel(
                sense_moves.sweep, events, working, settings, slots, range(first, last), 10**5, rng, word_types
            )[2]
            options = np.unique(working.z[first : last - 1])
            if len(options) > 1 and working.z[last - 1] in options:
                expected = [
                    joint(np.where(node == last - 1, k, working.z[node]), slots.mass / state.alpha) for k in options
                ]
                np.testing.assert_allclose(softmax(weights[: len(options)]), softmax(expected), 1e-7)
                checked += 1
    assert checked > 3
