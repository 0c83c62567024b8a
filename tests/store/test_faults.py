"""Every training command under kills, Ctrl-C, a full disk and damaged runs."""

import errno
import os
import random
import shutil
import signal
import subprocess
import sys
import time

import pytest
from filelock import FileLock

from helpers import DEMO_DOCUMENTS, DEMO_TREEBANK, invoke, outcome, refusal, succeed
from itree.commands import main as itree
from itree_samplers.topics.cli import main as topics
from itree_samplers.tree.cli import main as sample
from nfntm.cli import main as nfntm

COMMANDS = {
    "itree_samplers.tree.cli": (sample, [DEMO_TREEBANK, "--chains=1", "--sweeps=30", "--quiet"]),
    "itree_samplers.topics.cli": (topics, ["train", DEMO_DOCUMENTS, "--chains=1", "--sweeps=30", "--quiet"]),
    "nfntm.cli": (nfntm, ["train", DEMO_DOCUMENTS, "--epochs=30", "--max-topics=12", "--quiet"]),
}
every_command = pytest.mark.parametrize("module", COMMANDS)
# Checkpoints after every step, and kills itself inside the given write, before the new file takes the old one's place.
KILLER = """
import itertools, os, signal, sys
from itree.training import loop
from {module} import main
loop.CHECKPOINT_SECONDS, loop._CHECKPOINT_SHARE, writes = 0, 1e9, itertools.count()
os.fsync = lambda _: next(writes) == {write} and os.kill(os.getpid(), signal.SIGKILL)
main()
"""
# Restores the Ctrl-C handler: a process inherits an ignored SIGINT when a shell runs it in the background.
INTERRUPTIBLE = """
import signal
from itree.training import loop
from itree_samplers.topics.cli import main
signal.signal(signal.SIGINT, signal.default_int_handler)
loop.CHECKPOINT_SECONDS = 0.1
main()
"""


@pytest.fixture(scope="module")
def whole(tmp_path_factory):
    runs = {}

    def train(module):
        if module not in runs:
            command, arguments = COMMANDS[module]
            succeed(command, *arguments, "-o", runs.setdefault(module, tmp_path_factory.mktemp("whole")))
        return runs[module]

    return train


@every_command
def test_resuming_after_kills_gives_the_unbroken_result(module, whole, tmp_path):
    (command, arguments), rng = COMMANDS[module], random.Random(module)
    for write in (rng.randrange(5, 25, 2), rng.randrange(10, 30, 2)):  # in a checkpoint, and in a trace
        code = KILLER.format(module=module, write=write)
        done = subprocess.run([sys.executable, "-c", code, *arguments, "-o", tmp_path, "--resume"])
        assert done.returncode == -signal.SIGKILL
    succeed(command, *arguments, "-o", tmp_path, "--resume")
    assert outcome(tmp_path) == outcome(whole(module))
    assert not list(tmp_path.glob(".*.partial"))


@every_command
@pytest.mark.parametrize("room", [20, 68])  # files: the disk fills in a checkpoint, or among the results
def test_a_full_disk_keeps_the_last_checkpoint(module, room, whole, tmp_path, monkeypatch):
    (command, arguments), writes = COMMANDS[module], iter(range(999))

    def fill(_):
        if next(writes) > room:
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    with monkeypatch.context() as patch:
        patch.setattr("itree.training.loop.CHECKPOINT_SECONDS", 0)
        patch.setattr("itree.training.loop._CHECKPOINT_SHARE", 1e9)
        patch.setattr(os, "fsync", fill)
        result = invoke(command, *arguments, "-o", tmp_path)
    assert (result.exit_code, "No space left" in result.stderr) == (1, True)
    assert len(outcome(tmp_path)["trace.csv"]) in range(min(room // 2 - 2, 30), 31)
    succeed(command, *arguments, "-o", tmp_path, "--resume")
    assert outcome(tmp_path) == outcome(whole(module))


@every_command
def test_runs_are_protected(module, whole, tmp_path):
    (command, arguments), run = COMMANDS[module], shutil.copytree(whole(module), tmp_path / "run")
    assert "seed 0, not 4" in refusal(command, *arguments, "-o", run, "--resume", "--seed=4")
    assert "chains is 0" in refusal(command, *arguments, "-o", run, "--overwrite", "--chains=0")
    assert "workers is 0" in refusal(command, *arguments, "-o", run, "--overwrite", "--workers=0")
    assert "Not a directory" in refusal(command, *arguments, "-o", run / "run.json/below")
    with FileLock(run / ".lock"):
        assert "another process" in refusal(command, *arguments, "-o", run, "--overwrite")
    assert outcome(run) == outcome(whole(module))
    read = {"run.json", "metrics.json", "checkpoint.npz", "samples.npz", "forest.json", "forest.npz", "evidence.json"}
    read |= {"vocabulary.json", "documents.parquet", "weights.parquet"}
    for path in (path for path in run.iterdir() if path.name in read):
        content = path.read_bytes()
        for damage in (content[: len(content) // 2], b"{}", b""):
            path.write_bytes(damage)
            assert f"{path.name}: damaged" in refusal(itree, "report", run)
        path.write_bytes(content)
    (run / "run.json").write_text('{"format": 99}')
    assert "upgrade" in refusal(command, *arguments, "-o", run, "--resume")


@pytest.mark.parametrize("workers", [1, 2])
def test_ctrl_c_stops_all_processes_and_says_how_to_go_on(workers, tmp_path):
    options = ["train", DEMO_DOCUMENTS, "--quiet", "--model=hlda", "--chains=2", f"--workers={workers}", "-o"]
    command = [sys.executable, "-c", INTERRUPTIBLE, *options, tmp_path / "a", "--sweeps=9999999"]
    process = subprocess.Popen(command, stderr=subprocess.PIPE, start_new_session=True)
    while not (tmp_path / f"a/chains/{workers}/trace.csv").exists() and process.poll() is None:
        time.sleep(0.05)
    os.killpg(process.pid, signal.SIGINT)
    try:
        # The pipe closes only when the workers have gone too.
        assert process.communicate(timeout=30)[1] == b"Stopped. Repeat the command with --resume to go on.\n"
    except subprocess.TimeoutExpired:
        os.killpg(process.pid, signal.SIGKILL)
        raise
    assert process.returncode == 130
    total = max(len(path.read_text().splitlines()) for path in tmp_path.glob("a/chains/*/trace.csv")) + 1000
    succeed(topics, *options, tmp_path / "a", f"--sweeps={total}", "--resume", "--workers=1")
    succeed(topics, *options, tmp_path / "b", f"--sweeps={total}", "--workers=1")
    assert outcome(tmp_path / "a") == outcome(tmp_path / "b")


@pytest.mark.parametrize("other", ["--children=markov", "--split-tags=upos"])
def test_another_runs_checkpoint_is_refused_before_a_kernel_reads_it(other, tmp_path):
    options = [DEMO_TREEBANK, "--preset=paper", "--chains=1", "--children=simultaneous", "--sweeps=2"]
    succeed(sample, *options, "-o", tmp_path / "own")
    succeed(sample, *options, other, "-o", tmp_path / "other")
    shutil.copy(tmp_path / "other/checkpoint.npz", tmp_path / "own")
    assert "checkpoint.npz" in refusal(sample, *options, "-o", tmp_path / "own", "--resume", "--sweeps=3")
