"""Finding one's way in a topic run's page: depth, weights, the reader, trends, searches and a phone."""

import re

import numpy as np
import pandas
import pytest
from playwright.sync_api import expect

from helpers import saved
from itree.report.trends import changes
from itree_samplers import NestedHDP

PHONE = {"width": 380, "height": 700}
# The words that stand on two lines, though they would fit on one.
BROKEN_WORDS = r"""() => {
  const walker = document.createTreeWalker(document.body, NodeFilter.SHOW_TEXT), range = new Range(), found = [];
  while (walker.nextNode()) for (const { 0: word, index } of walker.currentNode.data.matchAll(/[a-z]{2,16}/gi)) {
    range.setStart(walker.currentNode, index);
    range.setEnd(walker.currentNode, index + word.length);
    const boxes = [...range.getClientRects()].filter((box) => box.width);
    if (new Set(boxes.map((box) => box.top)).size > 1) found.push(word);
  }
  return found;
}"""


@pytest.fixture(scope="module")
def deep(study, tmp_path_factory):
    """Five levels lead down to travel, which has low support. Returns the page, that path, and the run's ids."""
    run, ids = tmp_path_factory.mktemp("deep") / "run", study[2]
    model = NestedHDP.load(study[0]).edit(move={ids["travel"]: "root"}).edit(group={"D": [ids["travel"], ids["sport"]]})
    path = [ids["travel"]]
    for below, name in ("DC", "CB", "BA"):
        path.append(int(model.topics().query(f"name == '{below}'").index[0]))
        model = model.edit(group={name: [path[-1], *[ids["sky"]] * (name == "A")]})
    path.append(int(model.topics().query("name == 'A'").index[0]))
    model.forest_.support = np.where(np.equal(model.forest_.ids, ids["travel"]), 0.3, 1)
    model.forest_.edge_support = np.ones(len(model.forest_))
    model.save(run)
    return run / "report.html", path[::-1], ids


def focused(page):
    return page.evaluate("document.activeElement.id")


def test_a_deep_forest_zooms_and_opens_level_by_level(deep, visit):
    file, path, ids = deep
    page, shares = visit(file), NestedHDP.load(file.parent).topics()["subtree_share"]
    page.add_style_tag(content="#picture { height: 110px !important }")  # room for two levels
    page.click("#zoom-0")
    assert [page.locator(f"#box-{key}").count() for key in (path[1], path[-1])] == [1, 0]
    for key in path[:-1]:
        assert page.inner_text(f"#box-{key} .share") == f"{shares[key]:.0%}"
        page.click(f"#box-{key}", position={"x": 10, "y": 8})
    assert page.locator("#zoom a").all_inner_texts()[-1].strip() == "D"
    assert (page.locator(".box").count(), page.locator(f"#box-{path[-1]}.doubtful").count()) == (3, 1)
    page.click("#zoom-0")
    assert page.locator(f"#box-{ids['baking']}").count() == 1
    page.click("#collapse")
    for rows in (2, 4, 5, 6):
        assert (page.locator(".row").count(), page.inner_text("#list").count("1 below in doubt")) == (rows, 1)
        page.click("#deeper")
    assert "support 30%" in page.inner_text("#list")
    expect(visit(file, f"#topic={path[-1]}").locator(f"#box-{path[-1]}")).to_be_visible()


def test_a_parents_list_keeps_each_weight_with_its_topic(deep, visit):
    file, path, _ = deep
    paths, weights = (pandas.read_csv(file.with_name(f"doc_{n}.csv"), index_col="doc") for n in ("paths", "topics"))
    page = visit(file, f"#list=1&under={path[-2]}&order=worst")
    table = pandas.read_csv(saved(page, "#save-documents"), index_col="doc")
    np.testing.assert_allclose(table[["topic", "weight"]], paths.loc[table.index, ["topic", "weight"]], atol=6e-4)
    below = weights.loc[table.index, list(map(str, table["topic"].unique()))].sum(axis=1)
    np.testing.assert_allclose(table[f"weight_in_{path[-2]}"], below, atol=2e-3)
    assert table[f"weight_in_{path[-2]}"].is_monotonic_increasing
    page.select_option("#filter-topic", "")
    expect(page.locator("#range")).to_contain_text("of 600, worst fit first")
    first = page.locator("#documents a").first
    own = weights.loc[doc := first.inner_text().strip()].drop("empty").sort_values(ascending=False)
    assert paths["weight"][doc] == pytest.approx(paths["weight"].min(), abs=1e-3)
    first.click()
    expect(page.locator("#weights a")).to_have_count(int((own >= 0.005).sum()))
    stated = [float(text[:-1]) / 100 for text in page.locator("#weights .quiet").all_text_contents()]
    assert stated[:2] == pytest.approx(own[:2].tolist(), abs=0.006)


@pytest.mark.parametrize("size", [PHONE, {"width": 1280, "height": 720}], ids=["phone", "desk"])
def test_the_reader_keeps_the_search_and_gives_back_the_focus(study, visit, size):
    page = visit(study[0] / "report.html")
    page.set_viewport_size(size)
    page.locator("#document-search").press_sequentially("referee")
    expect(page.locator("#range")).to_contain_text("best fit")
    page.keyboard.press("Enter")
    expect(page.locator("#text")).to_be_visible()
    page.evaluate("history.back()")
    expect(page.locator("#reader")).to_be_hidden()
    assert (page.input_value("#document-search"), focused(page)) == ("referee", "document-search")
    page.fill("#document-search", "zebra")
    for _ in range(2):
        page.click("#document-0")
        expect(page.locator("#text")).to_be_visible()
        assert page.evaluate("reader.scrollTop") == 0 < page.evaluate("reader.scrollTop = 500, reader.scrollTop")
        page.keyboard.press("Escape")
        expect(page.locator("#document-0")).to_be_focused()
        expect(page.locator("#document-0")).to_be_in_viewport()


def test_a_click_on_a_line_lists_its_topic(study, visit):
    page = visit(study[0] / "report.html")
    first = page.locator("#trend-rising .legend li").first
    topic = re.search(r"topic=(\d+)", first.locator("a").get_attribute("href"))[1]
    assert re.search(r"Trend: \+\d+\.\d \(\+.* to \+.*\) points$", first.inner_text())
    page.locator("#trend-rising .series").first.locator("circle").nth(8).click(force=True)
    assert {f"under={topic}", "in-year=2008"} <= set(re.split("[#&]", page.url))
    page.focus("#falling-1")
    for key in ("ArrowDown", "Enter"):
        page.keyboard.press(key)
    falling = re.search(r"topic=(\d+)", page.locator("#trend-falling .legend a").first.get_attribute("href"))[1]
    assert {f"under={falling}", "in-year=2001"} <= set(re.split("[#&]", page.url))


def test_a_trends_interval_holds_for_all_topics():
    rng, truth, misses = np.random.default_rng(0), np.linspace(0.1, 0.3, 6), 0
    keys = {"value": np.arange(6).repeat(10), "topic": np.tile(np.arange(10), 6), "documents": 100}
    for _ in range(200):
        share = rng.normal(truth.repeat(10), 0.02)
        found = changes(pandas.DataFrame(keys | {"share": share, "low": share - 0.0392, "high": share + 0.0392}))
        misses += ((found["low"] > 0.2) | (found["high"] < 0.2)).any()
    assert 3 <= misses <= 18
    assert changes(pandas.DataFrame(keys | {"share": share, "low": np.nan, "high": np.nan}))["low"].isna().all()


def test_searches_open_the_tree_of_a_word_a_document_by_its_id_and_own_up_to_filters(study, tmp_path, visit):
    _, frame, ids = study
    model = NestedHDP.load(study[0]).edit(move={ids["travel"]: "root"}).edit(group={"X": [ids["travel"], ids["sky"]]})
    forest = model.forest_
    for name, times in (("travel", 1), ("sky", 0.9)):  # the two share a word about evenly
        row = forest.ids.index(ids[name])
        forest.topic_word[row, forest.vocabulary.index("w1x")] = 0.03 * times / forest.weights[row]
    model.save(tmp_path / "run")
    page = visit(tmp_path / "run/report.html")
    for query, title in (
        ("w1x", "X"),
        ("comet", "comet|orbit|planet|galaxy"),
        (f"Topic {ids['baking']}", "oven|flour|yeast|dough"),
    ):
        page.fill("#search", query)
        page.press("#search", "Enter")
        expect(page.locator("#title")).to_have_text(re.compile(title))
    page.fill("#search", "d41")
    page.press("#search", "Enter")
    expect(page.locator("#text")).to_have_text(frame["text"]["d41"])
    page = visit(tmp_path / "run/report.html", f"#under={ids['sky']}&doc=zebra")
    expect(page.locator("#lacking")).to_contain_text("The filters hide 1 more")
    page.click("#lacking a")
    expect(page.locator("#document-0")).to_be_visible()


def test_pending_edits_show_everywhere_and_a_refusal_is_in_sight(study, visit):
    run, _, ids = study
    page = visit(run / "report.html", f"#topic={ids['sky']}&under={ids['baking']}")
    expect(page.locator("#range")).to_contain_text("best fit")
    before = page.inner_text("#range")
    page.fill("#edit-name", "Heavens")
    expect(page.locator("#trend-subjects")).to_contain_text("Heavens")
    page.select_option("#edit-move", str(ids["baking"]))
    expect(page.locator("#range")).not_to_have_text(before)
    expect(page.locator("#pending")).to_be_in_viewport()
    assert page.inner_text("#detail").startswith("Under") and page.locator(".box.edited").count() == 1
    page.click("#collapse")
    assert "1 below edited" in page.inner_text("#list")
    page.click(f"#topic-{ids['baking']}")
    assert "Heavens" in page.inner_text("#detail")
    page.click("#edit-drop")
    expect(page.locator("#edit-fault .warning")).to_be_in_viewport(ratio=0.9)


def test_a_heat_map_has_a_scale_sizes_and_keys(topic_run, visit):
    page = visit(topic_run / "report.html")
    page.focus("#adjacency-0")
    page.keyboard.press("ArrowRight")
    assert re.fullmatch(r"1 \([\d.]+%\), 0 \(100.0%\): 100%\s*", page.inner_text("#figure-adjacency .readout"))
    assert page.locator("#figure-adjacency .scale").is_visible()


def test_a_phone_breaks_no_word_and_shows_the_weights(deep, visit):
    page = visit(deep[0])
    page.set_viewport_size(PHONE)
    page.click("#expand")
    page.focus(f"#topic-{deep[1][-1]}")
    page.keyboard.press("Enter")
    expect(page.locator(":focus")).to_be_in_viewport()
    weight = page.locator("#documents td:nth-child(3)").first.bounding_box()
    assert weight["x"] + weight["width"] <= PHONE["width"]
    assert page.evaluate(BROKEN_WORDS) == []
