"""A topic run's page, in a real browser."""

import shutil
import tomllib
from dataclasses import replace

import numpy as np
import pandas
import pytest
from playwright.sync_api import expect

from helpers import DEMO_DOCUMENTS, NASTY, ROOT, saved, succeed
from itree import TopicForest, read_report
from itree.commands import main as itree
from itree.data.spool import Spool
from itree.topics.documents.blocks import DocumentBlock
from itree.topics.documents.weights import WeightBlock
from itree_samplers import HLDA, NestedHDP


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
    expect(page.locator("#documents td").first).to_contain_text("script>")
    assert "draws on 2 chains" in page.inner_text("body")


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
    assert page.locator("#detail svg.trend").count() == 1
    page.add_style_tag(content=":root { color-scheme: dark !important }")
    colour = page.evaluate("getComputedStyle(document.body).color.match(/\\d+/g).map(Number)")
    assert min(colour) > 180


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


def test_whole_words_come_first_and_enter_opens_the_best(study, visit):
    run, _, ids = study
    page = visit(run / "report.html")
    for query in ("sport", '"Sport",', "“sport”?"):
        page.fill("#search", query)
        assert set(page.locator(".hit").all_inner_texts()) == {"sport"}
    page.fill("#search", "assport")
    page.press("#search", "Enter")
    assert f"Topic {ids['travel']} ·" in page.inner_text("#detail")


def test_back_shows_each_result_with_its_own_search(study, visit):
    run, _, ids = study
    page, steps = visit(run / "report.html"), [("oven", "baking"), ("comet", "sky"), ("visa", "travel")]
    for query, subject in steps:
        page.fill("#search", "")
        page.locator("#search").press_sequentially(query)
        page.click(f"#topic-{ids[subject]}")
    for query, subject in reversed(steps):
        expect(page.locator("#search")).to_have_value(query)
        assert f"Topic {ids[subject]} ·" in page.inner_text("#detail")
        assert page.title().startswith(page.inner_text("#title").strip())
        page.evaluate("history.back()")
    expect(page.locator("#search")).to_have_value("")
    assert page.get_attribute(f"a#box-{ids['sky']}", "href") == f"#topic={ids['sky']}"


def test_a_linked_topic_is_in_view_on_a_phone(study, visit):
    page = visit(study[0] / "forest.json")
    page.set_viewport_size({"width": 390, "height": 700})
    expect(visit(study[0] / "report.html", f"#topic={study[2]['sky']}").locator("#title")).to_be_in_viewport()


def test_a_document_is_read_whole_with_its_words_marked(study, visit):
    run, frame, _ = study
    page = visit(run / "report.html")
    page.fill("#document-search", "zebra")
    expect(page.locator("#range")).to_contain_text("of 1,")
    page.click("#document-0")
    expect(page.locator("#text")).to_be_visible()
    assert page.inner_text("#text") == frame["text"]["d0"]
    marks = set(page.locator("#text mark").all_inner_texts())
    assert marks >= {"Goal", "referee"} and not marks & {"The", "zebra"}
    assert "note 0" in page.inner_text("#reader")
    page.evaluate("history.back()")
    expect(page.locator("#reader")).to_be_hidden()


def test_the_page_alone_says_what_it_lacks(study, tmp_path, visit):
    shutil.copy(study[0] / "report.html", tmp_path)
    page = visit(tmp_path / "report.html", "#read=1")
    expect(page.locator("#reader .warning")).to_contain_text("report_files")
    assert page.inner_text("#text").startswith("Goal! The referee")
    page.keyboard.press("Escape")
    assert "opening" in pandas.read_csv(saved(page, "#save-documents"))


def test_a_run_without_texts_has_none_beside_its_page(tmp_path, visit):
    NestedHDP(chains=1, sweeps=3, no_texts=True, random_state=0).fit(DEMO_DOCUMENTS, run=tmp_path)
    assert not list(tmp_path.glob("report_files/*"))
    page = visit(tmp_path / "report.html", "#read=1")
    expect(page.locator("#reader .warning")).to_contain_text("--no-texts")
    assert not page.inner_text("#text")


def test_lemmas_and_phrases_are_marked_as_they_were_written(tmp_path, visit):
    texts = [f"Two Social Security checks {n}" if n % 2 else f"Geese and mice ran {n}" for n in range(120)]
    options = {"lemmas": True, "phrases": True, "language": "en", "max_df": 1.0, "keep_repeats": True}
    NestedHDP(depth=1, initial_topics=2, chains=1, sweeps=3, random_state=0, **options).fit(texts, run=tmp_path)
    for number, wanted in ((1, "mice"), (2, "Social Security")):
        page = visit(tmp_path / "report.html", f"#read={number}")
        expect(page.locator("#text")).to_have_text(texts[number - 1])
        assert wanted in " ".join(page.locator("#text mark").all_inner_texts())


def test_one_click_lists_a_topics_documents_in_a_period_or_a_group(study, visit):
    run, frame, ids = study
    paths = pandas.read_csv(run / "doc_paths.csv", index_col="doc").join(frame)
    own = paths[paths["topic"] == ids["baking"]]
    page = visit(run / "report.html", f"#topic={ids['baking']}")
    for link, wanted in (
        ("#list-topic", own),
        ("#own-trend-3", own[own["year"] == 2003]),
        ("#detail .interval a:has-text('right')", own[own["side"] == "right"]),
        ("#subjects-3", paths[paths["year"] == 2003]),
    ):
        page.click(link, **({"position": {"x": 5, "y": 1}} if "subjects" in link else {}))  # above every line
        expect(page.locator("#range")).to_contain_text(f"of {len(wanted)},")
        expect(page.locator("#document-list")).to_be_in_viewport()
        table = pandas.read_csv(saved(page, "#save-documents"), index_col="doc")
        assert table["weight"].is_monotonic_decreasing
        assert table[["text", "note"]].sort_index().equals(wanted[["text", "note"]].sort_index())


def test_typical_documents_are_no_near_copies(study, visit):
    page = visit(study[0] / "report.html", f"#topic={study[2]['sport']}")
    numbers = [int(each.get_attribute("id").split("-")[1]) for each in page.locator("blockquote a").all()]
    assert (len(numbers), sum(1 <= number <= 20 for number in numbers) <= 1) == (4, True)


def test_edits_outlast_a_reload_show_in_the_forest_and_load_back(study, tmp_path, visit):
    run, _, ids = study
    sky, baking = ids["sky"], ids["baking"]
    page = visit(run / "report.html", f"#topic={sky}")
    page.locator("#edit-name").press_sequentially("The sky")
    page.check("#edit-drop")
    expect(page.locator(".row.gone")).to_contain_text("dropped")
    page.uncheck("#edit-drop")
    page.select_option("#edit-merge", str(baking))
    page.select_option("#edit-merge", "")
    page.select_option("#edit-move", str(baking))
    page.select_option("#edit-split", "2")
    page.reload()
    expected = {"name": {str(sky): "The sky"}, "move": {str(sky): baking}, "split": {str(sky): 2}}
    file = saved(page, "#save-edits")
    assert tomllib.loads(file.read_text()) == expected
    assert "The sky" in page.inner_text(f"li:has(> .row > #topic-{baking}) > ul")
    succeed(itree, "edit", run, file, "-o", tmp_path / "edited")
    page.click("#undo-edit")
    assert "split" not in page.inner_text("#toml")
    page.click("#clear-edits")
    assert page.locator(".pending").count() == 0
    page.set_input_files("#edits-file", file)
    expect(page.locator("#toml")).to_contain_text("split")
    (tmp_path / "other.toml").write_text("drop = [99]")
    page.set_input_files("#edits-file", tmp_path / "other.toml")
    expect(page.locator("#edits-notice")).to_contain_text("no topic 99")
    assert tomllib.loads(page.inner_text("#toml")) == expected


def test_no_edit_forms_a_cycle(study, tmp_path, visit):
    run, _, ids = study
    page = visit(run / "report.html", f"#topic={ids['travel']}")
    page.select_option("#edit-move", "root")
    page.click(f"#topic-{ids['sport']}")
    page.select_option("#edit-move", str(ids["travel"]))
    page.click(f"#topic-{ids['travel']}")
    page.select_option("#edit-move", "")
    expect(page.locator("#edit-fault")).to_contain_text("under itself")
    succeed(itree, "edit", run, saved(page, "#save-edits"), "-o", tmp_path / "edited")


def test_a_split_shows_what_it_replaces_and_spares_names(study, visit):
    run, _, ids = study
    page = visit(run / "report.html", f"#topic={ids['sport']}")
    page.select_option("#edit-split", "2")
    assert page.locator(f".row.gone #topic-{ids['travel']}").count() == 1
    page.click(f"#topic-{ids['travel']}")
    page.fill("#edit-name", "Travel")
    expect(page.locator("#edit-fault")).to_contain_text("replaces its subtopics")
    assert "Travel" not in page.inner_text("#toml")


def test_a_pending_name_passes_to_an_unnamed_heir_and_loading_says_what_it_replaced(study, tmp_path, visit):
    run, _, ids = study
    page = visit(run / "report.html", f"#topic={ids['sky']}")
    page.fill("#edit-name", "Both")
    assert page.title().startswith("Both")
    page.select_option("#edit-merge", str(ids["baking"]))
    assert "Both" in page.inner_text(f"#topic-{ids['baking']}")
    assert tomllib.loads(page.inner_text("#toml"))["name"] == {str(ids["baking"]): "Both"}
    (tmp_path / "other.toml").write_text("levels = 1")
    page.set_input_files("#edits-file", tmp_path / "other.toml")
    expect(page.locator("#edits-notice")).to_contain_text("replaced")


@pytest.mark.parametrize("inherited", [0, 0.3])
def test_a_pending_drop_shows_the_shares_that_it_will_give(study, inherited, tmp_path, visit):
    model, dropped = NestedHDP.load(study[0]), study[2]["travel"]
    model.forest_.inherited = inherited
    model.save(tmp_path / "run")
    page = visit(tmp_path / "run/report.html", f"#topic={dropped}")
    page.check("#edit-drop")
    forest = model.edit(drop=[dropped]).forest_
    for key, share in zip(forest.ids, forest.weights @ forest.lineage(), strict=True):
        assert float(page.inner_text(f".row:has(#topic-{key}) .size")[:-1]) == pytest.approx(100 * share, abs=0.51)


def test_searching_documents_by_id_by_parts_of_words_and_in_chinese(tmp_path, visit):
    texts = {"7": "passport visa", "a": "visa 7", "b": "经济 增长", "c": "中国经济发展"}
    frame = pandas.DataFrame({"text": texts.values()}, index=pandas.Index(texts, name="id"))
    options = {"tokenized": True, "language": "none", "min_df": 1, "max_df": 1.0}
    NestedHDP(chains=1, sweeps=2, random_state=0, **options).fit(frame, text_column="text", run=tmp_path)
    page = visit(tmp_path / "report.html")
    for query, stated in (("经济", "of 2, best fit first."), ("sport", "inside longer words"), ("7", "of 2,")):
        page.fill("#document-search", query)
        expect(page.locator("#range")).to_contain_text(stated)
    expect(page.locator("#documents a").first).to_have_text("7")


def test_a_first_tap_on_a_chart_shows_its_values(study, browser):
    if browser.browser_type.name == "firefox":
        pytest.skip("Playwright sends Firefox no touches")
    with browser.new_page(has_touch=True) as page:
        page.goto((study[0] / "report.html").as_uri())
        page.tap("#own-trend-2")
        assert "2002" in page.inner_text("#detail .readout") and "list=" not in page.url
        page.tap("#own-trend-2")
        assert "in-year=2002" in page.url


def test_charts_have_axes_values_and_whole_intervals(study, visit):
    run, _, ids = study
    page, shares = visit(run / "report.html", f"#topic={ids['sky']}"), pandas.read_csv(run / "prevalence.csv")
    own = shares.query("by == 'year' and topic == @ids['sky']").set_index("value")
    labels = page.locator("#detail .axis text").all_text_contents()
    assert {"0%", "2004", "year"} <= set(labels)
    assert max(float(text[:-1]) for text in labels if text.endswith("%")) >= 100 * own["high"].max()
    page.hover("#own-trend-2")
    assert f"{own['share']['2002']:.1%} ({own['low']['2002']:.1%} to" in page.inner_text("#detail .readout")
    page.focus("#own-trend-4")
    page.keyboard.press("ArrowRight")
    assert "2005" in page.inner_text("#detail .readout")
    assert f"topic={ids['sport']}" in page.locator("#trend-rising .legend a").first.get_attribute("href")  # a parent


def test_differences_are_ranked_by_size_and_say_if_none_is_clear(study, visit):
    page = visit(study[0] / "report.html")
    sizes = [float(text.split()[0]) for text in page.locator("#group-0 .interval > .quiet").all_inner_texts()]
    assert sizes == sorted(sizes, reverse=True) and sizes[0] > 10
    assert "clear." in page.inner_text("#group-0 .verdict")
    assert page.inner_text("#group-1 .verdict").startswith("No difference is clear")


def test_a_corpus_of_100_000_documents(topic_run, tmp_path, visit):
    small, count = read_report(topic_run), 100_000
    weights = np.random.default_rng(0).dirichlet(np.ones(len(small.result.forest)), count)
    ids, texts = [f"folder/document-{n}.txt" for n in range(count)], [f"{'plum ' * 30}end{n}" for n in range(count)]
    given = replace(small.result.given, metadata=None, documents=[DocumentBlock(ids, {}, texts)])
    results = replace(
        small.result, model_weights=Spool([WeightBlock(ids, np.zeros(count, bool), weights)]), given=given
    )
    replace(small, result=results).write_into(tmp_path)
    assert (tmp_path / "report.html").stat().st_size < 10**7
    page = visit(tmp_path / "report.html")
    expect(page.locator("#range")).to_contain_text("of 100,000")
    assert len(pandas.read_csv(saved(page, "#save-documents"))) == count
    page.fill("#document-search", "end99999")
    page.press("#document-search", "Enter")
    expect(page.locator("#text")).to_have_text(texts[-1])
    shutil.rmtree(tmp_path / "report_files")
    page.reload()
    expect(page.locator("#lacking")).to_contain_text("of 100,000 documents")


def test_documents_are_coded_in_the_list_and_the_reader(study, visit, tmp_path):
    run, _, ids = study
    page = visit(run / "report.html")
    page.select_option("#code-1", "none")
    page.click("#document-2")
    page.select_option("#code-as", str(ids["sky"]))
    page.select_option("#code-also", str(ids["baking"]))
    expect(page.locator("#codes")).to_contain_text("coded by a person")
    page.click("#close-reader")
    page = visit(run / "report.html", f"#topic={ids['sky']}")
    page.click("#edit-drop")
    expect(page.locator("#edit-fault")).to_contain_text("while a document is coded")
    page.fill("#edit-group", 'Far "away"')
    page.press("#edit-group", "Enter")
    expect(page.locator("#toml")).to_contain_text("group")
    (tmp_path / "edits.toml").write_text(text := page.inner_text("#toml"))
    assert tomllib.loads(text) == {
        "group": {'Far "away"': [ids["sky"]]},
        "code": {"d1": [], "d2": sorted([ids["sky"], ids["baking"]])},
    }
    page.click("#clear-edits")
    page.set_input_files("#edits-file", tmp_path / "edits.toml")
    expect(page.locator("#toml")).to_have_text(text)
    page.click("#clear-edits")

    succeed(itree, "edit", run, tmp_path / "edits.toml", "-o", tmp_path / "coded")
    page = visit(tmp_path / "coded/report.html", "#only=coded")
    expect(page.locator("#range")).to_contain_text("of 2,")
    expect(page.locator("#documents")).to_contain_text("none of the topics")
    page.select_option("#filter-only", "look")
    expect(page.locator("#documents")).to_contain_text("between two topics")


def test_a_long_document_shows_each_passages_topic(visit, tmp_path):
    texts = [f"😀 {path.read_text()}" for path in sorted((ROOT / "tests/cases/topics/long-interviews").iterdir())]
    NestedHDP(chains=1, depth=1, random_state=0).fit(texts, run=tmp_path)
    own = pandas.read_csv(tmp_path / "passages.csv").query("doc == 1")
    page = visit(tmp_path / "report.html", "#under=2&list=1")
    expect(page.locator("#range")).to_contain_text("of 8,")
    page.click("#document-0")
    expect(page.locator(".passage")).to_have_count(len(own))
    assert page.locator(".passage.chosen").count() == (own["topic"] == 2).sum()
    assert page.locator(".passage").last.inner_text().endswith("\n" + texts[0][own["start"].iloc[-1] :].strip())
