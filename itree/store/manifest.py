"""run.json: what a run is, and which files are its own."""

import hashlib
import json
import re
from collections.abc import Mapping, Sequence
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np

from itree.errors import InputError
from itree.store.files import MANIFEST, reading_run_file, run_files
from itree.store.migrations import FORMAT, upgrade_manifest

Manifest = dict[str, Any]
_OWN_FILE = re.compile(r"((chains|parts)/\d+/)?\w+\.\w+")


def new_manifest(
    engine: str,
    learns: str,
    settings: Mapping[str, Any],
    seed: int,
    data: Mapping[str, Any],
    library: str,
    extra_files: Sequence[str] = (),
) -> Manifest:
    manifest = {
        "format": FORMAT,
        "engine": engine,
        "learns": learns,
        "settings": dict(settings),
        "seed": seed,
        "data": dict(data),
        "versions": {name: version(name) for name in ("infinite-tree", "numpy", "scipy", library)},
        "files": run_files(learns, settings["chains"], extra_files),
    }
    # As it will read back: NumPy scalars become numbers, and tuples lists.
    return json.loads(json.dumps(manifest, default=lambda value: value.item()))


def fingerprint(*parts: np.ndarray | list[str]) -> str:
    digest = hashlib.sha256()
    for part in parts:
        if isinstance(part, list):
            digest.update(len(content := json.dumps(part).encode()).to_bytes(8, "little") + content)
            continue
        digest.update((8 * part.size).to_bytes(8, "little"))
        for piece in np.array_split(part, 1 + part.size // 2**20):
            digest.update(piece.astype("<f8").tobytes())
    return digest.hexdigest()


def read_manifest(folder: Path, engine: str | None = None) -> Manifest:
    """The manifest, in today's format whichever it was written in."""
    if not (folder / MANIFEST).is_file():
        raise InputError(f"{folder}: no {MANIFEST}, so not a run; give the folder that training wrote with -o")
    with reading_run_file(folder / MANIFEST) as path:
        manifest = json.loads(path.read_bytes())
        if manifest["format"] > FORMAT:
            raise InputError(f"{path}: format {manifest['format']} is newer than {FORMAT}; upgrade infinite-tree")
        manifest = upgrade_manifest(manifest)
        if not {"engine", "learns", "settings", "seed", "data"} <= manifest.keys():
            raise KeyError
        if not all(map(_OWN_FILE.fullmatch, manifest["files"])):
            raise ValueError("a file outside the run")
    if engine and manifest["engine"] != engine:
        raise InputError(f"{folder}: a run of {manifest['engine']}; give a run of {engine}")
    return manifest
