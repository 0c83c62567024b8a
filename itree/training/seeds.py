"""The seed that a run records, and those of its chains."""

import secrets

import numpy as np

from itree.errors import check_number
from itree.store.manifest import Manifest


def resolve_seed(random_state: int | None, resumed: Manifest | None = None) -> int:
    """The given seed; else that of the run being `resumed`; else a fresh one."""
    check_number("the seed", random_state, 0, 2**62, whole=True)
    if random_state is not None:
        return int(random_state)
    return int(resumed["seed"]) if resumed else secrets.randbits(32)


def chain_seed(seed: int, number: int) -> int:
    """The first chain has the run's seed, so that adding chains does not change it. The others are spawned."""
    return int(np.random.SeedSequence(seed, spawn_key=[number]).generate_state(1, np.uint64)[0]) if number else seed
