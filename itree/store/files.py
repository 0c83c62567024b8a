"""The files of a run: their names, and reading and writing them without pickle."""

import json
import re
import sys
import zipfile
import zlib
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from itree.data.writing import writing
from itree.engines import CLASSES, TOPICS
from itree.errors import InputError, check_number

MANIFEST, LOCK, GRID_TABLE = "run.json", ".lock", "grid.csv"
PENDING = ".training"  # where a run trains while its folder still holds an earlier one
METRICS, REPORT, USAGE = "metrics.json", "report.html", "usage.json"
REPORT_FILES = "report_files"  # the folder of what a page loads on demand
CHECKPOINT, TRACE = "checkpoint.npz", "trace.csv"
TAGGED, SAMPLES, CLASS_TABLE = "tagged.conllu", "samples.npz", "classes.csv"
TEXT_CLASSES, PARSER = "text_classes.npz", "parser.npz"
FRAMES, LEMMA_CLASSES = "frames.csv", "lemma_classes.csv"
# Of a topic run: what was given, what was learned, and what follows from those.
VOCABULARY, DOCUMENTS, TEST_COUNTS, EMBEDDINGS = "vocabulary.json", "documents.parquet", "test.npz", "embeddings.npz"
FOREST, FOREST_ARRAYS, WEIGHTS, CORPUS_EMBEDDING = (
    "forest.json",
    "forest.npz",
    "weights.parquet",
    "corpus_embedding.npz",
)
CODEBOOK, NOVELTY, PASSAGES = "codebook.json", "novelty.npz", "passages.csv"
DOC_CODES, CODE_SHARES, REVIEW = "doc_codes.csv", "code_shares.csv", "review.csv"
DOC_TOPICS, DOC_PATHS, EVIDENCE = "doc_topics.csv", "doc_paths.csv", "evidence.json"
DOC_METADATA, PREVALENCE, DIFFERENCES = "doc_metadata.csv", "prevalence.csv", "differences.csv"
_RESULTS = {CLASSES: (TAGGED, SAMPLES, CLASS_TABLE), TOPICS: (FOREST, FOREST_ARRAYS, DOC_TOPICS, DOC_PATHS, EVIDENCE)}
OWN_FILE = re.compile(r"((chains|parts)/\d+/|report_files/)?\w+\.\w+")

MAX_CHAINS = 1000

Arrays = dict[str, np.ndarray]


def chain_folders(folder: Path, chains: int) -> list[Path]:
    """Where each chain keeps its checkpoint and trace."""
    check_number("chains", chains, 1, MAX_CHAINS, whole=True)
    return [folder] if chains == 1 else [folder / "chains" / str(number + 1) for number in range(chains)]


def part_folders(folder: Path, parts: int) -> list[Path]:
    """Where a run keeps the models that updates and splits added to it."""
    return [folder / "parts" / str(number + 1) for number in range(parts)]


def run_files(learns: str, chains: int, extra: Sequence[str] = ()) -> list[str]:
    """All that such a run writes, relative to its folder."""
    folders = dict.fromkeys([Path(), *chain_folders(Path(), chains)])
    progress = [(folder / name).as_posix() for folder in folders for name in (CHECKPOINT, TRACE)]
    return [METRICS, REPORT, USAGE, *_RESULTS[learns], *extra, *progress, MANIFEST]


@contextmanager
def reading_run_file(path: Path) -> Iterator[Path]:
    """Turn any failure to make sense of one of a run's files into a message."""
    try:
        yield path
    except InputError:
        raise
    except (
        ValueError,
        ArithmeticError,
        LookupError,
        AttributeError,
        TypeError,
        EOFError,
        zipfile.BadZipFile,
        zlib.error,
    ):
        raise InputError(f"{path}: damaged; restore it from a copy, or train again") from None


def result_file(folder: Path, name: str) -> Path:
    if not (folder / name).is_file():
        raise InputError(f"{folder}: no {name}, so the run is unfinished or damaged; finish it with --resume")
    return folder / name


def read_arrays(path: Path) -> dict[str, np.ndarray]:
    with reading_run_file(path), path.open("rb") as file, np.load(file, allow_pickle=False) as arrays:
        found = dict(arrays)
        if any(array.dtype.kind == "f" and not np.isfinite(array).all() for array in found.values()):
            raise ValueError("not a number")
        return found


def write_arrays(path: Path, arrays: Mapping[str, Any], *, compressed: bool = False) -> None:
    with writing(path, "wb") as file:
        (np.savez_compressed if compressed else np.savez)(file, **arrays)


def read_metrics(folder: Path) -> dict[str, Any]:
    with reading_run_file(result_file(folder, METRICS)) as path:
        return dict(json.loads(path.read_bytes()))


def measure_usage() -> dict[str, int]:
    """The process's peak memory. It has a file of its own, as a seed does not fix it."""
    if sys.platform == "win32":
        return {}
    import resource

    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)
    return {"peak_megabytes": round(peak)}


def read_usage(folder: Path) -> dict[str, int]:
    with reading_run_file(folder / USAGE) as path:
        return dict(json.loads(path.read_bytes())) if path.exists() else {}


def json_array(content: object) -> np.ndarray:
    """JSON as an array of bytes: how a checkpoint holds what is not an array, without pickle."""
    return np.frombuffer(json.dumps(content).encode(), np.uint8)


def from_json_array(array: np.ndarray) -> Any:
    return json.loads(array.tobytes())
