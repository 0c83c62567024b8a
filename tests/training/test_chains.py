"""Several chains and grids: in this process, in local workers, and on a Dask cluster."""

import csv
import json
import os
import pickle
import re
import subprocess
import sys
import time
from concurrent.futures import Future, ThreadPoolExecutor

import numpy as np
import pytest
from arviz_stats.base import array_stats
from distributed import Client

from helpers import DEMO_DOCUMENTS, DEMO_TREEBANK, free_port, invoke, outcome, refusal, script, succeed
from itree import InputError
from itree.commands import main as itree
from itree.metrics.convergence import describe_chains, late_draws
from itree.training.shards import RemoteShards
from itree.training.workers import Workers, describe_failure
from itree_samplers import HLDA, InfiniteTree, NestedHDP
from itree_samplers.topics.hlda.engine import HLDAEngine
from itree_samplers.tree.cli import main as sample
from nfntm import NFNTM
from planted import plant, trees

GRID = """
model = "hlda"
inputs = "{}"
output = "out"
[options]
sweeps = 8
text-column = "text"
[grid]
eta = [0.1, 0.5]
seed = [0, 1]
"""


@pytest.mark.parametrize(
    ("model", "data"),
    [
        (InfiniteTree(sweeps=20), DEMO_TREEBANK),
        (NestedHDP(sweeps=20), DEMO_DOCUMENTS),
        (NFNTM(epochs=12, max_topics=12), DEMO_DOCUMENTS),
    ],
)
def test_the_result_does_not_depend_on_the_workers(model, data, tmp_path, monkeypatch):
    monkeypatch.setattr("itree.training.loop.CHECKPOINT_SECONDS", 0.01)
    for workers in (1, 2):
        model.set_params(chains=3, workers=workers, random_state=0).fit(data, run=tmp_path / str(workers))
    type(model).load(tmp_path / "2").save(tmp_path / "copied")
    assert outcome(tmp_path / "1") == outcome(tmp_path / "2") == outcome(tmp_path / "copied")
    traces = [outcome(tmp_path / f"1/chains/{number}")["trace.csv"] for number in (1, 2, 3)]
    assert len({tuple(row.get("log_joint") or row["loss"] for row in trace) for trace in traces}) == 3
    assert model.metrics_["chains"]["count"] == 3


def test_a_failed_chain_loses_no_other(tmp_path, monkeypatch):
    model, step, steps = HLDA(sweeps=20, chains=3, workers=1, random_state=0), HLDAEngine.step, iter(range(99))

    def fail_once(self, state, done):
        if next(steps) == 25:
            raise MemoryError("no room")
        return step(self, state, done)

    with monkeypatch.context() as patch, pytest.raises(InputError, match=r"chain 2 of 3 failed .* --resume"):
        patch.setattr(HLDAEngine, "step", fail_once)
        model.fit(DEMO_DOCUMENTS, run=tmp_path / "broken")
    assert len(outcome(tmp_path / "broken/chains/3")["trace.csv"]) == 20
    model.fit(DEMO_DOCUMENTS, run=tmp_path / "broken", resume=True).fit(DEMO_DOCUMENTS, run=tmp_path / "whole")
    assert outcome(tmp_path / "broken") == outcome(tmp_path / "whole")
    posterior = model.to_arviz()["posterior"]
    assert posterior["log_joint"].shape == (3, 5)
    assert array_stats.rhat(posterior["log_joint"].values) == model.metrics_["chains"]["r_hat"]["log_joint"]


@pytest.mark.parametrize(("shift", "agreement", "is_warned"), [(0, 0.9, False), (5, 0.9, False), (0, 0.4, True)])
def test_only_results_that_differ_are_called_out(shift, agreement, is_warned):
    rng = np.random.default_rng(0)
    traces = [[{"log_joint": rng.normal() + shift * chain, "topics": 3} for _ in range(800)] for chain in range(2)]
    found = describe_chains(traces, agreement)
    assert bool(found["warnings"]) == is_warned
    assert (found["chains"]["ess"]["log_joint"] > 200) == (not shift)


def test_chains_frozen_apart_have_the_worst_r_hat():
    rng = np.random.default_rng(0)
    traces = [[{"log_joint": rng.normal(), "classes": count} for _ in range(800)] for count in (40, 39)]
    found = describe_chains(traces, 1.0)
    assert found["chains"]["r_hat"] == {"log_joint": pytest.approx(1, abs=0.02), "classes": 1000}


def test_r_hat_reads_no_burn_in():
    traces = [[{"log_joint": min(step, 90) + step % 2} for step in range(100)]] * 2
    assert late_draws(traces, burn_in=90)["log_joint"].min() == 90


def test_a_grid_runs_only_what_is_unfinished(tmp_path):
    (grid := tmp_path / "grid.toml").write_text(GRID.format(DEMO_DOCUMENTS))
    assert len(succeed(itree, "grid", grid).splitlines()) == 5
    table = (tmp_path / "out/grid.csv").read_text()
    last = list(csv.DictReader(table.splitlines()))[-1]
    alone = HLDA(sweeps=8, eta=0.5, random_state=1).fit(DEMO_DOCUMENTS).metrics_
    assert (last["eta"], last["seed"], float(last["log_joint"])) == ("0.5", "1", alone["log_joint"])
    (tmp_path / "out" / last["run"] / "metrics.json").unlink()
    assert "3 of 4 runs are finished" in invoke(itree, "grid", grid).stderr
    assert (tmp_path / "out/grid.csv").read_text() == table
    compared = succeed(
        itree, "compare", *tmp_path.glob("out/[!.]*"), "--reference", DEMO_DOCUMENTS, "-o", tmp_path / "c"
    )
    assert compared.count("(2)") == 2
    for old, new, message in [
        ("eta =", "etta =", "'etta'"),
        ("0.5", "-1", "eta is -1"),
        ("[grid]", "[", "not TOML"),
        ("sweeps = 8", "sweeps = true", "sweeps is True"),
        ("sweeps = 8", 'tokenized = "no"', "true or false"),
        ("sweeps = 8", "chains = 0", "chains is 0"),
        ("output", "#", "no output"),
    ]:
        grid.write_text(GRID.format(DEMO_DOCUMENTS).replace(old, new))
        assert message in refusal(itree, "grid", grid)


@pytest.fixture
def cluster(tmp_path):
    """An address, its scheduler's process and two workers', all on loopback."""
    address, quiet = f"tcp://127.0.0.1:{(port := free_port())}", {"stderr": subprocess.DEVNULL, "cwd": tmp_path}
    local = ["--host=127.0.0.1", "--no-dashboard", "--dashboard-address=127.0.0.1:0"]
    processes = [subprocess.Popen([script("dask"), "scheduler", *local, f"--port={port}"], **quiet)]
    processes += [
        subprocess.Popen([script("dask"), "worker", address, *local, "--no-nanny"], **quiet) for _ in range(2)
    ]
    yield address, *processes
    for process in processes:
        process.kill()
        process.wait()


def test_dask_gives_the_local_result_even_when_a_worker_is_killed(cluster, tmp_path, monkeypatch):
    address, _, *workers = cluster
    monkeypatch.setattr("itree.training.loop.CHECKPOINT_SECONDS", 0.05)
    model = HLDA(sweeps=1500, chains=2, random_state=0).fit(DEMO_DOCUMENTS, run=tmp_path / "local")
    with ThreadPoolExecutor() as threads:
        remote = threads.submit(model.set_params(scheduler=address).fit, DEMO_DOCUMENTS, run=tmp_path / "remote")
        while not (tmp_path / "remote/chains/2/trace.csv").exists() and not remote.done():
            time.sleep(0.01)
        workers[0].kill()
        assert not remote.done() or remote.exception()
        remote.result(120)
    assert outcome(tmp_path / "remote") == outcome(tmp_path / "local")
    (tmp_path / "grid.toml").write_text(GRID.format(DEMO_DOCUMENTS).replace("0.1, ", "").replace("0, 1", "1"))
    succeed(itree, "grid", tmp_path / "grid.toml", "--scheduler", address)
    metrics = json.loads(next(tmp_path.glob("out/*/metrics.json")).read_text())
    assert metrics == HLDA(sweeps=8, eta=0.5, random_state=1).fit(DEMO_DOCUMENTS).metrics_


def test_a_cluster_with_no_workers_says_so_and_a_lost_scheduler_gets_one_line(cluster, tmp_path):
    address, scheduler, *workers = cluster
    with Client(address, set_as_default=False):  # waits for the scheduler
        for worker in workers:
            worker.kill()
    code = (
        "from itree.training import cluster; cluster._CONNECT_SECONDS = 4; from itree_samplers.topics.cli import main"
    )
    options = ["train", DEMO_DOCUMENTS, "-o", tmp_path / "run", "--model=hlda", "--quiet", f"--scheduler={address}"]
    with subprocess.Popen(
        [sys.executable, "-c", f"{code}; main()", *options], stderr=subprocess.PIPE, text=True
    ) as process:
        try:
            assert "has no workers" in process.stderr.readline()
            scheduler.kill()
            assert re.fullmatch(r"Error: the Dask scheduler at \S+ has gone; .*\n", process.communicate(timeout=60)[1])
        finally:
            process.kill()
    assert process.returncode == 1


@pytest.mark.parametrize(
    ("model", "data"),
    [(InfiniteTree(sweeps=3), DEMO_TREEBANK), (NestedHDP(sweeps=3), DEMO_DOCUMENTS)],
    ids=["tree", "topics"],
)
def test_a_chain_takes_arrays_at_any_byte_as_dask_delivers_them(model, data, monkeypatch):
    def delivered(value):
        content = pickle.dumps(value, 5, buffer_callback=(buffers := []).append)
        return pickle.loads(content, buffers=[memoryview(b"-" + each.raw())[1:] for each in buffers])

    def submit(self, name, function, *arguments):
        self._busy[name] = None
        self._running[future := Future()] = name
        future.set_result(delivered(function(*delivered(arguments))))

    local = model.set_params(chains=2, workers=1, random_state=0).fit(data).metrics_
    monkeypatch.setattr(Workers, "submit", submit)
    assert model.set_params(workers=2).fit(data).metrics_ == local


def test_a_local_worker_that_is_killed_fails_only_its_own_task():
    tasks = {"killed": (os._exit, 9), "failing": (int, "x"), "fine": (abs, -3)}
    with Workers(1, None) as pool:
        found = dict(pool.results(tasks, lambda name: pool.submit(name, *tasks[name])))
    assert "worker was killed" in describe_failure(found["killed"].exception())
    assert (type(found["failing"].exception()), found["fine"].result()) == (ValueError, 3)


def test_no_scheduler_is_found_out_before_the_work(tmp_path, monkeypatch):
    monkeypatch.setattr("itree.training.cluster._CONNECT_SECONDS", 0.3)
    options = ["-o", tmp_path / "run", f"--scheduler=tcp://127.0.0.1:{free_port()}"]
    assert "no Dask scheduler" in refusal(sample, DEMO_TREEBANK, *options)
    assert not (tmp_path / "run").exists()


def test_threads_do_not_change_a_chain(tmp_path):
    corpus = plant(trees(2, 2), 1500, 200, 30, seed=0)[0]
    for threads in (1, 3):
        NestedHDP(sweeps=16, threads=threads, random_state=0).fit(corpus, run=tmp_path / str(threads))
    assert outcome(tmp_path / "1") == outcome(tmp_path / "3")


def test_shards_give_the_local_chain_even_when_a_worker_is_killed(cluster, tmp_path, monkeypatch):
    (address, _, *workers), corpus = cluster, plant(trees(2, 2), 1500, 200, 30, seed=0)[0]
    model, step, steps = NestedHDP(sweeps=8, chains=1, random_state=0), RemoteShards.step, []

    def step_and_kill(self, *arguments):
        steps.append(len(self._pieces))
        if len(steps) == 5:
            workers[0].kill()
        return step(self, *arguments)

    model.fit(corpus, run=tmp_path / "local")
    with Client(address, set_as_default=False) as client:
        client.wait_for_workers(2)
    monkeypatch.setattr(RemoteShards, "step", step_and_kill)
    model.set_params(shards=2, scheduler=address).fit(corpus, run=tmp_path / "remote")
    assert steps == [2] * 40
    assert outcome(tmp_path / "remote") == outcome(tmp_path / "local")


def test_shards_give_the_local_tree_chain(cluster, monkeypatch):
    rng, step, pieces = np.random.default_rng(0), RemoteShards.step, []
    monkeypatch.setattr(RemoteShards, "step", lambda self, *a: pieces.append(len(self._pieces)) or step(self, *a))
    symbols = [(rng.integers(9, size=6), [2, 0, 2, 5, 2, 5]) for _ in range(40)]
    vectors = list(rng.normal(size=(2, 30, 2)))
    for data, options in (symbols, {"classes": 4}), (vectors, {"sequence": True, "emissions": "gaussian"}):
        model = InfiniteTree(sweeps=6, chains=1, random_state=0, **options)
        local = [row["log_joint"] for row in model.fit(data).trace_], model.labels_
        model.set_params(shards=3, scheduler=cluster[0]).fit(data)
        assert ([row["log_joint"] for row in model.trace_], model.labels_) == local
    assert pieces == [3] * 6 + [2] * 6  # there are only two sequences


def test_words_refuse_shards(tmp_path):
    line = refusal(sample, DEMO_TREEBANK, "-o", tmp_path / "run", "--shards=2", "--scheduler=tcp://127.0.0.1:1")
    assert "only symbols or Gaussian vectors" in line
