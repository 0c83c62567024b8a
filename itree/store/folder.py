"""Writing a run's folder: its lock, what may be replaced in it, and replacing that only by a whole run."""

import os
import shutil
import sys
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock, Timeout

from itree.data.writing import blamed, make_folder
from itree.errors import InputError
from itree.store.files import LOCK, MANIFEST, PENDING
from itree.store.manifest import Manifest, read_manifest, write_manifest
from itree.store.outputs import protect_inputs
from itree.store.swap import WRITING, WRITTEN, files_in, finish_swap, swap_in

_PRIVATE = 0o700  # until its files have the permissions of those that they replace


def _can_lock(folder: Path) -> bool:
    """Some network disks have no locks."""
    if sys.platform == "win32":
        return True
    import fcntl

    with tempfile.TemporaryFile(dir=folder) as file:
        try:
            fcntl.flock(file.fileno(), fcntl.LOCK_EX | fcntl.LOCK_NB)
        except OSError:
            return False
    return True


@contextmanager
def locked(folder: Path, wait_seconds: float = 0) -> Iterator[None]:
    is_new = not folder.exists()
    make_folder(folder)
    for link in filter(Path.is_symlink, (folder / name for name in (LOCK, PENDING, WRITING, WRITTEN))):
        link.unlink()  # we make none, and would write wherever it leads
    lock = FileLock(folder / LOCK)
    try:
        if _can_lock(folder):
            lock.acquire(wait_seconds)
    except Timeout:
        raise InputError(f"{folder}: another process is writing this run; wait, or choose another folder") from None
    except OSError as error:
        raise blamed(error, folder) from None
    try:
        finish_swap(folder)
        yield
    finally:
        lock.release()
        if is_new and all(path.name == LOCK for path in folder.iterdir()):  # refused work leaves nothing behind
            shutil.rmtree(folder, ignore_errors=True)


def check_vacant(folder: Path) -> None:
    if folder.is_dir() and any(not path.name.startswith(".") for path in folder.iterdir()):
        remedy = "go on with --resume, replace it" if (folder / MANIFEST).exists() else "write into it"
        raise InputError(f"{folder}: not empty; {remedy} with --overwrite, or choose another folder")


def own_files(folder: Path) -> list[Path]:
    """What the run in `folder` recorded as its own, if there is one."""
    return [folder / name for name in read_manifest(folder)["files"]] if (folder / MANIFEST).exists() else []


def check_replaceable(folder: Path, names: Iterable[str], inputs: Iterable[Path]) -> list[str]:
    """Refuse to write these files over an input, or over what is not the earlier run's. Returns that run's files."""
    try:
        owned = own_files(folder)
    except InputError:
        owned = []
    planned = [folder / name for name in names]
    protect_inputs([*owned, *planned], inputs)
    for path in sorted(set(planned) - set(owned), key=lambda path: (path.name != MANIFEST, path)):
        if os.path.lexists(path):
            raise InputError(
                f"{path}: no run that can be read records it as its own; move it, or choose another folder"
            )
    for path in planned:
        if not path.parent.resolve().is_relative_to(folder.resolve()):
            raise InputError(f"{path.parent}: a link out of the run; remove it, or choose another folder")
    return [path.relative_to(folder).as_posix() for path in owned]


@contextmanager
def replacing_run(
    folder: Path,
    manifest: Manifest,
    inputs: Iterable[Path] = (),
    *,
    later: Iterable[str] = (),
    keep_pending: bool = False,
) -> Iterator[Path]:
    """Yield an empty folder to write a run in. If that ends well, the run takes the place of any in `folder`.

    The caller holds the lock. The run also claims the files that it may write `later`.
    """
    finish_swap(folder)  # of a pending run, which taking the lock does not finish
    staging = folder / WRITING
    shutil.rmtree(staging, ignore_errors=True)
    folder.mkdir(_PRIVATE, exist_ok=True)  # only that of a pending run is still to be made
    staging.mkdir(_PRIVATE)
    try:
        yield staging
        written = {MANIFEST, *files_in(staging)}
        claimed = sorted(written.union(later))
        earlier = check_replaceable(folder, claimed, inputs)
        write_manifest(staging / MANIFEST, manifest | {"files": claimed}, folder)
        obsolete = sorted(set(earlier) - written)
        swap_in(folder, obsolete if keep_pending else [*obsolete, PENDING])
    except OSError as error:
        raise blamed(error, str(error.filename or folder).replace(f"{os.sep}{WRITING}", "")) from None
    finally:
        shutil.rmtree(staging, ignore_errors=True)
    for partial in [*folder.glob(".*.npz.*.partial"), *folder.glob(".trace.csv.*.partial")]:  # of a killed training
        partial.unlink(missing_ok=True)
