"""A word-class run's page, in a real browser."""

from xml.etree import ElementTree

import pytest
from playwright.sync_api import expect

from helpers import CASES, COMMANDS, DEMO_TREEBANK, NASTY, saved, succeed
from itree import read_report, read_treebank
from itree_samplers import InfiniteTree


def test_any_word_or_tag_can_be_looked_up(tmp_path, visit):
    model = InfiniteTree(sweeps=20, random_state=0).fit(DEMO_TREEBANK, run=tmp_path)
    words = model.class_words().set_index("word")
    rare, article = words["count"].idxmin(), words["class"]["a"]
    page = visit(tmp_path / "report.html", f"#class={article}")
    assert page.inner_text("#detail h3").strip() == f"Class {article}"
    page.fill("#search", f"Class {article}")
    assert page.locator(".row .label").first.inner_text().strip() == article
    page.fill("#search", "a")
    assert page.inner_text("#entry-0").startswith(f"a in class {article}")
    page.fill("#search", "det")
    assert "DET" in page.inner_text(f"#class-{article}")
    page.fill("#search", rare)
    page.click("#entry-0")
    assert page.locator("svg.example .word.focus text").first.text_content().lower() == rare.lower()
    other = page.locator("svg.example .word:not(.focus)").first
    text, label = other.locator("text").all_text_contents()
    other.locator("text").first.click()
    assert page.inner_text("#detail h3").strip() == text
    assert f"in class {label}" in page.inner_text("#uses-0")


def test_word_classes_with_their_trees(tmp_path, visit):
    nasty = "".join(f"{n}\t{word}\t_\t{word}\tX\t_\t{n - 1}\t_\t_\t_\n" for n, word in enumerate(NASTY, 1))
    (tmp_path / "t.conllu").write_text(f"{DEMO_TREEBANK.read_text()}{nasty}\n")
    model = InfiniteTree(split_tags="xpos", sweeps=4, chains=1, random_state=0).fit(
        tmp_path / "t.conllu", run=tmp_path / "run"
    )
    page = visit(tmp_path / "run/report.html")
    assert page.locator(".row").count() == len(model.classes_)
    page.fill("#search", "NN-1")
    page.click("#class-NN-1")
    assert "against the rest of NN" in page.inner_text("#detail")
    page.fill("#search", "语言")
    page.click("a.name")
    assert page.locator("#detail svg").first.locator(".word text:not(.tag)").all_text_contents() == NASTY
    assert page.locator("#detail svg").first.locator(".arc polygon").count() == len(NASTY)
    model.report().export(tmp_path / "out")
    assert set(NASTY) <= set(ElementTree.parse(tmp_path / "out/classes_by_upos.svg").getroot().itertext())
    assert read_report(tmp_path / "run").html() == model.report().html()


@pytest.fixture(scope="module")
def long_run(tmp_path_factory):
    """With a sentence of 40 words, whose first has a tag of its own and is headed by the last."""
    folder, forms = tmp_path_factory.mktemp("long"), ["Zigzagging", *["the"] * 38, "ends"]
    lines = [
        f"{n}\t{form}\t_\tX\t{'DT' if n > 1 else 'ZZ'}\t_\t{40 * (n < 40)}\t_\t_\t_\n"
        for n, form in enumerate(forms, 1)
    ]
    (folder / "t.conllu").write_text(DEMO_TREEBANK.read_text() + "".join(lines) + "\n")
    InfiniteTree(classes=5, sweeps=4, chains=1, random_state=0).fit(folder / "t.conllu", run=folder / "run")
    return folder / "run/report.html"


def test_a_rare_tag_finds_its_class_and_enter_opens_it(long_run, visit):
    page = visit(long_run)
    page.fill("#search", "ZZ")
    assert "1 of the 1 ZZ" in page.locator(".row").first.inner_text()
    label = page.locator(".row .label").first.inner_text().strip()
    page.press("#search", "Enter")
    assert page.title().startswith(f"Class {label}:")


def test_an_example_is_whole_and_keeps_its_size_on_a_phone(long_run, visit):
    page = visit(long_run)
    page.set_viewport_size({"width": 390, "height": 700})
    page.fill("#search", '"zigzagging",')
    page.press("#search", "Enter")
    page.reload()
    tree = page.locator("svg.example").first
    assert (tree.locator("a.word").count(), tree.locator(".arc polygon").count()) == (40, 40)
    assert tree.locator(".word text").first.bounding_box()["height"] > 13
    assert tree.evaluate("(tree) => tree.parentNode.scrollWidth > 3 * tree.parentNode.clientWidth")
    expect(tree.locator(".word.focus")).to_be_in_viewport()


@pytest.fixture(scope="module")
def french(tmp_path_factory):
    folder = tmp_path_factory.mktemp("french")
    return InfiniteTree(random_state=0, workers=1).fit(CASES / "treebanks/ambiguous-le.conllu", run=folder), folder


def test_every_use_of_a_word_is_listed_by_class(french, visit):
    model, folder = french
    page = visit(folder / "report.html", "#word=le")
    assert page.locator(".uses").count() == 2
    assert {line.split()[1] for line in page.locator(".traits li:has-text('relation')").all_inner_texts()} == {
        "det",
        "obj",
    }
    for section in page.locator(".uses").all():
        section.get_by_text("Show all").click()
        size = int(section.locator("b").first.inner_text().split()[0])
        assert section.locator(".use").count() == size > 8
        assert size in model.class_words().query("word == 'le'")["count"].tolist()
    page.locator(".use summary").last.click()
    expect(page.locator(".use").last.locator(".relation").first).to_be_visible()


def test_a_lemma_is_found_in_a_run_without_frames(tmp_path, visit):
    text = "1\tdogs\tdog\t_\t_\t_\t2\tnsubj\t_\t_\n2\t{}\tbe\t_\t_\t_\t0\troot\t_\t_\n\n"
    (tmp_path / "t.conllu").write_text("".join(map(text.format, ["are", "were", "are"])))
    InfiniteTree(sweeps=3, chains=2, workers=1, random_state=0).fit(tmp_path / "t.conllu", run=tmp_path / "run")
    page = visit(tmp_path / "run/report.html", "#q=be")
    page.click("#lemma-0")
    assert page.locator(".use").count() == 3
    assert page.inner_text("#verdict").startswith("Do not rely")


def test_classes_are_a_tree_that_opens(tmp_path, visit):
    model = InfiniteTree(classes=40, emissions="tokens", sweeps=6, chains=2, workers=1, random_state=0).fit(
        DEMO_TREEBANK, run=tmp_path
    )
    page = visit(tmp_path / "report.html")
    assert page.locator("#list > *").count() == 10 > page.locator(".row:visible").count()
    assert page.locator(".row").count() == len(model.classes_)
    assert page.locator(".row .flag").count() == sum((each.support or 0) < 0.5 for each in model.classes_) > 0
    hidden = page.locator(".group .row a").last.get_attribute("id")
    expect(visit(tmp_path / "report.html", f"#{hidden.replace('-', '=')}").locator(f"#{hidden}")).to_be_visible()


def test_names_and_merges_from_the_page_make_a_new_run(french, visit, tmp_path):
    model, folder = french
    page = visit(folder / "report.html", "#class=2")
    page.select_option("#merge", "1")
    page = visit(folder / "report.html", "#class=1")
    page.fill("#name", 'The "big" one')
    page.press("#name", "Enter")
    expect(page.locator("#class-1")).to_contain_text("big")
    page.reload()
    succeed(COMMANDS["itree"], "edit", folder, saved(page, "#save-edits"), "-o", tmp_path / "named")
    expected = ['The "big" one' if label in ("1", "2") else label for label in model.labels_]
    assert read_treebank(tmp_path / "named/tagged.conllu").misc("Class") == expected
