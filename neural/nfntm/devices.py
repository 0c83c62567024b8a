"""Where torch computes, and with what random numbers."""

from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np
import torch

from itree.errors import InputError

CPU = torch.device("cpu")


def check_device(name: str) -> torch.device:
    kind, _, index = str(name).partition(":")
    if kind not in ("cpu", "cuda") or not (index or "0").isdecimal():
        raise InputError(f"device is {name!r}; choose cpu, cuda or cuda:N")
    if kind == "cuda" and int(index or 0) >= torch.cuda.device_count():
        raise InputError(f"torch finds no device {name}; use --device cpu, or install a CUDA build of torch")
    return torch.device(name)


@contextmanager
def seeded(seed: int, stream: int, device: torch.device) -> Iterator[np.random.Generator]:
    """Random draws that depend on `seed` and `stream` alone, so a checkpoint needs no generator's state.

    The caller's own torch generator is left as it was.
    """
    rng = np.random.default_rng([seed, stream])
    with torch.random.fork_rng([device] if device.type == "cuda" else []):
        torch.manual_seed(int(rng.integers(2**63)))
        yield rng


@contextmanager
def flushing_denormals() -> Iterator[None]:
    """The far end of a stick and a cold softmax are full of denormal numbers, which are slow."""
    torch.set_flush_denormal(True)
    try:
        yield
    finally:
        torch.set_flush_denormal(False)
