"""Growing a treebank: `python -m benchmarks.growing validity picking`."""

import re
import subprocess
import sys
import tempfile
from collections import defaultdict
from pathlib import Path

import numpy as np

from benchmarks.common import command, print_header, print_row
from benchmarks.parsing import TREEBANKS, splits
from benchmarks.word_classes import treebank
from itree import Parser, Treebank, attachment_scores, read_treebank
from itree_samplers import InfiniteTree

LANGUAGES = {"EWT": "en", "German": "de", "Latin": "la", "Vietnamese": "vi", "Chinese": "zh", "Icelandic": "is"}
TREES, TESTED = 200, 500
ROUNDS, WORDS_A_ROUND, POOL = 5, 1000, 1200


def blocks(trees: Treebank) -> list[str]:
    return "\n".join(trees.lines).strip().split("\n\n")


def written(path: Path, sentences: list[str]) -> Path:
    path.write_text("\n\n".join(sentences) + "\n\n", "utf-8")
    return path


def samples(name: str) -> tuple[list[str], list[str]]:
    """Sentences to train on and others to test on, each in random order."""
    if name in TREEBANKS:
        parts = [blocks(read_treebank(path)) for path in splits(name)]
    else:
        whole = blocks(treebank("UD_Icelandic-IcePaHC/is_icepahc-prerelease-train.conllu.gz"))
        parts = [whole[0:20_000:10], whole[5:20_000:10]]
    train, test = ([part[at] for at in np.random.default_rng(0).permutation(len(part))] for part in parts)
    return train, test


def errors(path: Path, language: str) -> dict[str, set[str]]:
    """The sentences that fail each test of UD's validator, at its highest level."""
    arguments = [command("udvalidate"), f"--lang={language}", "--max-err=0", path]
    found, printed = defaultdict(set), subprocess.run(arguments, capture_output=True, text=True).stderr
    for sentence, kind, test in re.findall(r"Sent (\S+?)\]?(?: Node \S+)?\]: \[L\d (\w+) ([\w-]+)\]", printed):
        if kind.upper() != "WARNING":
            found[test].add(sentence)
    return found


def trained(folder: Path, sentences: list[str], **options: int) -> Parser:
    model = InfiniteTree(split_tags="upos", workers=1, random_state=0, **options)
    model.fit(written(folder / "train.conllu", sentences), run=folder / "run", overwrite=True)
    return Parser(folder / "run")


def validity(folder: Path) -> None:
    """Only the tests that the training file passes are counted."""
    print_header(f"{TREES} trees", "Sentences that fail", "Without the rules", "LAS", "Without the rules")
    for name, language in LANGUAGES.items():
        train, test = samples(name)
        parser, gold = trained(folder, train[:TREES], chains=4), read_treebank(written(folder / "gold", test[:TESTED]))
        own, failing, scores = errors(folder / "train.conllu", language), [], []
        for _ in range(2):
            (parsed := parser.parse(gold, retag=True)).write(folder / "out.conllu")
            found = [each for test, each in errors(folder / "out.conllu", language).items() if test not in own]
            failing.append(f"{len(set().union(*found)) / len(gold.sentences):.1%}")
            scores.append(f"{attachment_scores(gold, parsed)['las']:.1f}")
            parser._annotator._rules.cells[:] = 0
        print_row(name, *failing, *scores)


def grown(folder: Path, pool: list[str], gold: Treebank, picks: bool) -> list[tuple[int, float]]:
    """The annotated words and the LAS, at the start and after each round. The pool's own trees are the corrections."""
    trees = read_treebank(written(folder / "pool", pool))
    number = {trees.words_of(sentence): at for at, sentence in enumerate(trees.sentences)}
    sizes, chosen, points = np.array(list(map(len, trees.sentences))), list[int](), []
    order = list(range(len(pool)))
    for round_ in range(1 + ROUNDS):
        chosen += order
        chosen = chosen[: 1 + np.searchsorted(sizes[chosen].cumsum(), WORDS_A_ROUND * (1 + round_))]
        parser = trained(folder, [pool[at] for at in chosen], chains=1, sweeps=60)
        points.append((int(sizes[chosen].sum()), parser.score(gold)["las"]))
        order = list(range(len(chosen), len(pool)))
        if picks and round_ < ROUNDS:
            batch = parser.pick(list(number), WORDS_A_ROUND)
            order = [number[batch.words_of(sentence)] for sentence in batch.sentences]
    return points


def picking(folder: Path) -> None:
    """It also draws docs/figures/picking.svg."""
    from matplotlib.figure import Figure

    from itree.report.figures import write_figure

    print_header("LAS, mean of three seeds", *(f"{WORDS_A_ROUND * (1 + n):,} words" for n in range(1 + ROUNDS)))
    figure = Figure((8, 3.2), layout="constrained")
    for name, axes in zip(("EWT", "Latin"), figure.subplots(1, 2), strict=True):
        train, test = samples(name)
        gold = read_treebank(written(folder / "gold", test[:TESTED]))
        pools = [[train[at] for at in np.random.default_rng(seed).permutation(len(train))[:POOL]] for seed in range(3)]
        for label, colour in (("itree pick", "C0"), ("at random", "C7")):
            runs = np.array([grown(folder, pool, gold, label == "itree pick") for pool in pools])
            axes.plot(*runs.T, color=colour, alpha=0.25, linewidth=0.8)
            axes.plot(*runs.mean(0).T, color=colour, marker="o", label=label)
            print_row(f"{name}, {label}", *(f"{score:.1f}" for score in runs.mean(0)[:, 1]))
        axes.set(title=name, xlabel="Annotated words", ylabel="LAS")
        axes.legend(frameon=False)
    write_figure(figure, Path("docs/figures/picking.svg"))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        for part in sys.argv[1:] or ["validity", "picking"]:
            globals()[part](Path(temporary))
