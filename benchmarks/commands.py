"""Whole commands: `python -m benchmarks.commands topics start frames parse`. Leave the machine idle."""

import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from statistics import median
from typing import NamedTuple

from benchmarks.common import command, data_path, peak_megabytes, print_header, print_row
from benchmarks.hierarchies import minilm
from benchmarks.parsing import splits
from benchmarks.word_classes import EWT_DEV

ROOT = Path(__file__).parent.parent
BERTOPIC = """
import sys, numpy, pandas
from bertopic import BERTopic
BERTopic().fit(pandas.read_csv(sys.argv[1])["text"].tolist(), numpy.load(sys.argv[2]))
"""


class Seconds(NamedTuple):
    cpu: float  # of all its threads, and of the processes that it waited for
    wall: float


def run(*arguments: object) -> Seconds:
    before, start = resource.getrusage(resource.RUSAGE_CHILDREN), time.perf_counter()
    subprocess.run(list(map(str, arguments)), check=True, capture_output=True)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return Seconds(sum(after[:2]) - sum(before[:2]), time.perf_counter() - start)


def topics(folder: Path) -> None:
    """BERTopic is given its embeddings. Our commands make their own, and write the run and its page."""
    print_header("CPU seconds (wall)", "BERTopic", "`nfntm train`", "Ratio", "`itree-topics train`", "Ratio")
    for name in ("tasks", "reviews"):
        file, embeddings = data_path(f"hierarchies/{name}.csv.gz"), f"runs/benchmarks/{name}.minilm.npy"
        minilm(name)
        theirs = min(run(sys.executable, "-c", BERTOPIC, file, embeddings) for _ in range(2))  # it caches compiled code
        cells = [f"{theirs.cpu:.0f} ({theirs.wall:.0f})"]
        for engine in ("nfntm", "itree-topics"):
            ours = run(command(engine), "train", file, "--text-column=text", "--seed=0", "-o", folder / (name + engine))
            cells += [f"{ours.cpu:.0f} ({ours.wall:.0f})", f"{ours.cpu / theirs.cpu:.2f}×"]
        print_row(name, *cells)


def start(folder: Path) -> None:
    print_header("On the demo files", "Seconds", "Importing NumPy, SciPy and pandas", "Ratio")
    for name, arguments in (
        ("itree-sample", [ROOT / "docs/demo/treebank.conllu"]),
        ("itree-topics", ["train", ROOT / "docs/demo/documents.csv"]),
    ):
        ours = [command(name), *arguments, "--seed=0", "-o", folder / name, "--overwrite"]
        imports = [sys.executable, "-c", "import numpy, scipy.sparse, pandas"]
        own, theirs = map(median, zip(*[(run(*ours).wall, run(*imports).wall) for _ in range(5)], strict=True))
        print_row(f"`{name}`", f"{own:.2f}", f"{theirs:.2f}", f"{own / theirs:.1f}×")


def frames(folder: Path) -> None:
    print_header("Splitting EWT dev's UPOS, with its parser", "CPU seconds", "Wall", "Ratio")
    dev, times = data_path(f"treebanks/{EWT_DEV}"), []
    for children in ("independent", "simultaneous"):
        options = "--split-tags=upos", f"--children={children}", "--seed=0"
        times.append(run(command("itree-sample"), dev, *options, "-o", folder / children))
        print_row(children, *(f"{each:.0f}" for each in times[-1]), f"{times[-1].cpu / times[0].cpu:.1f}×")


def parse(folder: Path) -> None:
    train, test = splits("EWT")
    (folder / "one.txt").write_text("The run stores its parser .\n")
    begun = time.perf_counter()
    peak = peak_megabytes([command("itree-sample"), train, "--split-tags=xpos", "--seed=0", "-o", folder / "run"])
    print(f"Splitting EWT and estimating its parser: {time.perf_counter() - begun:.0f} s, {peak:.0f} MB")
    first, one, whole = (
        run(command("itree"), "parse", folder / "run", file, "-o", folder / f"{at}.conllu").wall
        for at, file in enumerate((folder / "one.txt", folder / "one.txt", test))
    )
    print_header("Seconds on EWT", "The first `itree parse`", "One sentence", "The test split", "Ratio")
    print_row("", *(f"{each:.1f}" for each in (first, one, whole)), f"{one / whole:.2f}×")


if __name__ == "__main__":
    for part in sys.argv[1:] or ["topics", "start", "frames", "parse"]:
        with tempfile.TemporaryDirectory() as temporary:
            globals()[part](Path(temporary))
