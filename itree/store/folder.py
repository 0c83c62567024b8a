"""Claiming a run's folder: its lock, and what may be replaced in it."""

import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock, Timeout

from itree.data.files import protect_inputs, write_json
from itree.errors import InputError
from itree.store.checkpoints import Checkpoint, read_checkpoint
from itree.store.files import CHECKPOINT, LOCK, MANIFEST, TRACE, chain_folders
from itree.store.manifest import Manifest, read_manifest


@contextmanager
def locked(folder: Path) -> Iterator[None]:
    lock = FileLock(folder / LOCK)
    try:
        lock.acquire(blocking=False)
    except Timeout:
        raise InputError(f"{folder}: another process is writing this run; wait, or choose another folder") from None
    try:
        yield
    finally:
        lock.release()


@contextmanager
def claim_run(
    folder: Path | None,
    manifest: Manifest,
    *,
    inputs: Iterable[Path] = (),
    total: str | None = None,
    resume: bool = False,
    overwrite: bool = False,
) -> Iterator[dict[int, Checkpoint]]:
    """Lock `folder` for writing this run, and yield the checkpoints to go on from, by chain.

    `total` names the setting that counts steps, which a resumed run may change. With no folder the run stays in memory.
    """
    if resume and overwrite:
        raise InputError("--resume keeps a run and --overwrite replaces it; give one of them")
    if folder is None:
        if resume:
            raise InputError("resume needs the run's folder; give it as run=")
        yield {}
        return
    if folder.exists() and not folder.is_dir():
        raise InputError(f"{folder}: a file, not a folder; choose another output")
    folder.mkdir(parents=True, exist_ok=True)
    with locked(folder):
        checkpoints = {}
        if resume and (folder / MANIFEST).exists():
            checkpoints = _checkpoints_to_resume(folder, manifest, total)
        elif not overwrite and any(not path.name.startswith(".") for path in folder.iterdir()):
            remedy = "go on with --resume, replace it" if (folder / MANIFEST).exists() else "write into it"
            raise InputError(f"{folder}: not empty; {remedy} with --overwrite, or choose another folder")
        homes = chain_folders(folder, manifest["settings"]["chains"])
        kept = {folder / MANIFEST, *(homes[number] / name for number in checkpoints for name in (CHECKPOINT, TRACE))}
        # Results go first: a folder never holds results that are older than its checkpoint.
        for path in _replaceable(folder, manifest, inputs):
            if path not in kept:
                path.unlink(missing_ok=True)
        write_json(folder / MANIFEST, manifest)
        yield checkpoints


def own_files(folder: Path) -> list[Path]:
    """What the run in `folder` recorded as its own, if there is one."""
    return [folder / name for name in read_manifest(folder)["files"]] if (folder / MANIFEST).exists() else []


def _replaceable(folder: Path, manifest: Manifest, inputs: Iterable[Path]) -> list[Path]:
    """The earlier run's files, unless the new run would replace an input or a file that is not among them."""
    try:
        owned = own_files(folder)
    except InputError:
        owned = []
    planned = [folder / name for name in manifest["files"]]
    protect_inputs([*owned, *planned], inputs)
    for path in sorted(set(planned) - set(owned), key=lambda path: (path.name != MANIFEST, path)):
        if os.path.lexists(path):
            raise InputError(
                f"{path}: no run that can be read records it as its own; move it, or choose another folder"
            )
    return owned


def _checkpoints_to_resume(folder: Path, manifest: Manifest, total: str | None) -> dict[int, Checkpoint]:
    stored = read_manifest(folder, manifest["engine"])
    if stored.get("history"):
        raise InputError(f"{folder}: an edited or updated run is not trained further; resume its source, or update it")
    before, now = ({**each["settings"], "seed": each["seed"]} for each in (stored, manifest))
    for name, value in now.items():
        # A setting that an earlier format did not record still has the value that it had then.
        if name != total and before.get(name, value) != value:
            raise InputError(
                f"{folder}: the run has {name} {before[name]}, not {value}; "
                "resume it with its own settings, or choose another folder"
            )
    if stored["data"] != manifest["data"]:
        raise InputError(f"{folder}: the run has other data; resume it with its own, or choose another folder")
    homes = enumerate(chain_folders(folder, now["chains"]))
    checkpoints = {number: read_checkpoint(home) for number, home in homes if (home / CHECKPOINT).exists()}
    done = max((len(checkpoint.trace) for checkpoint in checkpoints.values()), default=0)
    if now.get(total) != before.get(total) and (now.get(total) or done) < done:
        raise InputError(f"{folder}: {done} {total} are done; --{total} is the total, so give more")
    return checkpoints
