"""The manual's examples run, its links lead somewhere, and the list of planted bugs is current."""

import re
import shlex

import pytest

from helpers import COMMANDS, ROOT, succeed
from planted_bugs import BUGS


@pytest.mark.parametrize(
    "page",
    [
        "word-classes.md",
        "parsing.md",
        "topics.md",
        "steering.md",
        "effects.md",
        "comparing.md",
        "reports.md",
        "chains.md",
    ],
)
def test_examples_run(page, tmp_path, monkeypatch):
    (tmp_path / "docs").symlink_to(ROOT / "docs")
    monkeypatch.chdir(tmp_path)
    blocks = re.findall(r"```(sh|python)\n(.*?)```", (ROOT / "docs" / page).read_text(), re.DOTALL)
    assert {language for language, _ in blocks} == {"sh", "python"}
    for language, code in blocks:
        if language == "python":
            exec(code, {})
            continue
        for name, *arguments in map(shlex.split, code.splitlines()):
            succeed(COMMANDS[name], *arguments)


@pytest.mark.parametrize("page", [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))], ids=lambda page: page.name)
def test_links(page):
    for name, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / (name or page.name)
        assert target.exists()
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text().lower(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", heading).replace(" ", "-") for heading in headings]


@pytest.mark.parametrize("name", BUGS)
def test_each_planted_bug_still_has_its_place(name):
    assert (ROOT / BUGS[name].file).read_text().count(BUGS[name].right) == 1
