"""Moves a run that was written beside the old one into its place.

The new run is written in `.writing`. Renaming that to `.written` is the one step at which it replaces the old run. Its
files are then moved up one by one, and if that is cut short, whoever opens the folder next finishes it. The folder
itself is never renamed, as it may hold the user's own files, or be their working directory.
"""

import json
import shutil
from contextlib import suppress
from pathlib import Path

from itree.data.writing import blamed, keep_permissions, write_json
from itree.store.files import MANIFEST, METRICS, OWN_FILE, PENDING, reading_run_file

WRITING, WRITTEN, _OBSOLETE = ".writing", ".written", ".obsolete"


def files_in(folder: Path) -> list[str]:
    """Those with names that a run may have, relative to `folder`."""
    names = (path.relative_to(folder).as_posix() for path in folder.rglob("*") if path.is_file())
    return sorted(filter(OWN_FILE.fullmatch, names))


def swap_in(folder: Path, obsolete: list[str]) -> None:
    """`obsolete` has the old run's files that no new one replaces."""
    names = files_in(folder / WRITING)
    for old in filter(Path.is_file, (folder / name for name in (*names, *obsolete))):
        _move(old, old)  # which Windows refuses while a program has it open, and the old run is then still whole
    for name in names:
        keep_permissions(folder / (name if (folder / name).exists() else MANIFEST), folder / WRITING / name)
    write_json(folder / WRITING / _OBSOLETE, obsolete)
    (folder / WRITING).rename(folder / WRITTEN)
    finish_swap(folder)


def finish_swap(folder: Path) -> None:
    """Each step may be repeated, or be taken by another process first."""
    written = folder / WRITTEN
    if not written.is_dir() or written.is_symlink():
        return
    with suppress(FileNotFoundError), reading_run_file(written / _OBSOLETE) as listing:
        for name in json.loads(listing.read_bytes()):
            if name == PENDING:
                shutil.rmtree(folder / PENDING, ignore_errors=True)
            elif OWN_FILE.fullmatch(name) and _is_inside(folder, name):
                (folder / name).unlink(missing_ok=True)
    for name in sorted(files_in(written), key=lambda name: name == METRICS):  # it marks a finished run
        if _is_inside(folder, name):
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            with suppress(FileNotFoundError):
                _move(written / name, folder / name)
    shutil.rmtree(written, ignore_errors=True)


def _move(source: Path, target: Path) -> None:
    try:
        source.replace(target)
    except OSError as error:
        raise blamed(error, target) from None


def _is_inside(folder: Path, name: str) -> bool:
    """A run from elsewhere could link `chains` to any folder."""
    return (folder / name).parent.resolve().is_relative_to(folder.resolve())
