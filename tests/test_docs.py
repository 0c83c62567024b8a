"""The manual's examples run, its links lead somewhere, and the list of planted bugs is current."""

import gzip
import re
import shlex
import subprocess
import sys
from collections import Counter

import pytest
from pandas import read_csv

from helpers import COMMANDS, ROOT, succeed
from planted_bugs import BUGS

GUIDES = "treebanks", "parsing", "documents", "steering", "effects", "comparing", "reports", "chains"


@pytest.fixture(autouse=True)
def source_folder(tmp_path, monkeypatch):
    (tmp_path / "docs").symlink_to(ROOT / "docs")
    monkeypatch.chdir(tmp_path)


def run_examples(page, changes=lambda line: line):
    """Returns all that the commands printed."""
    blocks, printed = re.findall(r"```(sh|python)\n(.*?)```", (ROOT / f"docs/{page}.md").read_text(), re.DOTALL), ""
    assert {language for language, _ in blocks} == {"sh", "python"}
    for language, code in blocks:
        if language == "python":
            exec(code, {})
            continue
        for name, *arguments in map(shlex.split, changes(code).splitlines()):
            if name == "python":
                subprocess.run([sys.executable, *arguments], check=True)
            else:
                printed += succeed(COMMANDS[name], *arguments)
    return printed


@pytest.mark.parametrize("page", GUIDES)
def test_examples_run(page):
    assert run_examples(page)


def test_the_tutorial_on_documents_finds_what_it_says():
    printed = run_examples("topics")
    assert re.search(r"─ \[\d+\] .*terrorists.* iraq", printed)
    assert "Cut 73 long documents" in printed


def test_the_tutorial_on_treebanks_finds_what_it_says(data, tmp_path):
    """With fewer sweeps for its slow step."""
    for split in ("dev", "test"):
        (file,) = (data / "treebanks/UD_English-EWT").glob(f"*{split}*")
        content = file.read_bytes()
        (tmp_path / f"en_ewt-ud-{split}.conllu").write_bytes(
            gzip.decompress(content) if file.suffix == ".gz" else content
        )
    printed = run_examples(
        "word-classes", lambda code: code.replace("simultaneous", "simultaneous --chains 1 --sweeps 30")
    )
    assert float(re.search(r"UPOS, on .* many-to-one ([\d.]+)", printed)[1]) > 75
    assert float(re.search(r'"uas": ([\d.]+)', printed)[1]) > 78


def test_the_tutorial_for_researchers_runs(capsys):
    scope = {}
    for code in re.findall(r"```python\n(.*?)```", (ROOT / "docs/toolkit.md").read_text(), re.DOTALL):
        exec(code.replace("random_state=0", "random_state=0, sweeps=100"), scope)
    assert "standard errors" in capsys.readouterr().out
    assert scope["years"].loc[1942, "class"] == scope["years"].loc[1944, "class"] != scope["years"].loc[1998, "class"]


@pytest.mark.parametrize("page", [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))], ids=lambda page: page.name)
def test_links(page):
    for name, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / (name or page.name)
        assert target.exists()
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text().lower(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", heading).replace(" ", "-") for heading in headings]


def test_no_two_pages_write_to_one_place():
    pages = [page.read_text() for page in (ROOT / "README.md", *ROOT.glob("docs/*.md"))]
    written = Counter(
        path for page in pages for path in set(re.findall(r'(?:-o |--export |save\("|run=")(runs/[\w.-]+)', page))
    )
    assert [path for path, count in written.items() if count > 1] == []


@pytest.mark.parametrize("name", BUGS)
def test_each_planted_bug_still_has_its_place(name):
    assert (ROOT / BUGS[name].file).read_text().count(BUGS[name].right) == 1
    assert len(list(ROOT.glob(f"tests/**/{BUGS[name].tests.split()[0]}"))) == 1


def test_the_tutorial_on_a_survey_gives_a_coded_table(data, tmp_path):
    (tmp_path / "causes.csv").write_bytes(gzip.decompress((data / "hierarchies/causes.csv.gz").read_bytes()))
    printed = run_examples("survey")
    before, after = (read_csv(f"runs/{run}/doc_paths.csv")["topic"] for run in ("causes", "coded"))
    moved = (before != after).drop([45, 65, 198, 271]).sum()
    assert f"4 documents were coded, and {moved} others moved" in printed
    assert (tmp_path / "runs/final/doc_codes.csv").read_text().count(",user,") == 4
