"""The manual's examples run, and the public names stay."""

import re
import shlex

import pytest

import itree
import itree_samplers
import nfntm
from helpers import ROOT, succeed
from itree.commands import main as itree_command
from itree_samplers.tree.cli import main as sample_command
from nfntm.cli import main as nfntm_command

COMMANDS = {"itree": itree_command, "itree-sample": sample_command, "nfntm": nfntm_command}


@pytest.mark.parametrize("page", ["word-classes.md", "parsing.md", "topics.md"])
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


@pytest.mark.parametrize("package", [itree, itree_samplers, nfntm])
def test_every_public_name_loads(package):
    assert [getattr(package, name).__name__ for name in package.__all__] == package.__all__
