"""`itree compare` and its measures."""

import csv
import json
from dataclasses import replace

import numpy as np
import pytest
from scipy import sparse

from helpers import DEMO_DOCUMENTS, DEMO_TREEBANK, refusal, succeed
from itree import Comparison, Corpus, InputError, TopicForest, forest_scores, read_corpus, tagging_scores
from itree.commands import main as itree
from itree.comparison.groups import find_wins
from itree.data.text import count_words
from itree.metrics.labels import label_scores
from itree_samplers import HLDA, InfiniteTree, NestedHDP
from planted import plant, trees

CORPUS, TRUTH = plant(trees(2, 2), 200, 300, 60, seed=0, paths=1)


def test_topics_match_whatever_their_order_and_one_moved_edge_counts():
    # The second forest has topics 4, 0, 1, 2 and 3, and hangs 3 under 1 instead of 0.
    other = TopicForest(TRUTH.topic_word[[4, 0, 1, 2, 3]], TRUTH.vocabulary, [2, None, None, 1, 2])
    (pair,) = Comparison({"a": TRUTH, "b": other}, CORPUS).summary["pairs"]
    assert pair["matches"] == [[0, 1, 1], [1, 2, 1], [2, 3, 1], [3, 4, 1], [4, 0, 1]]
    assert (pair["matched"], pair["shared_ancestry"], pair["only_first"], pair["only_second"]) == (
        10 / 11,
        0.5,
        [5],
        [],
    )


def test_an_unmatched_topic_is_listed_with_where_its_own_documents_went(tmp_path):
    model = NestedHDP(chains=1, random_state=0).fit(DEMO_DOCUMENTS, run=tmp_path / "whole")
    model.edit(merge=[[0, 3]]).save(tmp_path / "merged")
    summary = Comparison([tmp_path / "whole", tmp_path / "merged"], DEMO_DOCUMENTS).summary
    (pair,), documents = summary["pairs"], int((model.doc_topics_.argmax(1) == 3).sum())
    assert (pair["unmatched_first"], pair["unmatched_second"]) == (
        [{"id": 3, "documents": documents, "went": [[0, 1]]}],
        [],
    )
    assert 0.8 < pair["leaf_agreement"] == pair["root_agreement"] < 0.9
    assert "has 4 leaves under 4 roots" in summary["verdict"][-1]


def test_different_vocabularies_are_compared_on_what_they_share():
    rows = TRUTH.topic_word[:, :59:-1]
    smaller = TopicForest(rows / rows.sum(1, keepdims=True), TRUTH.vocabulary[:59:-1], TRUTH.parents)
    summary = Comparison({"a": TRUTH, "b": smaller}, CORPUS).summary
    assert "240 shared words: 80% of those of a, 100% of those of b" in summary["warnings"][0]
    assert summary["runs"]["a"]["perplexity"] == pytest.approx(summary["runs"]["b"]["perplexity"])
    with pytest.raises(InputError, match="share fewer"):
        Comparison({"a": TRUTH, "b": TopicForest(np.eye(2), ["x", "y"], [None, 0])}, CORPUS)


def test_labels_and_their_tree():
    main, labels = np.array([2, 3, 4, 5] * 3), ["a.x", "a.y", "b.x", "b.y"] * 3
    assert label_scores(TRUTH.lineage(), main, labels) == pytest.approx({"purity": 1, "nmi": 1, "gold_tree": 1})
    crossed = label_scores(TRUTH.lineage(), np.array([2, 4, 3, 5] * 3), labels)
    assert crossed["gold_tree"] == pytest.approx(np.corrcoef([2, 1, 0, 0], [2, 0, 1, 0])[0, 1])
    dotted = replace(
        CORPUS, labels=[labels[k] for k in (CORPUS.counts @ np.log(TRUTH.topic_word[2:] + 1e-4).T).argmax(1)]
    )
    assert Comparison({"a": TRUTH}, dotted).summary["runs"]["a"]["gold_tree"] > 0.7


def test_a_lead_within_the_spread_is_no_win():
    def group(name, *values):
        score = {"mean": np.mean(values), "low": min(values), "high": max(values)}
        return {
            "name": name,
            "seeds": len(values),
            "given": [],
            "scores": dict.fromkeys(["npmi", "perplexity", "topics"], score),
        }

    names = ["npmi", "perplexity", "topics"]
    assert find_wins([group("a", 1, 2), group("b", 4, 5)], names) == {"npmi": "b", "perplexity": "a"}
    assert find_wins([group("a", 1, 3), group("b", 3.5, 4)], names) == {}
    assert find_wins([group("a", 1), group("b", 9)], names) == {}


def test_the_command_groups_seeds_and_refuses_mixed_kinds(tmp_path):
    models = {"n0": NestedHDP(random_state=0), "n1": NestedHDP(random_state=1), "h": HLDA(random_state=0)}
    for name, model in models.items():
        model.set_params(sweeps=40).fit(DEMO_DOCUMENTS, run=tmp_path / name)
    runs, out = [tmp_path / name for name in models], tmp_path / "out"
    assert "stability" in succeed(itree, "compare", *runs, "--reference", DEMO_DOCUMENTS, "-o", out)
    summary = json.loads((out / "comparison.json").read_text())
    assert [len(group["runs"]) for group in summary["groups"]] == [2, 1]
    assert summary["groups"][0]["scores"]["stability"]["mean"] == summary["pairs"][0]["matched"]
    with (out / "comparison.csv").open() as file:
        row = next(csv.DictReader(file))
    assert float(row["npmi"]) == forest_scores(models["n0"].forest_, read_corpus(DEMO_DOCUMENTS))["npmi"]
    assert {"purity", "seconds", "peak_megabytes", "specialisation_1"} <= row.keys()
    copied = Comparison({"a": runs[0], "copy": runs[0], "h": runs[2]}, DEMO_DOCUMENTS).summary
    assert (copied["wins"], copied["groups"][0]["seeds"], copied["pairs"][0]["matched"]) == ({}, 1, 1)
    assert "--reference" in refusal(itree, "compare", *runs, "-o", out)

    for seed in (0, 1):
        InfiniteTree(sweeps=10, random_state=seed).fit(DEMO_TREEBANK, run=tmp_path / f"t{seed}")
    assert "one kind" in refusal(itree, "compare", runs[0], tmp_path / "t0", "-o", out)
    succeed(itree, "compare", tmp_path / "t0", tmp_path / "t1", "-o", out)
    (pair,) = json.loads((out / "comparison.json").read_text())["pairs"]
    assert pair["v_measure"] == pytest.approx(
        tagging_scores(*(InfiniteTree.load(tmp_path / t).labels_ for t in ("t0", "t1")))["v_measure"]
    )
    assert pair["v_measure"] > 60
    assert pair["matched"] > 0.5


def test_another_tools_words_and_phrases_are_counted():
    words = ["5g", "social security", "mast", "pension"]
    theirs = TopicForest(np.array([[0.6, 0, 0.4, 0], [0, 0.6, 0, 0.4]]), words, [None, None])
    texts = ["A 5G mast", "Social Security and my pension"] * 5
    reference = Corpus(list(map(str, range(10))), texts)
    counted = Corpus(reference.ids, None, sparse.csr_array(np.tile([[1, 0, 1, 0], [0, 1, 0, 1]], (5, 1))), words)
    scores = Comparison({"theirs": theirs}, reference).summary["runs"]["theirs"]
    assert scores["npmi"] == forest_scores(theirs, counted)["npmi"]
    assert count_words(reference, theirs.vocabulary).sum(0).tolist() == [5] * 4
    assert theirs.find("social security").index[0] == 1
