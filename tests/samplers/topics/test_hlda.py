"""hLDA's sampler against an independent joint, enumeration and forward simulation."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.special import softmax

import topic_oracle as oracle
from itree_samplers.checks import SIGMAS, worst_deviation, worst_drift
from itree_samplers.hdp import draw_concentration
from itree_samplers.kernels.hlda import redraw_documents
from itree_samplers.topics.hlda import sampler as hlda
from itree_samplers.topics.settings import HLDASettings
from itree_samplers.topics.tokens import Tokens

SIZE = 3
# The concentrations are far apart, so that one used for another shows.
HLDA = HLDASettings(depth=3, eta=0.7, alpha=0.2, gamma=5.0)


def as_tokens(corpus):
    return Tokens(
        np.array([word for document in corpus for word in document], np.int32), np.cumsum([0, *map(len, corpus)]), SIZE
    )


def sort_words(corpus, values):
    """Equal words must be next to each other. Sorting by value too would make the scan's order depend on the state."""
    pairs = [sorted(zip(*own, strict=True), key=lambda pair: pair[0]) for own in zip(corpus, values, strict=True)]
    return [[word for word, _ in own] for own in pairs], [[value for _, value in own] for own in pairs]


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
