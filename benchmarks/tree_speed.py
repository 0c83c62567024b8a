"""Speed and memory of the token-level tree kernels, as ratios within one run. Leave the machine idle."""

import statistics
import subprocess
import tempfile
import time
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

import numpy as np

from benchmarks.common import command, data_path, peak_megabytes, print_header, print_row
from benchmarks.dense_tree import DenseSampler
from itree import Treebank, read_treebank
from itree_samplers.tree import sampler
from itree_samplers.tree.data import training_data
from itree_samplers.tree.settings import resolve_settings

BURN_IN = 20
ROUNDS = 5


class Sweeper:
    """A chain past its first sweeps, so that its counts are as sparse as in use."""

    def __init__(self, treebank: Treebank, children: str, classes: int) -> None:
        self.settings = resolve_settings(preset="paper", children=children, classes=classes)
        self.events = training_data(treebank, self.settings).events
        self.rng = np.random.default_rng(0)
        self.state = sampler.init(self.events, self.settings, self.rng)
        for _ in range(BURN_IN):
            self.sweep()

    def sweep(self) -> None:
        self.state, _ = sampler.step(self.events, self.state, self.settings, self.rng)


def microseconds_a_word(*contenders: Sweeper | DenseSampler) -> list[float]:
    """Median times, taken in turns so that a change in the machine's pace falls on all alike."""
    rounds = [[_seconds(each.sweep) * 1e6 / len(each.events.word) for each in contenders] for _ in range(ROUNDS)]
    return [statistics.median(times) for times in zip(*rounds, strict=True)]


def _seconds(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def main() -> None:
    wsj_path = data_path("treebanks/wsj-sample")
    icelandic_path = data_path("treebanks/UD_Icelandic-IcePaHC/is_icepahc-prerelease-train.conllu.gz")
    wsj, icelandic = read_treebank(wsj_path), read_treebank(icelandic_path)
    tenth = replace(icelandic, sentences=icelandic.sentences[::10])

    print_header("Whole sweep", "µs a word", "Compared with", "µs a word", "Ratio")
    for classes in (45, 1000):
        ours = Sweeper(wsj, "independent", classes)
        dense = DenseSampler(ours.events, ours.state.z, classes, ours.settings.rho, ours.state.alpha)
        fast, slow = microseconds_a_word(ours, dense)
        name = f"Independent, {classes} classes"
        print_row(name, f"{fast:.2f}", "dense baseline", f"{slow:.2f}", f"{slow / fast:.1f}× as fast")
    for children in ("markov", "simultaneous"):
        slow, fast = microseconds_a_word(Sweeper(wsj, children, 900), Sweeper(wsj, "independent", 900))
        name = f"{children.title()}, 900 classes"
        print_row(name, f"{slow:.2f}", "independent", f"{fast:.2f}", f"{slow / fast:.2f}× the time")
    for children, classes in (("independent", 45), ("independent", 900), ("markov", 45), ("markov", 900)):
        whole, part = microseconds_a_word(Sweeper(icelandic, children, classes), Sweeper(tenth, children, classes))
        name = f"Icelandic, {children}, {classes} classes"
        print_row(name, f"{whole:.2f}", "a tenth of it", f"{part:.2f}", f"{whole / part:.2f}× the time")

    print_header("Whole command, Markov children, 900 classes", "Measured")
    with tempfile.TemporaryDirectory() as folder:
        start = [command("itree-sample"), "-o", folder, "--overwrite", "--quiet", "--preset=paper", "--classes=900"]
        for name, path in (("WSJ sample", wsj_path), ("Icelandic", icelandic_path)):
            print_row(f"Peak memory, {name}", f"{peak_megabytes([*start, path, '--sweeps=10']):.0f} MB")
        seconds = _seconds(lambda: subprocess.run([*start, Path(wsj_path), "--sweeps=1"], check=True))
        print_row("Second start, one sweep of the WSJ sample and all output", f"{seconds:.1f} s")


if __name__ == "__main__":
    main()
