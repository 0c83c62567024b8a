"""The weights that the production kernels draw from, against ratios of the oracle's log joint."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.special import softmax

import tree_oracle as oracle
from itree_samplers.tree import sampler
from itree_samplers.tree.emissions.frames import with_frames
from itree_samplers.tree.events import with_tag_dictionary
from itree_samplers.tree.joint import log_joint
from itree_samplers.tree.slots import lay_out
from tree_cases import CROWDED, FIXED, KINDS, as_events, every_model, model, random_treebank, seating_by_name, untagged

VOCABULARY = 3


def scattered_state(events, settings, rng):
    """A state with two classes a tag, so that events often share a context, after one sweep."""
    state = sampler.init(events, replace(settings, classes=2), rng)
    state.z[:-1] = 1 + 2 * events.tag + rng.integers(2, size=len(events.word))
    if not settings.classes:
        state = replace(state, beta=0.9 * state.beta, unused=np.full(events.tag_count, 0.1 / events.tag_count))
    return sampler.step(events, state, settings, rng)[0]


def check_conditional(treebank, kind, settings, state, target, first, rng, frames=None):
    """Run the kernel over nodes first..target, and compare the weights that it drew the last one from."""
    events, node = as_events(treebank, kind, VOCABULARY)
    events = with_tag_dictionary(events) if settings.tag_dictionary else events
    events = with_frames(events, node, frames, 2) if frames else events
    slots, slot = lay_out(state.class_tag, state.beta, state.unused, state.alpha, state.gamma, not settings.classes)
    working = replace(state, z=slot[state.z], table=state.table.copy())
    reached, _, weights = sampler.run_kernel(
        settings.kind.redraw_tokens, events, working, settings, slots, range(first, target + 1), 10**4, rng
    )
    assert reached == target + 1

    tag, word = events.tag[target], int(np.flatnonzero(node == target)[0])
    low, high = slots.start[tag : tag + 2]
    beta, drawn = slots.mass / state.alpha, working.z[target]
    if slots.infinite and drawn + 1 == slots.free[tag] and weights[drawn + 1] == 0:  # undo the node's own birth
        beta[drawn], beta[drawn + 1] = beta[drawn] + beta[drawn + 1], 0
    tables = seating_by_name(working.table, node, len(treebank))
    lists = oracle.child_lists(treebank)
    tables = {name: table for name, table in tables.items() if name[0] != word and word not in lists[name]}

    expected = np.full(high - low, -np.inf)
    for k in low + np.flatnonzero(beta[low:high]):
        z = working.z[node].tolist()
        z[word] = int(k)
        expected[k - low] = oracle.log_trees(treebank, z, kind, beta, state.alpha, state.zeta, tables)
        expected[k - low] += oracle.log_frames(frames, z, 2) if frames else 0
        expected[k - low] += oracle.log_words(
            treebank, z, settings.rho, None if settings.tag_dictionary else VOCABULARY
        )
    np.testing.assert_allclose(weights[low:high] / weights[low:high].sum(), softmax(expected), rtol=1e-8, atol=1e-30)


@every_model
def test_conditional_matches_joint(kind, classes, split):
    settings, rng = model(kind, classes, split, **FIXED), np.random.default_rng(1)
    for trial in range(6):
        settings = replace(settings, tag_dictionary=split and trial % 2)
        treebank = random_treebank(rng, 3 - trial % 2 * 2, VOCABULARY, 2) + CROWDED
        treebank = treebank if split else untagged(treebank)
        events, _ = as_events(treebank, kind, VOCABULARY)
        state = scattered_state(events, settings, rng)
        for target in range(len(events.word)):
            # Starting a few nodes earlier checks the counts and caches as they are updated within a sweep.
            check_conditional(treebank, kind, settings, state, target, max(0, target - rng.integers(5)), rng)


@pytest.mark.parametrize("kind", KINDS[:3])
def test_a_head_with_hundreds_of_children_neither_overflows_nor_underflows(kind):
    treebank = [[(2, 0, 0), *[(i % 2, 0, 1) for i in range(700)]]]
    settings, rng = model(kind, 20, False, alpha=1.3, zeta=2.1), np.random.default_rng(2)
    events, node = as_events(treebank, kind, VOCABULARY)
    state = sampler.init(events, settings, rng)
    state.z[:-1] = rng.integers(1, 21, 701)
    if kind == "simultaneous":  # one table a dish, or the oracle has half a million seatings to sum
        served = oracle.dishes(treebank, state.z[node].tolist(), kind)
        dishes = [served[name] for name in seating_by_name(state.table, node, 1)]
        state.table[:] = [dishes.index(dish) for dish in dishes]
    for word in (0, 350):
        check_conditional(treebank, kind, settings, state, node[word], node[word], rng)


@every_model
def test_traced_log_joint_matches_the_oracle(kind, classes, split):
    settings, rng = model(kind, classes, split), np.random.default_rng(3)
    treebank = random_treebank(rng, 60, VOCABULARY, 2 if split else 1)
    events, node = as_events(treebank, kind, VOCABULARY)
    state = sampler.init(events, settings, rng)
    for _ in range(3):
        state, sweep = sampler.step(events, state, settings, rng)
    z, tables = state.z[node].tolist(), seating_by_name(state.table, node, len(treebank))
    expected = oracle.log_trees(treebank, z, kind, state.beta, state.alpha, state.zeta, tables)
    expected += oracle.log_words(treebank, z, settings.rho, VOCABULARY)
    assert log_joint(events, state, settings, sweep.counts) == pytest.approx(expected, rel=1e-10)
    assert state.beta.sum() + state.unused.sum() == pytest.approx(1)


@pytest.mark.parametrize("kind", KINDS)
def test_births_outgrow_any_table(kind):
    """With a huge γ nearly every word wants a class of its own, and the sweep must make room several times."""
    settings, rng = model(kind, None, False, alpha=1e6, gamma=1e6, zeta=1e6, rho=1e-6), np.random.default_rng(4)
    treebank = [[(5 * i + j, 0, j) for j in range(5)] for i in range(120)]
    events, node = as_events(treebank, kind, 600)
    state = sampler.init(events, settings, rng)
    for _ in range(3):
        state, sweep = sampler.step(events, state, settings, rng)
    assert len(set(state.z[node])) == len(state.beta) - 1 > 550
    z, tables = state.z[node].tolist(), seating_by_name(state.table, node, len(treebank))
    expected = oracle.log_trees(treebank, z, kind, state.beta, state.alpha, state.zeta, tables)
    expected += oracle.log_words(treebank, z, settings.rho, 600)
    assert log_joint(events, state, settings, sweep.counts) == pytest.approx(expected, rel=1e-8)
