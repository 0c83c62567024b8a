import csv
import json
import socket
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest
from click.testing import CliRunner

from itree.commands import main as itree_command
from itree.data.documents import as_stream
from itree.data.text import TextSettings, check_enough_to_learn, training_counts
from itree_samplers.topics.cli import main as topics_command
from itree_samplers.tree.cli import main as sample_command
from nfntm.cli import main as nfntm_command

COMMANDS = {
    "itree": itree_command,
    "itree-sample": sample_command,
    "itree-topics": topics_command,
    "nfntm": nfntm_command,
}
ROOT = Path(__file__).parent.parent
CASES = ROOT / "tests/cases"
DEMO_TREEBANK = ROOT / "docs/demo/treebank.conllu"
DEMO_DOCUMENTS = ROOT / "docs/demo/documents.csv"
NASTY = ["<script>alert(1)</script>", "</script>", "$x^$", "=1+1", "\"it's\\", "语言", "شجرة", "<!--", "&amp;"]


def invoke(command, *arguments):
    return CliRunner().invoke(command, list(map(str, arguments)), catch_exceptions=False)


def succeed(command, *arguments):
    result = invoke(command, *arguments)
    assert result.exit_code == 0, result.output
    return result.stdout


def refusal(command, *arguments):
    """The single line with which a command fails."""
    result = invoke(command, *arguments)
    assert result.exit_code == 1, result.output
    assert len(result.stderr.splitlines()) == 1, result.stderr
    return result.stderr


def save(folder, name, content):
    (folder / name).parent.mkdir(parents=True, exist_ok=True)
    (folder / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return folder / name


def counted(documents, **settings):
    found = training_counts(stream := as_stream(documents).keep(), TextSettings(**settings))
    check_enough_to_learn(stream, found.counts)
    return found


def saved(page, button):
    """The file that a page gives when this button is clicked."""
    if page.context.browser.browser_type.name == "firefox":  # Playwright does not see its downloads
        page.evaluate("() => { window.given = new Promise((done) => { URL.createObjectURL = done; }); }")
        page.evaluate("() => { HTMLAnchorElement.prototype.click = () => {}; }")
        page.click(button)
        file = Path(tempfile.mkdtemp()) / "saved"
        file.write_text(page.evaluate("given.then((blob) => blob.text())"))
        return file
    with page.expect_download() as download:
        page.click(button)
    return download.value.path()


def outcome(run):
    """A run's text files, less what depends on the machine."""
    files = {path.name: path.read_text() for path in run.iterdir() if path.suffix in (".json", ".csv", ".conllu")}
    files.pop("usage.json", None)
    return files | {"trace.csv": [row | {"seconds": None} for row in csv.DictReader(files["trace.csv"].splitlines())]}


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


def script(name):
    return str(Path(sys.executable).with_name(name))


def reference_scores(data, *arguments):
    """What the independent scorer beside the public data prints."""
    scorer = data.parent / "score.py"
    if not scorer.exists():
        pytest.skip("no score.py beside ITREE_DATA")
    return json.loads(subprocess.check_output([sys.executable, scorer, *arguments]))
