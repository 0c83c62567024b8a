"""Where torch computes, with what random numbers, and in what global state."""

import os
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext

import numpy as np
import torch
from threadpoolctl import threadpool_limits

from itree.errors import InputError

CPU = torch.device("cpu")


def check_device(name: str) -> torch.device:
    kind, _, index = str(name).partition(":")
    if kind not in ("cpu", "cuda") or not (index or "0").isdecimal():
        raise InputError(f"device is {name!r}; choose cpu, cuda or cuda:N")
    if kind == "cuda" and int(index or 0) >= torch.cuda.device_count():
        raise InputError(f"torch finds no device {name}; use --device cpu, or install a CUDA build of torch")
    return torch.device(name)


def seed_torch(seed: int, device: torch.device) -> None:
    """`torch.manual_seed` would also seed every other GPU."""
    torch.default_generator.manual_seed(seed)
    if device.type == "cuda":
        with torch.cuda.device(device):
            torch.cuda.manual_seed(seed)


@contextmanager
def seeded(seed: int, stream: int, device: torch.device) -> Iterator[np.random.Generator]:
    """Random draws that depend on `seed` and `stream` alone, so a checkpoint needs no generator's state.

    The caller's own torch generators are left as they were.
    """
    rng = np.random.default_rng([seed, stream])
    with torch.random.fork_rng([device] if device.type == "cuda" else []):
        seed_torch(int(rng.integers(2**63)), device)
        yield rng


@contextmanager
def flushing_denormals() -> Iterator[None]:
    """The far end of a stick and a cold softmax are full of denormal numbers, which are slow."""
    theirs = bool(np.float32(1e-40) * np.float32(1) == 0)  # torch has no getter
    torch.ones(1 << 17).neg_()  # starts torch's threads now, or they would inherit the mode for good
    torch.set_flush_denormal(True)
    try:
        yield
    finally:
        torch.set_flush_denormal(theirs)


@contextmanager
def torch_defaults() -> Iterator[None]:
    """Work in float32 on the CPU with gradients, whatever the caller has set, and then put that back.

    It takes one thread unless OMP_NUM_THREADS asks for more. Batches are too small to gain from several, and as those
    spin while they wait, one busy core would slow training twentyfold.
    """
    theirs, threads = torch.get_default_dtype(), torch.get_num_threads()
    torch.set_default_dtype(torch.float32)
    torch.set_num_threads(threads if "OMP_NUM_THREADS" in os.environ else 1)
    try:
        with (
            torch.inference_mode(False),
            torch.enable_grad(),
            torch.autocast("cpu", enabled=False),
            nullcontext() if torch.get_default_device() == CPU else CPU,  # as a context it slows every call
        ):
            yield
    finally:
        torch.set_default_dtype(theirs)
        torch.set_num_threads(threads)


@contextmanager
def one_torch_thread() -> Iterator[None]:
    """threadpoolctl alone does not reach the MKL that is built into torch."""
    theirs = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        with threadpool_limits(1):
            yield
    finally:
        torch.set_num_threads(theirs)
