"""A comparison's page, in a real browser."""

import re

import numpy as np
import pandas
from playwright.sync_api import expect

from helpers import DEMO_DOCUMENTS, DEMO_TREEBANK, NASTY, succeed
from itree import Comparison, TopicForest
from itree.commands import main as itree
from itree.comparison.verdict import verdict
from itree.metrics.matching import match_classes
from itree_samplers import HLDA, InfiniteTree, NestedHDP
from nfntm import NFNTM


def test_a_comparison_says_what_flatters_and_links_its_matches(tmp_path, visit):
    for kind in (NestedHDP, HLDA):
        kind(sweeps=40, random_state=0).fit(DEMO_DOCUMENTS, run=tmp_path / kind.__name__)
    Comparison([tmp_path / "NestedHDP", tmp_path / "HLDA"], DEMO_DOCUMENTS).export(tmp_path)
    page = visit(tmp_path / "comparison.html")
    assert "documents.csv" in page.inner_text("header")
    assert "trained on" in page.locator(".warning").first.inner_text()
    assert page.locator("h2").first.inner_text() == "Scores that no training aims at"
    assert "spread is unknown" in page.inner_text("body")
    theirs = (match := page.locator("a.match", has_text="matches").first).locator("bdi").inner_text()
    match.click()
    expect(page.locator(":target .label")).to_have_text(theirs)


def test_a_comparison_page(topic_run, tmp_path, visit):
    runs = {NASTY[0]: topic_run, "copy": TopicForest.load(topic_run)}
    Comparison(runs, topic_run.parent / "in.csv").export(tmp_path)
    text = visit(tmp_path / "comparison.html").inner_text("body")
    assert all(word in text for word in NASTY)


def test_two_seeds_an_engine_on_held_out_documents(tmp_path, visit):
    documents, runs = pandas.read_csv(DEMO_DOCUMENTS), []
    documents[90:].to_csv(tmp_path / "held-out.csv", index=False)
    for name, model in (("sampled", NestedHDP(chains=1, sweeps=5)), ("neural #", NFNTM(epochs=2))):
        for seed in (0, 1):
            runs.append(tmp_path / f"{name}{seed}")
            model.set_params(random_state=seed).fit(documents[:90], text_column="text", run=runs[-1])
    printed = succeed(itree, "compare", *runs, "--reference", tmp_path / "held-out.csv", "-o", tmp_path / "out")
    page = visit(tmp_path / "out/comparison.html")
    said = page.locator("#verdict p").all_inner_texts()
    assert all(
        part in said[0]
        for part in (
            "the reference's labels",
            "nFNTM",
            "nested HDP",
            "seeds differ by" if "more" in said[0] else "not clear",
        )
    )
    assert "Seeds of one model share" in said[1] and said[0] in printed
    assert page.locator(".warning").count() == 0
    link = page.locator("details[open] a.label").last
    topic = link.inner_text()
    link.click()
    expect(page.locator("#detail")).to_contain_text(f"Topic {topic} ·")
    assert "neural%20%230/report.html" in page.url


def test_what_only_one_side_found_is_listed(tmp_path, visit):
    words, rows = ["comet", "orbit", "oven", "flour"], np.array([[0.5, 0.5, 0, 0], [0, 0, 0.5, 0.5]])
    runs = {"both": TopicForest(rows, words, [None, None]), "one": TopicForest(rows[:1], words, [None])}
    Comparison(runs, DEMO_DOCUMENTS).export(tmp_path)
    only = visit(tmp_path / "comparison.html").locator(".only ul").all_inner_texts()
    assert re.fullmatch(r"1 oven flour\s+Of its \d+ documents, the other run has\s+100% in 0 comet orbit\s*", only[0])
    assert only[1] == "nothing"


def test_a_split_runs_tag_scores_are_flagged_as_given(tmp_path, visit):
    for name, options in (("split", {"split_tags": "upos"}), ("free", {})):
        InfiniteTree(sweeps=4, chains=1, random_state=0, **options).fit(DEMO_TREEBANK, run=tmp_path / name)
    Comparison([tmp_path / "split", tmp_path / "free"]).export(tmp_path)
    page = visit(tmp_path / "comparison.html")
    assert "Scores that no training aims at" not in page.inner_text("body")
    assert "given gold tags" in page.locator("tr", has_text="Many-to-one, UPOS").inner_text()
    assert "UPOS split" not in page.inner_text("#verdict")


def test_a_class_inside_another_has_a_counterpart():
    """The second row lies inside the first column. The third is spread over all."""
    rows, columns = match_classes(
        np.array([[1000.0, 0, 0], [10, 0, 0], [3, 3, 3], [0, 900, 0], [0, 0, 900]])
    ).counterparts()
    assert (rows, columns) == ([0, 0, None, 1, 2], [0, 3, 4])
    assert match_classes(10 * np.eye(8).sum(0, keepdims=True)).counterparts()[0] != [None]


def test_no_run_leads_by_labels_that_no_run_follows():
    groups = [
        {"name": name, "model": "nFNTM", "runs": [name], "given": [], "seeds": 1, "scores": {"nmi": {"mean": nmi}}}
        for name, nmi in (("a", 0.02), ("b", 0.03))
    ]
    assert verdict({"groups": groups, "pairs": [], "wins": {}}, "topics")[0].startswith("No run's topics follow")


def test_a_likeness_is_seen_from_both_sides():
    """The last column lies inside the first row, which is spread thinly over many."""
    table = np.c_[np.eye(6)[:, 1:] * 100 + np.eye(6)[:, :1] * 20, np.eye(6)[0] * 5]
    rows, columns = match_classes(table).counterparts()
    assert (rows[0], columns[-1]) == (5, 0)


def test_a_parent_of_matches_is_not_only_here_and_ids_sort_as_numbers(tmp_path, visit):
    words = sorted(set(" ".join(pandas.read_csv(DEMO_DOCUMENTS)["text"]).lower().split()), key=len)[-13:]
    flat = TopicForest(np.eye(13)[:12], words, [None] * 12)
    nested = TopicForest(np.eye(13), words, [*[12] * 12, None])
    nested.ids = [*range(11, -1, -1), 12]
    Comparison({"nested": nested, "flat": flat}, [" ".join(words)] * 3).export(tmp_path)
    page = visit(tmp_path / "comparison.html")
    assert page.locator(".alone").count() == 0 < page.locator(".match", has_text="grouped differently").count()
    assert page.locator(".tree ul .label").all_inner_texts() == list(map(str, range(12)))
