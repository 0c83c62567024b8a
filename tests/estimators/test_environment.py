"""The libraries' global state: ours does not leak, and the caller's does not matter."""

import os
import re
import shutil
import subprocess
import sys

import numpy as np
import pytest
import torch

from helpers import DEMO_DOCUMENTS, ROOT
from nfntm import NFNTM


def python(code, **environment):
    done = subprocess.run([sys.executable, "-c", code], env=os.environ | environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done


def flushes_denormals():
    return (torch.tensor(1e-40, dtype=torch.float32) * 1).item() == 0


@pytest.mark.parametrize("preset", ["default", "paper"])
@pytest.mark.parametrize("mode", [torch.no_grad, torch.inference_mode])
def test_the_callers_torch_state_neither_matters_nor_changes(preset, mode, monkeypatch):
    model = NFNTM(preset=preset, epochs=4, max_topics=8, random_state=0)
    expected = model.fit_transform(DEMO_DOCUMENTS)
    monkeypatch.setattr(torch.cuda, "manual_seed_all", lambda seed: pytest.fail("every GPU was seeded"))
    torch.set_default_dtype(torch.float64)
    can_flush, generator = torch.set_flush_denormal(True), torch.get_rng_state()
    try:
        with mode():
            np.testing.assert_allclose(model.fit_transform(DEMO_DOCUMENTS), expected, atol=1e-9)
            assert not torch.is_grad_enabled()
        assert (torch.get_default_dtype(), flushes_denormals()) == (torch.float64, can_flush)
        assert torch.equal(torch.get_rng_state(), generator)
    finally:
        torch.set_default_dtype(torch.float32)
        torch.set_flush_denormal(False)


def test_each_of_several_chains_has_one_thread_whatever_the_environment_says():
    code = f"""
import torch
from nfntm import NFNTM
from torch.optim.optimizer import register_optimizer_step_pre_hook
register_optimizer_step_pre_hook(lambda *_: print(torch.__config__.parallel_info()))
NFNTM(epochs=1, max_topics=4, chains=2, workers=1).fit({str(DEMO_DOCUMENTS)!r})
print("afterwards", torch.get_num_threads())
"""
    printed = python(code, MKL_NUM_THREADS="2", OMP_NUM_THREADS="2").stdout
    assert set(re.findall(r"get_(?:num|max)_threads\(\) : (\d+)", printed)) == {"1"}
    assert f"afterwards {min(2, os.cpu_count())}" in printed


def test_a_change_to_a_constant_changes_the_kernels_cache(tmp_path):
    package = shutil.copytree(ROOT / "samplers/itree_samplers", tmp_path / "itree_samplers")
    code = "from itree_samplers import jit; print(jit._cache_folder('tree'))"
    environment = {"PYTHONPATH": str(tmp_path), "NUMBA_CACHE_DIR": str(tmp_path / "cache")}
    before, events = python(code, **environment).stdout, package / "tree/events.py"
    events.write_text(events.read_text().replace("LEFT, RIGHT = 0, 1", "LEFT, RIGHT = 1, 0"))
    assert python(code, **environment).stdout != before


def test_kernels_run_with_no_cache_folder(tmp_path):
    (tmp_path / "file").touch()
    code = """
import numpy as np
from itree_samplers.topics.tokens import count_pairs
print(count_pairs(np.zeros(3, int), np.zeros(3, int), 1, 1).item(), count_pairs.stats.cache_path)
"""
    done = python(code, NUMBA_CACHE_DIR=str(tmp_path / "file/cache"))
    assert (done.stdout, "set NUMBA_CACHE_DIR" in done.stderr) == ("3 None\n", True)
