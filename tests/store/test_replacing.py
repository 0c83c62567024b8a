"""A command that is killed, or fails, leaves the old run or the new one, whole."""

import itertools
import os
import random
import resource
import shutil
import signal
from concurrent.futures import ThreadPoolExecutor

import pytest

from helpers import CASES, COMMANDS, DEMO_DOCUMENTS, DEMO_TREEBANK, invoke, outcome, save, succeed
from itree import read_report
from itree.data.writing import writing

TRAIN = ["itree-topics", "train", DEMO_DOCUMENTS, "--model=hlda", "--quiet", "-o", "run"]
SAMPLE = ["itree-sample", DEMO_TREEBANK, "--quiet", "-o", "run"]
WRITERS = {
    "overwrite": [*TRAIN, "--sweeps=3", "--overwrite"],
    "resume": [*TRAIN, "--sweeps=6", "--resume"],
    "edit": ["itree", "edit", "source", "edits.toml", "-o", "run", "--overwrite"],
    "update": ["itree-topics", "update", "source", CASES / "runs/four-new.csv", "-o", "run", "--overwrite"],
    "report": ["itree", "report", "run", "--period=decade"],
    "classes": [*SAMPLE, "--sweeps=2", "--overwrite"],
}


def execute(name, *arguments):
    return invoke(COMMANDS[name], *arguments)


def in_a_child(prepare, command):
    """The exit code of a forked process, which has all its libraries loaded already."""
    child = os.fork()
    if not child:
        try:
            prepare()
            os._exit(execute(*command).exit_code)
        finally:
            os._exit(99)
    return os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])


def watch_disk(patch, action):
    """Call `action` with a rising number before each step that changes a folder for good."""
    steps = itertools.count()
    for name in ("fsync", "replace", "rename", "unlink", "rmdir"):
        real = getattr(os, name)
        patch(os, name, lambda *given, real=real, **named: (action(next(steps)), real(*given, **named))[1])


def whole_run(folder):
    read_report(folder)
    return outcome(folder), sorted(path.relative_to(folder) for path in folder.glob("[!.]*/*/*"))


@pytest.fixture(params=WRITERS)
def writer(request, tmp_path, monkeypatch):
    """A command, and the old run that it replaces."""
    monkeypatch.chdir(tmp_path)
    assert execute(*TRAIN, "--sweeps=4", "--chains=2", "--date-column=year").exit_code == 0
    save(tmp_path, "run/notes.txt", "mine")
    save(tmp_path, "edits.toml", "drop = [1]")
    shutil.copytree("run", "source")
    return WRITERS[request.param], whole_run(tmp_path / "run")


@pytest.mark.filterwarnings("ignore:.*fork")
def test_a_kill_leaves_the_old_run_or_the_new(writer, tmp_path, monkeypatch):
    (command, old), run, steps = writer, tmp_path / "run", []
    with monkeypatch.context() as patch:
        watch_disk(patch.setattr, steps.append)
        assert execute(*command).exit_code == 0
    new, found = whole_run(run), []
    assert new != old

    rng, stretch = random.Random(0), len(steps) // 10
    for last in [rng.randrange(stretch * part, stretch * (part + 1)) for part in range(10)] + [len(steps) - 12]:
        shutil.rmtree(run)
        shutil.copytree("source", run)

        def kill(step, last=last):
            if step == last:
                os.kill(os.getpid(), signal.SIGKILL)

        assert in_a_child(lambda kill=kill: watch_disk(setattr, kill), command) == -signal.SIGKILL
        found.append([old, new].index(whole_run(run)))
        assert (run / "notes.txt").read_text() == "mine"
        succeed(COMMANDS[command[0]], *command[1:])
        assert whole_run(run) == new
    assert set(found) == {0, 1}


@pytest.mark.filterwarnings("ignore:.*fork")
def test_a_write_that_fails_leaves_the_old_run(writer, tmp_path):
    command, old = writer
    assert in_a_child(lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (2048, 2048)), command) == 1
    assert whole_run(tmp_path / "run") == old


def test_two_writers_of_one_file_leave_one_of_them_whole(tmp_path):
    with writing(tmp_path / "out") as first:
        first.write("a" * 100_000)
        with writing(tmp_path / "out") as second:
            second.write("b")
        first.write("a")
    assert (tmp_path / "out").read_text() == "a" * 100_001


def test_two_reports_take_turns(tmp_path):
    succeed(COMMANDS["itree-topics"], *TRAIN[1:-1], tmp_path, "--sweeps=2")
    before, report = outcome(tmp_path), COMMANDS["itree"].commands["report"]
    with ThreadPoolExecutor() as threads:
        list(threads.map(lambda _: report.main([str(tmp_path)], standalone_mode=False), range(2)))
    assert outcome(tmp_path) == before
