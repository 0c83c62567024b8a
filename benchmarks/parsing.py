"""What split tags are worth to the parser, from words alone, on the test splits.

Name the parts to run: `python -m benchmarks.parsing ewt wsj german table2`.
"""

import sys
import tempfile
import time
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

import numpy as np

from benchmarks.common import command, data_path, peak_megabytes, print_header, print_row
from itree import Parser, Treebank, read_treebank
from itree.store.files import SAMPLES, read_arrays, write_arrays

RESAMPLES = 2000
UNPRUNED_SHARE = 10


def split(train: Iterable[Path], run: Path, *options: str) -> tuple[float, float]:
    """Seconds and megabytes."""
    start = time.perf_counter()
    peak = peak_megabytes([command("itree-sample"), *train, "-o", run, "--overwrite", "--quiet", *options])
    return time.perf_counter() - start, peak


def right_heads(run: Path, gold: Treebank, **options: bool) -> tuple[np.ndarray, float]:
    """Each sentence's correct heads and words, and the sentences parsed a second."""
    model, start = Parser(run, **options)._model, time.perf_counter()
    prune, counts = options.get("prune", True), []
    for sentence in gold.sentences:
        span = slice(sentence.start, sentence.stop)
        counts.append(((model.analyse(gold.words[span], prune=prune).heads == gold.heads[span]).sum(), len(sentence)))
    return np.array(counts), len(counts) / (time.perf_counter() - start)


def uas(counts: np.ndarray) -> str:
    return f"{100 * counts[:, 0].sum() / counts[:, 1].sum():.2f}"


def gain(counts: np.ndarray, baseline: np.ndarray) -> str:
    """With its 95% interval, by a paired bootstrap over sentences."""
    difference, words = counts[:, 0] - baseline[:, 0], counts[:, 1]
    drawn = np.random.default_rng(0).integers(len(words), size=(RESAMPLES, len(words)))
    low, high = np.percentile(100 * difference[drawn].sum(1) / words[drawn].sum(1), [2.5, 97.5])
    return f"{100 * difference.sum() / words.sum():+.2f} ({low:+.1f} to {high:+.1f})"


def compare(name: str, train: list[Path], test: list[Path], column: str, run: Path) -> None:
    seconds, peak = split(train, run, f"--split-tags={column}")
    gold = read_treebank(test)
    (unsplit, fast), (refined, slow) = right_heads(run, gold, unsplit=True), right_heads(run, gold)
    speeds = f"{fast:.0f} → {slow:.0f} ({fast / slow:.1f}×)"
    print_row(
        name,
        column.upper(),
        uas(unsplit),
        uas(refined),
        gain(refined, unsplit),
        speeds,
        f"{seconds:.0f} s, {peak:.0f} MB",
    )


def wsj_files() -> tuple[list[Path], list[Path]]:
    files = sorted(data_path("treebanks/wsj-sample").glob("*.dp"))
    return files[:179], files[179:]


def ewt(run: Path) -> None:
    train, test = (data_path(f"treebanks/UD_English-EWT/en_ewt-ud-{part}.conllu.gz") for part in ("train", "test"))
    compare("EWT", [train], [test], "xpos", run)
    gold = read_treebank(test)
    some = replace(gold, sentences=gold.sentences[::UNPRUNED_SHARE])
    pruned, whole = (right_heads(run, some, prune=prune)[0] for prune in (True, False))
    print_row(
        f"EWT, every {UNPRUNED_SHARE}th sentence: pruned, then not",
        "XPOS",
        uas(pruned),
        uas(whole),
        gain(whole, pruned),
        "",
        "",
    )


def ewt_upos(run: Path) -> None:
    train, test = (data_path(f"treebanks/UD_English-EWT/en_ewt-ud-{part}.conllu.gz") for part in ("train", "test"))
    compare("EWT", [train], [test], "upos", run)


def wsj(run: Path) -> None:
    compare("WSJ sample", *wsj_files(), "xpos", run)


def german(run: Path) -> None:
    folder = data_path("treebanks/UD_German-GSD")
    for column in ("xpos", "upos"):
        compare("German", [folder / "de_gsd-ud-dev.conllu"], [folder / "de_gsd-ud-test.conllu.gz"], column, run)


def table2(run: Path) -> None:
    train, test = wsj_files()
    gold, baseline = read_treebank(test), None
    print_header("Splits, `--preset paper`", "ρ", "UAS", "Gain (95% interval)", "Paper's UAS", "Paper's gain")
    rows = (
        ("independent", 0.01, 86.18),
        ("independent", 0.001, 85.88),
        ("markov", 0.01, 87.15),
        ("markov", 0.001, 87.35),
    )
    for children, rho, printed in rows:
        split(
            train, run, "--preset=paper", "--split-tags=xpos", f"--children={children}", f"--rho={rho}", "--sweeps=200"
        )
        if baseline is None:
            baseline = right_heads(run, gold, unsplit=True)[0]
            print_row("unsplit", "", uas(baseline), "", 85.11, "")
        counts = right_heads(run, gold)[0]
        print_row(children, rho, uas(counts), gain(counts, baseline), printed, f"{printed - 85.11:+.2f}")
    shape = read_arrays(run / SAMPLES)["classes"].shape
    write_arrays(run / SAMPLES, {"classes": np.random.default_rng(0).integers(4, size=shape)})
    counts = right_heads(run, gold)[0]
    print_row("random, 4 a tag", "", uas(counts), gain(counts, baseline), "", "")


if __name__ == "__main__":
    parts = {part.__name__: part for part in (ewt, ewt_upos, wsj, german, table2)}
    print_header("Treebank", "Split", "Unsplit", "Split", "Gain (95% interval)", "Sentences a second", "Splitting")
    for name in sys.argv[1:] or parts:
        with tempfile.TemporaryDirectory() as folder:
            parts[name](Path(folder))
