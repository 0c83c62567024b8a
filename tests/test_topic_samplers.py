"""The topic samplers against an independent joint, enumeration and forward simulation."""

from dataclasses import replace

import numba
import numpy as np
import pytest
from scipy.special import softmax

import topic_oracle as oracle
from helpers import SIGMAS, worst_deviation, worst_drift
from itree_samplers.hdp import draw_concentration
from itree_samplers.topics.hlda import kernel as hlda_kernel
from itree_samplers.topics.hlda import sampler as hlda
from itree_samplers.topics.nested import kernel as nested_kernel
from itree_samplers.topics.nested import sampler as nested
from itree_samplers.topics.settings import Settings
from itree_samplers.topics.tokens import Tokens
from test_hdp import slides_table_counts

SIZE = 3
# The concentrations are far apart, so that one used for another shows.
NESTED = Settings(depth=3, eta=0.7, alpha=0.2, gamma=5.0, kappa=2.0, least_stop=0.3, least_background=0.1)
HLDA = Settings("hlda", depth=3, eta=0.7, alpha=0.2, gamma=5.0)


def as_tokens(corpus):
    return Tokens(np.array(sum(corpus, []), np.int32), np.cumsum([0, *map(len, corpus)]), SIZE)


def sort_words(corpus, values):
    """Equal words must be next to each other. Sorting by value too would make the scan's order depend on the state."""
    pairs = [sorted(zip(*own, strict=True), key=lambda pair: pair[0]) for own in zip(corpus, values, strict=True)]
    return [[word for word, _ in own] for own in pairs], [[value for _, value in own] for own in pairs]


def least_stop(settings):
    return (
        {0: settings.least_background} | dict.fromkeys(range(1, settings.depth), settings.least_stop)
        if settings.depth > 1
        else {}
    )


def simulate_nested(settings, lengths, rng):
    """The corpus; each token's node, β and s; and the same as the sampler's state, with its nodes' names."""
    depth, alpha, gamma = (
        settings.depth,
        *(value or draw_concentration(settings.concentration_prior, rng) for value in (settings.alpha, settings.gamma)),
    )
    nodes, beta, stop = oracle.simulate_nested(lengths, depth, alpha, gamma, settings.kappa, least_stop(settings), rng)
    corpus, nodes = sort_words(oracle.simulate_words(nodes, settings.eta, SIZE, rng), nodes)
    names = [(), *beta]
    z, parent = (np.array([names.index(n) for n in each]) for each in (sum(nodes, []), [n[:-1] for n in names]))
    state = nested.with_parents(z, parent, depth, alpha, gamma)
    state.nodes.beta[1:] = list(beta.values())
    state.nodes.unused[:] = (1 - np.bincount(parent[1:], state.nodes.beta[1:], len(names))).clip(min=0)
    state.nodes.stop[:] = [stop.get(name, len(name) == depth) for name in names]
    return corpus, (nodes, beta, stop), state, names


def hlda_state(paths, levels, alpha, gamma):
    names = sorted({path[:at] for path in paths for at in range(len(path) + 1)}, key=lambda node: (len(node), node))
    numbers = [[names.index(path[:at]) for at in range(len(path) + 1)] for path in paths]
    return hlda.State(np.array(sum(levels, []), np.uint8), np.array(numbers, np.uint32), alpha, gamma), names


def simulate_hlda(settings, lengths, rng):
    alpha, gamma = (
        settings.alpha or draw_concentration(settings.concentration_prior, rng) / settings.depth,
        settings.gamma or draw_concentration(settings.concentration_prior, rng),
    )
    paths, levels = oracle.simulate_hlda(lengths, settings.depth, alpha, gamma, rng)
    nodes = [[path[:level] for level in own] for path, own in zip(paths, levels, strict=True)]
    corpus, levels = sort_words(oracle.simulate_words(nodes, settings.eta, SIZE, rng), levels)
    return corpus, paths, levels, *hlda_state(paths, levels, alpha, gamma)


@numba.njit
def first_token_weights(others, counts, scale, nodes, used, priors):
    walks, weights = nested_kernel.no_walks(len(scale)), np.zeros(len(scale))
    for k in range(used):
        nested_kernel.refresh(k, walks, nodes, priors)
    for k in others:
        nested_kernel.add_walk(k, 1.0, walks, nodes, priors)
    nested_kernel.node_weights(weights, counts, scale, walks, nodes, used, priors.eta)
    return weights[: used + 1]


@pytest.mark.parametrize("depth", [1, 2, 4])
def test_nested_conditionals_and_log_joint_match_the_oracle(depth):
    settings, rng = replace(NESTED, depth=depth), np.random.default_rng(depth)
    for _ in range(10):
        corpus, (nodes, beta, stop), state, names = simulate_nested(settings, [9, 5, 6], rng)
        tokens = as_tokens(corpus)

        def joint(first, beta=beta, nodes=nodes, corpus=corpus, stop=stop):
            moved = [[first, *nodes[0][1:]], *nodes[1:]]
            return oracle.nested_log_joint(
                corpus, moved, beta, stop, settings.alpha, settings.kappa, settings.eta, SIZE
            )

        assert nested.log_joint(tokens, state, settings) == pytest.approx(joint(nodes[0][0]))
        # The unused part of a stick acts as one more child. Wherever the walk stops below it, its word is new there.
        unused = zip(names, state.nodes.unused, strict=True)
        fresh = [joint((*name, -1), beta | {(*name, -1): rest}) for name, rest in unused if len(name) < depth]
        known = [joint(name) if name or depth > 1 else -np.inf for name in names]
        counts = np.pad(nested.word_counts(tokens, state), ((0, 0), (0, 1)))
        counts[corpus[0][0], state.z[0]] -= 1
        roomy, scale = (np.pad(array, (0, 1)) for array in state.nodes), 1 / (counts.sum(0) + SIZE * settings.eta)
        arguments = nested_kernel.Nodes(*roomy), len(names), nested.priors(state, settings)
        weights = first_token_weights(state.z[1:9], counts[corpus[0][0]], scale, *arguments)
        np.testing.assert_allclose(weights / weights.sum(), softmax([*known, np.logaddexp.reduce(fresh)]), atol=1e-12)


@numba.njit
def first_path_weights(tokens, levels, paths, tree, eta, gamma):
    for d in range(1, len(paths)):
        own = slice(tokens.start[d], tokens.start[d + 1])
        hlda_kernel.move_document(tokens.word[own], levels[own], paths[d], tree, 1)
    scratch, own = np.zeros((3, len(tree.parent))), slice(0, tokens.start[1])
    hlda_kernel.path_weights(tokens.word[own], levels[own], tree, tree.first[1:] - 1, eta, gamma, scratch)
    return scratch[1]


@pytest.mark.parametrize("depth", [1, 2, 4])
def test_hlda_conditionals_and_log_joint_match_the_oracle(depth):
    settings, rng = replace(HLDA, depth=depth), np.random.default_rng(depth)
    priors = settings.alpha, settings.gamma, settings.eta, SIZE
    for length in (1, 5, 16, 32, 33, 90):
        corpus, paths, levels, state, _ = simulate_hlda(settings, [length, 5, 6, 3, 8], rng)
        tokens = as_tokens(corpus)
        ours = hlda.log_joint(tokens, state, settings, hlda.word_counts(tokens, state))
        assert ours == pytest.approx(oracle.hlda_log_joint(corpus, paths, levels, *priors))
        slots, tree = hlda.lay_out(state.paths, SIZE, settings.eta)
        weights = first_path_weights(tokens, state.levels, slots, tree, settings.eta, settings.gamma)
        leaving = {slots[d, at]: paths[d][:at] + (-1,) * (depth - 1 - at) for d in range(1, 5) for at in range(depth)}
        exact = softmax(
            [oracle.hlda_log_joint(corpus, [path, *paths[1:]], levels, *priors) for path in leaving.values()]
        )
        np.testing.assert_allclose(weights[list(leaving)] / weights.sum(), exact, atol=1e-12)


def nested_deviation(corpus, settings, sweeps=5000):
    tokens, rng, draws = as_tokens(corpus), np.random.default_rng(0), []
    state = nested.with_parents(
        np.ones_like(tokens.word), np.zeros(2, int), settings.depth, settings.alpha, settings.gamma
    )
    for _ in range(sweeps + 50):
        state, names = nested.step(tokens, state, settings, rng), [()]
        for k, parent in enumerate(state.nodes.parent[1:]):
            names.append((*names[parent], k))
        draws.append(oracle.canonical([names[k] for k in state.z]))
    priors = settings.alpha, settings.gamma, settings.kappa, least_stop(settings), settings.eta, SIZE
    return worst_deviation(draws[50:], oracle.nested_posterior(corpus, settings.depth, *priors))


@pytest.mark.parametrize(("depth", "corpus"), [(1, [[0, 0, 0, 1], [1]]), (2, [[0, 0], [1]]), (3, [[0, 1]])])
def test_nested_draws_match_enumeration(depth, corpus):
    assert nested_deviation(corpus, replace(NESTED, depth=depth)) < SIGMAS


def test_wrong_table_counts_do_not(monkeypatch):
    monkeypatch.setattr(nested, "sample_table_counts", lambda n, _, rng: slides_table_counts(n, 50.0, rng))
    assert nested_deviation([[0, 0, 0, 1], [1]], replace(NESTED, depth=1, alpha=0.5)) > SIGMAS


@pytest.mark.parametrize(("depth", "corpus"), [(2, [[0, 0], [0], [1]]), (3, [[0], [0], [1]]), (3, [[0, 0], [1]])])
def test_hlda_draws_match_enumeration(depth, corpus):
    tokens, settings, rng, draws = as_tokens(corpus), replace(HLDA, depth=depth), np.random.default_rng(0), []
    state = hlda.init(tokens, settings, rng)
    for _ in range(10_000):
        state, _ = hlda.step(tokens, state, settings, rng)
        draws.append((oracle.canonical([*map(tuple, state.paths[:, 1:].tolist())]), tuple(state.levels.tolist())))
    exact = oracle.hlda_posterior(corpus, depth, settings.alpha, settings.gamma, settings.eta, SIZE)
    assert worst_deviation(draws, exact) < SIGMAS


fixed_or_resampled = pytest.mark.parametrize(
    "changes", [{}, {"alpha": None, "gamma": None}], ids=["fixed", "resampled"]
)


def nested_drift(settings, lengths, chains):
    rng, rows = np.random.default_rng(0), []

    def statistics(tokens, state):
        by_level, logs = np.bincount(state.nodes.level, minlength=4)[1:], np.log([state.alpha, state.gamma])
        visited = nested.document_visits(tokens, state).shape[1]
        depth, pairs = state.nodes.level[state.z].mean(), np.count_nonzero(nested.word_counts(tokens, state))
        return [
            *by_level,
            *logs,
            logs[0] * visited,
            logs[1] * by_level.sum(),
            depth,
            pairs,
            state.nodes.unused[0],
            state.nodes.stop[0],
            state.nodes.stop[state.z].mean(),
        ]

    for _ in range(chains):
        corpus, _, state, _ = simulate_nested(settings, lengths, rng)
        tokens, later = as_tokens(corpus), state
        for _ in range(3):
            later = nested.step(tokens, later, settings, rng)
        rows.append([statistics(tokens, state), statistics(tokens, later)])
    return worst_drift(*np.swapaxes(rows, 0, 1))


@fixed_or_resampled
def test_nested_sweeps_keep_the_prior(changes):
    """Geweke's test, concentrations included. The corpora are large enough to outgrow the room for new nodes."""
    assert nested_drift(replace(NESTED, **changes), [20, 12, 8], 600) < SIGMAS


@fixed_or_resampled
def test_hlda_sweeps_keep_the_prior(changes):
    settings, rng, rows = replace(HLDA, **changes), np.random.default_rng(0), []

    def statistics(tokens, state):
        widths, pairs = np.diff(state.paths.max(0).astype(int)), np.count_nonzero(hlda.word_counts(tokens, state))
        logs, used = np.log([state.alpha, state.gamma]), len(set(zip(tokens.document, state.levels, strict=True)))
        return [*widths, pairs, state.levels.mean(), *logs, *logs * [used, widths.sum()]]

    for _ in range(600):
        corpus, _, _, state, _ = simulate_hlda(settings, [6, 3, 1] * 8, rng)
        tokens, later = as_tokens(corpus), state
        for _ in range(3):
            later, _ = hlda.step(tokens, later, settings, rng)
        rows.append([statistics(tokens, state), statistics(tokens, later)])
    assert worst_drift(*np.swapaxes(rows, 0, 1)) < SIGMAS
