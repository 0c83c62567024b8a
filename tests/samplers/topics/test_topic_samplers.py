"""The topic samplers against an independent joint, enumeration and forward simulation."""

from dataclasses import replace
from itertools import starmap

import numpy as np
import pytest
from scipy import stats
from scipy.special import softmax

import topic_oracle as oracle
from helpers import SIGMAS, worst_deviation, worst_drift
from itree_samplers.hdp import draw_concentration
from itree_samplers.kernels.hlda import redraw_documents
from itree_samplers.kernels.nested_words import draw_gammas
from itree_samplers.kernels.tallies import log_words, sample_tables
from itree_samplers.topics.hlda import sampler as hlda
from itree_samplers.topics.nested import passes
from itree_samplers.topics.nested import sampler as nested
from itree_samplers.topics.nested.nodes import NODE, by_level, take_nodes
from itree_samplers.topics.nested.strips import strips
from itree_samplers.topics.nested.visits import Visits
from itree_samplers.topics.settings import Settings
from itree_samplers.topics.tokens import Tokens

SIZE = 3
# The concentrations are far apart, so that one used for another shows.
NESTED = Settings(depth=3, eta=0.7, alpha=0.2, gamma=5.0, kappa=2.0, least_stop=0.3, least_background=0.1)
HLDA = Settings(model="hlda", depth=3, eta=0.7, alpha=0.2, gamma=5.0)


def as_tokens(corpus):
    return Tokens(
        np.array([word for document in corpus for word in document], np.int32), np.cumsum([0, *map(len, corpus)]), SIZE
    )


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


def first_token_draws(corpus, state, settings, copies):
    """The nodes that the first token takes in so many copies of its document, and its word's φ at each node."""
    nodes, number = take_nodes(state.nodes, by_level(state.nodes))
    words, every = nested.word_counts(as_tokens(corpus), state), np.ones(len(number), bool)
    plan = passes.Plan(nodes, nested.priors(state, settings), every, number, words, (1, 2))
    topics, length = passes.draw_topics(plan, lambda work, parts: list(starmap(work, parts))), len(corpus[0])
    z = passes.redraw(as_tokens(corpus[:1] * copies), np.tile(state.z[:length], copies), plan, 1)[0]
    return number.argsort()[z[::length]], (topics.gammas[corpus[0][0]] * topics.nodes["scale"])[number]


@pytest.mark.parametrize("depth", [1, 2, 4])
def test_nested_conditionals_and_log_joint_match_the_oracle(depth):
    """The kernel never forms its conditional, so that is read off 100,000 independent draws."""
    settings, rng = replace(NESTED, depth=depth), np.random.default_rng(depth)
    for _ in range(6):
        corpus, (nodes, beta, stop), state, names = simulate_nested(settings, [9, 5, 6], rng)
        tokens, priors = as_tokens(corpus), (beta, stop, settings.alpha, settings.kappa, settings.eta, SIZE)
        ours = log_words(nested.word_counts(tokens, state), settings.eta)
        ours += nested.log_walks(state, nested.usage(tokens, state, settings), settings)
        assert ours == pytest.approx(oracle.nested_log_joint(corpus, nodes, *priors))

        drawn, phi = first_token_draws(corpus, state, settings, 100_000)
        moved = {k: [[name, *nodes[0][1:]], *nodes[1:]] for k, name in enumerate(names) if name or depth > 1}
        walks = [
            oracle.nested_log_joint(corpus, each, *priors) - oracle.log_words(corpus, each, settings.eta, SIZE)
            for each in moved.values()
        ]
        exact = softmax(walks + np.log(phi[list(moved)]))
        assert worst_deviation(drawn.tolist(), dict(zip(moved, exact, strict=True))) < SIGMAS


@pytest.mark.parametrize("eta", [0.001, 0.006, 0.02, 0.1, 0.7, 3.0])
def test_word_distributions_are_drawn_from_their_gammas(eta):
    counts = np.tile(np.array([0, 1, 4, 5, 300], np.int32), (200_000, 1))
    gammas = np.zeros(counts.shape, np.float32)
    draw_gammas(gammas, counts, np.arange(5, dtype=NODE), 0, len(counts), strips(eta), 7)
    for count, drawn in zip(counts[0], gammas.T, strict=True):
        law = stats.gamma(eta + count)
        edges = np.unique(law.ppf([0, 1e-3, *np.arange(1, 20) / 20, 0.999, 1]).clip(min=1e-20))
        shares = np.diff([0, *law.cdf(edges[1:])])
        found = np.bincount(np.searchsorted(edges[1:], drawn), minlength=len(shares))
        assert stats.chisquare(found, len(drawn) * shares).pvalue > 1e-4


def test_tables_summed_over_documents_have_the_mean_and_variance_of_their_restaurants():
    visits, mass = Visits(*np.array([[0, 0, 0, 1, 1], [1, 3, 200, 2, 40], [5, 30, 2, 1, 9]])), np.array([0.03, 4.0])
    rng, mean, variance = np.random.default_rng(0), np.zeros(2), np.zeros(2)
    for node, walks, documents in zip(*visits, strict=True):
        opens = mass[node] / (mass[node] + np.arange(walks))
        mean[node] += documents * opens.sum()
        variance[node] += documents * opens @ (1 - opens)
    drawn = np.array([sample_tables(visits, mass, rng) for _ in range(20_000)])
    assert (abs(drawn.mean(0) - mean) < SIGMAS * np.sqrt(variance / len(drawn))).all()
    np.testing.assert_allclose(drawn.var(0), variance, rtol=0.06)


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
        _, weights = redraw_documents(tokens, state.levels.copy(), slots.copy(), 0, 1, tree, priors[:3], rng)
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
    """A token at a very light node seldom moves, so deep nodes are made heavier, and are offered more often."""
    changes = {"gamma": 1.5, "least_tables": 1000.0} if depth == 3 else {}
    assert nested_deviation(corpus, replace(NESTED, depth=depth, **changes)) < SIGMAS


@pytest.mark.parametrize("depth", [1, 2])
def test_draws_with_a_codebook_match_enumeration(depth):
    """The posterior is the plain one, given that the codebook's two tokens are at one leaf."""
    settings, rng, draws = replace(NESTED, depth=depth), np.random.default_rng(0), []
    seeded = nested.Seeded(np.array([0, 0], np.int32), np.array([0, 2]), np.array([depth]), np.array([0]))
    state = nested.with_parents(np.full(2, depth), np.array([0, *range(depth)]), depth, settings.alpha, settings.gamma)
    sweeper = nested.Sweeper(as_tokens([[0], [1]]), settings).load(replace(state, seeded=seeded))
    for _ in range(5050):
        state, names = sweeper.sweep(rng).state(), [()]
        for k, parent in enumerate(state.nodes.parent[1:]):
            names.append((*names[parent], k))
        draws.append(oracle.canonical([names[k] for k in (*state.seeded.node.repeat(2), *state.z)]))
    priors = settings.alpha, settings.gamma, settings.kappa, least_stop(settings), settings.eta, SIZE
    plain = oracle.nested_posterior([[0, 0], [0], [1]], depth, *priors)
    given = {paths: p for paths, p in plain.items() if paths[0] == paths[1] and len(paths[0]) == depth}
    assert worst_deviation(draws[50:], {paths: p / sum(given.values()) for paths, p in given.items()}) < SIGMAS


def test_wrong_table_counts_do_not(monkeypatch):
    monkeypatch.setattr(nested, "sample_tables", lambda visits, mass, _: visits.totals(len(mass)))
    assert nested_deviation([[0, 0, 0, 1], [1]], replace(NESTED, depth=1, alpha=0.5), 2500) > SIGMAS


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
        widths, logs = np.bincount(state.nodes.level, minlength=4)[1:], np.log([state.alpha, state.gamma])
        visited = nested.usage(tokens, state, settings).through.documents.sum()
        depth, pairs = state.nodes.level[state.z].mean(), np.count_nonzero(nested.word_counts(tokens, state))
        return [
            *widths,
            *logs,
            logs[0] * visited,
            logs[1] * widths.sum(),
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
    """Geweke's test, concentrations included."""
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
