"""Turns a `random_state` into the seed that a run records."""

import secrets
from pathlib import Path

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
