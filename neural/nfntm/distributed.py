"""Data-parallel training under torchrun.

The first process leads: it alone reads, writes and takes the decisions between epochs. Before each epoch it sends every
other process its state, and that process's share of each batch.
"""

import atexit
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import timedelta
from functools import cache
from typing import Any

import torch
import torch.distributed.nn  # imported once a group exists, its default arguments would keep that group alive
from torch import distributed

from itree.errors import InputError
from nfntm.devices import check_device, torch_defaults

PATIENCE = timedelta(days=30)


def is_launched() -> bool:
    return int(os.environ.get("WORLD_SIZE", "1")) > 1 and "RANK" in os.environ


def is_follower() -> bool:
    return is_launched() and os.environ["RANK"] != "0"


def place() -> tuple[int, int]:
    """This process's rank, and the number of processes."""
    return (distributed.get_rank(), distributed.get_world_size()) if distributed.is_initialized() else (0, 1)


def own_device(name: str) -> torch.device:
    return check_device(f"cuda:{os.environ['LOCAL_RANK']}" if name == "cuda" and is_launched() else name)


@contextmanager
def process_group(device: torch.device) -> Iterator[None]:
    """Join the other processes, if there are any. A leader that ends well lets its followers go."""
    if not is_launched():
        yield
        return
    if device.type == "cuda":
        torch.cuda.set_device(device)
    if not distributed.is_initialized():
        distributed.init_process_group("nccl" if device.type == "cuda" else "gloo")
    group = _patient_group()
    atexit.unregister(_leave)  # after a fault it could wait for the others for ever
    yield
    if not is_follower():
        scatter([None] * (place()[1] - 1))
    distributed.barrier(group)
    atexit.register(_leave)


def _leave() -> None:
    """End gloo's threads: one that frees a tensor while Python shuts down aborts the process."""
    _patient_group.cache_clear()
    if distributed.is_initialized():
        distributed.destroy_process_group()


@cache
def _patient_group() -> Any:
    """Followers wait in this group while the leader reads or scores, which can outlast the usual timeout."""
    return distributed.new_group(backend="gloo", timeout=PATIENCE)


def scatter(messages: list[Any] | None = None) -> Any:
    """The leader gives a message for each follower, and a follower gets its own."""
    box = [None]
    distributed.scatter_object_list(box, messages and [None, *messages], src=0, group=_patient_group())
    return box[0]


@torch_defaults()
def follow(device: torch.device) -> None:
    """Do each piece of work that the leader sends: a function of the device, and its other arguments."""
    while message := scatter():
        with suppress(InputError):  # the leader meets the same fault, and reports it
            message[0](device, *message[1:])


def average(*tensors: torch.Tensor) -> None:
    """Replace each by its mean over the processes."""
    for tensor in tensors if distributed.is_initialized() else ():
        distributed.all_reduce(tensor)
        tensor /= distributed.get_world_size()
