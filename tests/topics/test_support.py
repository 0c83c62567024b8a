"""What several chains say of each topic, edge and class."""

import csv
import json

import numpy as np
import pytest

from helpers import COMMANDS, DEMO_DOCUMENTS, DEMO_TREEBANK, succeed
from itree import TopicForest, read_treebank
from itree.classes.consensus import agreement, class_support, consensus
from itree.classes.tree_run import TreeRun
from itree.metrics.convergence import count_range
from itree.topics.support import support
from itree_samplers import NestedHDP


def test_topics_and_edges_count_the_chains_that_found_them():
    words, rows = list("abcde"), np.eye(5)
    shown = TopicForest(rows[:4], words, [None, 0, 0, 2])
    renumbered = TopicForest(rows[[3, 2, 1, 0]], words, [1, 3, 3, None])
    moved = TopicForest(rows[:4], words, [None, 0, None, 2])
    other_parent = TopicForest(rows[[0, 1, 4, 3]], words, [None, 0, 0, 2])
    topics, edges = support(shown, [shown, renumbered, moved, other_parent])
    assert (topics.tolist(), edges.tolist()) == ([1, 1, 0.75, 1], [1, 1, 0.5, 0.75])


def test_a_class_counts_the_chains_that_have_its_words_together():
    votes = np.array([[1, 1, 1, 1, 2, 2, 2, 2], [5, 5, 5, 5, 1, 2, 3, 4]])
    assert class_support(list("aaaabbbb"), votes) == {"a": 1, "b": 0.5}


def test_random_subclasses_do_not_agree():
    rng = np.random.default_rng(0)
    tags = rng.integers(10, size=20_000)
    first, second = 4 * tags + rng.integers(4, size=(2, len(tags)))
    assert agreement(first, second, tags) < 0.01
    assert agreement(first, 39 - first, tags) == pytest.approx(1)


def test_the_range_of_the_count_pools_late_samples():
    traces = [[{"classes": count} for count in [99] * 300 + late] for late in ([7] * 99 + [2], [8, 9] * 50)]
    assert count_range(traces, 100) == [7, 9]


@pytest.mark.parametrize("engine", [("itree-topics", "--sweeps=40"), ("nfntm", "--max-topics=12")])
def test_support_is_printed_and_stored(engine, tmp_path):
    command, length = engine
    printed = succeed(COMMANDS[command], "train", DEMO_DOCUMENTS, "-o", tmp_path, length, "--chains=2", "--workers=1")
    topics = json.loads((tmp_path / "forest.json").read_text())["topics"]
    large = [topic["support"] for topic in topics if topic["weight"] > 0.15]
    assert large == [1] * 4  # the demo's four subjects
    assert printed.count("(support 100%") == sum(TopicForest.load(tmp_path).support == 1) > 0
    assert '"edge_support"' in (tmp_path / "report.html").read_text()


def test_chains_that_find_other_topics_lower_the_support():
    rng = np.random.default_rng(0)
    noise = [" ".join(f"w{n}" for n in rng.integers(300, size=5)) for _ in range(200)]
    support = NestedHDP(sweeps=40, eta=0.01, chains=3, random_state=0).fit(noise).forest_.support
    assert support.min() == pytest.approx(1 / 3)


def test_class_support_and_probabilities_are_written(tmp_path):
    printed = succeed(
        COMMANDS["itree-sample"], DEMO_TREEBANK, "-o", tmp_path, "--sweeps=20", "--chains=2", "--workers=1"
    )
    assert "support" in printed
    with (tmp_path / "classes.csv").open() as file:
        written = {row["class"]: float(row["support"]) for row in csv.DictReader(file)}
    run = TreeRun.load(tmp_path)
    assert written == class_support(run.labels, [consensus(chain) for chain in run.samples])
    assert set(written.values()) == {0.5, 1}
    run.samples[0, 0, 0] = run.samples[0, 0, np.flatnonzero(np.array(run.labels) != run.labels[0])[0]]
    before = float(run.treebank.misc("ClassProb")[0])
    run.save(tmp_path)
    after = float(read_treebank(tmp_path / "tagged.conllu").misc("ClassProb")[0])
    assert before - after == pytest.approx(1 / run.samples[..., 0].size, abs=0.002)
