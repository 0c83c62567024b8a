"""The default model, with one class a word type, under the same tests as the paper's."""

from dataclasses import replace
from itertools import permutations

import numpy as np
import pytest
from scipy.special import softmax
from test_tree_draws import statistics, with_words

import tree_oracle as oracle
from itree.classes.consensus import align
from itree_samplers.checks import SIGMAS, worst_deviation, worst_drift
from itree_samplers.tree import sampler
from itree_samplers.tree.emissions.spelling import fold_case, spelling_features
from itree_samplers.tree.emissions.types import build_word_types
from itree_samplers.tree.joint import log_joint
from itree_samplers.tree.search.merges import merge_gains
from itree_samplers.tree.simulate import simulate, simulate_types
from itree_samplers.tree.slots import lay_out
from tree_cases import FIXED, KINDS, as_events, every_model, model, random_treebank, seating_by_name, untagged

WORDS = 8
# Two features, with values 0–1 and 2–4.
FEATURES = np.column_stack([np.arange(WORDS) % 2, 2 + np.arange(WORDS) % 3])
SHARES = np.array([0.3, 0.7, 0.2, 0.3, 0.5])
# Four types; word 0 is its own sibling, head and child.
TREEBANK = [[(0, 0, 4), (0, 0, 4), (1, 0, 4), (0, 0, 0), (2, 1, 4)], [(3, 1, 0), (1, 0, 1)]]


def by_type(kind, classes, split, **values):
    return model(
        kind, classes, split, **{"emissions": "types", "rho": 0.2, "discount": 0.4, "class_cost": 0.1} | values
    )


def log_types(treebank, z, word_types):
    hyper = (
        word_types.theta,
        word_types.discount,
        FEATURES,
        word_types.prior,
        word_types.spelling_concentration,
        word_types.class_cost,
        word_types.sense_cost,
        word_types.token_cost,
        word_types.sense_power,
        word_types.most_senses,
        word_types.fewest_tokens,
    )
    return oracle.log_types(treebank, z, *hyper)


def started(treebank, kind, settings, rng):
    events, node = as_events(treebank, kind, WORDS)
    word_types = build_word_types(events, FEATURES, SHARES, settings)
    return (
        events,
        node,
        word_types,
        *sampler.step(events, sampler.init(events, settings, rng), settings, rng, word_types),
    )


@every_model
@pytest.mark.parametrize("sentences", [3, 40])
def test_conditional_matches_joint(kind, classes, split, sentences):
    """For simultaneous children this is the proposal, which is the conditional of independent ones."""
    settings, rng = by_type(kind, classes, split, alpha=1.3, gamma=6.0), np.random.default_rng(1)
    treebank = random_treebank(rng, sentences, WORDS, 2 if split else 1)
    events, node, word_types, state, _ = started(treebank, kind, settings, rng)
    for unit in range(len(word_types.spelling)):
        slots, slot = lay_out(state.class_tag, state.beta, state.unused, state.alpha, state.gamma, not classes)
        working, units = (
            replace(state, z=slot[state.z], table=state.table.copy()),
            range(*word_types.start[[max(unit - 2, 0), unit + 1]]),
        )
        reached, _, weights = sampler.run_kernel(
            settings.kind.redraw_types, events, working, settings, slots, units, 10**5, rng, word_types
        )
        assert reached == units.stop
        members = (node >= word_types.start[unit]) & (node < word_types.start[unit + 1])
        # The classes that others are in. The empty class on offer has a random weight; enumeration checks it.
        tag = events.tag[word_types.start[unit]]
        options = [
            k
            for k in range(*slots.start[tag : tag + 2])
            if slots.mass[k] and (classes or k in working.z[node[~members]])
        ]
        expected = []
        for k in options:
            z = np.where(members, k, working.z[node]).tolist()
            trees = oracle.log_trees(treebank, z, kind.replace("simultaneous", "independent"), slots.mass / 1.3, 1.3)
            expected.append(trees + log_types(treebank, z, word_types))
        if options:
            np.testing.assert_allclose(weights[options] / weights[options].sum(), softmax(expected), 1e-7, 1e-200)


@every_model
def test_traced_log_joint_matches_the_oracle(kind, classes, split):
    settings, rng = by_type(kind, classes, split), np.random.default_rng(3)
    treebank = random_treebank(rng, 30, WORDS, 2 if split else 1)
    events, node, word_types, state, sweep = started(treebank, kind, settings, rng)
    z, tables = state.z[node].tolist(), seating_by_name(state.table, node, len(treebank))
    expected = oracle.log_trees(treebank, z, kind, state.beta, state.alpha, state.zeta, tables)
    assert log_joint(events, state, settings, sweep.counts, word_types) == pytest.approx(
        expected + log_types(treebank, z, word_types)
    )
    assert state.beta.sum() + state.unused.sum() == pytest.approx(1)


@every_model
def test_draws_match_enumeration(kind, classes, split):
    treebank, settings = TREEBANK if split else untagged(TREEBANK), by_type(kind, classes, split, **FIXED)
    rng, draws = np.random.default_rng(0), []
    events, node, word_types, state, _ = started(treebank, kind, settings, rng)
    for _ in range(4000):
        state, _ = sampler.step(events, state, settings, rng, word_types)
        draws.append(oracle.partition(state.z[node]))
    exact = oracle.posterior(treebank, kind, lambda z: log_types(treebank, z, word_types), *FIXED.values(), classes)
    assert worst_deviation(draws, exact) < SIGMAS


def geweke_drift(kind, classes, split, chains=500):
    settings, rng, before, after = (
        by_type(kind, classes, split, class_cost=0.0, rho=0.1),
        np.random.default_rng(0),
        [],
        [],
    )

    def with_new_types(events, state):
        words, features = simulate_types(
            state.z[:-1],
            12 * settings.rho,
            settings.discount,
            settings.spelling_concentration,
            [SHARES[:2], SHARES[2:]],
            rng,
        )
        events, state = with_words(events, state, words)
        return events, state, build_word_types(events, features, SHARES, settings)

    def measured(events, state, tables, word_types):
        spelled = set(zip(state.z[word_types.start[:-1]], word_types.spelling[:, 1], strict=True))
        return [*statistics(events, state, tables), len(spelled)]

    for _ in range(chains):
        events, state, tables = simulate(settings, 1, 12, 2 if split else 1, 12, rng)
        for round_ in range(2):
            events, state, word_types = with_new_types(events, state)
            if round_ == 0:
                before.append(measured(events, state, tables, word_types))
            for _ in range(2):
                state, sweep = sampler.step(events, state, settings, rng, word_types)
        after.append(measured(events, state, sweep.tables, word_types))
    return worst_drift(before, after)


@every_model
def test_geweke(kind, classes, split):
    assert geweke_drift(kind, classes, split) < SIGMAS


@pytest.mark.parametrize("kind", [kind for kind in KINDS if kind != "simultaneous"])
def test_merge_gains_are_changes_in_the_joint(kind):
    settings, rng = by_type(kind, 3, True), np.random.default_rng(5)
    treebank = random_treebank(rng, 30, WORDS, 2)
    events, node, word_types, state, _ = started(treebank, kind, settings, rng)

    def joint(z):
        return oracle.log_trees(treebank, z.tolist(), kind, state.beta, state.alpha) + log_types(
            treebank, z, word_types
        )

    z, gains = state.z[node], merge_gains(events, word_types, state)
    for k, j in permutations(range(1, 7), 2):
        same_tag = state.class_tag[k] == state.class_tag[j]
        assert gains[k, j] == pytest.approx(joint(np.where(z == k, j, z)) - joint(z) if same_tag else -np.inf, abs=1e-7)


def test_samples_are_aligned_across_renumbering():
    samples = np.array([[5, 5, 5, 2, 2], [1, 1, 1, 7, 7], [3, 3, 4, 4, 4]])
    assert align(samples).tolist() == [[3, 3, 3, 4, 4], [3, 3, 3, 4, 4], [3, 3, 4, 4, 4]]


def test_case_is_folded_only_where_it_says_nothing():
    words = ["The", "the", "Bill", "Bill", "Bill", "bill"]
    assert fold_case(words, np.array([1, 0, 1, 0, 0, 0])) == ["the", "the", "Bill", "Bill", "Bill", "bill"]


def test_suffixes_are_learned_from_the_vocabulary():
    vocabulary = ["talo", "talossa", "auto", "autossa", "kissa"]
    features, shares = spelling_features(vocabulary, np.ones(5, bool))
    removable, takes = features[:, 3], features[:, 4]
    assert removable[1] == removable[3] != removable[4] == removable[0]
    assert takes[0] == takes[2] != takes[4]
    assert shares.sum() == pytest.approx(features.shape[1])
