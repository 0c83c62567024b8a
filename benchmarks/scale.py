"""Large corpora of 30-word documents, from raw text: `python -m benchmarks.scale pipeline memory [DOCUMENTS]`."""

import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from sklearn.feature_extraction.text import CountVectorizer

from benchmarks.common import command, peak_megabytes, print_header, print_row
from benchmarks.corpora import texts
from itree_samplers import NestedHDP
from nfntm import NFNTM

LENGTH = 30


def write_documents(path: Path, count: int) -> Path:
    """Stretches of BBC articles, from random places."""
    words = " ".join(texts("bbc").texts or []).split()
    with path.open("w") as file:
        for start in np.random.default_rng(0).integers(len(words) - LENGTH, size=count).tolist():
            print(*words[start : start + LENGTH], file=file)
    return path


def pipeline(folder: Path, count: int = 100_000) -> None:
    print_header(f"{count:,} documents, all but training", "Seconds", "CountVectorizer", "Ratio")
    path = write_documents(folder / "documents.txt", count)
    for model in (NestedHDP(random_state=0), NFNTM(random_state=0)):
        start = time.perf_counter()
        CountVectorizer().fit_transform(path.read_text().splitlines())
        middle = time.perf_counter()
        model.fit(path, run=folder / "run", overwrite=True)
        ours = time.perf_counter() - middle - sum(row["seconds"] for row in model.trace_)
        print_row(type(model).__name__, f"{ours:.1f}", f"{middle - start:.1f}", f"{ours / (middle - start):.1f}×")


def memory(folder: Path, count: int = 500_000) -> None:
    print_header(f"{count:,} documents", "Minutes", "Peak MB")
    path = write_documents(folder / "documents.txt", count)
    for name in ("itree-topics", "nfntm"):
        steps = {
            "train": [path, "-o", folder / "run", "--overwrite"],
            "infer": [folder / "run", path, "-o", folder / "new.csv"],
        }
        for step, arguments in list(steps.items())[: 1 + (count <= 500_000)]:
            start = time.perf_counter()
            peak = peak_megabytes([command(name), step, *arguments, "--quiet"])
            print_row(f"`{name} {step}`", f"{(time.perf_counter() - start) / 60:.1f}", f"{peak:.0f}")


if __name__ == "__main__":
    sizes = [int(each) for each in sys.argv[1:] if each.isdigit()]
    for part in [each for each in sys.argv[1:] if not each.isdigit()] or ["pipeline", "memory"]:
        with tempfile.TemporaryDirectory() as temporary:
            globals()[part](Path(temporary), *sizes)
