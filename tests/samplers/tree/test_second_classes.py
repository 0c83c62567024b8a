"""A word type's second class: the moves that make and remove it, among all the others."""

from functools import partial

import numpy as np
import pytest
from test_tree_types import by_type, log_types, started

import tree_oracle as oracle
from helpers import SIGMAS, worst_deviation
from itree import read_treebank
from itree_samplers import InfiniteTree
from itree_samplers.metropolis import Acceptance
from itree_samplers.tree import sampler
from itree_samplers.tree.joint import log_joint
from itree_samplers.tree.moves.second_classes import MOVES, move_tokens
from itree_samplers.tree.moves.split_merge import SplitMerge
from tree_cases import FIXED, untagged

# Word 0 is its own sibling and child.
TREEBANK = [[(0, 0, 3), (0, 0, 3), (0, 0, 0), (1, 0, 3)], [(2, 1, 0), (2, 1, 1)]]
# The moves open no class, so a second one must be another type's too.
SPLIT = [TREEBANK[0], [*TREEBANK[1], (1, 1, 1)]]
SECOND = {"second_classes": True, "second_class_cost": (-1.0, 0.2), "least_for_second": 2, "second_class_share": 0.8}


@pytest.mark.parametrize(
    ("kind", "classes", "split"),
    [("markov", None, False), ("markov", 3, False), ("independent", None, True), ("sequence", 2, True)],
)
def test_draws_match_enumeration(kind, classes, split):
    treebank, settings = SPLIT if split else untagged(TREEBANK), by_type(kind, classes, split, **FIXED, **SECOND)
    rng, draws, acceptance = np.random.default_rng(0), [], Acceptance()
    events, node, word_types, state, _ = started(treebank, kind, settings, rng)
    emissions = partial(log_types, treebank, word_types=word_types, second_cost=lambda tokens: 0.2 * tokens - 1)
    for sweep in range(4000):
        if not classes and sweep % 2:
            state = SplitMerge(events, word_types, settings, rng).run(state, 1, acceptance)
        state = move_tokens(events, word_types, state, settings, rng, acceptance)
        state, last = sampler.step(events, state, settings, rng, word_types)
        draws.append(oracle.partition(z := state.z[node].tolist()))
        if sweep < 50:
            expected = oracle.log_trees(treebank, z, kind, state.beta, state.alpha) + emissions(z)
            assert log_joint(events, state, settings, last.counts, word_types) == pytest.approx(expected)
    assert worst_deviation(draws, oracle.posterior(treebank, kind, emissions, *FIXED.values(), classes)) < SIGMAS
    assert min(acceptance.rates(MOVES).values()) > 0.01


def test_only_a_word_with_two_uses_gets_two_classes(tmp_path):
    """*walk* is a noun and a verb, in sentences of the form: determiner, noun, verb, adverb."""
    rng = np.random.default_rng(0)
    slots = [["the", "a"], ["dog", "cat", "hen", "walk"], ["run", "eat", "sit", "walk"], ["now", "here"]]
    rows = [
        [f"{rng.choice(words)}\tX\t{head}" for words, head in zip(slots, (2, 3, 0, 3), strict=True)] for _ in range(400)
    ]
    (path := tmp_path / "two.dp").write_text("\n\n".join(map("\n".join, rows)))
    model, treebank = InfiniteTree(random_state=0).fit(path, run=tmp_path / "run"), read_treebank(path)
    for labels in (model.labels_, model.predict(path)):
        assert [len(set(labels[slot::4])) for slot in range(4)] == [1] * 4
        assert len(set(zip(treebank.words, labels, strict=True))) == 12
    assert min(map(float, read_treebank(tmp_path / "run/tagged.conllu").misc("ClassProb"))) > 0.5
