"""The libraries' global state: ours does not leak, and the caller's does not matter."""

import os
import re
import subprocess
import sys

import numpy as np
import pytest
import torch

from helpers import DEMO_DOCUMENTS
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
