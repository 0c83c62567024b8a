"""The default topic sampler against an independent joint, enumeration and forward simulation."""

from dataclasses import replace
from itertools import product

import numpy as np
import pytest
from scipy.special import softmax

import forest_oracle as oracle
import topic_oracle
from itree.topics.model.fitted import Topics
from itree_samplers.checks import SIGMAS, worst_deviation, worst_drift
from itree_samplers.topics.nested import sampler
from itree_samplers.topics.nested.sampler import LEAF, Target, Tree
from itree_samplers.topics.nested.words import WordSampler
from itree_samplers.topics.settings import NestedSettings
from itree_samplers.topics.tokens import Tokens

# No two constants are alike, so that one used for another shows.
SETTINGS = NestedSettings(
    gamma=0.8, usual_leaf_concentration=1.7, effective_dimensions=2.0, top_variance=0.4, spread_range=(0.9, 0.9)
)
PRECISION, SPREAD = 9.0, 0.9
PLACES = np.array([[0.9, 0.3, 0], [0.5, 0.7, 0.1], [-0.3, 0.6, -0.4], [0.1, -0.2, 0.6]], np.float32)


def as_state(top, spread=SPREAD):
    parent, height, leaf = [-1], [0], np.zeros(sum(map(len, oracle.leaves_of(top))), int)

    def add(node, above):
        parent.append(above)
        height.append(LEAF if oracle.is_leaf(node) else node[0])
        own = len(parent) - 1
        if oracle.is_leaf(node):
            leaf[list(node)] = own
        for child in () if oracle.is_leaf(node) else node[1]:
            add(child, own)

    for root in top[1]:
        add(root, 0)
    return Tree(leaf, np.array(parent), np.array(height), spread)


def as_nested(tree, node=0):
    if tree.height[node] == LEAF:
        return frozenset(np.flatnonzero(tree.leaf == node).tolist())
    children = np.flatnonzero((tree.parent == node) & (tree.height > 0))
    return int(tree.height[node]), frozenset(as_nested(tree, child) for child in children)


def simulate(documents, settings, spread, rng):
    top = oracle.simulate(documents, settings, rng)
    root = np.linalg.cholesky(oracle.covariance(top, settings, PRECISION, spread) / 3)
    return top, (root @ rng.normal(size=(documents, 3))).astype(np.float32)


def target_of(places, settings, categories=None):
    return Target(places, np.full(len(places), -1) if categories is None else np.array(categories), settings, PRECISION)


def test_the_log_joint_matches_the_oracle_through_every_move():
    rng = np.random.default_rng(0)
    top, places = simulate(14, settings := replace(SETTINGS, spread_range=(0.3, 2.0)), SPREAD, rng)
    tree, gaps, seen = as_state(top).with_room(40), [], set()
    moves, spread = target_of(places, settings).moves(tree, rng), SPREAD
    for _ in range(30):
        for move in (
            moves.move_documents,
            lambda: moves.split_or_merge(3),
            lambda: moves.regraft(3),
            moves.move_heights,
        ):
            move()
            seen.add(as_nested(tree))
            gaps.append(moves.log_joint - oracle.log_joint(as_nested(tree), places, settings, PRECISION, spread))
        spread = moves.move_spread(*settings.spread_range)
    assert len(seen) > 60
    np.testing.assert_allclose(gaps, gaps[0], atol=1e-6)


def test_the_conditional_of_a_subtrees_place_matches_the_oracle():
    rng, settings = np.random.default_rng(1), replace(SETTINGS, depth=4, usual_leaf_concentration=30.0)
    trees = list(oracle.all_trees(5, 3))
    places = rng.normal(size=(5, 3)).astype(np.float32) / 2
    for top in (trees[at] for at in rng.choice(len(trees), 25)):
        tree = as_state(top).with_room(4)
        for node in range(1, int((tree.height >= 0).sum())):
            moves, own = (
                target_of(places, settings).moves(tree := as_state(top).with_room(4), rng),
                as_nested(tree, node),
            )
            gap = moves.log_joint - oracle.log_joint(top, places, settings, PRECISION, SPREAD)
            rest = without(top, own)
            others = [each for each in trees if without(each, own) == rest and each != rest]
            exact = [oracle.log_joint(each, places, settings, PRECISION, SPREAD) + gap for each in others]
            np.testing.assert_allclose(sorted(moves.grafts(node).values()), sorted(exact), atol=1e-6)


def without(node, subtree):
    if oracle.is_leaf(node):
        return node
    children = frozenset(without(child, subtree) for child in node[1] if child != subtree)
    return next(iter(children)) if len(children) == 1 and node[0] else (node[0], children)


def posterior(places, settings, highest, holds=lambda top: True):
    trees = [
        top
        for top in oracle.all_trees(len(places), highest)
        if holds(top) and max(len(each[1]) for each in oracle.parents_of(top)) <= settings.width(0)
    ]
    return dict(
        zip(trees, softmax([oracle.log_joint(t, places, settings, PRECISION, SPREAD) for t in trees]), strict=True)
    )


def deviation(target, exact, sweeps):
    rng, draws = np.random.default_rng(0), []
    tree = sampler.start(target, 2, rng)._replace(spread=SPREAD)
    for _ in range(sweeps):
        tree, _ = sampler.sweep(target, tree, rng, 4)
        draws.append(as_nested(tree))
    return worst_deviation(draws[50:], exact)


@pytest.mark.parametrize(
    ("documents", "changes", "highest"), [(4, {"depth": 1}, 0), (4, {"depth": 3, "widest": 2}, 2), (3, {}, 30)]
)
def test_sweeps_match_enumeration(documents, changes, highest):
    settings = replace(SETTINGS, **changes)
    exact = posterior(PLACES[:documents], settings, highest)
    assert deviation(target_of(PLACES[:documents], settings), exact, 12_000) < SIGMAS


def test_sweeps_with_observed_leaves_match_enumeration():
    def holds(top):
        return any({0, 2} <= leaf and 1 not in leaf for leaf in oracle.leaves_of(top))

    settings = replace(SETTINGS, depth=3)
    assert deviation(target_of(PLACES, settings, [0, 1, 0, -1]), posterior(PLACES, settings, 2, holds), 8000) < SIGMAS


def alone(move, start, holds, draws=30_000):
    """The deviation of one kind of move from the posterior among the trees that it can reach."""
    settings, rng, found = replace(SETTINGS, depth=3), np.random.default_rng(0), []
    moves = target_of(PLACES, settings).moves(tree := as_state(start).with_room(12), rng)
    for _ in range(draws):
        move(moves)
        found.append(as_nested(tree))
    return worst_deviation(found[50:], posterior(PLACES, settings, 2, holds))


SINGLES = 0, frozenset(frozenset([each]) for each in range(4))


def test_splits_and_merges_alone_match_enumeration():
    assert alone(lambda moves: moves.split_or_merge(30), SINGLES, lambda top: True) < SIGMAS


def test_regrafts_and_heights_alone_match_enumeration():
    def move(moves):
        moves.regraft(1)
        moves.move_heights()

    assert alone(move, SINGLES, lambda top: len(oracle.leaves_of(top)) == 4) < SIGMAS


def test_documents_alone_match_enumeration():
    def holds(top):
        return len(oracle.leaves_of(top)) == 2 and [each[0] for each in oracle.parents_of(top)] == [0, 2]

    start = 0, frozenset([(2, frozenset([frozenset([0, 1]), frozenset([2, 3])]))])
    assert alone(lambda moves: moves.move_documents(), start, holds) < SIGMAS


def test_sweeps_keep_the_prior():
    """Geweke's test, with the likelihood untempered and B drawn too."""
    settings, rng = replace(SETTINGS, effective_dimensions=3.0, spread_range=(0.3, 3.0)), np.random.default_rng(0)

    def statistics(tree, places):
        sizes, heights = np.bincount(tree.leaf), tree.height[tree.height < LEAF]
        together = (places @ places.T)[tree.leaf[:, None] == tree.leaf].mean()
        shape = len(tree.leaves), sizes.max(), (sizes == 1).sum(), (tree.parent == 0).sum(), len(heights), heights.sum()
        return [*shape, tree.depth(), together, np.log(tree.spread), np.log(tree.spread) * places.var()]

    rows = []
    for _ in range(1500):
        spread = float(np.exp(rng.uniform(*np.log(settings.spread_range))))
        top, places = simulate(20, settings, spread, rng)
        later = tree = as_state(top, spread)
        for _ in range(4):
            later, _ = sampler.sweep(target_of(places, settings), later, rng, 10)
        rows.append([statistics(tree, places), statistics(later, places)])
    assert worst_drift(*np.swapaxes(rows, 0, 1)) < SIGMAS


def test_the_words_draws_match_enumeration():
    """Leaves 1 and 2 are under node 3. The first document is long enough for the most prior weight."""
    settings = NestedSettings(own_words=1.3, other_share=0.4, alpha=0.7, inherited=0.45, background=0.2, eta=0.6)
    corpus, main, sizes = [[0, 0], [1]], np.array([0, 1]), np.array([1.0, 3.0])
    paths = np.array([[0.2, 0.44, 0, 0.36], [0.2, 0, 0.44, 0.36]])
    priors = [1.3 * paths[0] + 0.7 * sizes / 4 @ paths, 1.3 * paths[1] + 0.4 * sizes / 4 @ paths]

    def log_joint(nodes):
        nodes = topic_oracle.by_document(nodes, corpus)
        urns = (topic_oracle.log_urn(own, each.item, each.sum()) for own, each in zip(nodes, priors, strict=True))
        return sum(urns) + topic_oracle.log_words(corpus, nodes, 0.6, 2)

    outcomes, rng, draws = list(product(range(4), repeat=3)), np.random.default_rng(0), []
    topics = Topics.without_words(np.array([0, 3, 3, 0]), sizes, np.full(2, -1), settings)
    words = WordSampler(Tokens(np.array([0, 0, 1], np.int32), np.array([0, 2, 3]), 2), main, topics, 0.6)
    for _ in range(8000):
        words.sweep(rng)
        draws.append(tuple(words.token_nodes().tolist()))
    assert worst_deviation(draws, dict(zip(outcomes, softmax(list(map(log_joint, outcomes))), strict=True))) < SIGMAS
