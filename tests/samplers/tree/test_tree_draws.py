"""Whole sweeps against exact enumeration and forward simulation, and proof that these tests can fail."""

from dataclasses import replace
from functools import partial

import numpy as np
import pytest

import tree_oracle as oracle
from itree_samplers.checks import SIGMAS, worst_deviation, worst_drift
from itree_samplers.tree import sampler
from itree_samplers.tree.simulate import simulate, simulate_words
from tree_cases import CROWDED, FIXED, KINDS, TINY, as_events, every_model, model, untagged
from tree_oracle import slides_table_counts


def exact_posterior(treebank, kind, settings):
    words = partial(oracle.log_words, treebank, rho=settings.rho, vocabulary_size=2)
    return oracle.posterior(treebank, kind, words, settings.alpha, settings.gamma, settings.zeta, settings.classes)


def enumeration_deviation(treebank, kind, settings, sweeps=4000):
    events, node = as_events(treebank, kind, 2)
    rng, draws = np.random.default_rng(0), []
    state = sampler.init(events, settings, rng)
    for _ in range(sweeps + 50):
        state, _ = sampler.step(events, state, settings, rng)
        draws.append(oracle.partition(state.z[node]))
    return worst_deviation(draws[50:], exact_posterior(treebank, kind, settings))


@every_model
def test_draws_match_enumeration(kind, classes, split):
    treebank = TINY if split else untagged(CROWDED)
    assert enumeration_deviation(treebank, kind, model(kind, classes, split, **FIXED)) < SIGMAS


def statistics(events, state, tables):
    z = state.z
    sizes = np.bincount(z[:-1])
    return [
        np.count_nonzero(sizes),
        sizes.max(),
        np.mean(z[:-1] == z[events.parent]),
        np.mean(z[:-1] == z[events.before]),
        len(set(zip(z[:-1], events.word, strict=True))),
        tables[0],
        tables[1:].sum(),
        state.beta[0],
        state.beta[z[:-1]].mean(),
        state.unused.sum(),
        len(set(state.table)),
        *np.log([state.alpha, state.gamma, state.zeta]),
        np.log(state.alpha) * tables.sum(),
        np.log(state.gamma) * np.count_nonzero(sizes),
        np.log(state.zeta) * len(set(state.table)),
    ]


def with_words(events, state, words):
    """The same trees and classes with these words at the nodes."""
    # Nodes must stay in order of word, so the treebank is built again from its heads.
    count, sides = len(words), 1 if events.sequence else 2
    roots = range(sides * count, len(events.list_start) - 1)

    def children(which):
        drawn = events.outcome[events.list_start[which] : events.list_start[which + 1]]
        return [int(child) for child in drawn if child < count]

    def in_order(node):
        left = [] if events.sequence else children(2 * node)[::-1]
        parts = [*map(in_order, left), [node], *map(in_order, children(sides * node + sides - 1))]
        return [each for part in parts for each in part]

    sentences = [[each for root in children(which) for each in in_order(root)] for which in roots]
    treebank = [
        [(words[n], events.tag[n], [count, *sentence].index(events.parent[n])) for n in sentence]
        for sentence in sentences
    ]
    rebuilt, node = as_events(treebank, "sequence" if events.sequence else "tree", events.vocabulary_size)
    old = np.concatenate(sentences)[np.argsort(node)]
    lists = np.append(np.column_stack([2 * old, 2 * old + 1]), roots)
    state = replace(state, z=np.append(state.z[old], state.z[-1:]), table=state.table[lists[: len(state.table)]])
    return rebuilt._replace(tag_count=events.tag_count, emitted=events.emitted), state


def geweke_drift(settings, chains=600):
    """Geweke's test in many short chains, each started from the joint, so that the standard error is exact."""
    rng, before, after = np.random.default_rng(0), [], []
    for _ in range(chains):
        events, state, tables = simulate(settings, 1, 3, 2 if settings.split_tags else 1, 12, rng)
        before.append(statistics(events, state, tables))
        for _ in range(2):
            events, state = with_words(events, state, simulate_words(state.z[:-1], 3, settings.rho, rng))
            for _ in range(2):
                state, sweep = sampler.step(events, state, settings, rng)
        after.append(statistics(events, state, sweep.tables))
    return worst_drift(before, after)


@every_model
def test_geweke(kind, classes, split):
    assert geweke_drift(model(kind, classes, split)) < SIGMAS


@pytest.mark.parametrize("kind", KINDS)
def test_geweke_with_concentrations_far_apart(kind):
    assert geweke_drift(model(kind, None, False, **FIXED)) < SIGMAS


def test_geweke_catches_the_slides_table_counts(monkeypatch):
    """The slides open a table with probability α / (α + i − 1), leaving out β."""
    real_step = sampler.step

    def step(events, state, settings, rng):
        monkeypatch.setattr(sampler, "sample_table_counts", lambda n, _, rng: slides_table_counts(n, state.alpha, rng))
        return real_step(events, state, settings, rng)

    monkeypatch.setattr(sampler, "step", step)
    assert geweke_drift(model("independent", None, False)) > 2 * SIGMAS


@pytest.mark.parametrize("one_after_another", [True, False])
def test_enumeration_catches_a_plain_product_of_predictives(one_after_another):
    """A slow sampler passes if it counts a node's events in turn, and fails if that alone is left out."""
    treebank, settings = untagged(CROWDED), model("independent", 2, False, alpha=0.7)
    lists, rng = oracle.child_lists(treebank), np.random.default_rng(0)
    events = [(head, side, child) for (head, side), children in lists.items() for child in (*children, None)]
    z, draws = dict.fromkeys(range(5), 1), []

    def classes_of(event):
        return z.get(event[0], 0), event[1], z.get(event[2], 0)

    def weight(word, k, beta):
        z[word] = k
        counted = [classes_of(event) for event in events if word not in (event[0], event[2])]
        p = np.exp(oracle.log_words(treebank, list(z.values()), settings.rho, 2))
        for mine in [classes_of(event) for event in events if word in (event[0], event[2])]:
            total = sum(other[:2] == mine[:2] for other in counted)
            p *= (counted.count(mine) + settings.alpha * beta[mine[2]]) / (total + settings.alpha)
            counted += [mine] * one_after_another
        return p

    stop = 0.5
    for _ in range(6000):
        for word in z:
            first, second = (weight(word, k, [stop, (1 - stop) / 2, (1 - stop) / 2]) for k in (1, 2))
            z[word] = 1 if rng.random() * (first + second) < first else 2
        stops = [stop, rng.random()]  # a Metropolis step from the stop's flat prior
        betas = [[s, (1 - s) / 2, (1 - s) / 2] for s in stops]
        old, new = (oracle.log_trees(treebank, list(z.values()), "independent", b, settings.alpha) for b in betas)
        stop = stops[int(np.log(rng.random()) < new - old)]
        draws.append(oracle.partition(z.values()))
    deviation = worst_deviation(draws, exact_posterior(treebank, "independent", settings))
    assert deviation < SIGMAS if one_after_another else deviation > 2 * SIGMAS
