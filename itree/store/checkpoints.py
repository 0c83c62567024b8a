"""A chain's checkpoint, and its trace as a table."""

from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from itree.data.writing import write_csv
from itree.store.files import (
    CHECKPOINT,
    TRACE,
    chain_folders,
    from_json_array,
    json_array,
    read_arrays,
    reading_run_file,
    result_file,
    write_arrays,
)
from itree.store.manifest import Manifest

TraceRow = dict[str, Any]


@dataclass
class Checkpoint:
    """All that an exact resume needs. The trace is part of it, so that the two cannot disagree."""

    arrays: dict[str, np.ndarray]
    trace: list[TraceRow] = field(default_factory=list)


def restoring(folder: Path | None) -> AbstractContextManager[object]:
    """Blame the folder's checkpoint, should it not fit the chain that is rebuilt from it."""
    return reading_run_file(folder / CHECKPOINT) if folder else nullcontext()


def read_checkpoints(folder: Path, manifest: Manifest) -> tuple[list[Checkpoint], Checkpoint]:
    """Of each chain of a finished run, and the one that its results come from."""
    chains = [read_checkpoint(each) for each in chain_folders(folder, manifest["settings"]["chains"])]
    return chains, read_checkpoint(folder) if len(chains) > 1 else chains[0]


def read_checkpoint(folder: Path) -> Checkpoint:
    with reading_run_file(result_file(folder, CHECKPOINT)) as path:
        arrays = read_arrays(path)
        return Checkpoint(arrays, from_json_array(arrays.pop("trace")))


def write_checkpoint(folder: Path, checkpoint: Checkpoint) -> None:
    write_arrays(folder / CHECKPOINT, {**checkpoint.arrays, "trace": json_array(checkpoint.trace)})
    if checkpoint.trace:
        write_csv(folder / TRACE, list(checkpoint.trace[0]), [list(row.values()) for row in checkpoint.trace])
