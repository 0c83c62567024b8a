"""The seed that a run records, and those of its chains."""

import secrets

import numpy as np

from itree.errors import check_number


def resolve_seed(random_state: int | None) -> int:
    """The given seed, or else a fresh one."""
    check_number("the seed", random_state, 0, 2**62, whole=True)
    return secrets.randbits(32) if random_state is None else int(random_state)


def chain_seed(seed: int, number: int) -> int:
    """The first chain has the run's seed, so that adding chains does not change it. The others are spawned."""
    return int(np.random.SeedSequence(seed, spawn_key=[number]).generate_state(1, np.uint64)[0]) if number else seed
