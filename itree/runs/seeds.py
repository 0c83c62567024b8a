"""Turns a `random_state` into the seed that a run records."""

import secrets
from pathlib import Path

import numpy as np

from itree.errors import check_number
from itree.runs.folder import MANIFEST, read_manifest


def resolve_seed(random_state: int | None, resumed: Path | None) -> int:
    """The given seed; else that of the run being `resumed`; else a fresh one."""
    check_number("the seed", random_state, 0, 2**62, whole=True)
    if random_state is not None:
        return int(random_state)
    if resumed and (resumed / MANIFEST).exists():
        return int(read_manifest(resumed)["seed"])
    return secrets.randbits(32)


def chain_seed(seed: int, number: int) -> int:
    """The first chain has the run's seed, so that adding chains does not change it. The others are spawned."""
    return int(np.random.SeedSequence(seed, spawn_key=[number]).generate_state(1, np.uint64)[0]) if number else seed
