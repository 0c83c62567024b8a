"""What split tags are worth to the parser, from words alone, on the test splits.

Name the parts to run: `python -m benchmarks.parsing ewt wsj german latin udpipe calibration text table2`.
"""

import sys
import tempfile
import time
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.common import command, data_path, peak_megabytes, print_header, print_row
from itree import Parser, Treebank, read_treebank
from itree.data.files import as_paths
from itree.data.treebank import DEPREL, FEATS, LEMMA, UPOS, XPOS, sentence_starts
from itree.parsing.decoding import crossing
from itree.parsing.words import Words
from itree.store.files import SAMPLES, read_arrays, write_arrays

RESAMPLES = 2000
TREEBANKS = {
    "EWT": ("UD_English-EWT/en_ewt", "train.conllu.gz", "test.conllu.gz"),
    "German": ("UD_German-GSD/de_gsd", "dev.conllu", "test.conllu.gz"),
    "Latin": ("UD_Latin-Perseus/la_perseus", "train.conllu.gz", "test.conllu.gz"),
    "Vietnamese": ("UD_Vietnamese-VTB/vi_vtb", "train.conllu", "test.conllu"),
    "Chinese": ("UD_Chinese-GSDSimp/zh_gsdsimp", "dev.conllu.gz", "test.conllu.gz"),
}


def split(train: Iterable[Path], run: Path, *options: str) -> tuple[float, float]:
    """Seconds and megabytes."""
    start = time.perf_counter()
    peak = peak_megabytes([command("itree-sample"), *train, "-o", run, "--overwrite", "--quiet", "--seed=0", *options])
    return time.perf_counter() - start, peak


def right_heads(run: Path, gold: Treebank, **options: bool) -> tuple[np.ndarray, float]:
    """Each sentence's correct heads, words and labelled arcs, and the sentences parsed a second."""
    parser, start = Parser(run, **options), time.perf_counter()
    return right_arcs(parser.parse(gold), gold), len(gold.sentences) / (time.perf_counter() - start)


def right_arcs(parsed: Treebank, gold: Treebank) -> np.ndarray:
    attached = np.equal(parsed.heads, gold.heads)
    ours, theirs = (np.array([name.partition(":")[0] for name in each.column(DEPREL)]) for each in (parsed, gold))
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


def compare(name: str, train: Any, test: Any, column: str, run: Path) -> None:
    seconds, peak = split(as_paths(train), run, f"--split-tags={column}")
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
        *calibration_errors(run, gold, column),
        speeds,
        f"{seconds:.0f} s, {peak:.0f} MB",
    )


def wsj_files() -> tuple[list[Path], list[Path]]:
    files = sorted(data_path("treebanks/wsj-sample").glob("*.dp"))
    return files[:179], files[179:]


def splits(name: str) -> tuple[Path, Path]:
    """For training and for testing."""
    stem, *parts = TREEBANKS[name]
    train, test = (data_path(f"treebanks/{stem}-ud-{part}") for part in parts)
    return train, test


def ewt(run: Path) -> None:
    compare("EWT", *splits("EWT"), "xpos", run)


def wsj(run: Path) -> None:
    compare("WSJ sample", *wsj_files(), "xpos", run)


def german(run: Path) -> None:
    compare("German", *splits("German"), "xpos", run)


def latin(run: Path) -> None:
    compare("Latin", *splits("Latin"), "upos", run)


def _columns(parsed: Treebank, gold: Treebank) -> list[str]:
    """Lemmas, UPOS, XPOS, features, attachment, and the heads of non-projective arcs."""
    right = [np.array(list(parsed.column(at))) == list(gold.column(at)) for at in (LEMMA, UPOS, XPOS, FEATS)]
    crosses = crossing(Words.of(gold.words, sentence_starts(gold.sentences), None), np.array(gold.heads))
    shares = [f"{100 * each.mean():.1f}" for each in (*right, np.equal(parsed.heads, gold.heads)[crosses])]
    return [*shares[:4], uas(right_arcs(parsed, gold)), shares[4]]


def udpipe(run: Path) -> None:
    """UDPipe 1's default tagger and parser, on the same data. Seconds are the CPU's, or in brackets the clock's."""
    from ufal.udpipe import InputFormat, Model, Pipeline, ProcessingError, Sentence, Sentences, Trainer

    columns = "Lemmas", "UPOS", "XPOS", "Features", "Attachment", "Non-projective"
    print_header("From words", "", *columns, "Seconds to train", "Sentences a second")
    for name, column in (("Latin", "upos"), ("German", "xpos")):
        train, test = splits(name)
        reader, sentences, gold = InputFormat.newConlluInputFormat(), Sentences(), read_treebank(test)
        reader.setText("\n".join(read_treebank(train).lines) + "\n")
        while reader.nextSentence(sentence := Sentence()):
            sentences.append(sentence)
        start = time.process_time()
        trained = Trainer.train("morphodita_parsito", sentences, Sentences(), Trainer.NONE, "", "", ProcessingError())
        (run / "model").write_bytes(trained)
        seconds, model = time.process_time() - start, Model.load(str(run / "model"))
        words, start = [gold.words[each.start : each.stop] for each in gold.sentences], time.process_time()
        output = Pipeline(model, "vertical", "", "", "conllu").process("\n\n".join(map("\n".join, words)))
        speed = len(words) / (time.process_time() - start)
        (run / "theirs.conllu").write_text(output)
        print_row(
            name, "UDPipe 1", *_columns(read_treebank(run / "theirs.conllu"), gold), f"{seconds:.0f}", f"{speed:.0f}"
        )

        seconds = split([train], run / "ours", f"--split-tags={column}", "--workers=1")[0]
        parser, start, clock = Parser(run / "ours"), time.process_time(), time.perf_counter()
        parsed = parser.parse(words)
        speed, on_threads = len(words) / (time.process_time() - start), len(words) / (time.perf_counter() - clock)
        print_row(name, "ours", *_columns(parsed, gold), f"{seconds:.0f}", f"{speed:.0f} ({on_threads:.0f})")


def calibration_errors(run: Path, gold: Treebank, column: str) -> list[str]:
    """Of heads and of tags: the mean gap between the stated probability and the share that is right, in ten bins."""
    parsed, errors = Parser(run).parse(gold, retag=True), []
    for key, ours, theirs in (
        ("HeadProb", parsed.heads, gold.heads),
        ("TagProb", parsed.tags(column), gold.tags(column)),
    ):
        stated = np.array(parsed.misc(key), float)
        gaps = np.bincount(np.minimum(stated * 10, 9).astype(int), stated - np.equal(ours, theirs))
        errors.append(f"{np.abs(gaps).sum() / len(stated):.3f}")
    return errors


def calibration(run: Path) -> None:
    """The other treebanks. Icelandic has no test split, and runs from the 12th century to the 21st."""
    print_header("Treebank", "Attachment", "Calibration error of heads", "Of tags")
    blocks = _blocks(data_path("treebanks/UD_Icelandic-IcePaHC/is_icepahc-prerelease-train.conllu.gz"))
    stretches = np.array(blocks[: len(blocks) // 50 * 50], object).reshape(-1, 50)
    parts = {name: splits(name) for name in ("Vietnamese", "Chinese")}
    for name, trained, tested in (
        ("Icelandic, every tenth and every fiftieth stretch of 50 sentences", stretches[::10], stretches[5::50]),
        ("Icelandic, the first 5,000 sentences and the last 1,000", stretches[:100], np.array(blocks[-1000:], object)),
    ):
        parts[name] = _saved(run / f"{name} a", np.ravel(trained)), _saved(run / f"{name} b", np.ravel(tested))
    for name, (train, test) in parts.items():
        split([train], run / "run", "--split-tags=upos")
        gold = read_treebank(test)
        print_row(name, uas(right_heads(run / "run", gold)[0]), *calibration_errors(run / "run", gold, "upos"))


def _blocks(path: Path) -> list[str]:
    return "\n".join(read_treebank(path).lines).strip().split("\n\n")


def _saved(path: Path, blocks: Iterable[str]) -> Path:
    path.write_text("\n\n".join(blocks) + "\n\n")
    return path


def text(run: Path) -> None:
    """300 random trees of EWT's training split, and the words of its other sentences."""
    print_header("300 trees of EWT", "Attachment", "With `--text`", "Labelled gain", "Seconds")
    (train, test), rng = splits("EWT"), np.random.default_rng(0)
    blocks, gold = _blocks(train), read_treebank(test)
    for column in ("xpos", "upos"):
        order = [blocks[at] for at in rng.permutation(len(blocks))]
        trees, rest, counts, seconds = _saved(run / "trees", order[:300]), _saved(run / "text", order[300:]), [], []
        for more in ([], [f"--text={rest}"]):
            seconds.append(f"{split([trees], run / 'run', f'--split-tags={column}', *more)[0]:.0f}")
            counts.append(right_heads(run / "run", gold)[0])
        print_row(
            column.upper(), *map(uas, counts), gain(*(each[:, ::-1] for each in counts[::-1])), " → ".join(seconds)
        )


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
    parts = {part.__name__: part for part in (ewt, wsj, german, latin, udpipe, calibration, text, table2)}
    print_header(
        "Treebank",
        "Split",
        "Unsplit",
        "Split",
        "Gain (95% interval)",
        "Generative, unsplit",
        "Generative, split",
        "Calibration error of heads",
        "Of tags",
        "Sentences a second",
        "Splitting",
    )
    for name in sys.argv[1:] or parts:
        with tempfile.TemporaryDirectory() as folder:
            parts[name](Path(folder))
