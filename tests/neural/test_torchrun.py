"""nFNTM in two gloo processes on loopback."""

import json
import subprocess

import numpy as np

from first_gradients import first_gradients
from helpers import DEMO_DOCUMENTS, ROOT, free_port, script


def torchrun(*arguments):
    place = ["--nproc-per-node=2", "--master-addr=127.0.0.1", f"--master-port={free_port()}"]
    done = subprocess.run([script("torchrun"), *place, *arguments], capture_output=True, text=True, timeout=200)
    assert done.returncode == 0, done.stderr
    return done.stdout


def test_gradients_equal_those_of_one_process_on_the_joined_batch(tmp_path):
    threads_at_exit = torchrun(ROOT / "tests/first_gradients.py", tmp_path / "two.npy")
    assert "gloo" not in threads_at_exit  # one left running aborts the process now and then
    one = first_gradients()
    assert np.linalg.norm(np.load(tmp_path / "two.npy") - one) < 1e-4 * np.linalg.norm(one)


def test_only_one_process_writes(tmp_path):
    """A second writer would be refused the folder, and would print a second forest."""
    printed = torchrun("-m", "nfntm", "train", DEMO_DOCUMENTS, "-o", tmp_path, "--epochs=30", "--max-topics=12")
    assert printed.count("written to") == 1
    assert json.loads((tmp_path / "metrics.json").read_text())["topics"] < 12
