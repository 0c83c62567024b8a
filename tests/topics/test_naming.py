"""Names from a language model: a mock server's, and a small local model's."""

import json
import threading
import tomllib
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from helpers import COMMANDS, DEMO_DOCUMENTS, free_port, invoke, refusal, succeed
from itree import TopicForest
from itree_samplers import NestedHDP

ITREE = COMMANDS["itree"]


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    """Topic 0 is the parent of 1 and 2, and 3 has a name."""
    folder = tmp_path_factory.mktemp("run")
    model = NestedHDP(sweeps=10, chains=1, random_state=0).fit(DEMO_DOCUMENTS)
    model.edit(move={1: 0, 2: 0}, name={3: "Mine"}).save(folder)
    return folder


@pytest.fixture
def server(monkeypatch):
    """Gives its `replies` in turn, and then the last again. A number is an error, and bytes are a whole body."""

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            asked = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            reply = mock.replies[min(len(mock.prompts), len(mock.replies) - 1)]
            mock.prompts.append(asked["messages"][0]["content"])
            mock.headers.append(str(self.headers))
            body = (
                {"error": {"message": "no"}}
                if isinstance(reply, int)
                else {"choices": [{"message": {"content": reply}}]}
            )
            self.send_response(reply if isinstance(reply, int) else 200)
            self.send_header("Content-Type", "application/json")
            self.send_header("Retry-After-Ms", "1")
            self.end_headers()
            self.wfile.write(reply if isinstance(reply, bytes) else json.dumps(body).encode())

        def log_message(self, *_):
            pass

    monkeypatch.setenv("NO_PROXY", "127.0.0.1")
    with HTTPServer(("127.0.0.1", 0), Handler) as mock:
        mock.prompts, mock.headers, mock.address = [], [], f"http://127.0.0.1:{mock.server_port}/v1"
        threading.Thread(target=mock.serve_forever, args=[0.01], daemon=True).start()
        yield mock
        mock.shutdown()


def naming(run, folder, address):
    return [ITREE, "name", run, "--model=mock", "--address", address, "-o", folder / "names.toml"]


def written(folder):
    return tomllib.loads((folder / "names.toml").read_text())["name"]


def test_drafts_are_distinct_and_marked_and_parents_come_last(run, server, tmp_path, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "secret")
    monkeypatch.setenv("OPENAI_ORG_ID", "secret")
    monkeypatch.setenv("OPENAI_CUSTOM_HEADERS", "X-Token: secret")
    server.replies = [
        'Sure! I suggest "Night sky".',
        429,
        "**Title:** night sky",
        "A \\ b = 'c' #1\nbecause",
        "<think>hm</think>All",
    ]
    succeed(*naming(run, tmp_path, server.address))
    assert written(tmp_path) == {"0": "All", "1": "Night sky", "2": "A \\ b = 'c' #1"}
    assert "taken, so choose another: Night sky" in server.prompts[-2]
    assert server.prompts[-1].startswith("Subtopics: Night sky; A")
    assert "secret" not in "".join(server.headers)
    assert "your corrections" in refusal(*naming(run, tmp_path, server.address))

    assert "All (drafted by a model)" in succeed(ITREE, "edit", run, tmp_path / "names.toml", "-o", tmp_path / "named")
    assert TopicForest.load(tmp_path / "named").drafted_by == dict.fromkeys(range(3), "mock")
    assert list(NestedHDP.load(tmp_path / "named").edit(name={1: "Checked"}, drop=[2]).forest_.drafted_by) == [0]


@pytest.mark.parametrize(
    ("reply", "name"),
    [
        ("Sure! Here is the subject:\n\n**Cooking**", "Cooking"),
        ("<think>\nHm", None),
        ("I cannot help with that.", None),
        ("Title IX: Campus Law", "Title IX: Campus Law"),
        ('Women\'s "Me Too" Movement', 'Women\'s "Me Too" Movement'),
        ('Subject: "Rugby."', "Rugby"),
    ],
)
def test_a_reply_is_cleaned(reply, name, run, server):
    server.replies = [reply, reply, "Other"]
    assert NestedHDP.load(run).draft_names("mock", address=server.address).get(1) == name


def test_a_draft_replaces_no_name_of_the_users(run):
    assert NestedHDP.load(run).edit(name={2: "A", 3: "B"}, drafted_by="mock").forest_.names[2:] == ["A", "Mine"]


def test_a_model_that_repeats_itself_still_gives_distinct_names(run, server):
    server.replies = ["Mine"]
    names = NestedHDP.load(run).draft_names("mock", address=server.address)
    assert len({*names.values(), "Mine"}) == 4


def test_an_empty_or_rambling_reply_leaves_the_topics_words(run, server, tmp_path, caplog):
    server.replies = [None, "word " * 500, "Good", "Better"]
    succeed(*naming(run, tmp_path, server.address))
    assert written(tmp_path) == {"2": "Good", "0": "Better"}
    assert "keep their words: 1." in caplog.text


@pytest.mark.parametrize(
    ("reply", "message"),
    [
        (401, "ITREE_API_KEY"),
        (429, "try later"),
        (500, "500"),
        ("", "no name"),
        (b"<html>", "no chat"),
        (b"{}", "no chat"),
    ],
)
def test_a_failing_server_gives_one_line(reply, message, run, server, tmp_path):
    server.replies = [reply]
    assert message in refusal(*naming(run, tmp_path, server.address))
    assert not (tmp_path / "names.toml").exists()


def test_names_before_a_failure_are_kept(run, server, tmp_path):
    server.replies = ["First", 400]
    assert "the first 1 names" in refusal(*naming(run, tmp_path, server.address))
    assert written(tmp_path) == {"1": "First"}


def test_names_before_ctrl_c_are_kept(run, tmp_path, monkeypatch):
    replies = ["First"]

    def ask(prompt):
        if not replies:
            raise KeyboardInterrupt
        return replies.pop()

    monkeypatch.setattr("itree.topics.steering.language_models.language_model", lambda *_: ask)
    assert invoke(*naming(run, tmp_path, "unused")).exit_code
    assert written(tmp_path) == {"1": "First"}


def test_a_wrong_address_is_refused(run, tmp_path, monkeypatch):
    monkeypatch.setattr("itree.topics.steering.language_models._RETRIES", 0)
    assert "does not answer" in refusal(*naming(run, tmp_path, f"http://127.0.0.1:{free_port()}"))
    assert "such as http" in refusal(*naming(run, tmp_path, "nowhere"))


def test_a_local_model_names_every_topic_and_asks_no_server(run, server, tmp_path, monkeypatch):
    hub = pytest.importorskip("huggingface_hub")
    try:
        folder = hub.snapshot_download("google/flan-t5-small", allow_patterns=["*.json", "*.safetensors", "*.model"])
    except OSError:
        pytest.skip("the model cannot be downloaded")
    monkeypatch.setenv("OPENAI_BASE_URL", server.address)
    succeed(ITREE, "name", run, "--model", folder, "-o", tmp_path / "names.toml")
    assert (len(set(written(tmp_path).values())), server.prompts) == (3, [])
    assert "cannot load" in refusal(ITREE, "name", run, "--model", tmp_path, "-o", tmp_path / "other.toml")
