"""Symbols and vectors, Gaussians and a user's emission, and the draws of the parameters."""

import subprocess
import sys
from dataclasses import replace
from functools import partial
from math import lgamma, log

import numpy as np
import pytest
from scipy.special import multigammaln, softmax
from scipy.stats import invwishart
from sklearn.metrics import adjusted_rand_score
from test_tree_conditionals import scattered_state
from test_tree_split_merge import step

import tree_oracle as oracle
from helpers import COMMANDS, DEMO_TREEBANK, refusal
from itree import InputError
from itree_samplers import Emission, InfiniteTree, check_emission
from itree_samplers.checks import SIGMAS, worst_deviation
from itree_samplers.metropolis import Acceptance
from itree_samplers.tree import sampler
from itree_samplers.tree.emissions.items import Gaussian, Items
from itree_samplers.tree.slots import lay_out
from tree_cases import CROWDED, FIXED, KINDS, as_events, model, random_treebank, seating_by_name, untagged

QUICK = {"workers": 1, "random_state": 0, "chains": 2, "sweeps": 120}
VALUES = np.random.default_rng(0).normal(size=(6, 3))


def log_gaussians(treebank, z):
    """The normal-inverse-Wishart marginal of each class, in closed form."""
    rows, total, length = VALUES[[word for sentence in treebank for word, _, _ in sentence]], 0, VALUES.shape[1]
    for own in (rows[np.equal(z, k)] for k in set(z)):
        n, mean, nu = len(own), own.mean(0), length + 2
        scale = 0.2 * np.eye(length) + (own - mean).T @ (own - mean) + 0.1 * n / (0.1 + n) * np.outer(mean, mean)
        total += multigammaln((nu + n) / 2, length) - multigammaln(nu / 2, length) - n * length / 2 * np.log(np.pi)
        total += (
            nu * length * np.log(0.2) - (nu + n) * np.linalg.slogdet(scale)[1] + length * np.log(0.1 / (0.1 + n))
        ) / 2
    return total


def with_gaussians(treebank, kind):
    events, node = as_events(treebank, kind, len(VALUES))
    return events._replace(items=Items(VALUES, Gaussian())), node


@pytest.mark.parametrize("kind", KINDS)
def test_conditional_matches_joint(kind):
    settings, rng = model(kind, 2, False, **FIXED), np.random.default_rng(1)
    treebank = random_treebank(rng, 3, len(VALUES), 1)
    (events, node), lists = with_gaussians(treebank, kind), oracle.child_lists(treebank)
    state = scattered_state(events, settings, rng)
    slots, slot = lay_out(state.class_tag, state.beta, state.unused, state.alpha, state.gamma, False)
    for word, target in enumerate(node):
        working, units = (
            replace(state, z=slot[state.z], table=state.table.copy()),
            range(max(target - 3, 0), target + 1),
        )
        weights = sampler.run_kernel(settings.kind.redraw_tokens, events, working, settings, slots, units, 10**4, rng)[
            2
        ]
        tables = seating_by_name(working.table, node, len(treebank))
        tables = {name: table for name, table in tables.items() if name[0] != word and word not in lists[name]}
        expected = [
            oracle.log_trees(treebank, z, kind, slots.mass / state.alpha, state.alpha, state.zeta, tables)
            + log_gaussians(treebank, z)
            for z in (np.where(node == target, k, working.z[node]).tolist() for k in slot[1:])
        ]
        np.testing.assert_allclose(weights[slot[1:]] / weights[slot[1:]].sum(), softmax(expected), 1e-7)


@pytest.mark.parametrize(("kind", "gibbs"), list(zip(KINDS, [False, True, True, False], strict=True)))
def test_draws_match_enumeration(kind, gibbs):
    treebank, settings, rng, draws = untagged(CROWDED), model(kind, None, False, **FIXED), np.random.default_rng(0), []
    events, node = with_gaussians(treebank, kind)
    state = sampler.init(events, settings, rng)
    for _ in range(1200):
        state, _ = step(events, state, settings, rng, gibbs=gibbs, acceptance=Acceptance(), proposals=3 - 2 * gibbs)
        draws.append(oracle.partition(state.z[node]))
    exact = oracle.posterior(treebank, kind, partial(log_gaussians, treebank), *FIXED.values(), None)
    assert worst_deviation(draws[50:], exact) < SIGMAS


def test_gaussians_pass_the_public_check():
    def simulate(count, rng):
        covariance = invwishart.rvs(4, 0.2 * np.eye(2), random_state=rng)
        return rng.multivariate_normal(rng.multivariate_normal([0, 0], covariance / 0.1), covariance, count)

    assert max(check_emission(Gaussian(), simulate, children="simultaneous").values()) < SIGMAS


def add(statistics, item):
    statistics[0] += item[0]
    statistics[1] += 1


def remove(statistics, item):
    statistics[0] -= item[0]
    statistics[1] -= 1


def poisson(statistics, item):
    shape, rate = 2 + statistics[0], 0.2 + statistics[1]
    return (
        lgamma(shape + item[0])
        - lgamma(shape)
        - lgamma(item[0] + 1)
        + shape * log(rate)
        - (shape + item[0]) * log(rate + 1)
    )


POISSON = Emission(add, remove, poisson, 2)


@pytest.mark.parametrize(
    ("emission", "scale", "message"),
    [
        (Emission(add, add, poisson, 2), 5, "does not undo"),
        (POISSON, 25, "log_predictive"),
        (POISSON, 7, "log_predictive"),
    ],
    ids=["no-removal", "another-prior", "a-near-prior"],
)
def test_the_check_catches_planted_errors(emission, scale, message):
    with pytest.raises(AssertionError, match=message):
        check_emission(emission, lambda count, rng: rng.poisson(rng.gamma(2) * scale, count))


def test_a_run_with_its_own_emission_needs_it_again(tmp_path):
    rng = np.random.default_rng(0)
    states = np.repeat([0, 1, 0, 1], 50)
    counts = [rng.poisson(np.array([2, 20])[states])]
    fitted = InfiniteTree(sequence=True, emissions=POISSON, **QUICK | {"workers": 2}).fit(counts, run=tmp_path / "run")
    assert adjusted_rand_score(states, fitted.labels_) > 0.95
    assert InfiniteTree.load(tmp_path / "run").labels_ == fitted.labels_
    with pytest.raises(InputError, match="pass that again"):
        InfiniteTree.load(tmp_path / "run").predict(counts)
    assert InfiniteTree.load(tmp_path / "run", emissions=POISSON).score(counts) == fitted.score(counts)
    other = Emission(remove, add, lambda statistics, item: -item[0], 2)
    with pytest.raises(InputError, match="another Emission"):
        InfiniteTree.load(tmp_path / "run", emissions=other).predict(counts)
    with pytest.raises(InputError, match="another Emission"):
        InfiniteTree(emissions=other).fit(counts, run=tmp_path / "run", resume=True)
    resumed = InfiniteTree(emissions=POISSON, sweeps=121, workers=1).fit(counts, run=tmp_path / "run", resume=True)
    assert len(resumed.trace_) == 121
    assert "emit numbers" in refusal(
        COMMANDS["itree"], "parse", tmp_path / "run", DEMO_TREEBANK, "-o", tmp_path / "out"
    )


@pytest.mark.parametrize(
    ("emission", "message"),
    [
        (Emission(add, remove, poisson, 1), "fail on these items"),
        (Emission(add, remove, lambda s, x: print(open), 2), "cannot compile"),
    ],
)
def test_a_faulty_emission_is_refused(emission, message):
    with pytest.raises(InputError, match=message):
        InfiniteTree(sequence=True, emissions=emission).fit([[1, 2, 3]])


def test_numba_is_imported_only_for_a_users_emission():
    fit = "InfiniteTree(sequence=True, emissions='gaussian', sweeps=2, chains=1).fit([[0.5, 1.5]])"
    code = f"import sys; from itree_samplers import Emission, InfiniteTree; {fit}; assert 'numba' not in sys.modules"
    subprocess.run([sys.executable, "-c", code], check=True)


def planted_trees(rng):
    """Four states. A node has a geometric number of children, which mostly take the next state."""
    while True:
        states, heads = [0], [0]
        for head, state in enumerate(states, 1):
            children = (state + rng.choice(4, rng.geometric(0.52) - 1, p=[0.1, 0.7, 0.1, 0.1])) % 4
            states += children.tolist()
            heads += [head] * len(children)
            if len(states) > 200:
                break
        else:
            yield np.array(states), heads


def emitted(states, emissions, rng):
    if emissions:
        return 5 * np.c_[states // 2, states % 2] + rng.normal(size=(len(states), 2)) + 100
    return 3 * states + rng.integers(3, size=len(states))


@pytest.mark.parametrize("emissions", [None, "gaussian"])
@pytest.mark.parametrize("kind", KINDS)
def test_four_planted_states_are_found(kind, emissions):
    rng = np.random.default_rng(0)
    if kind == "sequence":  # past the limit on a sentence's length
        states = [rng.choice(4, 5200, p=[0.8, 0.1, 0.05, 0.05]).cumsum() % 4]
        data, options = [emitted(states[0], emissions, rng)], {"sequence": True}
    else:
        states, heads = zip(*(tree for tree, _ in zip(planted_trees(rng), range(250), strict=False)), strict=True)
        data, options = (
            [(emitted(own, emissions, rng), each) for own, each in zip(states, heads, strict=True)],
            {"children": kind},
        )
    fitted = InfiniteTree(emissions=emissions, **options, **QUICK).fit(data)
    assert adjusted_rand_score(np.concatenate(states), fitted.labels_) > 0.85
    assert adjusted_rand_score(np.concatenate(states), fitted.predict(data)) > 0.85


def test_draws_hold_the_parameters(tmp_path):
    rng = np.random.default_rng(0)
    states = (rng.random(5200) < 0.1).cumsum() % 2
    data = [rng.normal(np.array([10, 30])[states], np.array([1, 3])[states])]
    InfiniteTree(sequence=True, emissions="gaussian", **QUICK).fit(data).save(tmp_path / "run")
    posterior = InfiniteTree.load(tmp_path / "run").posterior(10)
    order = np.argsort(posterior.phi.mean((0, 1))[:2, 0])
    np.testing.assert_allclose(posterior.phi.mean((0, 1))[order, 0], [10, 30], atol=0.2)
    np.testing.assert_allclose(posterior.sigma.mean((0, 1))[order, 0, 0], [1, 9], rtol=0.2)
    np.testing.assert_allclose(posterior.pi.mean((0, 1))[0, 1:3, 1:3], [[0.9, 0.1], [0.1, 0.9]], atol=0.02)
    np.testing.assert_allclose(posterior.beta.sum(-1), 1)
    assert posterior.to_arviz()["posterior"]["pi"].dims == ("chain", "draw", "side", "head", "outcome")


@pytest.mark.parametrize("options", [{}, {"split_tags": "upos", "children": "simultaneous"}])
def test_a_class_of_words_has_its_words_in_phi(options):
    fitted = InfiniteTree(**QUICK | {"sweeps": 20}, **options).fit(DEMO_TREEBANK)
    posterior = fitted.posterior(2)
    axes, words = posterior.axes["phi"], fitted.class_words().set_index("word")
    phi = np.nanmean(posterior.phi[:, :, axes["class"].index(words["class"]["."])], (0, 1))
    assert phi[axes["word"].index(".")] > 0.9
    np.testing.assert_allclose(np.nanmax(posterior.pi.sum(-1)), 1)


@pytest.mark.parametrize(
    ("options", "data", "message"),
    [
        ({"emissions": "gaussian"}, [([0.5, np.nan], [0, 1])], "tree 1, item 2: a missing"),
        ({"emissions": "gaussian"}, [([0.5, 1.0], [0, 1, 1])], "one head an item"),
        (
            {"emissions": "gaussian", "sequence": True},
            [np.zeros((3, 2)), np.zeros((3, 4))],
            "sequence 2 has items of 4",
        ),
        ({"emissions": "gaussian", "sequence": True}, [[[1, 2], [3]]], "not an array of numbers"),
        ({"emissions": "gaussian"}, DEMO_TREEBANK, "count of numbers"),
        ({"sequence": True}, [[1, None, 2]], "item 2: a missing"),
        ({"sequence": True}, [[0.5, 1.5]], 'emissions="gaussian"'),
        ({"sequence": True}, [1, 2, 3], "even of one"),
        ({}, [[1, 2, 3]], "sequence=True"),
        ({}, [([7, 8], [2, 1])], "cycle"),
        ({}, [([7, 8], [-1, 0])], "count items from 1"),
    ],
)
def test_bad_data_get_a_clear_error(options, data, message):
    with pytest.raises(InputError, match=message):
        InfiniteTree(**options).fit(data)


@pytest.mark.parametrize(("data", "message"), [(VALUES, r"give \[X\] for one sequence"), ([], "the data: no ")])
def test_a_bare_matrix_and_nothing_are_refused(data, message):
    with pytest.raises(InputError, match=message):
        InfiniteTree(sequence=True, emissions="gaussian").fit(data)
