"""The words that label a topic."""

import numpy as np

from itree import TopicForest

WORDS = ["said", "match", "team", "goal", "keeper", "penalty", "serve", "ace", "vote", "party", "seat"]
ROWS = np.array(
    [
        [9, 1, 1, 0, 0, 0, 0, 0, 0, 0, 0],
        [9, 4, 3, 5, 2, 1, 0, 0, 0, 0, 0],
        [9, 4, 3, 0, 0, 0, 5, 3, 0, 0, 0],
        [9, 0, 0, 0, 0, 0, 0, 0, 5, 4, 3],
    ]
)
FOREST = TopicForest(ROWS / ROWS.sum(1)[:, None], WORDS, [None, 0, 0, None], weights=np.array([0.02, 0.4, 0.1, 0.48]))


def test_a_parent_is_labelled_by_what_its_children_share_and_other_trees_lack():
    assert FOREST.summary(0)[:2] == ["match", "team"]
    assert FOREST.label(3) == "vote party seat"


def test_a_child_that_is_most_of_its_parent_has_another_label():
    assert not {*FOREST.label(0).split()} & {*FOREST.label(1).split()}
    assert FOREST.summary(2)[:2] == ["serve", "ace"]


def test_a_lone_topic_has_its_top_words():
    assert TopicForest(np.array([[0.1, 0.6, 0.3]]), list("abc"), [None]).label(0) == "b c"
