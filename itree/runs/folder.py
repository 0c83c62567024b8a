"""The run folder: its manifest, its lock and its checkpoint."""

import hashlib
import json
import sys
import zipfile
import zlib
from collections.abc import Iterable, Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import dataclass, field
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np
from filelock import FileLock, Timeout

from itree.data.files import replace_atomically, write_csv, write_json
from itree.errors import InputError

FORMAT = 1
MANIFEST = "run.json"
CHECKPOINT = "checkpoint.npz"
METRICS = "metrics.json"
TAGGED = "tagged.conllu"
SAMPLES = "samples.npz"
GRID_TABLE, LOCK = "grid.csv", ".lock"
FOREST, FOREST_ARRAYS = "forest.json", "forest.npz"
DOC_TOPICS, DOC_PATHS, EVIDENCE = "doc_topics.csv", "doc_paths.csv", "evidence.json"
REPORT, USAGE = "report.html", "usage.json"
# Everything that a run may write. Overwriting a run removes these and no file of the user's.
_RESULTS = (
    METRICS,
    TAGGED,
    SAMPLES,
    "classes.csv",
    FOREST,
    FOREST_ARRAYS,
    DOC_TOPICS,
    DOC_PATHS,
    EVIDENCE,
    REPORT,
    USAGE,
)
_PROGRESS = (CHECKPOINT, "trace.csv")
RUN_FILES = (MANIFEST, *_RESULTS, *_PROGRESS)
# Settings that a resumed run may raise.
_TOTALS = ("sweeps", "epochs")

Arrays = dict[str, np.ndarray]
Manifest = dict[str, Any]
TraceRow = dict[str, Any]


@dataclass
class Checkpoint:
    """All that an exact resume needs. The trace is part of it, so that the two cannot disagree."""

    arrays: dict[str, np.ndarray]
    trace: list[TraceRow] = field(default_factory=list)


def new_manifest(
    engine: str, settings: Mapping[str, Any], seed: int, data: Mapping[str, Any], libraries: Iterable[str]
) -> Manifest:
    manifest = {
        "format": FORMAT,
        "engine": engine,
        "settings": dict(settings),
        "seed": seed,
        "data": dict(data),
        "versions": {name: version(name) for name in ("infinite-tree", "numpy", "scipy", *libraries)},
    }
    # As it will read back: NumPy scalars become numbers, and tuples lists.
    return json.loads(json.dumps(manifest, default=lambda value: value.item()))


def fingerprint(*parts: np.ndarray | list[str]) -> str:
    digest = hashlib.sha256()
    for part in parts:
        content = json.dumps(part).encode() if isinstance(part, list) else part.astype("<f8").tobytes()
        digest.update(len(content).to_bytes(8, "little") + content)
    return digest.hexdigest()


@contextmanager
def reading_run_file(path: Path) -> Iterator[Path]:
    """Turn any failure to make sense of one of a run's files into a message."""
    try:
        yield path
    except InputError:
        raise
    except (ValueError, LookupError, TypeError, EOFError, zipfile.BadZipFile, zlib.error):
        raise InputError(f"{path}: damaged; restore it from a copy, or train again with --overwrite") from None


def restoring(folder: Path | None) -> AbstractContextManager[object]:
    """Blame the folder's checkpoint, should it not fit the chain that is rebuilt from it."""
    return reading_run_file(folder / CHECKPOINT) if folder else nullcontext()


def result_file(folder: Path, name: str) -> Path:
    if not (folder / name).is_file():
        raise InputError(f"{folder}: no {name}, so the run is unfinished or damaged; finish it with --resume")
    return folder / name


def read_manifest(folder: Path, engine: str | None = None) -> Manifest:
    if not (folder / MANIFEST).is_file():
        raise InputError(f"{folder}: no {MANIFEST}, so not a run; give the folder that training wrote with -o")
    with reading_run_file(folder / MANIFEST) as path:
        manifest = json.loads(path.read_bytes())
        if manifest["format"] > FORMAT:
            raise InputError(f"{path}: format {manifest['format']} is newer than {FORMAT}; upgrade infinite-tree")
        if not {"engine", "settings", "seed", "data"} <= manifest.keys():
            raise KeyError
    if engine and manifest["engine"] != engine:
        raise InputError(f"{folder}: a run of {manifest['engine']}; give a run of {engine}")
    return manifest


def read_arrays(path: Path) -> dict[str, np.ndarray]:
    with reading_run_file(path), path.open("rb") as file, np.load(file, allow_pickle=False) as arrays:
        return dict(arrays)


def write_arrays(path: Path, arrays: Mapping[str, Any]) -> None:
    with replace_atomically(path, "wb") as file:
        np.savez(file, **arrays)


def chain_folders(folder: Path, chains: int) -> list[Path]:
    """Where each chain keeps its checkpoint and trace."""
    return [folder] if chains == 1 else [folder / "chains" / str(number + 1) for number in range(chains)]


def read_metrics(folder: Path) -> dict[str, Any]:
    with reading_run_file(result_file(folder, METRICS)) as path:
        return dict(json.loads(path.read_bytes()))


def read_checkpoints(folder: Path, manifest: Manifest) -> list[Checkpoint]:
    return [read_checkpoint(home) for home in chain_folders(folder, manifest["settings"]["chains"])]


def read_checkpoint(folder: Path) -> Checkpoint:
    with reading_run_file(result_file(folder, CHECKPOINT)) as path:
        arrays = read_arrays(path)
        return Checkpoint(arrays, from_json_array(arrays.pop("trace")))


def write_checkpoint(folder: Path, checkpoint: Checkpoint) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    write_arrays(folder / CHECKPOINT, {**checkpoint.arrays, "trace": json_array(checkpoint.trace)})
    if checkpoint.trace:
        write_csv(folder / "trace.csv", list(checkpoint.trace[0]), [list(row.values()) for row in checkpoint.trace])


def write_usage(folder: Path) -> None:
    """The process's peak memory. It has a file of its own, as a seed does not fix it."""
    if sys.platform != "win32":
        import resource

        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)
        write_json(folder / USAGE, {"peak_megabytes": round(peak)})


def json_array(content: object) -> np.ndarray:
    """JSON as an array of bytes: how a checkpoint holds what is not an array, without pickle."""
    return np.frombuffer(json.dumps(content).encode(), np.uint8)


def from_json_array(array: np.ndarray) -> Any:
    return json.loads(array.tobytes())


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
    folder: Path | None, manifest: Manifest, *, resume: bool = False, overwrite: bool = False
) -> Iterator[dict[int, Checkpoint]]:
    """Lock `folder` for writing this run, and yield the checkpoints to go on from, by chain.

    With no folder the run stays in memory.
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
            checkpoints = _checkpoints_to_resume(folder, manifest)
        elif not overwrite and any(not path.name.startswith(".") for path in folder.iterdir()):
            remedy = "go on with --resume, replace it" if (folder / MANIFEST).exists() else "write into it"
            raise InputError(f"{folder}: not empty; {remedy} with --overwrite, or choose another folder")
        # Results go first: a folder never holds results that are older than its checkpoint.
        homes = chain_folders(folder, manifest["settings"]["chains"])
        stale = {folder, *folder.glob("chains/*/")} - {homes[number] for number in checkpoints}
        for path in [*(folder / name for name in _RESULTS), *(home / name for home in stale for name in _PROGRESS)]:
            path.unlink(missing_ok=True)
        write_json(folder / MANIFEST, manifest)
        yield checkpoints


def _checkpoints_to_resume(folder: Path, manifest: Manifest) -> dict[int, Checkpoint]:
    stored = read_manifest(folder, manifest["engine"])
    before = {**stored["settings"], "seed": stored["seed"]}
    for name, value in {**manifest["settings"], "seed": manifest["seed"]}.items():
        if name not in _TOTALS and before.get(name) != value:
            raise InputError(
                f"{folder}: the run has {name} {before.get(name)}, not {value}; "
                "resume it with its own settings, or choose another folder"
            )
    if stored["data"] != manifest["data"]:
        raise InputError(f"{folder}: the run has other data; resume it with its own, or choose another folder")
    homes = enumerate(chain_folders(folder, manifest["settings"]["chains"]))
    checkpoints = {number: read_checkpoint(home) for number, home in homes if (home / CHECKPOINT).exists()}
    done = max((len(checkpoint.trace) for checkpoint in checkpoints.values()), default=0)
    for name in _TOTALS:
        if (manifest["settings"].get(name) or done) < done:
            raise InputError(f"{folder}: {done} {name} are done; --{name} is the total, so give more")
    return checkpoints
