"""Reports and comparisons in a real browser, and users' words in everything that is drawn or exported."""

import csv
import json
import shutil
import subprocess
from xml.etree import ElementTree

import networkx
import numpy as np
import pytest
from matplotlib.figure import Figure
from playwright.sync_api import sync_playwright

from helpers import DEMO_TREEBANK, refusal, succeed
from itree import Comparison, TopicForest, read_report
from itree.commands import main as itree
from itree.report.topics import TopicReport
from itree.topics.results import TopicResults
from itree_samplers import HLDA, InfiniteTree

NASTY = ["<script>alert(1)</script>", "</script>", "$x^$", "=1+1", "\"it's\\", "语言", "شجرة", "<!--", "&amp;"]
QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic"]


@pytest.fixture(scope="module")
def browser():
    if not (chromium := shutil.which("chromium")):
        pytest.skip("needs chromium on PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=QUIET)


@pytest.fixture
def visit(browser):
    """Opens a page, which must then log nothing, show no dialog and ask for nothing but itself."""
    page, trouble = browser.new_page(), []
    for event in ("console", "pageerror", "dialog"):
        page.on(event, lambda what: trouble.append(what))
    page.on("request", lambda request: request.is_navigation_request() or trouble.append(request.url))

    def open_file(path):
        page.goto(path.as_uri())
        return page

    yield open_file
    page.set_viewport_size({"width": 380, "height": 700})
    assert page.evaluate("document.documentElement.scrollWidth") <= 380
    assert not trouble
    page.close()


@pytest.fixture(scope="module")
def topic_run(tmp_path_factory):
    folder, rng = tmp_path_factory.mktemp("topics"), np.random.default_rng(0)
    groups = [NASTY[:5], NASTY[5:], ["apple", "pear", "plum"]]
    texts = [" ".join([*rng.choice(groups[n % 3], 20), *["the", "of"] * 8]) for n in range(60)]
    with (folder / "in.csv").open("w", newline="") as file:
        csv.writer(file).writerows([["id", "text"], *zip([*NASTY, *range(51)], texts, strict=True), ["blank", ""]])
    HLDA(depth=2, sweeps=30, chains=2, tokenized=True, language="none", random_state=0).fit(
        folder / "in.csv", run=folder / "run"
    )
    return folder / "run"


def test_search_expand_and_select_in_a_forest(topic_run, visit):
    page, topics = visit(topic_run / "report.html"), len(TopicForest.load(topic_run))
    page.click("#collapse")
    assert page.locator(".row").count() == 1
    page.click(".toggle")
    assert page.locator(".row").count() == topics > 2
    page.fill("#search", "no such word")
    assert page.locator(".row").count() == 0
    page.fill("#search", "</SCRIPT>")
    assert page.locator(".hit").count() > 0
    page.locator(".name", has_text="<script>").filter(has_text="=1+1").filter(has_text="$x^$").last.click()
    assert all(word in page.inner_text("#detail") for word in NASTY[:5])
    page.fill("#document-search", "<script>")
    assert page.locator("#documents td").first.inner_text().strip() == NASTY[0]
    assert "best of 2" in page.inner_text("body")


def test_word_classes_with_their_trees(tmp_path, visit):
    nasty = "".join(f"{n}\t{word}\t_\t{word}\tX\t_\t{n - 1}\t_\t_\t_\n" for n, word in enumerate(NASTY, 1))
    (tmp_path / "t.conllu").write_text(f"{DEMO_TREEBANK.read_text()}{nasty}\n")
    model = InfiniteTree(split_tags="xpos", sweeps=4, chains=1, random_state=0).fit(
        tmp_path / "t.conllu", run=tmp_path / "run"
    )
    page = visit(tmp_path / "run/report.html")
    assert page.locator(".row").count() == len(model.classes_)
    assert "against the rest of" in page.inner_text("#detail")
    page.fill("#search", "语言")
    page.click(".name")
    assert page.locator("#detail svg").first.locator("text:not(.tag)").all_text_contents() == NASTY
    assert page.locator("#detail svg").first.locator("path").count() == len(NASTY) - 1
    model.report().export(tmp_path / "out")
    assert set(NASTY) <= set(ElementTree.parse(tmp_path / "out/classes_by_upos.svg").getroot().itertext())
    assert read_report(tmp_path / "run").html() == model.report().html()


def test_a_comparison_page(topic_run, tmp_path, visit):
    runs = {NASTY[0]: topic_run, "copy": TopicForest.load(topic_run)}
    Comparison(runs, topic_run.parent / "in.csv").export(tmp_path)
    text = visit(tmp_path / "comparison.html").inner_text("body")
    assert all(word in text for word in NASTY)


def test_a_page_of_100_000_documents_stays_small(topic_run, tmp_path, visit):
    small, count = read_report(topic_run), 100_000
    weights = np.random.default_rng(0).dirichlet(np.ones(len(small._results.forest)), count)
    ids = [f"folder/document-{n}.txt" for n in range(count)]
    results = TopicResults(small._results.forest, ids, np.zeros(count, bool), weights, small._results.evidence)
    TopicReport(small._manifest, small._metrics, small._traces, results).write(tmp_path / "big.html")
    assert (tmp_path / "big.html").stat().st_size < 10**7
    page = visit(tmp_path / "big.html")
    page.fill("#document-search", "-99999.")
    assert page.locator("#documents tr").count() == 1


def test_exports_keep_words_as_text(topic_run, tmp_path):
    before = (topic_run / "report.html").read_text()
    (topic_run / "report.html").unlink()
    assert "add --export" in refusal(itree, "report", topic_run, "--figure-format=pdf")
    succeed(itree, "report", topic_run, "--export", tmp_path)
    assert (topic_run / "report.html").read_text() == before
    forest, graph = TopicForest.load(topic_run), networkx.read_graphml(tmp_path / "forest.graphml")
    labels = [" ".join(forest.top_words(topic, 5)) for topic in range(len(forest))]
    assert [label for _, label in graph.nodes("label")] == labels
    assert {int(child): int(parent) for parent, child in graph.edges} == dict(list(enumerate(forest.parents))[1:])
    drawn = " ".join(ElementTree.parse(tmp_path / "forest.svg").getroot().itertext())
    assert all(word in drawn for word in NASTY)
    assert "\n'=1+1,0," in (topic_run / "doc_paths.csv").read_text()
    if shutil.which("dot"):
        svg = subprocess.check_output(["dot", "-Tsvg", tmp_path / "forest.dot"], stderr=subprocess.DEVNULL)
        assert set(labels) <= set(ElementTree.fromstring(svg).itertext())


@pytest.mark.filterwarnings("ignore:Glyph", "ignore:Matplotlib currently")
def test_figures_tables_and_notebooks(topic_run, tmp_path):
    model = HLDA.load(topic_run)
    assert all(isinstance(figure, Figure) for figure in model.report().figures().values())
    documents = model.report().tables()["documents"]
    assert (len(documents), documents["empty"].sum(), documents["topic"].isna().sum()) == (61, 1, 1)
    assert "&lt;h1&gt;A forest" in model._repr_mimebundle_()["text/html"]
    assert "HLDA" in HLDA()._repr_mimebundle_()["text/plain"]
    model.report().export(tmp_path, "pdf")
    assert (tmp_path / "affinity.pdf").read_bytes().startswith(b"%PDF")


def test_main_paths_and_flags(topic_run):
    rows = np.full((4, 40), 0.001)
    rows[[0, 1], :10], rows[2, 10:20], rows[3, 30] = 0.1, 0.1, 1
    forest = TopicForest(rows / rows.sum(1, keepdims=True), [f"w{n}" for n in range(40)], [None, 0, 1, None])
    weights = np.array([[0.2, 0.1, 0.3, 0.4], [0.5, 0.2, 0.2, 0.1], [0.1, 0.1, 0.1, 0.7]])
    results = TopicResults(forest, list("abc"), np.zeros(3, bool), weights, [{}] * 4)
    assert [row[2:5] for row in results.path_rows()] == [[2, 0.6, "0 > 1 > 2"], [0, 0.5, "0"], [3, 0.7, "3"]]
    topics = TopicReport({}, json.loads((topic_run / "metrics.json").read_text()), [], results)._topics
    assert [topic["collapsed"] for topic in topics] == [False, False, False, True]
    assert (topics[0]["duplicates"][0], topics[2]["duplicates"]) == (1, [])
    assert set(topics[2]["distinctive"]) == {f"w{n}" for n in range(10, 20)}
