"""doc_topics.csv: each document's weight on each topic."""

import csv
from pathlib import Path

import numpy as np

from itree.data.files import as_written, write_csv
from itree.store.files import DOC_TOPICS, reading_run_file, result_file


def write_doc_topics(path: Path, ids: list[str], empty: np.ndarray, weights: np.ndarray) -> None:
    rows = ([key, int(flag), *np.round(row, 7).tolist()] for key, flag, row in zip(ids, empty, weights, strict=True))
    write_csv(path, ["doc", "empty", *range(weights.shape[1])], rows)


def read_doc_topics(folder: Path) -> tuple[list[str], np.ndarray, np.ndarray]:
    """A run's document ids, empty flags and topic weights."""
    with reading_run_file(result_file(folder, DOC_TOPICS)) as path, path.open(encoding="utf-8", newline="") as file:
        rows = csv.reader(file)
        next(rows, None)
        ids, numbers = zip(*((as_written(row[0]), np.array(row[1:], float)) for row in rows), strict=True)
        table = np.array(numbers)
        return list(ids), table[:, 0] > 0, table[:, 1:]
