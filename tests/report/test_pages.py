"""Reports and comparisons in a real browser, and users' words in everything that is drawn or exported."""

import csv
import shutil
import subprocess
import tomllib
from dataclasses import replace
from xml.etree import ElementTree

import networkx
import numpy as np
import pandas
import pytest
from matplotlib.figure import Figure
from playwright.sync_api import expect, sync_playwright

from helpers import DEMO_DOCUMENTS, DEMO_TREEBANK, refusal, succeed
from itree import Comparison, TopicForest, read_report
from itree.commands import main as itree
from itree.data.spool import Spool
from itree.topics.doc_topics import WeightBlock, path_columns
from itree.topics.findings import Findings
from itree_samplers import HLDA, InfiniteTree, NestedHDP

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

    def open_file(path, address=""):
        page.goto(path.as_uri() + address)
        return page

    page.set_default_timeout(10_000)
    yield open_file
    page.set_viewport_size({"width": 380, "height": 700})
    page.evaluate("new Promise((done) => requestAnimationFrame(() => requestAnimationFrame(done)))")
    assert page.evaluate("document.documentElement.scrollWidth") <= 380
    assert not trouble
    page.close()


@pytest.fixture(scope="module")
def topic_run(tmp_path_factory):
    folder, rng = tmp_path_factory.mktemp("topics"), np.random.default_rng(0)
    groups = [NASTY[:5], NASTY[5:], ["apple", "pear", "plum"]]
    texts = [" ".join([*rng.choice(groups[n % 3], 20), *["the", "of"] * 8]) for n in range(60)]
    with (folder / "in.csv").open("w", newline="") as file:
        rows = zip([*NASTY, *range(51)], texts, [2001, 2002, 2003, 2004] * 15, NASTY[:3] * 20, strict=True)
        csv.writer(file).writerows([["id", "text", "year", "label"], *rows, ["blank", "", "", ""]])
    HLDA(depth=2, sweeps=30, chains=2, tokenized=True, language="none", date_column="year", random_state=0).fit(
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
    assert page.locator("#documents td").first.locator("bdi").inner_text() == NASTY[0]
    assert "draws on 2 chains" in page.inner_text("body")


def test_a_topic_has_an_address_and_back_restores_the_search(topic_run, visit):
    page = visit(topic_run / "report.html", "#topic=2")
    assert "Topic 2 ·" in page.inner_text("#detail")
    page.locator("#search").press_sequentially("plum apple")
    hits = page.locator(".row").count()
    page.fill("#search", "")
    page.click("#box-1")
    assert (page.url.endswith("#topic=1"), "Topic 1 ·" in page.inner_text("#detail")) == (True, True)
    for _ in range(2):
        page.go_back()
    expect(page.locator("#search")).to_have_value("plum apple")
    assert (page.locator(".row").count(), "Topic 2 ·" in page.inner_text("#detail")) == (hits, True)
    assert set(page.locator(".hit").all_inner_texts()) == {"apple", "plum"}
    page.go_forward()
    expect(page.locator("#search")).to_have_value("")


def test_the_picture_the_keyboard_and_the_dark_theme(topic_run, visit):
    page, topics = visit(topic_run / "report.html"), HLDA.load(topic_run).topics()
    boxes = [page.locator(f"#box-{key}").bounding_box() for key in topics.index[1:]]
    assert max(box["y"] + box["height"] for box in boxes) < page.viewport_size["height"]
    areas, shares = np.array([box["width"] * box["height"] for box in boxes]), topics["subtree_share"][1:]
    np.testing.assert_allclose(areas / areas.sum(), shares / shares.sum(), atol=0.02)
    assert page.locator("#list [tabindex='0'], #picture [tabindex='0']").count() == 2
    page.focus("#topic-0")
    for key in ("ArrowDown", "Enter"):
        page.keyboard.press(key)
    assert (page.evaluate("document.activeElement.id"), "Topic 1 ·" in page.inner_text("#detail")) == ("topic-1", True)
    assert page.locator("svg.trend").count() == 1
    page.emulate_media(color_scheme="dark")
    colour = page.evaluate("getComputedStyle(document.body).color.match(/\\d+/g).map(Number)")
    assert min(colour) > 180


def saved(page, button):
    with page.expect_download() as download:
        page.click(button)
    return download.value.path()


def test_a_topics_documents_can_be_read_and_saved(topic_run, visit):
    page, paths = visit(topic_run / "report.html", "#topic=1"), pandas.read_csv(topic_run / "doc_paths.csv")
    table = pandas.read_csv(saved(page, "#save-topic"), dtype=str)
    assert table["doc"].tolist() == paths[paths["topic"] == 1]["doc"].tolist()
    assert table["opening"].str.len().min() > 40
    page.check("#only-selected")
    assert f"of {len(table)}." in page.inner_text("#range")
    assert page.locator("#detail blockquote").count() > 0


def test_edits_made_in_the_page_apply(topic_run, tmp_path, visit):
    page = visit(topic_run / "report.html", "#topic=1")
    page.fill("#edit-name", " ".join(NASTY))
    page.select_option("#edit-move", "root")
    page.click("#topic-3")
    page.select_option("#edit-merge", "2")
    page.click("#topic-0")
    page.check("#edit-drop")
    edits = saved(page, "#save-edits")
    expected = {"merge": [[2, 3]], "drop": [0], "name": {"1": " ".join(NASTY)}, "move": {"1": "root"}}
    assert tomllib.loads(edits.read_text()) == expected
    succeed(itree, "edit", topic_run, edits, "-o", tmp_path / "edited")
    page = visit(tmp_path / "edited/report.html", "#topic=1")
    assert page.inner_text("#detail h3").strip() == " ".join(NASTY)


def test_any_word_or_tag_can_be_looked_up(tmp_path, visit):
    model = InfiniteTree(sweeps=20, random_state=0).fit(DEMO_TREEBANK, run=tmp_path)
    words = model.class_words().set_index("word")
    rare, article = words["count"].idxmin(), words["class"]["a"]
    page = visit(tmp_path / "report.html", f"#class={article}")
    assert page.inner_text("#detail h3").strip() == f"Class {article}"
    page.fill("#search", "a")
    assert page.inner_text("#entry-0").startswith(f"a in class {article}")
    page.fill("#search", "det")
    assert "DET" in page.inner_text(f"#class-{article}")
    page.fill("#search", rare)
    page.click("#entry-0")
    assert page.locator("svg.example .word.focus text").first.text_content().lower() == rare.lower()
    other = page.locator("svg.example .word:not(.focus)").first
    label = other.locator(".tag").text_content()
    other.locator("text").first.click()
    assert page.inner_text("#detail h3").strip() == f"Class {label}"


def test_a_comparison_says_what_flatters_and_links_its_matches(tmp_path, visit):
    for kind in (NestedHDP, HLDA):
        kind(sweeps=40, random_state=0).fit(DEMO_DOCUMENTS, run=tmp_path / kind.__name__)
    Comparison([tmp_path / "NestedHDP", tmp_path / "HLDA"], DEMO_DOCUMENTS).export(tmp_path)
    page = visit(tmp_path / "comparison.html")
    assert "documents.csv" in page.inner_text("header")
    assert "trained on" in page.locator(".warning").first.inner_text()
    assert page.locator("h2").first.inner_text() == "Scores that no run was trained on"
    assert "spread is unknown" in page.inner_text("body")
    number = (match := page.locator("a.match", has_text="1").first).inner_text()
    match.click()
    expect(page.locator(":target .match")).to_have_text(number)


def test_word_classes_with_their_trees(tmp_path, visit):
    nasty = "".join(f"{n}\t{word}\t_\t{word}\tX\t_\t{n - 1}\t_\t_\t_\n" for n, word in enumerate(NASTY, 1))
    (tmp_path / "t.conllu").write_text(f"{DEMO_TREEBANK.read_text()}{nasty}\n")
    model = InfiniteTree(split_tags="xpos", sweeps=4, chains=1, random_state=0).fit(
        tmp_path / "t.conllu", run=tmp_path / "run"
    )
    page = visit(tmp_path / "run/report.html")
    assert page.locator(".row").count() == len(model.classes_)
    page.click("#class-NN-1")
    assert "against the rest of NN" in page.inner_text("#detail")
    page.fill("#search", "语言")
    page.click(".name")
    assert page.locator("#detail svg").first.locator("text:not(.tag)").all_text_contents() == NASTY
    assert page.locator("#detail svg").first.locator(".arc polygon").count() == len(NASTY)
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
    documents = Spool([WeightBlock(ids, np.zeros(count, bool), weights)])
    given = replace(small._results.given, metadata=None)
    replace(small, _results=replace(small._results, weights=documents, given=given)).write(tmp_path / "big.html")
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
    labels = [forest.label(topic) for topic in range(len(forest))]
    assert [label for _, label in graph.nodes("label")] == labels
    assert {int(child): int(parent) for parent, child in graph.edges} == dict(list(enumerate(forest.parents))[1:])
    drawn = " ".join(ElementTree.parse(tmp_path / "forest.svg").getroot().itertext())
    assert all(word in drawn for word in NASTY)
    assert "'=1+1" in pandas.read_csv(topic_run / "doc_paths.csv")["doc"].tolist()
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
    paths = path_columns(forest, WeightBlock(list("abc"), np.zeros(3, bool), weights))
    assert (paths["path"], paths["weight"].to_pylist()) == (["0 > 1 > 2", "0", "3"], [0.6, 0.5, 0.7])
    report = read_report(topic_run)
    results = replace(report._results, forest=forest, findings=Findings([{}] * 4, [], []))
    topics = replace(report, _results=results)._topics
    assert [topic["collapsed"] for topic in topics] == [False, False, False, True]
    assert (topics[0]["duplicates"][0], topics[2]["duplicates"]) == (1, [])
    assert set(topics[2]["distinctive"]) == {f"w{n}" for n in range(10, 20)}
