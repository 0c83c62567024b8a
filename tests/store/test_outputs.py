"""What a command may write, and what a page may hold."""

import errno
import fcntl
import gzip
import json
import os
import re
import resource
import shutil
import subprocess

import numpy as np
import pandas
import pytest

from helpers import COMMANDS, DEMO_DOCUMENTS, DEMO_TREEBANK, ROOT, invoke, outcome, refusal, save, script, succeed
from itree.training.loop import Chain
from itree_samplers import HLDA

TOPICS, SAMPLE, ITREE = COMMANDS["itree-topics"], COMMANDS["itree-sample"], COMMANDS["itree"]
TRAIN = ["train", DEMO_DOCUMENTS, "--model=hlda", "--sweeps=2", "--quiet", "-o"]
WRITERS = {
    "infer": (TOPICS, "infer", "topics", DEMO_DOCUMENTS),
    "effects": (ITREE, "effects", "topics", "--formula=year"),
    "check": (ITREE, "check", "classes"),
    "tag": (ITREE, "tag", "classes", "few.conllu"),
    "parse": (ITREE, "parse", "classes", "few.conllu"),
}


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    folder = tmp_path_factory.mktemp("trained")
    succeed(TOPICS, *TRAIN, folder / "topics", "--date-column=year")
    few = save(folder, "few.conllu", "\n\n".join(DEMO_TREEBANK.read_text().split("\n\n")[:60]) + "\n\n")
    succeed(SAMPLE, few, "-o", folder / "classes", "--sweeps=2", "--chains=1", "--split-tags=upos")
    return folder


@pytest.fixture
def here(trained, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(trained, tmp_path / "here"))
    return tmp_path / "here"


@pytest.mark.parametrize("name", WRITERS)
def test_only_a_commands_own_output_is_replaced(name, here):
    command, mine = WRITERS[name], shutil.copy("topics/doc_topics.csv", here / "out")
    assert "give --overwrite" in refusal(*command, "-o", "out")
    assert mine.read_bytes() == (here / "topics/doc_topics.csv").read_bytes()
    succeed(*command, "-o", "out", "--overwrite")
    mine.chmod(0o600)
    succeed(*command, "-o", "out")
    assert mine.stat().st_mode & 0o777 == 0o600
    assert "give --overwrite" in refusal(*WRITERS["check" if name != "check" else "tag"], "-o", "out")
    mine.write_text(mine.read_text() + "a correction")
    assert "changed since" in refusal(*command, "-o", "out")
    assert "part of the run" in refusal(*command, "-o", f"{command[2]}/run.json", "--overwrite")


@pytest.mark.parametrize("name", WRITERS)
def test_a_name_says_how_a_file_is_written(name, here):
    command = WRITERS[name]
    succeed(*command, "-o", "plain")
    succeed(*command, "-o", "out.csv.gz")
    expected = (here / "plain").read_text()
    assert gzip.decompress((here / "out.csv.gz").read_bytes()).decode() == expected
    assert (succeed(*command, "-o", "-"), (here / "-").exists()) == (expected, False)
    assert "plain text, not .xlsx" in refusal(*command, "-o", "out.xlsx")
    assert (here / "out.paths.csv.gz").exists() == (name == "infer")


@pytest.mark.parametrize(
    ("arguments", "name"),
    [
        (["compare", "topics", "--reference", DEMO_DOCUMENTS, "-o"], "comparison.csv"),
        (["report", "topics", "--export"], "table_traces.csv"),
    ],
)
def test_a_folder_of_output_spares_other_files(arguments, name, here):
    mine = save(here, f"out/{name}", "mine")
    assert "give --overwrite" in refusal(ITREE, *arguments, "out")
    assert [path.read_text() for path in mine.parent.iterdir()] == ["mine"]
    succeed(ITREE, *arguments, "out", "--overwrite")
    succeed(ITREE, *arguments, "out")
    assert "name a folder" in refusal(ITREE, *arguments, "-")


@pytest.mark.parametrize("name", ["report.html", ".training", ".writing", ".lock", "report_files"])
@pytest.mark.parametrize("run", ["topics", "old-classes"])
def test_nothing_is_written_through_a_link_in_a_run(name, run, here):
    shutil.copytree(ROOT / "tests/stored_runs/format-2/tree-default", "old-classes")
    outside = shutil.copytree("topics", here / "outside")
    before = {path: path.read_bytes() for path in outside.rglob("*.*")}
    link = here / run / name
    shutil.rmtree(link) if link.is_dir() else link.unlink(missing_ok=True)
    link.symlink_to(outside / "report.html" if name in ("report.html", ".lock") else outside)
    for command in ([ITREE, "report", run], [TOPICS, *TRAIN, run, "--overwrite"]):
        result = invoke(*command)
        assert result.exit_code == 0 or (name == "report_files" and "a link out of the run" in result.stderr)
        assert {path: path.read_bytes() for path in outside.rglob("*.*")} == before


def test_a_runs_files_keep_their_permissions(here):
    files = [path for path in (here / "topics").rglob("[!.]*") if path.is_file()]
    for path in files:
        path.chmod(0o600)
    succeed(ITREE, "report", "topics")
    succeed(TOPICS, *TRAIN, "topics", "--overwrite", "--date-column=year", "--chains=2")
    assert {path.stat().st_mode & 0o777 for path in [*files, here / "topics/chains/1/trace.csv"]} == {0o600}


def test_a_file_that_is_open_elsewhere_leaves_the_old_run(here, monkeypatch):
    replace, before = os.replace, outcome(here / "topics")

    def as_on_windows(source, target):
        if str(target) == "topics/doc_paths.csv":
            raise PermissionError(errno.EACCES, "Access is denied", str(source), 0, str(target))
        replace(source, target)

    monkeypatch.setattr(os, "replace", as_on_windows)
    assert "topics/doc_paths.csv: Access is denied; close it" in refusal(ITREE, "report", "topics", "--period=decade")
    assert outcome(here / "topics") == before
    succeed(*WRITERS["infer"], "-o", "out.csv")


@pytest.mark.parametrize("number", [errno.ENOSYS, errno.ENOLCK])
def test_a_disk_with_no_locks(number, here, monkeypatch):
    def refuse(*_):
        raise OSError(number, os.strerror(number))

    (here / "topics/.lock").touch()
    monkeypatch.setattr(fcntl, "flock", refuse)
    assert "report.html" in succeed(ITREE, "report", "topics")


def test_a_limit_on_file_size_is_named(here):
    done = subprocess.run(
        [script("itree"), "report", "topics", "--workbook=codes.xlsx"],
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (8192, 8192)),
        capture_output=True,
        text=True,
    )
    assert (done.returncode, done.stderr.count("\n")) == (1, 1)
    assert "codes.xlsx: File too large; raise the limit" in done.stderr


def test_the_advice_after_ctrl_c_can_be_followed(here, monkeypatch):
    def stop(_):
        raise KeyboardInterrupt

    with monkeypatch.context() as patch:
        patch.setattr(Chain, "step", stop)
        assert "--resume in place of --overwrite" in invoke(TOPICS, *TRAIN, "topics", "--seed=5", "--overwrite").stderr
    succeed(TOPICS, *TRAIN, "topics", "--seed=5", "--resume")
    assert HLDA.load("topics").random_state == 5


def test_a_page_has_only_the_columns_that_were_asked_for(tmp_path):
    def pages():
        return "".join(path.read_text() for path in [tmp_path / "report.html", *tmp_path.glob("report_files/*")])

    frame = pandas.read_csv(DEMO_DOCUMENTS).assign(
        email="ann@example.org", salary="73519", person=np.arange(120) // 2 + 9_876_500
    )
    HLDA(sweeps=2, cluster_column="person").fit(frame, run=tmp_path)
    assert not any(secret in pages() for secret in ("ann@example.org", "73519", "9876500"))
    succeed(ITREE, "report", tmp_path, "--show-column=salary")
    succeed(ITREE, "report", tmp_path)
    assert ("73519" in pages(), "ann@example.org" in pages()) == (True, False)


@pytest.mark.parametrize(
    ("run", "name", "value", "uses"),
    [
        ("format-4/hlda", "paths", 10**9, "resume infer"),
        ("format-4/hlda", "alpha", -1, "resume infer"),
        ("format-4/nested-hdp", "tree.parent", 1, "resume"),
        ("format-4/nested-hdp", "topics.phi", -1, "infer"),
        ("format-3/tree-default", "earlier", 2**31 - 1, "sample"),
    ],
)
def test_a_stored_value_out_of_range_is_refused(run, name, value, uses, tmp_path):
    run = shutil.copytree(ROOT / "tests/stored_runs" / run, tmp_path / "run")
    for path in run.rglob("checkpoint.npz"):
        if name in (arrays := dict(np.load(path))):
            np.savez(path, **arrays | {name: np.full_like(arrays[name], value)})
    commands = {
        "sample": [SAMPLE, tmp_path / "tagged.conllu", "-o", run, "--resume"],
        "resume": [TOPICS, "train", DEMO_DOCUMENTS, "-o", run, "--resume"],
        "infer": [TOPICS, "infer", run, DEMO_DOCUMENTS, "-o-"],
    }
    for treebank in run.glob("tagged.conllu"):
        shutil.copy(treebank, tmp_path)
    for use in uses.split():
        assert "checkpoint.npz: damaged" in refusal(*commands[use])


@pytest.mark.parametrize(("name", "value"), [("effective_dimensions", 0), ("background", 9), ("chains", 10**9)])
def test_a_stored_setting_out_of_range_is_refused(name, value, tmp_path):
    run = shutil.copytree(ROOT / "tests/stored_runs/format-4/nested-hdp", tmp_path / "run")
    manifest = json.loads((run / "run.json").read_text())
    manifest["settings"][name] = value
    (run / "run.json").write_text(json.dumps(manifest))
    assert f"{name} is {value}" in refusal(TOPICS, "infer", run, DEMO_DOCUMENTS, "-o-")


@pytest.mark.parametrize(
    ("file", "name"), [("novelty.npz", "sizes"), ("novelty.npz", "idf"), ("forest.npz", "background")]
)
def test_a_stored_array_that_is_too_short_is_refused(file, name, tmp_path):
    run = shutil.copytree(ROOT / "tests/stored_runs/format-4/nested-hdp", tmp_path / "run")
    arrays = dict(np.load(run / file))
    np.savez(run / file, **arrays | {name: arrays[name][:-1]})
    assert re.search("damaged|background", refusal(TOPICS, "infer", run, DEMO_DOCUMENTS, "-o-"))


def test_a_changed_parser_is_made_anew(here):
    expected, arrays = succeed(*WRITERS["parse"], "-o-"), dict(np.load("classes/parser.npz"))
    huge = {
        name: np.full_like(array, 2**30) for name, array in arrays.items() if array.dtype.name in ("int32", "int64")
    }
    np.savez("classes/parser.npz", **arrays | huge)
    assert succeed(*WRITERS["parse"], "-o-") == expected
