"""Large corpora of 30-word documents, from raw text: `python -m benchmarks.scale pipeline memory [DOCUMENTS]`."""

import re
import subprocess
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path

import numpy as np
from sklearn.feature_extraction.text import CountVectorizer

from benchmarks.common import command, print_header, print_row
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
    print_header(f"{count:,} documents", "Minutes", "Peak MB", "Less mapped files")
    path = write_documents(folder / "documents.txt", count)
    for name in ("itree-topics", "nfntm"):
        steps = {
            "train": [path, "-o", folder / "run", "--overwrite"],
            "infer": [folder / "run", path, "-o", folder / "new.csv"],
        }
        for step, arguments in list(steps.items())[: 1 + (count <= 500_000)]:
            start = time.perf_counter()
            peaks = _peaks([command(name), step, *arguments, "--quiet"])
            print_row(f"`{name} {step}`", f"{(time.perf_counter() - start) / 60:.1f}", *map(round, peaks))


def _peaks(arguments: list[object]) -> tuple[float, float]:
    """Resident megabytes, with and without the pages of files, which the system takes back at need. For Linux."""
    process, peaks = subprocess.Popen(list(map(str, arguments)), stdout=subprocess.DEVNULL), Counter[str]()
    while process.poll() is None:
        status = Path(f"/proc/{process.pid}/status").read_text()
        peaks |= Counter({name: int(size) for name, size in re.findall(r"(VmHWM|RssAnon):\s+(\d+)", status)})
        time.sleep(0.05)
    assert process.returncode == 0
    return peaks["VmHWM"] / 1024, peaks["RssAnon"] / 1024


if __name__ == "__main__":
    sizes = [int(each) for each in sys.argv[1:] if each.isdigit()]
    for part in [each for each in sys.argv[1:] if not each.isdigit()] or ["pipeline", "memory"]:
        with tempfile.TemporaryDirectory() as temporary:
            globals()[part](Path(temporary), *sizes)
