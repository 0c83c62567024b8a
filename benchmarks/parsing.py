"""What split tags are worth to the parser, from words alone, on the test splits.

Name the parts to run: `python -m benchmarks.parsing ewt wsj german table2`.
"""

import sys
import tempfile
import time
from collections.abc import Iterable
from pathlib import Path

import numpy as np

from benchmarks.common import command, data_path, peak_megabytes, print_header, print_row
from itree import Parser, Treebank, read_treebank
from itree.data.treebank import DEPREL
from itree.store.files import SAMPLES, read_arrays, write_arrays

RESAMPLES = 2000


def split(train: Iterable[Path], run: Path, *options: str) -> tuple[float, float]:
    """Seconds and megabytes."""
    start = time.perf_counter()
    peak = peak_megabytes([command("itree-sample"), *train, "-o", run, "--overwrite", "--quiet", *options])
    return time.perf_counter() - start, peak


def right_heads(run: Path, gold: Treebank, **options: bool) -> tuple[np.ndarray, float]:
    """Each sentence's correct heads, words and labelled arcs, and the sentences parsed a second."""
    parser, start = Parser(run, **options), time.perf_counter()
    return right_arcs(parser.parse(gold), gold), len(gold.sentences) / (time.perf_counter() - start)


def right_arcs(parsed: Treebank, gold: Treebank) -> np.ndarray:
    attached = np.equal(parsed.heads, gold.heads)
    ours, theirs = (np.array([name.partition(":")[0] for name in each._column(DEPREL)]) for each in (parsed, gold))
    words = np.column_stack([attached, np.ones(len(attached), int), attached & (ours == theirs)])
    return np.add.reduceat(words, [sentence.start for sentence in gold.sentences])


def uas(counts: np.ndarray) -> str:
    """And labelled attachment, if the treebank has relations."""
    attached, words, labelled = counts.sum(0)
    return f"{100 * attached / words:.1f}" + f" / {100 * labelled / words:.1f}" * bool(labelled)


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
        *(uas(right_heads(run, gold, generative=True, unsplit=flag)[0]) for flag in (True, False)),
        speeds,
        f"{seconds:.0f} s, {peak:.0f} MB",
    )


def wsj_files() -> tuple[list[Path], list[Path]]:
    files = sorted(data_path("treebanks/wsj-sample").glob("*.dp"))
    return files[:179], files[179:]


def ewt(run: Path) -> None:
    train, test = (data_path(f"treebanks/UD_English-EWT/en_ewt-ud-{part}.conllu.gz") for part in ("train", "test"))
    compare("EWT", [train], [test], "xpos", run)


def ewt_upos(run: Path) -> None:
    train, test = (data_path(f"treebanks/UD_English-EWT/en_ewt-ud-{part}.conllu.gz") for part in ("train", "test"))
    compare("EWT", [train], [test], "upos", run)


def wsj(run: Path) -> None:
    compare("WSJ sample", *wsj_files(), "xpos", run)


def german(run: Path) -> None:
    folder = data_path("treebanks/UD_German-GSD")
    for column in ("xpos", "upos"):
        compare("German", [folder / "de_gsd-ud-dev.conllu"], [folder / "de_gsd-ud-test.conllu.gz"], column, run)


def udpipe(run: Path) -> None:
    """UDPipe 1's default tagger and parser, on the same German data. Each has one core."""
    from ufal.udpipe import InputFormat, Model, Pipeline, ProcessingError, Sentence, Sentences, Trainer

    folder = data_path("treebanks/UD_German-GSD")
    train, gold = folder / "de_gsd-ud-dev.conllu", read_treebank(folder / "de_gsd-ud-test.conllu.gz")
    reader, sentences, start = InputFormat.newConlluInputFormat(), Sentences(), time.process_time()
    reader.setText(train.read_text())
    while reader.nextSentence(sentence := Sentence()):
        sentences.append(sentence)
    trained = Trainer.train("morphodita_parsito", sentences, Sentences(), Trainer.NONE, "", "", ProcessingError())
    (run / "model").write_bytes(trained)
    middle, model = time.process_time(), Model.load(str(run / "model"))
    words = "\n\n".join("\n".join(gold.words[each.start : each.stop]) for each in gold.sentences)
    (run / "theirs.conllu").write_text(Pipeline(model, "vertical", "", "", "conllu").process(words))
    print_header("German, from words", "Attachment", "Seconds to train", "Sentences a second")
    speed = len(gold.sentences) / (time.process_time() - middle)
    print_row(
        "UDPipe 1", uas(right_arcs(read_treebank(run / "theirs.conllu"), gold)), f"{middle - start:.0f}", f"{speed:.0f}"
    )
    seconds, start = split([train], run / "ours", "--split-tags=xpos", "--workers=1")[0], time.process_time()
    Parser(run / "ours")
    seconds += time.process_time() - start
    counts, speed = right_heads(run / "ours", gold)
    print_row("ours", uas(counts), f"{seconds:.0f}", f"{speed:.0f}")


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
    parts = {part.__name__: part for part in (ewt, ewt_upos, wsj, german, udpipe, table2)}
    print_header(
        "Treebank",
        "Split",
        "Unsplit",
        "Split",
        "Gain (95% interval)",
        "Generative, unsplit",
        "Generative, split",
        "Sentences a second",
        "Splitting",
    )
    for name in sys.argv[1:] or parts:
        with tempfile.TemporaryDirectory() as folder:
            parts[name](Path(folder))
