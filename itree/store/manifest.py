"""run.json: what a run is, and which files are its own."""

import hashlib
import json
import os
from collections.abc import Mapping
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np

from itree.data.writing import write_json
from itree.errors import InputError
from itree.store.files import MANIFEST, OWN_FILE, reading_run_file
from itree.store.migrations import FORMAT, upgrade_manifest
from itree.store.ranges import HUGE
from itree.store.swap import finish_swap

Manifest = dict[str, Any]
# Settings that may name a file or folder. They are stored relative to the run, and are absolute in memory.
PATH_SETTINGS = ("embeddings", "document_embeddings")


def new_manifest(
    engine: str,
    learns: str,
    settings: Mapping[str, Any],
    seed: int,
    data: Mapping[str, Any],
    library: str,
    reading: Mapping[str, Any],
) -> Manifest:
    manifest = {
        "format": FORMAT,
        "engine": engine,
        "learns": learns,
        "settings": dict(settings),
        "reading": {name: value for name, value in reading.items() if value is not None},
        "seed": seed,
        "data": dict(data),
        "versions": {name: version(name) for name in ("infinite-tree", "numpy", "scipy", library)},
    }
    # As it will read back: NumPy scalars become numbers, and tuples lists.
    return json.loads(json.dumps(manifest, default=lambda value: value.item()))


def fingerprint(*parts: np.ndarray | list[str]) -> str:
    digest = hashlib.sha256()
    for part in parts:
        if isinstance(part, list):
            content = json.dumps(part).encode()
            digest.update(len(content).to_bytes(8, "little") + content)
            continue
        digest.update((8 * part.size).to_bytes(8, "little"))
        for piece in np.array_split(part, 1 + part.size // 2**20):
            digest.update(piece.astype("<f8").tobytes())
    return digest.hexdigest()


def read_manifest(folder: Path, engine: str | None = None) -> Manifest:
    """The manifest, in today's format whichever it was written in."""
    finish_swap(folder)
    if not (folder / MANIFEST).is_file():
        raise InputError(f"{folder}: no {MANIFEST}, so not a run; give the folder that training wrote with -o")
    with reading_run_file(folder / MANIFEST) as path:
        manifest = json.loads(path.read_bytes())
        if manifest["format"] > FORMAT:
            raise InputError(f"{path}: format {manifest['format']} is newer than {FORMAT}; upgrade infinite-tree")
        manifest = upgrade_manifest(manifest)
        if not {"engine", "learns", "settings", "seed", "data"} <= manifest.keys():
            raise KeyError
        if not all(map(OWN_FILE.fullmatch, manifest["files"])):
            raise ValueError("a file outside the run")
        if not all(0 <= number <= HUGE for number in _numbers(list(manifest["settings"].values()))):
            raise ValueError("a setting is out of range")
        for name in PATH_SETTINGS:
            if str(manifest["settings"].get(name)).startswith(("./", "../")):
                manifest["settings"][name] = os.path.normpath(folder.resolve() / manifest["settings"][name])
    if engine and manifest["engine"] != engine:
        raise InputError(f"{folder}: a run of {manifest['engine']}; give a run of {engine}")
    return manifest


def _numbers(value: Any) -> list[float]:
    if isinstance(value, list):
        return [number for each in value for number in _numbers(each)]
    return [value] if isinstance(value, int | float) else []


def write_manifest(path: Path, manifest: Manifest, folder: Path) -> None:
    """For a run that will be in `folder`."""
    settings = dict(manifest["settings"])
    for name in PATH_SETTINGS:
        given = Path(settings.get(name) or "")
        if given.is_absolute() and given.anchor == folder.resolve().anchor:
            settings[name] = "./" + Path(os.path.relpath(given, folder.resolve())).as_posix()
    write_json(path, manifest | {"format": FORMAT, "settings": settings})


def shown_settings(settings: Mapping[str, Any]) -> dict[str, Any]:
    """Files and models go by their last names, which stay when they are moved and tell nothing of their maker."""
    return {
        name: Path(value).name if name in PATH_SETTINGS and value and Path(value).is_absolute() else value
        for name, value in settings.items()
    }
